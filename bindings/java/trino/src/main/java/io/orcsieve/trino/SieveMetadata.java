package io.orcsieve.trino;

import io.trino.spi.TrinoException;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.connector.ConnectorMetadata;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.ConnectorTableMetadata;
import io.trino.spi.connector.ConnectorTableVersion;
import io.trino.spi.connector.Constraint;
import io.trino.spi.connector.ConstraintApplicationResult;
import io.trino.spi.connector.LimitApplicationResult;
import io.trino.spi.connector.ProjectionApplicationResult;
import io.trino.spi.connector.RelationColumnsMetadata;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.statistics.Estimate;
import io.trino.spi.statistics.TableStatistics;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;

/** The tables as one transaction sees them, and what can be pushed into their scans. */
final class SieveMetadata implements ConnectorMetadata {
  private final Folders folders;
  private final Types types;
  private final RowCounts rowCounts;
  private final Map<SieveTable, Estimate> counted = new ConcurrentHashMap<>();
  private final Map<SchemaTableName, Optional<SieveTable>> opened = new ConcurrentHashMap<>();

  SieveMetadata(Folders folders, Types types, RowCounts rowCounts) {
    this.rowCounts = rowCounts;
    this.folders = folders;
    this.types = types;
  }

  @Override
  public List<String> listSchemaNames(ConnectorSession session) {
    return folders.schemas();
  }

  @Override
  public List<SchemaTableName> listTables(ConnectorSession session, Optional<String> schema) {
    return folders.tables(schema);
  }

  @Override
  public ConnectorTableHandle getTableHandle(
      ConnectorSession session,
      SchemaTableName name,
      Optional<ConnectorTableVersion> start,
      Optional<ConnectorTableVersion> end) {
    if (start.isPresent() || end.isPresent()) {
      throw Failure.unsupported(name, "a folder has no versions");
    }
    return opened.computeIfAbsent(name, folders::open).orElse(null);
  }

  @Override
  public SchemaTableName getTableName(ConnectorSession session, ConnectorTableHandle table) {
    return ((SieveTable) table).name();
  }

  @Override
  public ConnectorTableMetadata getTableMetadata(
      ConnectorSession session, ConnectorTableHandle table) {
    return new ConnectorTableMetadata(getTableName(session, table), columns((SieveTable) table));
  }

  private List<ColumnMetadata> columns(SieveTable table) {
    return types.columns(table).values().stream().map(SieveColumn::metadata).toList();
  }

  @Override
  public Map<String, ColumnHandle> getColumnHandles(
      ConnectorSession session, ConnectorTableHandle table) {
    return Collections.unmodifiableMap(types.columns((SieveTable) table));
  }

  @Override
  public ColumnMetadata getColumnMetadata(
      ConnectorSession session, ConnectorTableHandle table, ColumnHandle column) {
    return ((SieveColumn) column).metadata();
  }

  /** How many rows a filter keeps is not known, so this is the most that a scan gives. */
  @Override
  public TableStatistics getTableStatistics(ConnectorSession session, ConnectorTableHandle table) {
    Estimate rows = counted.computeIfAbsent((SieveTable) table, rowCounts::of);
    return TableStatistics.builder().setRowCount(rows).build();
  }

  /** One table that cannot be opened does not hide the others from {@code information_schema}. */
  @Override
  public Iterator<RelationColumnsMetadata> streamRelationColumns(
      ConnectorSession session,
      Optional<String> schema,
      UnaryOperator<Set<SchemaTableName>> filter) {
    List<RelationColumnsMetadata> tables = new ArrayList<>();
    for (SchemaTableName name : filter.apply(new LinkedHashSet<>(folders.tables(schema)))) {
      try {
        folders
            .open(name)
            .ifPresent(table -> tables.add(RelationColumnsMetadata.forTable(name, columns(table))));
      } catch (TrinoException e) {
        Failure.warnOnce("The columns of " + name + " are not listed: " + e.getMessage());
      }
    }
    return tables.iterator();
  }

  @Override
  public Optional<ConstraintApplicationResult<ConnectorTableHandle>> applyFilter(
      ConnectorSession session, ConnectorTableHandle handle, Constraint constraint) {
    SieveTable table = (SieveTable) handle;
    if (table.limit().isPresent()) {
      return Optional.empty();
    }
    TupleDomain<SieveColumn> domains = Domains.testable(constraint.getSummary());
    TupleDomain<ColumnHandle> otherDomains =
        constraint
            .getSummary()
            .filter(
                (column, domain) -> !Domains.isTestable((SieveColumn) column, domain.getValues()));

    PushedFilter pushed = PushedFilter.of(constraint, SieveColumn.class::cast);
    SieveTable filtered = table.withFilter(domains, pushed);
    if (filtered.equals(table)) {
      return Optional.empty();
    }
    ConnectorExpression rest =
        pushed.conditions().isEmpty() ? constraint.getExpression() : Conditions.and(pushed.rest());
    return Optional.of(new ConstraintApplicationResult<>(filtered, otherDomains, rest, false));
  }

  @Override
  public Optional<ProjectionApplicationResult<ConnectorTableHandle>> applyProjection(
      ConnectorSession session,
      ConnectorTableHandle table,
      List<ConnectorExpression> projections,
      Map<String, ColumnHandle> assignments) {
    return Projections.apply(table, projections, assignments);
  }

  @Override
  public Optional<LimitApplicationResult<ConnectorTableHandle>> applyLimit(
      ConnectorSession session, ConnectorTableHandle handle, long limit) {
    SieveTable table = (SieveTable) handle;
    if (table.limit().isPresent() && table.limit().getAsLong() <= limit) {
      return Optional.empty();
    }
    return Optional.of(new LimitApplicationResult<>(table.withLimit(limit), false, false));
  }
}
