package io.orcsieve.hadoop;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;

/**
 * Lends the streams of one remote file to the threads that read it.
 *
 * <p>A stream that is not lent holds no connection. S3A's streams keep theirs after a read, out of
 * a pool that all tasks share, and readers that keep one while they wait for another block each
 * other for good.
 */
final class Streams implements Closeable {
  /**
   * These exact classes get {@code openFile}. It goes past the {@code open} of a subclass or of a
   * {@code FilterFileSystem}, which may be there to decrypt or to check access.
   */
  private static final List<String> OBJECT_STORES =
      Arrays.asList(
          S3a.CLASS_NAME,
          "org.apache.hadoop.fs.azurebfs.AzureBlobFileSystem",
          "org.apache.hadoop.fs.azurebfs.SecureAzureBlobFileSystem",
          "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem");

  private final FileSystem fileSystem;
  private final Path path;
  private final FileStatus status;
  private final Waiter waiter;
  private final Runnable afterOpen;
  private final Deque<FSDataInputStream> idle = new ArrayDeque<>();
  private FSDataInputStream shared;
  private boolean isClosed;

  Streams(FileSystem fileSystem, Path path, FileStatus status, Waiter waiter, Runnable afterOpen) {
    this.fileSystem = fileSystem;
    this.path = path;
    this.status = status;
    this.waiter = waiter;
    this.afterOpen = afterOpen;
  }

  /** A stream for one thread's positioned reads. */
  FSDataInputStream borrow() throws IOException {
    synchronized (this) {
      if (shared != null) {
        return shared;
      }
      if (!idle.isEmpty()) {
        return idle.pop();
      }
    }
    FSDataInputStream stream = open();
    afterOpen.run();
    return servesThreadsAtOnce(stream) ? share(stream) : stream;
  }

  /** While {@code stream} was opened, another batch may have opened one, or closed them all. */
  private synchronized FSDataInputStream share(FSDataInputStream stream) throws IOException {
    if (shared == null && !isClosed) {
      shared = stream;
    } else {
      IOUtils.closeStream(stream);
    }
    if (isClosed) {
      throw new IOException(path + ": its streams were closed during a read");
    }
    return shared;
  }

  /**
   * S3A's {@code readVectored} has only four requests under way, and fetches the gaps between
   * ranges that the library has chosen not to join.
   */
  boolean readsVectored(FSDataInputStream stream) {
    return !S3a.is(fileSystem) && stream.hasCapability("in:readvectored");
  }

  /**
   * Only HDFS's plain stream is known to. Its subclass for erasure-coded files has one decoder,
   * which gives wrong bytes to concurrent reads in clients without HDFS-16422. Capabilities cannot
   * tell the two apart, nor either from a wrapper that passes them on.
   */
  private static boolean servesThreadsAtOnce(FSDataInputStream stream) {
    return isExactly(stream, "org.apache.hadoop.hdfs.client.HdfsDataInputStream")
        && isExactly(stream.getWrappedStream(), "org.apache.hadoop.hdfs.DFSInputStream");
  }

  private static boolean isExactly(Object object, String className) {
    return object.getClass().getName().equals(className);
  }

  /**
   * Without the options, an object store is asked for more than each range. The status saves a
   * request, and lets a store with ETags hold every stream to one version of the object.
   */
  private FSDataInputStream open() throws IOException {
    if (!OBJECT_STORES.contains(fileSystem.getClass().getName())) {
      return openPlainly();
    }
    try {
      return waiter.await(
          fileSystem
              .openFile(path)
              .withFileStatus(status)
              .opt("fs.option.openfile.read.policy", "random")
              .opt("fs.s3a.experimental.input.fadvise", "random")
              .opt("fs.s3a.readahead.range", "0")
              .build());
    } catch (NoSuchMethodError olderThanHadoop33) {
      return openPlainly();
    }
  }

  private FSDataInputStream openPlainly() throws IOException {
    return waiter.call(() -> fileSystem.open(path), IOUtils::closeStream);
  }

  /** Frees the stream's connection, by closing it if there is no other way. For any thread. */
  void giveBack(FSDataInputStream stream) {
    if (servesThreadsAtOnce(stream)) {
      return;
    }
    if (unbuffer(stream)) {
      synchronized (this) {
        if (!isClosed) {
          idle.push(stream);
          return;
        }
      }
    }
    IOUtils.closeStream(stream);
  }

  private static boolean unbuffer(FSDataInputStream stream) {
    try {
      stream.unbuffer();
      return stream.hasCapability("in:unbuffer");
    } catch (UnsupportedOperationException onlyPassesOnCapabilities) {
      return false;
    }
  }

  /** Streams that are still lent are closed when they come back. */
  @Override
  public synchronized void close() {
    isClosed = true;
    IOUtils.closeStream(shared);
    idle.forEach(IOUtils::closeStream);
    idle.clear();
  }
}
