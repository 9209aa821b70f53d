package io.orcsieve.trino;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIncludeProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.spi.connector.ConnectorTableHandle;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * A Hive table with the filter of its scan. The Hive connector takes it for one of its own, and
 * where it makes a changed copy, that is only slower to read.
 */
@JsonIncludeProperties({"hive", "filter"})
public final class FilteredTable extends HiveTableHandle {
  /**
   * @param conditions true for every row that Trino's filter keeps
   * @param untested the columns of filters that only Trino can test
   */
  public record Filter(Condition.And conditions, Set<SieveColumn> untested) {
    static final Filter NONE = new Filter(new Condition.And(List.of()), Set.of());
  }

  private final HiveTableHandle hive;
  private final Filter filter;

  @JsonCreator
  public FilteredTable(
      @JsonProperty("hive") HiveTableHandle hive, @JsonProperty("filter") Filter filter) {
    super(
        hive.getSchemaName(),
        hive.getTableName(),
        hive.getTableParameters(),
        hive.getPartitionColumns(),
        hive.getDataColumns(),
        hive.getPartitionNames(),
        hive.getPartitions(),
        hive.getCompactEffectivePredicate(),
        hive.getEnforcedConstraint(),
        hive.getTablePartitioning(),
        hive.getBucketFilter(),
        hive.getAnalyzePartitionValues(),
        hive.getConstraintColumns(),
        hive.getProjectedColumns(),
        hive.getTransaction(),
        hive.isRecordScannedFiles(),
        hive.getMaxScannedFileSize());
    this.hive = hive instanceof FilteredTable filtered ? filtered.hive : hive;
    this.filter = filter;
  }

  static ConnectorTableHandle of(ConnectorTableHandle hive, Filter filter) {
    return filter.equals(Filter.NONE) ? hive : new FilteredTable((HiveTableHandle) hive, filter);
  }

  static Filter filterOf(ConnectorTableHandle table) {
    return table instanceof FilteredTable filtered ? filtered.filter : Filter.NONE;
  }

  @JsonProperty
  public HiveTableHandle hive() {
    return hive;
  }

  @JsonProperty
  public Filter filter() {
    return filter;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof FilteredTable table
        && hive.equals(table.hive)
        && filter.equals(table.filter);
  }

  @Override
  public int hashCode() {
    return Objects.hash(hive, filter);
  }

  /** For {@code EXPLAIN}. */
  @Override
  public String toString() {
    List<String> tested =
        filter.conditions.leaves().map(leaf -> leaf.column().toString()).distinct().toList();
    return tested.isEmpty() ? hive.toString() : hive + " orcsieve tests " + tested;
  }
}
