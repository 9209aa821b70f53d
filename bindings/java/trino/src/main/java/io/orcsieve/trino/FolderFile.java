package io.orcsieve.trino;

import com.google.common.collect.Lists;
import io.orcsieve.Column;
import io.orcsieve.FileTask;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.trino.orc.OrcCorruptionException;
import io.trino.orc.OrcReaderOptions;
import io.trino.spi.TrinoException;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.type.Type;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** A split of the folder catalog, which has no other reader to hand it to. */
final class FolderFile implements SplitFile {
  private final Store store;
  private final SieveTable table;
  private final SieveSplit split;
  private final List<SieveColumn> columns;
  private final FileTask task;
  private ScanOptions options;
  private Stripes stripes;

  FolderFile(Store store, SieveTable table, SieveSplit split, List<SieveColumn> columns) {
    for (SieveColumn column : columns) {
      if (column.unsupported().isPresent()) {
        throw Failure.unsupported(
            split.path(),
            "column " + column + " has the unsupported type " + column.unsupported().get());
      }
    }
    this.store = store;
    this.table = table;
    this.split = split;
    this.columns = columns;
    task = FileTask.fromBytes(split.task());
  }

  @Override
  public String path() {
    return split.path();
  }

  @Override
  public long sizeBytes() {
    return split.sizeBytes();
  }

  @Override
  public List<Type> types() {
    return Lists.transform(columns, SieveColumn::type);
  }

  @Override
  public List<Integer> open(DynamicFilter dynamicFilter) throws IOException {
    boolean isComplete = dynamicFilter.isComplete();
    options =
        table.options(dynamicFilter.getCurrentPredicate()).withSetting("batch_rows", BATCH_ROWS);
    Set<SieveColumn> ofTrino = new HashSet<>(table.leftToTrino());
    dynamicFilter.getColumnsCovered().forEach(column -> ofTrino.add((SieveColumn) column));
    List<Integer> late = SieveColumn.channelsApartFrom(columns, ofTrino);
    if (isComplete && table.leftToTrino().isEmpty()
        || table.limit().isPresent()
        || late.isEmpty()) {
      return List.of();
    }
    try (FileStorage storage = store.storage(task.file())) {
      stripes = new Stripes(storage, task.splitStart(), task.splitEnd(), new OrcReaderOptions());
    } catch (OrcCorruptionException | RuntimeException _) {
      // Trino lacks some codecs. If the file is damaged, the scan says so.
      return List.of();
    }
    options = options.withPositionColumn(ROW_NUMBER);
    return late;
  }

  @Override
  public long[] rowGroups() {
    return task.rowGroups();
  }

  @Override
  public Scan scan(List<Integer> channels, long[] rowGroups) throws IOException {
    return store.scan(
        split.readSchema(),
        rowGroups == null ? task : task.withRowGroups(rowGroups),
        options.withColumns(channels.stream().map(at -> columns.get(at).path()).toList()));
  }

  /** The library makes the nulls. */
  @Override
  public boolean lacks(int channel) {
    return false;
  }

  @Override
  public Block block(Column values, int channel) {
    SieveColumn column = columns.get(channel);
    try {
      return Blocks.PLAIN.copy(values, column.type());
    } catch (ArithmeticException | IllegalArgumentException e) {
      String cause = "column " + column + " has a value that is no " + column.type();
      throw new TrinoException(
          Failure.ORCSIEVE_BAD_DATA, path() + ": " + cause + ": " + e.getMessage(), e);
    }
  }

  @Override
  public Stripes stripes() {
    return stripes;
  }

  @Override
  public List<ConnectorPageSource> handBack(
      RuntimeException cause, List<Integer> channels, long firstRow, MemoryContext memory) {
    throw Failure.at(path(), cause);
  }

  @Override
  public ConnectorPageSource handBackStripe(
      RuntimeException cause, List<Integer> channels, long firstRow, MemoryContext memory) {
    throw Failure.at(path(), cause);
  }

  @Override
  public long bytesRead(long ofScans) {
    return ofScans;
  }

  @Override
  public long memoryBytes() {
    return 0;
  }

  /** Its scans request nothing between calls. */
  @Override
  public void abort() {}

  @Override
  public void close() {}
}
