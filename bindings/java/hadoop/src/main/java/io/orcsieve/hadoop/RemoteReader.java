package io.orcsieve.hadoop;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileRange;
import org.apache.hadoop.fs.Path;

/**
 * Fetches one batch of ranges of a remote file into the heap, so that a read which is abandoned
 * cannot write to native memory that has been freed.
 */
final class RemoteReader {
  private static final int MAX_THREADS = 8;

  private static final ExecutorService THREADS =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "orcsieve-read");
            thread.setDaemon(true);
            return thread;
          });

  private final Streams streams;
  private final Path path;
  private final long[] offsets;
  private final int[] lengths;
  private final ByteBuffer[] ranges;

  /** The first range that no thread has taken. */
  private final AtomicInteger next = new AtomicInteger();

  RemoteReader(Streams streams, Path path, long[] offsets, int[] lengths) {
    this.streams = streams;
    this.path = path;
    this.offsets = offsets;
    this.lengths = lengths;
    ranges = new ByteBuffer[offsets.length];
  }

  /** One range after another, on this thread. */
  ByteBuffer[] readInTurn() throws IOException {
    readUntakenRanges(streams.borrow());
    return ranges;
  }

  ByteBuffer[] readAtOnce() throws IOException {
    FSDataInputStream stream = streams.borrow();
    if (stream.hasCapability("in:readvectored") && areApart()) {
      readVectored(stream);
    } else {
      readOnThreads(stream);
    }
    return ranges;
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
        ranges[i] = (ByteBuffer) Futures.await(data, path);
      }
    } finally {
      streams.giveBack(stream);
    }
  }

  /** Each stream is put to work before the next is opened, since opening may take a connection. */
  private void readOnThreads(FSDataInputStream first) throws IOException {
    List<Future<?>> others = new ArrayList<>();
    try {
      FSDataInputStream stream = first;
      int threads = Math.min(MAX_THREADS, ranges.length);
      while (others.size() + 1 < threads && next.get() < ranges.length) {
        others.add(startReading(stream));
        stream = streams.borrow();
      }
      readUntakenRanges(stream);
      for (Future<?> other : others) {
        Futures.await(other, path);
      }
    } finally {
      next.set(ranges.length);
    }
  }

  private Future<?> startReading(FSDataInputStream stream) {
    return THREADS.submit(
        () -> {
          readUntakenRanges(stream);
          return null;
        });
  }

  private void readUntakenRanges(FSDataInputStream stream) throws IOException {
    try {
      for (int i = next.getAndIncrement(); i < ranges.length; i = next.getAndIncrement()) {
        byte[] bytes = new byte[lengths[i]];
        stream.readFully(offsets[i], bytes);
        ranges[i] = ByteBuffer.wrap(bytes);
      }
    } finally {
      streams.giveBack(stream);
    }
  }
}
