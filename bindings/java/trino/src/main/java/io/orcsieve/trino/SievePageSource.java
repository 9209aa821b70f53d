package io.orcsieve.trino;

import io.orcsieve.OrcSieveException;
import io.orcsieve.trino.NativeRows.Rows;
import io.trino.plugin.base.metrics.LongCount;
import io.trino.spi.Page;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.metrics.Metrics;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * One split of either connector. It waits for dynamic filters, and then scans natively. If the scan
 * cannot go on, Trino's reader takes over after the last row that Trino has been given.
 */
final class SievePageSource implements ConnectorPageSource {
  private final SplitFile file;
  private final DynamicFilter dynamicFilter;
  private final long waitMillis;
  private final MemoryContext memory;
  private final long createdNanos = System.nanoTime();
  private final List<Integer> channels;

  private List<Integer> earlyChannels;
  private List<Integer> lateChannels;

  /** Null until the scan has begun. */
  private NativeRows early;

  /** Null if no channel is late. */
  private LateColumns late;

  /** The last batch, and how many of its rows Trino has been given. */
  private Rows rows;

  private int given;
  private long resumeAt = SplitFile.FROM_THE_START;
  private HandedBack handedBack;
  private long trinosMemoryBytes;
  private long readNanos;
  private boolean isClosed;

  SievePageSource(
      SplitFile file, DynamicFilter dynamicFilter, long waitMillis, MemoryContext memory) {
    this.file = file;
    this.dynamicFilter = dynamicFilter;
    this.waitMillis = waitMillis;
    this.memory = memory;
    channels = IntStream.range(0, file.types().size()).boxed().toList();
  }

  @Override
  public CompletableFuture<?> isBlocked() {
    if (handedBack != null) {
      return handedBack.isBlocked();
    }
    long leftMillis = waitMillis - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - createdNanos);
    if (early != null || leftMillis <= 0 || !dynamicFilter.isAwaitable()) {
      return NOT_BLOCKED;
    }
    return dynamicFilter
        .isBlocked()
        .copy()
        .completeOnTimeout(null, leftMillis, TimeUnit.MILLISECONDS);
  }

  @Override
  public SourcePage getNextSourcePage() {
    if (isFinished() || !isBlocked().isDone()) {
      return null;
    }
    if (handedBack != null) {
      return handedBack.getNextSourcePage();
    }
    return timed(
        () -> {
          try {
            return nextNatively();
          } catch (Mismatch | OrcSieveException e) {
            handBack(e);
            return null;
          }
        });
  }

  private interface Read<T> {
    T run() throws IOException;
  }

  private <T> T timed(Read<T> read) {
    long startNanos = System.nanoTime();
    try {
      T result = read.run();
      reportMemory();
      return result;
    } catch (IOException e) {
      throw Failure.at(file.path(), e);
    } finally {
      readNanos += System.nanoTime() - startNanos;
    }
  }

  private SourcePage nextNatively() throws IOException {
    if (early == null) {
      start();
    }
    if (rows == null || given == rows.page().getPositionCount()) {
      rows = early.next();
      given = 0;
    }
    if (rows == null) {
      close();
      return null;
    }
    int from = given;
    given = late == null ? rows.page().getPositionCount() : late.offer(rows.numbers(), from);
    if (rows.numbers() != null) {
      resumeAt = rows.numbers()[given - 1] + 1;
    }
    if (late == null) {
      return SourcePage.create(rows.page());
    }
    long[] numbers = Arrays.copyOfRange(rows.numbers(), from, given);
    Page page = rows.page().getRegion(from, numbers.length);
    return new LatePage(earlyChannels, page, lateChannels, () -> timed(() -> late.read(numbers)));
  }

  private void start() throws IOException {
    lateChannels = file.open(dynamicFilter);
    earlyChannels = channels.stream().filter(channel -> !lateChannels.contains(channel)).toList();
    early = new NativeRows(file, earlyChannels);
    early.start(file.rowGroups());
    if (!lateChannels.isEmpty()) {
      late = new LateColumns(file, lateChannels, this::setTrinosMemory);
    }
  }

  private void handBack(RuntimeException cause) throws IOException {
    closeScans();
    handedBack =
        new HandedBack(
            file.handBack(cause, channels, resumeAt, this::setTrinosMemory),
            Mismatch.Reason.of(cause));
    file.close();
  }

  private void setTrinosMemory(long bytes) {
    trinosMemoryBytes = bytes;
    reportMemory();
  }

  private void reportMemory() {
    long ofScans =
        (early == null ? 0 : early.memoryBytes()) + (late == null ? 0 : late.memoryBytes());
    memory.setBytes(isClosed ? 0 : file.memoryBytes() + ofScans + trinosMemoryBytes);
  }

  @Override
  public long getCompletedBytes() {
    long ofScans =
        (early == null ? 0 : early.bytesRead()) + (late == null ? 0 : late.bytesOfScans());
    return file.bytesRead(ofScans)
        + (late == null ? 0 : late.bytesOfTrinosReader())
        + (handedBack == null ? 0 : handedBack.getCompletedBytes());
  }

  @Override
  public long getReadTimeNanos() {
    return readNanos + (handedBack == null ? 0 : handedBack.getReadTimeNanos());
  }

  @Override
  public Metrics getMetrics() {
    if (handedBack != null) {
      return handedBack.getMetrics();
    }
    if (late != null && late.failure() != null) {
      return HandedBack.metrics(Mismatch.Reason.of(late.failure()));
    }
    long skipped = isClosed ? Math.max(0, file.sizeBytes() - getCompletedBytes()) : 0;
    return new Metrics(
        Map.of(
            "orcsieve.splits.native",
            new LongCount(1),
            "orcsieve.bytes_skipped",
            new LongCount(skipped)));
  }

  @Override
  public boolean isFinished() {
    return isClosed || handedBack != null && handedBack.isFinished();
  }

  private void closeScans() throws IOException {
    rows = null;
    if (early != null) {
      early.close();
    }
    if (late != null) {
      late.close();
    }
  }

  @Override
  public void close() throws IOException {
    if (isClosed) {
      return;
    }
    isClosed = true;
    file.abort();
    try (var _ = file;
        var _ = handedBack) {
      closeScans();
    } finally {
      memory.setBytes(0);
      NativeHeap.trimSoon();
    }
  }
}
