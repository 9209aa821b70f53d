package io.orcsieve.trino;

import io.orcsieve.trino.FilteredTable.Filter;
import io.trino.plugin.base.classloader.ClassLoaderSafeConnectorMetadata;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorPartitioningHandle;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.ConstraintApplicationResult;
import io.trino.spi.connector.ProjectionApplicationResult;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.predicate.TupleDomain;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The Hive connector's metadata, whose tables also remember their whole filter. */
final class WrappedMetadata extends ClassLoaderSafeConnectorMetadata {
  WrappedMetadata(ConnectorMetadata hive, ClassLoader loader) {
    super(hive, loader);
  }

  @Override
  public Optional<ConstraintApplicationResult<ConnectorTableHandle>> applyFilter(
      ConnectorSession session, ConnectorTableHandle table, Constraint constraint) {
    Optional<ConstraintApplicationResult<ConnectorTableHandle>> ofHive =
        super.applyFilter(session, table, constraint);
    if (!WrappedHive.isEnabled(session)) {
      return ofHive;
    }
    HiveTableHandle hive = (HiveTableHandle) table;
    Filter before = FilteredTable.filterOf(table);
    Filter after = with(before, constraint, hive);
    if (ofHive.isEmpty() && after.equals(before)) {
      return ofHive;
    }
    return Optional.of(
        ofHive
            .orElseGet(() -> unchanged(hive, constraint))
            .transform(handle -> FilteredTable.of(handle, after)));
  }

  /** Hive has nothing to add. Once it has listed the partitions, it enforces their domains. */
  private static ConstraintApplicationResult<ConnectorTableHandle> unchanged(
      HiveTableHandle table, Constraint constraint) {
    TupleDomain<ColumnHandle> rest = constraint.getSummary();
    if (table.getPartitions().isPresent()) {
      rest = rest.filter((column, _) -> !table.getPartitionColumns().contains(column));
    }
    return new ConstraintApplicationResult<>(table, rest, constraint.getExpression(), false);
  }

  /** A filter of partitions or hidden columns alone is Hive's business. */
  private static Filter with(Filter filter, Constraint constraint, HiveTableHandle table) {
    List<SieveColumn> stored = table.getDataColumns().stream().map(HiveColumns::of).toList();
    PushedFilter pushed = PushedFilter.of(constraint, HiveColumns::of);
    List<Condition> conditions = new ArrayList<>(HiveFilter.conditions(constraint.getSummary()));
    for (Condition condition : pushed.conditions()) {
      if (condition.leaves().anyMatch(leaf -> stored.stream().anyMatch(leaf.column()::overlaps))) {
        conditions.add(condition);
      }
    }
    Set<SieveColumn> untested = new HashSet<>(filter.untested());
    pushed.untested().stream()
        .filter(column -> stored.stream().anyMatch(column::overlaps))
        .forEach(untested::add);
    return new Filter(filter.conditions().and(conditions), untested);
  }

  @Override
  public Optional<ProjectionApplicationResult<ConnectorTableHandle>> applyProjection(
      ConnectorSession session,
      ConnectorTableHandle table,
      List<ConnectorExpression> projections,
      Map<String, ColumnHandle> assignments) {
    return super.applyProjection(session, table, projections, assignments)
        .map(
            result ->
                new ProjectionApplicationResult<>(
                    FilteredTable.of(result.getHandle(), FilteredTable.filterOf(table)),
                    result.getProjections(),
                    result.getAssignments(),
                    result.isPrecalculateStatistics()));
  }

  @Override
  public Optional<ConnectorTableHandle> applyPartitioning(
      ConnectorSession session,
      ConnectorTableHandle table,
      Optional<ConnectorPartitioningHandle> partitioning,
      List<ColumnHandle> columns) {
    return super.applyPartitioning(session, table, partitioning, columns)
        .map(handle -> FilteredTable.of(handle, FilteredTable.filterOf(table)));
  }
}
