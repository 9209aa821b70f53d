package io.orcsieve.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.Index;
import io.orcsieve.IndexOptions;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.AclEntry;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real HDFS on 127.0.0.1, with replicated and erasure-coded files. */
class HdfsTest {
  private static final String POLICY = "XOR-2-1-1024k";
  private static final byte[] BYTES = new byte[3 << 20];

  @TempDir static File folder;
  private static MiniDFSCluster cluster;
  private static DistributedFileSystem hdfs;

  @BeforeAll
  static void start() throws IOException {
    cluster = new MiniDFSCluster.Builder(new Configuration(), folder).numDataNodes(3).build();
    hdfs = cluster.getFileSystem();
    hdfs.enableErasureCodingPolicy(POLICY);
    hdfs.mkdirs(new Path("/coded"));
    hdfs.setErasureCodingPolicy(new Path("/coded"), POLICY);
    new Random(1).nextBytes(BYTES);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  private static Path write(String name) throws IOException {
    Path path = hdfs.makeQualified(new Path(name));
    try (FSDataOutputStream output = hdfs.create(path)) {
      output.write(BYTES);
    }
    return path;
  }

  private static boolean lendsOneStreamTwice(Path path) throws IOException {
    Waiter waiter = new Waiter(path, () -> {}, Runnable::run);
    try (Streams streams = new Streams(hdfs, path, hdfs.getFileStatus(path), waiter, () -> {})) {
      FSDataInputStream first = streams.borrow();
      FSDataInputStream second = streams.borrow();
      streams.giveBack(first);
      streams.giveBack(second);
      return first == second;
    }
  }

  private static void assertReadsRightly(Path path) throws IOException {
    Random random = new Random(2);
    try (HadoopStorage storage = new HadoopStorage(path, hdfs.getConf())) {
      for (int batch = 0; batch < 2; batch++) {
        long[] offsets = random.longs(16, 0, BYTES.length - 5000).toArray();
        ByteBuffer[] buffers = new ByteBuffer[offsets.length];
        for (int i = 0; i < buffers.length; i++) {
          buffers[i] = ByteBuffer.allocateDirect(5000);
        }
        storage.readRanges(offsets, buffers);
        for (int i = 0; i < buffers.length; i++) {
          assertEquals(ByteBuffer.wrap(BYTES, (int) offsets[i], 5000), buffers[i].flip());
        }
      }
    }
  }

  @Test
  void threadsShareTheStreamOfAReplicatedFile() throws IOException {
    Path path = write("/replicated");
    assertTrue(lendsOneStreamTwice(path));
    assertReadsRightly(path);
  }

  @Test
  void eachThreadHasAStreamOfAnErasureCodedFile() throws IOException {
    Path path = write("/coded/file");
    assertTrue(hdfs.getFileStatus(path).isErasureCoded());
    assertFalse(lendsOneStreamTwice(path));
    assertReadsRightly(path);
  }

  /** The permissions of the one segment, after an update. */
  private static String sharedAs(Index index) throws IOException {
    index.update(new IndexOptions().withColumns("id"));
    FileStatus[] segments = hdfs.listStatus(new Path("/indexed/_orcsieve"));
    assertEquals(1, segments.length);
    return segments[0].getPermission().toString();
  }

  @Test
  void anIndexIsNoMoreReadableThanItsFilesAndNoticesOneThatIsReplaced() throws IOException {
    Configuration conf = hdfs.getConf();
    Path file = new Path("/indexed/day=1/part");
    Tables.putPeople(file.toString(), conf);
    Tables.putPeople("/indexed/day=2/part", conf);
    Index index = Index.of(new HadoopFileSystem(conf), "/indexed");
    assertEquals("rw-r--r--", sharedAs(index));
    hdfs.setPermission(file.getParent(), new FsPermission("750"));
    assertEquals("rw-r-----", sharedAs(index));
    hdfs.setOwner(file.getParent(), null, "others");
    assertEquals("rw-------", sharedAs(index));
    hdfs.setPermission(file.getParent(), new FsPermission("755"));
    assertEquals("rw-r--r--", sharedAs(index));
    hdfs.modifyAclEntries(file, AclEntry.parseAclSpec("user:spy:---", true));
    assertEquals("rw-------", sharedAs(index));

    assertEquals(2, index.status().columns().get(0).filesCovered());
    long modifiedMillis = hdfs.getFileStatus(file).getModificationTime();
    Tables.putPeople(file.toString(), conf);
    hdfs.setTimes(file, modifiedMillis, -1);
    assertEquals(1, index.status().columns().get(0).filesCovered());
    index.remove();
    assertFalse(hdfs.exists(new Path("/indexed/_orcsieve")));
  }

  @Test
  void aTableIsReadByAUserWhoMayNotLookAroundIt() throws Exception {
    Configuration conf = hdfs.getConf();
    Tables.putPeople("/warehouse/people/day=2019-01-24/part", conf);
    Tables.putPeople("/warehouse/metadata/part", conf);
    hdfs.setPermission(new Path("/warehouse/metadata"), new FsPermission("700"));
    PrivilegedExceptionAction<List<String>> read =
        () -> {
          assertThrows(AccessDeniedException.class, () -> Tables.rows(conf, "/warehouse/metadata"));
          return Tables.rows(conf, "hdfs:///warehouse/people", hdfs.getUri() + "/warehouse/people");
        };
    assertEquals(
        Arrays.asList("1 ann 2019-01-24", "2 bo 2019-01-24"),
        UserGroupInformation.createUserForTesting("reader", new String[] {"readers"}).doAs(read));
  }
}
