package io.orcsieve.trino;

import io.orcsieve.FileSystem.Entry;
import io.orcsieve.FileTask;
import io.orcsieve.Index;
import io.orcsieve.MatchingTasks;
import io.orcsieve.OrcSieveException;
import io.orcsieve.Predicate;
import io.orcsieve.ScanOptions;
import io.orcsieve.trino.HiveFilter.Source;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.type.DateType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarcharType;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;

/** The index in a Hive table's folder, if it has one, for one scan. */
final class HiveIndex {
  private static final long[] NO_ROW_GROUPS = {};

  private final TrinoFileSystem fileSystem;
  private final String folder;
  private final HiveTableHandle table;
  private final boolean matchesNames;
  private final Threads threads;
  private final CompletableFuture<Boolean> exists;

  /** Begins to look for it, while Hive lists the table. */
  HiveIndex(
      TrinoFileSystem fileSystem,
      Optional<String> location,
      HiveTableHandle table,
      boolean matchesNames,
      Threads threads) {
    this.fileSystem = fileSystem;
    this.table = table;
    this.matchesNames = matchesNames;
    this.threads = threads;
    folder = location.orElse("").replaceFirst("/$", "");
    exists = CompletableFuture.supplyAsync(this::exists, threads.requests);
  }

  private Index index() {
    return Index.of(new TrinoFiles(fileSystem, folder + "/", threads.requests), folder);
  }

  private boolean exists() {
    try {
      return !folder.isEmpty()
          && !TrinoFiles.isLocal(Location.of(folder + "/"))
          && !index().columns().isEmpty();
    } catch (IOException | RuntimeException e) {
      passOver(e);
      return false;
    }
  }

  private void passOver(Exception cause) {
    Failure.warnOnce(folder + ": the index is passed over: " + cause.getMessage());
  }

  interface Lookup {
    /** By path, the row groups that can match, of the files for which the index knows them. */
    Map<String, long[]> rowGroups(List<HiveSplit> splits);
  }

  /** Empty unless there is an index, and a filter that it might serve. */
  Optional<Lookup> lookup(TupleDomain<ColumnHandle> dynamicFilter) {
    Condition filter =
        FilteredTable.filterOf(table).conditions().and(HiveFilter.conditions(dynamicFilter));
    if (filter.leaves().noneMatch(leaf -> isKey(leaf.column())) || !exists.join()) {
      return Optional.empty();
    }
    HiveFilter translator =
        new HiveFilter(
            column ->
                isKey(column)
                    ? new Source.Stored(column.path(), HiveFilter.Text.OF_ANY_FILE)
                    : new Source.Unknown(),
            null);
    Predicate predicate = translator.keeping(filter);
    return Optional.of(splits -> narrow(splits, predicate));
  }

  /** Whether its indexed values are Hive's in any file, or else like them in a known way. */
  private boolean isKey(SieveColumn column) {
    return column.names().size() == 1
        && keyType(column.type()).isPresent()
        && table.getDataColumns().stream().map(HiveColumns::of).anyMatch(column::equals);
  }

  private static Optional<String> keyType(Type type) {
    return switch (type) {
      case VarcharType _ -> Optional.of("string");
      case DateType _, DecimalType _ -> Optional.of(type.getDisplayName());
      default -> Optional.of("bigint").filter(_ -> HiveColumns.isInteger(type));
    };
  }

  private Map<String, long[]> narrow(List<HiveSplit> splits, Predicate filter) {
    Map<String, Entry> files = new HashMap<>();
    for (HiveSplit split : splits) {
      if (WrappedPages.whyNotNative(split).isEmpty() && split.getHiveColumnCoercions().isEmpty()) {
        Instant modified = Instant.ofEpochMilli(split.getFileModifiedTime());
        files.put(
            split.getPath(),
            TrinoFiles.entry(split.getPath(), split.getEstimatedFileSize(), modified));
      }
    }
    ScanOptions options =
        new ScanOptions()
            .withSetting("schema_match", matchesNames ? "name" : "position")
            .withFilter(filter);
    MatchingTasks matching;
    try {
      matching = index().narrow(schema(), List.copyOf(files.values()), options);
    } catch (IOException | OrcSieveException e) {
      passOver(e);
      return Map.of();
    }
    matching.indexUse().warning().ifPresent(Failure::warnOnce);
    Map<String, long[]> rowGroups = new HashMap<>();
    files.keySet().forEach(path -> rowGroups.put(path, NO_ROW_GROUPS));
    for (FileTask task : matching.tasks()) {
      rowGroups.compute(task.file().path(), (_, _) -> task.rowGroups());
    }
    return rowGroups;
  }

  /** The table's columns in their places. The type of one that is no key does not matter. */
  private io.orcsieve.Type schema() {
    StringJoiner text = new StringJoiner(",", "struct<", ">");
    int position = 0;
    for (HiveColumnHandle column : table.getDataColumns()) {
      // Hive leaves out those of types that Trino lacks.
      for (; position < column.getBaseHiveColumnIndex(); position++) {
        text.add("`$" + position + "`:int");
      }
      position++;
      text.add(
          io.orcsieve.Type.quote(column.getName()) + ":" + keyType(column.getType()).orElse("int"));
    }
    return io.orcsieve.Type.parseSchema(text.toString());
  }
}
