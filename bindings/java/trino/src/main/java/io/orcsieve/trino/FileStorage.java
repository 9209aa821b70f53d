package io.orcsieve.trino;

import io.orcsieve.Storage;
import io.trino.filesystem.TrinoInput;
import io.trino.filesystem.TrinoInputFile;
import io.trino.spi.classloader.ThreadContextClassLoader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/** A file of Trino's as the library's storage. It fetches a call's ranges side by side. */
final class FileStorage implements Storage, Closeable {
  /** What the library asks for first. It holds the whole tail of most files. */
  static final int TAIL_BYTES = 32 << 10;

  /** Trino reads only into the heap, so a request is copied, and must not be large. */
  private static final int REQUEST_BYTES = 4 << 20;

  private static final int REQUESTS_AT_ONCE = 128;

  private record Range(long offset, ByteBuffer bytes) {}

  private final TrinoInputFile file;
  private final long sizeBytes;
  private final Executor executor;

  /** An input serves one thread at a time. */
  private final Queue<TrinoInput> idleInputs = new ConcurrentLinkedQueue<>();

  private final List<Range> kept = new CopyOnWriteArrayList<>();
  private final AtomicLong bytesRead = new AtomicLong();
  private volatile boolean isClosed;

  FileStorage(TrinoInputFile file, long sizeBytes, Executor executor) {
    this.file = file;
    this.sizeBytes = sizeBytes;
    this.executor = executor;
  }

  @Override
  public String name() {
    return file.location().toString();
  }

  @Override
  public long sizeBytes() {
    return sizeBytes;
  }

  @Override
  public boolean hasCheapRequests() {
    return TrinoFiles.isLocal(file.location());
  }

  long bytesRead() {
    return bytesRead.get();
  }

  long keptBytes() {
    return kept.stream().mapToLong(range -> range.bytes.capacity()).sum();
  }

  /** Fetches the file's last bytes now, and serves later reads of them from memory. */
  void keepEnd(long length) throws IOException {
    long start = Math.max(0, sizeBytes - length);
    keep(new long[] {start}, new long[] {sizeBytes - start});
  }

  /** Fetches these ranges now, and serves later reads inside them from memory. */
  void keep(long[] offsets, long[] lengths) throws IOException {
    ByteBuffer[] buffers = new ByteBuffer[offsets.length];
    for (int i = 0; i < buffers.length; i++) {
      buffers[i] = ByteBuffer.allocate(Math.toIntExact(lengths[i]));
    }
    readRanges(offsets, buffers);
    for (int i = 0; i < buffers.length; i++) {
      kept.add(new Range(offsets[i], buffers[i]));
    }
  }

  @Override
  public void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException {
    Queue<Range> requests = new ConcurrentLinkedQueue<>();
    for (int i = 0; i < offsets.length; i++) {
      ByteBuffer buffer = buffers[i];
      if (copyKept(offsets[i], buffer)) {
        continue;
      }
      for (long offset = offsets[i]; buffer.hasRemaining(); offset += REQUEST_BYTES) {
        int length = Math.min(buffer.remaining(), REQUEST_BYTES);
        requests.add(new Range(offset, buffer.slice(buffer.position(), length)));
        buffer.position(buffer.position() + length);
      }
    }
    fetchAll(requests);
  }

  private boolean copyKept(long offset, ByteBuffer target) {
    for (Range range : kept) {
      long start = offset - range.offset;
      if (start >= 0 && start + target.remaining() <= range.bytes.capacity()) {
        target.put(range.bytes.array(), (int) start, target.remaining());
        return true;
      }
    }
    return false;
  }

  /** The buffers are only lent, so this returns or throws only when no thread has one. */
  private void fetchAll(Queue<Range> requests) throws IOException {
    AtomicReference<Throwable> failure = new AtomicReference<>();
    Runnable lane =
        () -> {
          try {
            for (Range request; (request = requests.poll()) != null; ) {
              fetch(request);
            }
          } catch (Throwable e) {
            failure.compareAndSet(null, e);
            requests.clear();
          }
        };
    // A lane that is still queued when the work is done never starts, so nothing waits for it.
    Phaser atWork = new Phaser(1);
    try {
      int lanes = hasCheapRequests() ? 1 : Math.min(requests.size(), REQUESTS_AT_ONCE);
      for (int others = 1; others < lanes; others++) {
        executor.execute(
            () -> {
              if (atWork.register() >= 0) {
                lane.run();
                atWork.arriveAndDeregister();
              }
            });
      }
      lane.run();
    } finally {
      atWork.awaitAdvance(atWork.arriveAndDeregister());
    }
    switch (failure.get()) {
      case null -> {}
      case IOException e -> throw e;
      case Error e -> throw e;
      case Throwable e -> throw new IOException(e.getMessage(), e);
    }
  }

  private void fetch(Range request) throws IOException {
    if (isClosed) {
      throw new InterruptedIOException("the scan was closed");
    }
    byte[] bytes = new byte[request.bytes.remaining()];
    try (var _ = new ThreadContextClassLoader(FileStorage.class.getClassLoader())) {
      TrinoInput idle = idleInputs.poll();
      TrinoInput input = idle == null ? file.newInput() : idle;
      try {
        input.readFully(request.offset, bytes, 0, bytes.length);
      } finally {
        idleInputs.add(input);
      }
    }
    request.bytes.put(bytes);
    bytesRead.addAndGet(bytes.length);
  }

  /** Fails the requests that have not begun, so that a scan which reads ahead ends soon. */
  void abort() {
    isClosed = true;
  }

  /** No read may be under way. */
  @Override
  public void close() throws IOException {
    abort();
    kept.clear();
    closeInputs();
  }

  /** A later read opens another. */
  void closeInputs() throws IOException {
    for (TrinoInput input; (input = idleInputs.poll()) != null; ) {
      input.close();
    }
  }
}
