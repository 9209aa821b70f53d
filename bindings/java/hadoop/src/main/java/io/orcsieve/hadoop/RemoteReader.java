package io.orcsieve.hadoop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileRange;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Fetches one batch of ranges of a remote file into the heap, so that a read which is abandoned
 * cannot write to native memory that has been freed. The caller only opens streams and waits, so a
 * connection that has stalled cannot keep its task from ending.
 */
final class RemoteReader {
  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "orcsieve-read");
            thread.setDaemon(true);
            return thread;
          });

  private final Streams streams;
  private final Semaphore connections;
  private final Waiter waiter;

  /** A pooled thread would otherwise be the user for whom it was first started. */
  private final UserGroupInformation user;

  private final long[] offsets;
  private final int[] lengths;
  private final ByteBuffer[] ranges;
  private final List<Future<?>> threads = new ArrayList<>();

  /** The first range that no thread has taken. */
  private final AtomicInteger next = new AtomicInteger();

  RemoteReader(Streams streams, Semaphore connections, Waiter waiter, long[] offsets, int[] lengths)
      throws IOException {
    user = UserGroupInformation.getCurrentUser();
    this.streams = streams;
    this.connections = connections;
    this.waiter = waiter;
    this.offsets = offsets;
    this.lengths = lengths;
    ranges = new ByteBuffer[offsets.length];
  }

  /** One range after another, from one plain stream. */
  ByteBuffer[] readInTurn() throws IOException {
    waiter.acquire(connections);
    readOnThreads(borrow(), 1);
    return ranges;
  }

  ByteBuffer[] readAtOnce() throws IOException {
    waiter.acquire(connections);
    FSDataInputStream stream = borrow();
    if (streams.readsVectored(stream) && areApart()) {
      readVectored(stream);
    } else {
      readOnThreads(stream, ranges.length);
    }
    return ranges;
  }

  /** A stream for the connection that was just acquired. {@link #giveBack} frees both. */
  private FSDataInputStream borrow() throws IOException {
    try {
      return streams.borrow();
    } catch (IOException | RuntimeException | Error failure) {
      connections.release();
      throw failure;
    }
  }

  private void giveBack(FSDataInputStream stream) {
    try {
      streams.giveBack(stream);
    } finally {
      connections.release();
    }
  }

  /** {@code readVectored} refuses ranges that overlap, and some streams fail on an empty one. */
  private boolean areApart() {
    long end = 0;
    for (int i = 0; i < offsets.length; i++) {
      if (offsets[i] < end || lengths[i] == 0) {
        return false;
      }
      end = offsets[i] + lengths[i];
    }
    return offsets.length > 0;
  }

  /** Hadoop has these calls from 3.3.5, and no stream of an older one claims the capability. */
  private void readVectored(FSDataInputStream stream) throws IOException {
    List<FileRange> requests = new ArrayList<>();
    for (int i = 0; i < offsets.length; i++) {
      requests.add(FileRange.createFileRange(offsets[i], lengths[i]));
    }
    // A stream may allocate on a thread of its own, and after an Error there completes no range.
    CompletableFuture<Void> noRoom = new CompletableFuture<>();
    IntFunction<ByteBuffer> allocate =
        size -> {
          try {
            return ByteBuffer.allocate(size);
          } catch (OutOfMemoryError error) {
            noRoom.completeExceptionally(error);
            throw error;
          }
        };
    try {
      stream.readVectored(new ArrayList<>(requests), allocate);
      for (int i = 0; i < offsets.length; i++) {
        Future<Object> data = CompletableFuture.anyOf(requests.get(i).getData(), noRoom);
        ranges[i] = (ByteBuffer) waiter.await(data);
      }
    } finally {
      giveBack(stream);
    }
  }

  private void readOnThreads(FSDataInputStream first, int maxThreads) throws IOException {
    try {
      startReading(first);
      for (int i = 0; i < threads.size(); i++) {
        waiter.await(threads.get(i), () -> addThreads(maxThreads));
      }
    } finally {
      next.set(ranges.length);
    }
  }

  /**
   * Takes the connections that no other file waits for. Each stream is put to work before the next
   * is opened, since opening may take a connection.
   */
  private void addThreads(int maxThreads) throws IOException {
    while (threads.size() < maxThreads
        && next.get() < ranges.length
        && !connections.hasQueuedThreads()
        && connections.tryAcquire()) {
      startReading(borrow());
    }
  }

  private void startReading(FSDataInputStream stream) {
    try {
      PrivilegedExceptionAction<Void> read = () -> readUntakenRanges(stream);
      threads.add(THREADS.submit(() -> user.doAs(read)));
    } catch (OutOfMemoryError noThread) {
      giveBack(stream);
      throw noThread;
    }
  }

  private Void readUntakenRanges(FSDataInputStream stream) throws IOException {
    try {
      for (int i = next.getAndIncrement(); i < ranges.length; i = next.getAndIncrement()) {
        byte[] bytes = new byte[lengths[i]];
        stream.readFully(offsets[i], bytes);
        ranges[i] = ByteBuffer.wrap(bytes);
      }
      return null;
    } finally {
      // After a failure the other threads need not go on.
      next.set(ranges.length);
      giveBack(stream);
    }
  }
}
