package io.orcsieve.trino;

import io.orcsieve.FileTask;
import io.orcsieve.MatchingTasks;
import io.orcsieve.OrcSieveException;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorSplit;
import io.trino.spi.connector.ConnectorSplitSource;
import io.trino.spi.connector.DynamicFilterSnapshot;
import io.trino.spi.predicate.TupleDomain;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Lists a table once its dynamic filters are known, asks its index, and cuts large files. */
final class SieveSplitSource implements ConnectorSplitSource {
  private final Store store;
  private final SieveTable table;
  private final Settings settings;
  private final Deque<SieveSplit> ready = new ArrayDeque<>();
  private Iterator<FileTask> files;
  private byte[] schema;

  SieveSplitSource(Store store, SieveTable table, Settings settings) {
    this.store = store;
    this.table = table;
    this.settings = settings;
  }

  @Override
  public long getRequestedDynamicFilterWaitTimeoutMillis() {
    return settings.dynamicFilterWaitMillis();
  }

  @Override
  public synchronized CompletableFuture<List<ConnectorSplit>> getNextBatch(
      int maxSize, DynamicFilterSnapshot dynamicFilter) {
    if (files == null) {
      files = list(dynamicFilter.currentPredicate()).iterator();
    }
    // Filters that are complete here are on their way to the workers. Others had their time.
    long waitMillis = dynamicFilter.isComplete() ? settings.dynamicFilterWaitMillis() : 0;
    List<ConnectorSplit> batch = new ArrayList<>();
    while (batch.size() < maxSize && !isFinished()) {
      if (ready.isEmpty()) {
        cut(files.next(), waitMillis);
      }
      batch.add(ready.remove());
    }
    return CompletableFuture.completedFuture(batch);
  }

  private List<FileTask> list(TupleDomain<ColumnHandle> dynamicFilter) {
    if (dynamicFilter.isNone()) {
      return List.of();
    }
    ScanOptions options = table.options(dynamicFilter);
    try (Table listed = store.table(table.folder(), options, false)) {
      schema = SieveSplit.writeSchema(listed.schema());
      MatchingTasks matching = listed.matchingTasks(options);
      matching.indexUse().warning().ifPresent(Failure::warnOnce);
      return matching.tasks();
    } catch (IOException | OrcSieveException e) {
      throw Failure.at(table.folder(), e);
    }
  }

  private void cut(FileTask task, long waitMillis) {
    String path = task.file().path();
    long sizeBytes = task.file().sizeBytes();
    long start = 0;
    if (sizeBytes > settings.splitBytes()) {
      try {
        for (long offset : store.cuts(task.file())) {
          if (offset - start > settings.splitBytes()) {
            ready.add(SieveSplit.of(task.withSplit(start, offset), schema, waitMillis));
            start = offset;
          }
        }
      } catch (IOException | OrcSieveException e) {
        throw Failure.at(path, e);
      }
    }
    ready.add(SieveSplit.of(task.withSplit(start, sizeBytes), schema, waitMillis));
  }

  @Override
  public synchronized boolean isFinished() {
    return files != null && !files.hasNext() && ready.isEmpty();
  }

  @Override
  public void close() {}
}
