package io.orcsieve.hadoop;

import io.orcsieve.Storage;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.Semaphore;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;

/**
 * A file of any Hadoop file system, for one thread at a time. A batch of ranges is fetched by up to
 * eight threads, or as many as its {@link Connections} allow; outside S3A, with {@code
 * readVectored} where the stream offers it. No connection is held between batches. Failures keep
 * their class, and a range past the end is an {@link java.io.EOFException}.
 *
 * <p>A read that opens a stream fails if the file's length or time, or on S3A its ETag, is no
 * longer that of the lookup. Whether an open stream follows a later change is up to the file
 * system.
 */
public final class HadoopStorage implements Storage, Closeable {
  /** Local reads are small and scattered, so a stream's read-ahead would be wasted. */
  private static final int LOCAL_BUFFER_BYTES = 512;

  private static final int MAX_LOCAL_READ_BYTES = 256 << 10;

  private final FileSystem fileSystem;
  private final Path path;
  private final FileStatus status;
  private final boolean isLocal;
  private final Runnable beforeRead;
  private final Waiter waiter;
  private final Semaphore connections;
  private Streams remoteStreams;
  private FSDataInputStream localStream;
  private byte[] scratch = new byte[0];
  private boolean hasNewStream;
  private boolean isClosed;

  /** Looks the file up. It is opened by the first read. */
  public HadoopStorage(Path path, Configuration conf) throws IOException {
    this(path, conf, () -> {});
  }

  /**
   * Runs {@code beforeRead} ahead of each batch of ranges, and many times a second while it waits.
   * A scan that finds no rows returns only at its end, so this is where a task can report progress,
   * or throw because it was cancelled.
   */
  public HadoopStorage(Path path, Configuration conf, Runnable beforeRead) throws IOException {
    this(path, conf, beforeRead, fileSystem -> new Semaphore(Connections.USUAL_SHARE));
  }

  /** Keeps within {@code connections}, together with the other files of its task. */
  public HadoopStorage(Path path, Configuration conf, Runnable beforeRead, Connections connections)
      throws IOException {
    this(path, conf, beforeRead, connections::of);
  }

  private HadoopStorage(
      Path path, Configuration conf, Runnable beforeRead, Function<FileSystem, Semaphore> share)
      throws IOException {
    this.path = path;
    this.beforeRead = beforeRead;
    fileSystem = path.getFileSystem(conf);
    isLocal = "file".equals(fileSystem.getUri().getScheme());
    waiter = new Waiter(path, beforeRead);
    connections = share.apply(fileSystem);
    // A listing's length may be out of date, and the tail is found by the length.
    status = lookUp();
  }

  private FileStatus lookUp() throws IOException {
    if (isLocal) {
      return fileSystem.getFileStatus(path);
    }
    waiter.acquire(connections);
    try {
      return fileSystem.getFileStatus(path);
    } finally {
      connections.release();
    }
  }

  @Override
  public String name() {
    return path.toString();
  }

  @Override
  public long sizeBytes() {
    return status.getLen();
  }

  /**
   * Whether this is the version of the file that {@link HadoopFileSystem} gave as {@code entry}.
   */
  public boolean isVersion(io.orcsieve.FileSystem.Entry entry) throws IOException {
    String tag = HadoopFileSystem.fileEntry(name(), status).tag();
    return entry.sizeBytes() == sizeBytes()
        && (tag != null && entry.tag() != null
            ? tag.equals(entry.tag())
            : HadoopFileSystem.isOfTime(entry.version(), modifiedMillis()));
  }

  long modifiedMillis() {
    return status.getModificationTime();
  }

  @Override
  public boolean hasCheapRequests() {
    return isLocal;
  }

  @Override
  public void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException {
    if (isClosed) {
      throw new IllegalStateException(path + " is closed");
    }
    beforeRead.run();
    try {
      if (isLocal) {
        readLocal(offsets, buffers);
      } else {
        readRemote(offsets, buffers);
      }
      if (hasNewStream && !S3a.holdsToVersion(fileSystem, status)) {
        checkUnchanged();
      }
      hasNewStream = false;
    } catch (IOException | RuntimeException | Error failure) {
      // A stream that has failed may be in any state.
      closeStreams();
      throw failure;
    }
  }

  private void readLocal(long[] offsets, ByteBuffer[] buffers) throws IOException {
    if (localStream == null) {
      localStream = fileSystem.open(path, LOCAL_BUFFER_BYTES);
      hasNewStream = true;
    }
    for (int i = 0; i < offsets.length; i++) {
      // A positioned read of a file with checksums would open the file again.
      localStream.seek(offsets[i]);
      while (buffers[i].hasRemaining()) {
        int length = Math.min(buffers[i].remaining(), MAX_LOCAL_READ_BYTES);
        scratch = scratch.length >= length ? scratch : new byte[length];
        localStream.readFully(scratch, 0, length);
        buffers[i].put(scratch, 0, length);
      }
    }
  }

  private void readRemote(long[] offsets, ByteBuffer[] buffers) throws IOException {
    int[] lengths = Arrays.stream(buffers).mapToInt(ByteBuffer::remaining).toArray();
    ByteBuffer[] ranges;
    try {
      ranges = remoteReader(offsets, lengths).readAtOnce();
    } catch (IOException failure) {
      if (Thread.currentThread().isInterrupted()) {
        throw failure;
      }
      // One plain stream may still succeed: it needs only one connection, and object stores
      // recover from a dropped one only in their plain reads.
      closeStreams();
      ranges = remoteReader(offsets, lengths).readInTurn();
    }
    for (int i = 0; i < ranges.length; i++) {
      buffers[i].put(ranges[i]);
    }
  }

  private RemoteReader remoteReader(long[] offsets, int[] lengths) {
    if (remoteStreams == null) {
      remoteStreams = new Streams(fileSystem, path, status, waiter, () -> hasNewStream = true);
    }
    return new RemoteReader(remoteStreams, connections, waiter, offsets, lengths);
  }

  /** Most streams read what is at the path when they open: the status is only a hint to them. */
  private void checkUnchanged() throws IOException {
    FileStatus now = lookUp();
    if (now.getLen() != status.getLen()
        || now.getModificationTime() != status.getModificationTime()) {
      throw new IOException(path + ": the file changed during the scan");
    }
  }

  /** Closes the streams, and leaves the file system open. Closing twice is harmless. */
  @Override
  public void close() {
    isClosed = true;
    closeStreams();
  }

  private void closeStreams() {
    IOUtils.closeStream(localStream);
    IOUtils.closeStream(remoteStreams);
    localStream = null;
    remoteStreams = null;
  }
}
