package io.orcsieve.spark.read;

import java.io.IOException;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.spark.SparkContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;

/**
 * Files of one value a line. The driver reads a list and broadcasts its bytes, so that all tasks of
 * a query see one version, and each executor parses that once.
 */
final class ListFiles {
  private static final int MAX_KEPT = 32;
  private static final long MAX_BYTES = Integer.MAX_VALUE - 8;

  /** A file this young could change again within one tick of its file system's clock. */
  private static final long SETTLING_MILLIS = 2_000;

  private static final class Version {
    long modified;
    boolean isSettled;
    byte[] bytes;
    Broadcast<byte[]> broadcast;
  }

  /** The least recently used comes first. */
  private static final Map<List<Object>, Version> KEPT = new LinkedHashMap<>(16, 0.75f, true);

  private ListFiles() {}

  /** The list as it is now: the same broadcast as the last time, unless it has changed. */
  static Broadcast<byte[]> current(SparkContext spark, Configuration conf, String name)
      throws IOException {
    Path path = new Path(name);
    FileSystem fileSystem = path.getFileSystem(conf);
    FileStatus status = fileSystem.getFileStatus(path);
    if (status.isDirectory() || status.getLen() > MAX_BYTES) {
      throw new IllegalArgumentException(name + ": a list must be one file, of under 2 GiB");
    }
    String user = UserGroupInformation.getCurrentUser().getUserName();
    List<Object> key = Arrays.asList(spark.applicationId(), user, status.getPath());
    Version old;
    synchronized (KEPT) {
      old = KEPT.get(key);
    }
    if (old != null
        && old.isSettled
        && old.modified == status.getModificationTime()
        && old.bytes.length == status.getLen()) {
      return old.broadcast;
    }
    Version version = new Version();
    version.modified = status.getModificationTime();
    version.isSettled = System.currentTimeMillis() - version.modified > SETTLING_MILLIS;
    version.bytes = new byte[(int) status.getLen()];
    try (FSDataInputStream input = fileSystem.open(path)) {
      input.readFully(version.bytes);
    }
    if (old != null && Arrays.equals(old.bytes, version.bytes)) {
      version.bytes = old.bytes;
      version.broadcast = old.broadcast;
    } else {
      version.broadcast = JavaSparkContext.fromSparkContext(spark).broadcast(version.bytes);
    }
    synchronized (KEPT) {
      KEPT.put(key, version);
      if (KEPT.size() > MAX_KEPT) {
        KEPT.remove(KEPT.keySet().iterator().next());
      }
    }
    return version.broadcast;
  }
}
