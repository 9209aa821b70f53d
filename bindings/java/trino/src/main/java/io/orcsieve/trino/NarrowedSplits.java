package io.orcsieve.trino;

import io.trino.plugin.base.metrics.LongCount;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.DynamicFilterSnapshot;
import io.trino.spi.metrics.Metrics;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** One scan's splits, less those that the index rules out. */
final class NarrowedSplits implements ConnectorSplitSource {
  /** A look-up takes several round trips, so it waits for this many splits, or for this long. */
  private static final int SPLITS_PER_LOOKUP = 10_000;

  private static final long GATHERING_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final ConnectorSplitSource hive;
  private final HiveTableHandle table;
  private final HiveIndex index;
  private final long waitMillis;
  private final Executor executor;
  private final Queue<ConnectorSplit> ready = new ArrayDeque<>();
  private final AtomicLong splitsSkipped = new AtomicLong();
  private final AtomicLong bytesSkipped = new AtomicLong();
  private boolean hasCheckedBuckets;
  private volatile boolean isFinished;

  NarrowedSplits(
      ConnectorSplitSource hive,
      HiveTableHandle table,
      HiveIndex index,
      long waitMillis,
      Executor executor) {
    this.hive = hive;
    this.table = table;
    this.index = index;
    this.waitMillis = waitMillis;
    this.executor = executor;
  }

  @Override
  public long getRequestedDynamicFilterWaitTimeoutMillis() {
    return Math.max(waitMillis, hive.getRequestedDynamicFilterWaitTimeoutMillis());
  }

  @Override
  public CompletableFuture<List<ConnectorSplit>> getNextBatch(
      int maxSize, DynamicFilterSnapshot dynamicFilter) {
    return CompletableFuture.supplyAsync(() -> nextBatch(maxSize, dynamicFilter), executor);
  }

  private synchronized List<ConnectorSplit> nextBatch(
      int maxSize, DynamicFilterSnapshot dynamicFilter) {
    if (ready.isEmpty()) {
      refill(maxSize, dynamicFilter);
    }
    List<ConnectorSplit> batch = new ArrayList<>();
    while (batch.size() < maxSize && !ready.isEmpty()) {
      batch.add(ready.remove());
    }
    isFinished = ready.isEmpty() && hive.isFinished();
    return batch;
  }

  private void refill(int maxSize, DynamicFilterSnapshot dynamicFilter) {
    List<HiveSplit> splits = new ArrayList<>(take(maxSize, dynamicFilter));
    Map<String, long[]> found = Map.of();
    Optional<HiveIndex.Lookup> lookup = index.lookup(dynamicFilter.currentPredicate());
    if (lookup.isPresent()) {
      long startNanos = System.nanoTime();
      while (!hive.isFinished()
          && splits.size() < SPLITS_PER_LOOKUP
          && System.nanoTime() - startNanos < GATHERING_NANOS) {
        splits.addAll(take(SPLITS_PER_LOOKUP, dynamicFilter));
      }
      found = lookup.get().rowGroups(splits);
    }
    // Filters that are complete here are on their way to the workers. Others had their time.
    long workersWaitMillis = dynamicFilter.isComplete() ? waitMillis : 0;
    for (HiveSplit split : splits) {
      long[] rowGroups = found.get(split.getPath());
      // Were every split left out, nothing would notice that the table's buckets are wrong.
      boolean checksBuckets = !hasCheckedBuckets && BucketCheck.isNeeded(table, split);
      hasCheckedBuckets |= checksBuckets;
      if (rowGroups != null && rowGroups.length == 0 && !checksBuckets) {
        splitsSkipped.incrementAndGet();
        bytesSkipped.addAndGet(split.getLength());
      } else if (rowGroups == null && workersWaitMillis == 0) {
        ready.add(split);
      } else {
        ready.add(new NarrowedSplit(split, rowGroups, workersWaitMillis));
      }
    }
  }

  private List<HiveSplit> take(int maxSize, DynamicFilterSnapshot dynamicFilter) {
    return hive.getNextBatch(maxSize, dynamicFilter).join().stream()
        .map(HiveSplit.class::cast)
        .toList();
  }

  @Override
  public boolean isFinished() {
    return isFinished;
  }

  @Override
  public Optional<List<Object>> getTableExecuteSplitsInfo() {
    return hive.getTableExecuteSplitsInfo();
  }

  @Override
  public Metrics getMetrics() {
    return hive.getMetrics()
        .mergeWith(
            new Metrics(
                Map.of(
                    "orcsieve.index.splits_skipped",
                    new LongCount(splitsSkipped.get()),
                    "orcsieve.index.bytes_skipped",
                    new LongCount(bytesSkipped.get()))));
  }

  @Override
  public void close() {
    hive.close();
  }
}
