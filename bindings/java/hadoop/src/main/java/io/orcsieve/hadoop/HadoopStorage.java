package io.orcsieve.hadoop;

import io.orcsieve.Storage;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;

/**
 * A file of any Hadoop file system. A local one is for one thread at a time. A batch of ranges is
 * fetched by up to eight threads, or as many as its {@link Connections} allow; outside S3A, with
 * {@code readVectored} where the stream offers it. No connection is held between batches. Failures
 * keep their class, and a range past the end is an {@link java.io.EOFException}.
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
  private final AtomicLong streamsOpened = new AtomicLong();

  /** How many streams had been opened when the file was last seen unchanged. */
  private final AtomicLong streamsChecked = new AtomicLong();

  private Streams remoteStreams;
  private FSDataInputStream localStream;
  private byte[] scratch = new byte[0];
  private volatile boolean defersChecks;
  private volatile boolean isClosed;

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
    this(
        path,
        null,
        conf,
        beforeRead,
        fileSystem -> new Semaphore(Connections.USUAL_SHARE),
        Runnable::run);
  }

  /** A file whose status is {@code known} is never written twice, so it is never looked up. */
  HadoopStorage(FileStatus known, Configuration conf, Runnable beforeRead, Connections connections)
      throws IOException {
    this(known.getPath(), known, conf, beforeRead, connections::of, connections.opener());
  }

  /** Keeps within {@code connections}, together with the other files of its task. */
  public HadoopStorage(Path path, Configuration conf, Runnable beforeRead, Connections connections)
      throws IOException {
    this(path, null, conf, beforeRead, connections::of, connections.opener());
  }

  private HadoopStorage(
      Path path,
      FileStatus known,
      Configuration conf,
      Runnable beforeRead,
      Function<FileSystem, Semaphore> share,
      Executor opener)
      throws IOException {
    this.path = path;
    this.beforeRead = beforeRead;
    fileSystem = path.getFileSystem(conf);
    isLocal = "file".equals(fileSystem.getUri().getScheme());
    waiter = new Waiter(path, this::check, opener);
    connections = share.apply(fileSystem);
    // A listing's length may be out of date, and the tail is found by the length.
    status = known != null ? known : lookUp();
    defersChecks = known != null;
  }

  private FileStatus lookUp() throws IOException {
    if (isLocal) {
      return fileSystem.getFileStatus(path);
    }
    waiter.acquire(connections);
    try {
      return waiter.call(() -> fileSystem.getFileStatus(path), unwanted -> {});
    } finally {
      connections.release();
    }
  }

  private void check() {
    checkOpen();
    beforeRead.run();
  }

  private void checkOpen() {
    if (isClosed) {
      throw new IllegalStateException(path + " is closed");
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
    check();
    try {
      if (isLocal) {
        readLocal(offsets, buffers);
      } else {
        readRemote(offsets, buffers);
      }
      if (!defersChecks) {
        checkUnchanged();
      }
    } catch (IOException | RuntimeException | Error failure) {
      // A stream that has failed may be in any state.
      closeStreams();
      throw failure;
    }
  }

  private void readLocal(long[] offsets, ByteBuffer[] buffers) throws IOException {
    if (localStream == null) {
      localStream = fileSystem.open(path, LOCAL_BUFFER_BYTES);
      streamsOpened.incrementAndGet();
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
    Streams streams = remoteStreams();
    try {
      ranges = new RemoteReader(streams, connections, waiter, offsets, lengths).readAtOnce();
    } catch (IOException failure) {
      if (Thread.currentThread().isInterrupted()) {
        throw failure;
      }
      // One plain stream may still succeed: it needs only one connection, and object stores
      // recover from a dropped one only in their plain reads.
      closeStreamsIfStill(streams);
      ranges =
          new RemoteReader(remoteStreams(), connections, waiter, offsets, lengths).readInTurn();
    }
    for (int i = 0; i < ranges.length; i++) {
      buffers[i].put(ranges[i]);
    }
  }

  private synchronized Streams remoteStreams() {
    checkOpen();
    if (remoteStreams == null) {
      remoteStreams = new Streams(fileSystem, path, status, waiter, streamsOpened::incrementAndGet);
    }
    return remoteStreams;
  }

  /**
   * From now on reads do not look the file up again, which saves each a round trip. The caller must
   * call {@link #checkUnchanged} before it trusts anything that came of them.
   */
  public void deferChecks() {
    defersChecks = true;
  }

  /**
   * Fails if a stream may have opened another version of the file. It makes a request only if there
   * are new streams, of the usual kind that read whatever is at the path when they open.
   */
  public void checkUnchanged() throws IOException {
    long opened = streamsOpened.get();
    if (opened <= streamsChecked.get() || S3a.holdsToVersion(fileSystem, status)) {
      return;
    }
    FileStatus now = lookUp();
    if (now.getLen() != status.getLen()
        || now.getModificationTime() != status.getModificationTime()) {
      throw new IOException(path + ": the file changed during the scan");
    }
    streamsChecked.accumulateAndGet(opened, Math::max);
  }

  /**
   * Closes the streams, and leaves the file system open. Other threads' reads stop waiting, and
   * fail. Closing twice is harmless.
   */
  @Override
  public void close() {
    isClosed = true;
    closeStreams();
  }

  /** Another batch that failed on {@code failed} may be trying again on new ones. */
  private synchronized void closeStreamsIfStill(Streams failed) {
    if (remoteStreams == failed) {
      closeStreams();
    }
  }

  private synchronized void closeStreams() {
    IOUtils.closeStream(localStream);
    IOUtils.closeStream(remoteStreams);
    localStream = null;
    remoteStreams = null;
  }
}
