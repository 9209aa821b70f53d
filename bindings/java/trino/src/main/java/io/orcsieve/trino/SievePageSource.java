package io.orcsieve.trino;

import io.orcsieve.Batch;
import io.orcsieve.FileTask;
import io.orcsieve.OrcSieveException;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.trino.spi.Page;
import io.trino.spi.TrinoException;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** One split's scan, on the thread that Trino calls it from. */
final class SievePageSource implements ConnectorPageSource {
  /** The most that Trino's operators handle at once. */
  private static final int BATCH_ROWS = 8192;

  private final SieveTable table;
  private final SieveSplit split;
  private final List<SieveColumn> columns;
  private final DynamicFilter dynamicFilter;
  private final MemoryContext memory;
  private final long createdNanos = System.nanoTime();
  private Scan scan;
  private boolean isFinished;
  private long bytesRead;
  private long readNanos;

  SievePageSource(
      SieveTable table,
      SieveSplit split,
      List<SieveColumn> columns,
      DynamicFilter dynamicFilter,
      MemoryContext memory) {
    for (SieveColumn column : columns) {
      if (column.unsupported().isPresent()) {
        throw Failure.unsupported(
            split.path(),
            "column " + column + " has the unsupported type " + column.unsupported().get());
      }
    }
    this.table = table;
    this.split = split;
    this.columns = columns;
    this.dynamicFilter = dynamicFilter;
    this.memory = memory;
  }

  @Override
  public CompletableFuture<?> isBlocked() {
    long leftMillis =
        split.waitMillis() - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - createdNanos);
    if (scan != null || leftMillis <= 0 || !dynamicFilter.isAwaitable()) {
      return NOT_BLOCKED;
    }
    return dynamicFilter
        .isBlocked()
        .copy()
        .completeOnTimeout(null, leftMillis, TimeUnit.MILLISECONDS);
  }

  @Override
  public SourcePage getNextSourcePage() {
    if (isFinished || !isBlocked().isDone()) {
      return null;
    }
    long startNanos = System.nanoTime();
    try {
      if (scan == null) {
        scan = open();
      }
      try (Batch batch = scan.next()) {
        Map<String, Long> metrics = scan.metrics();
        bytesRead = metrics.get("bytes_read");
        if (batch == null) {
          close();
          return null;
        }
        memory.setBytes(metrics.get("peak_memory_bytes"));
        return SourcePage.create(page(batch));
      }
    } catch (IOException | OrcSieveException e) {
      throw Failure.at(split.path(), e);
    } finally {
      readNanos += System.nanoTime() - startNanos;
    }
  }

  private Scan open() throws IOException {
    ScanOptions options =
        table
            .options(dynamicFilter.getCurrentPredicate())
            .withColumns(columns.stream().map(SieveColumn::path).toList())
            .withSetting("batch_rows", BATCH_ROWS);
    return Scan.open(split.readSchema(), List.of(FileTask.fromBytes(split.task())), options);
  }

  private Page page(Batch batch) {
    Block[] blocks = new Block[columns.size()];
    for (int i = 0; i < blocks.length; i++) {
      try {
        blocks[i] = Blocks.copy(batch.column(i), columns.get(i).type());
      } catch (ArithmeticException | IllegalArgumentException e) {
        String cause =
            "column " + columns.get(i) + " has a value that is no " + columns.get(i).type();
        throw new TrinoException(
            Failure.ORCSIEVE_BAD_DATA, split.path() + ": " + cause + ": " + e.getMessage(), e);
      }
    }
    return new Page(batch.rowCount(), blocks);
  }

  @Override
  public long getCompletedBytes() {
    return bytesRead;
  }

  @Override
  public long getReadTimeNanos() {
    return readNanos;
  }

  @Override
  public boolean isFinished() {
    return isFinished;
  }

  @Override
  public void close() {
    if (!isFinished && scan != null) {
      scan.close();
      memory.setBytes(0);
    }
    isFinished = true;
  }
}
