package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.orcsieve.Batch;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import io.orcsieve.hadoop.Connections;
import io.orcsieve.hadoop.HadoopFileSystem;
import io.orcsieve.hadoop.HadoopStorage;
import io.orcsieve.spark.read.Sessions.Run;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.s3a.S3AFileSystem;
import org.apache.hadoop.io.IOUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** S3A, whose tasks share a pool of connections, against a real server on 127.0.0.1. */
class S3Test {
  private static final int NOT_INSTALLED = 69;
  private static final Path BUCKET = new Path("s3a://bucket/");

  @TempDir static java.nio.file.Path folder;
  private static Process server;
  private static int port;

  /** The file system that Hadoop's cache gives to every task of the current test. */
  private FileSystem store;

  /** Its streams come from {@code open}, which asks for the rest of the object at each read. */
  static final class Wrapped extends FilterFileSystem {
    Wrapped() {
      super(new S3AFileSystem());
    }
  }

  @BeforeAll
  static void startServer() throws IOException, InterruptedException {
    try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      port = free.getLocalPort();
    }
    String script = Sessions.ROOT.resolve("tests/tools/serve-s3.sh").toString();
    server =
        new ProcessBuilder(script, folder.toString(), String.valueOf(port))
            .redirectError(folder.resolve("log").toFile())
            .start();
    String line =
        new BufferedReader(new InputStreamReader(server.getInputStream(), StandardCharsets.UTF_8))
            .readLine();
    boolean isMissing = line == null && server.waitFor() == NOT_INSTALLED;
    assumeFalse(
        isMissing && System.getenv("CI") == null,
        "skipped: no S3 server; run tests/tools/install-s3.sh");
    assertEquals("ready", line, "the S3 server did not start");
  }

  @AfterAll
  static void stopServer() throws InterruptedException {
    server.destroyForcibly().waitFor();
  }

  private Configuration connect(int connections, Class<?> fileSystem) throws IOException {
    Map<String, String> settings = new HashMap<>();
    settings.put("impl", fileSystem.getName());
    settings.put("endpoint", "http://127.0.0.1:" + port);
    settings.put("endpoint.region", "us-east-1");
    settings.put("path.style.access", "true");
    settings.put("connection.ssl.enabled", "false");
    settings.put(
        "aws.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider");
    settings.put("access.key", "test");
    settings.put("secret.key", "test-secret");
    settings.put("fast.upload.buffer", "array");
    settings.put("connection.maximum", String.valueOf(connections));
    // A pool that is used up for good fails the test after one wait, and not after a hundred.
    settings.put("connection.establish.timeout", "30000");
    settings.put("attempts.maximum", "0");
    settings.put("retry.limit", "0");
    Configuration conf = new Configuration();
    settings.forEach((name, value) -> conf.set("fs.s3a." + name, value));
    // In Spark's configuration too, so that no task can fall back on S3A's default endpoint.
    Configuration sparkConf = SPARK.sparkContext().hadoopConfiguration();
    settings.forEach((name, value) -> sparkConf.set("fs.s3a." + name, value));
    store = BUCKET.getFileSystem(conf);
    return conf;
  }

  @AfterEach
  void disconnect() {
    IOUtils.closeStream(store);
  }

  /** Two tasks run at once, and each has more ranges to fetch than there are connections. */
  @ParameterizedTest
  @ValueSource(ints = {1, 6})
  void aQueryNeedsNoMoreConnectionsThanThePoolHas(int connections) throws IOException {
    Configuration conf = connect(connections, S3AFileSystem.class);
    String local = Sessions.path("wide" + connections);
    List<String> columns = new ArrayList<>();
    columns.add("id");
    for (int i = 0; i < 12; i++) {
      columns.add("hash(id, " + i + ") small" + i);
      columns.add("sha2(concat(id, '/', " + i + "), 512) large" + i);
    }
    SPARK
        .range(0, 40_000, 1, 2)
        .selectExpr(columns.toArray(new String[0]))
        .write()
        .option("compression", "none")
        .orc(local);
    Path table = new Path(BUCKET, "wide" + connections);
    FileUtil.copy(FileSystem.getLocal(conf), new Path(local), store, table, false, conf);

    Run expected = Sessions.stock(() -> needles(SPARK.read().orc(local)));
    Run actual = needles(SPARK.read().orc(table.toString())).assertNative();
    assertEquals(2, actual.total("nativeSplits"));
    assertEquals(2, expected.rows.size());
    assertEquals(expected.rows, actual.rows);
  }

  /** The large columns between the small ones keep their ranges from being merged. */
  private static Run needles(Dataset<Row> table) {
    return new Run(table.where("id % 20000 = 7").select(table.colRegex("`small.*`")));
  }

  @ParameterizedTest
  @ValueSource(classes = {S3AFileSystem.class, Wrapped.class})
  void tasksHoldNoConnectionBetweenBatches(Class<?> fileSystem) throws IOException {
    Configuration conf = connect(6, fileSystem);
    Path path = new Path(BUCKET, "bytes");
    byte[] bytes = putRandomBytes(path, 1);
    List<HadoopStorage> tasks = new ArrayList<>();
    try {
      for (int task = 0; task < 16; task++) {
        tasks.add(new HadoopStorage(path, conf));
      }
      for (int ranges : new int[] {1, 12, 12}) {
        for (HadoopStorage task : tasks) {
          assertReads(bytes, task, ranges);
        }
      }
    } finally {
      tasks.forEach(HadoopStorage::close);
    }
  }

  /** The new object has the old one's length, and may have its time. */
  @Test
  void oneLookUpHoldsEveryStreamToAVersion() throws IOException {
    Configuration conf = connect(6, S3AFileSystem.class);
    Path path = new Path(BUCKET, "changing");
    byte[] bytes = putRandomBytes(path, 1);
    long before = lookUps();
    try (HadoopStorage storage = new HadoopStorage(path, conf, () -> {}, new Connections(2))) {
      assertReads(bytes, storage, 1);
      assertReads(bytes, storage, 12);
      assertEquals(1, lookUps() - before);
      byte[] replaced = putRandomBytes(path, 2);
      // Hadoop 3.5 keeps what it has read, so only a further range must fail.
      assertThrows(IOException.class, () -> assertReads(bytes, storage, 30));
      try (HadoopStorage reopened = new HadoopStorage(path, conf)) {
        assertReads(replaced, reopened, 12);
      }
    }
  }

  private long lookUps() {
    return ((S3AFileSystem) store).getIOStatistics().counters().get("object_metadata_request");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 96})
  void manySmallFiles(int connections) throws IOException {
    Configuration conf = connect(connections, S3AFileSystem.class);
    String local = Sessions.path("small" + connections);
    SPARK.range(0, 1200, 1, 12).selectExpr("id", "sha1(string(id)) text").write().orc(local);
    Path table = new Path(BUCKET, "small" + connections);
    FileUtil.copy(FileSystem.getLocal(conf), new Path(local), store, table, false, conf);

    Run expected = Sessions.stock(() -> new Run(SPARK.read().orc(local).where("text like 'a%'")));
    Dataset<Row> rows = SPARK.read().orc(table.toString()).where("text like 'a%'");
    long before = lookUps();
    Run actual = new Run(rows).assertNative();
    assertEquals(expected.rows, actual.rows);
    // One for each file, and one for an index.
    assertEquals(13, lookUps() - before);
  }

  private byte[] putRandomBytes(Path path, int seed) throws IOException {
    // Hadoop 3.5 fetches an object of up to 8 MiB whole.
    byte[] bytes = new byte[9 << 20];
    new Random(seed).nextBytes(bytes);
    try (FSDataOutputStream output = store.create(path)) {
      output.write(bytes);
    }
    return bytes;
  }

  private static void assertReads(byte[] bytes, HadoopStorage storage, int ranges)
      throws IOException {
    long[] offsets = new long[ranges];
    ByteBuffer[] buffers = new ByteBuffer[ranges];
    for (int i = 0; i < ranges; i++) {
      offsets[i] = 300_000L * i;
      buffers[i] = ByteBuffer.allocateDirect(1000);
    }
    storage.readRanges(offsets, buffers);
    for (int i = 0; i < ranges; i++) {
      assertEquals(ByteBuffer.wrap(bytes, (int) offsets[i], 1000), buffers[i].flip());
    }
  }

  /** The server's listing and its answer about one object give times of different precision. */
  @Test
  void aTableIsListedAndRead() throws IOException {
    Configuration conf = connect(1, S3AFileSystem.class);
    Path people = new Path(Sessions.ROOT.resolve("tests/data/cli/people.orc").toUri());
    FileUtil.copy(
        FileSystem.getLocal(conf), people, store, new Path(BUCKET, "people/k=7/part"), false, conf);
    List<String> paths = Collections.singletonList(BUCKET + "people");
    ScanOptions options = new ScanOptions().withColumns("name", "k");
    try (Table table = Table.open(new HadoopFileSystem(conf), paths, options);
        Scan scan = table.scan(options);
        Batch batch = scan.next()) {
      assertEquals("bo", batch.column(0).getString(1));
      assertEquals(7, batch.column(1).getLong(1));
    }
  }
}
