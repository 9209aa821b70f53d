package io.orcsieve.trino;

import com.google.common.collect.Sets;
import io.orcsieve.Predicate;
import io.orcsieve.ScanOptions;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ConnectorTableHandle;
import io.trino.spi.connector.SchemaTableName;
import io.trino.spi.predicate.TupleDomain;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.StringJoiner;

/**
 * A table, and what was pushed into its scan. The scan enforces {@code domain} and {@code
 * conditions}; {@code limit} holds for each split alone.
 *
 * @param schema all its columns in ORC's notation, as they were when the query was analysed
 * @param conditions not a bare list, whose items Trino would write as JSON without their types
 * @param leftToTrino the columns of filters that only Trino can test
 */
public record SieveTable(
    SchemaTableName name,
    String folder,
    String schema,
    TupleDomain<SieveColumn> domain,
    Condition.And conditions,
    Set<SieveColumn> leftToTrino,
    OptionalLong limit)
    implements ConnectorTableHandle {
  SieveTable(SchemaTableName name, String folder, String schema) {
    this(
        name,
        folder,
        schema,
        TupleDomain.all(),
        new Condition.And(List.of()),
        Set.of(),
        OptionalLong.empty());
  }

  SieveTable withFilter(TupleDomain<SieveColumn> more, PushedFilter filter) {
    return new SieveTable(
        name,
        folder,
        schema,
        domain.intersect(more),
        conditions.and(filter.conditions()),
        Set.copyOf(Sets.union(leftToTrino, filter.untested())),
        limit);
  }

  SieveTable withLimit(long rows) {
    return new SieveTable(
        name, folder, schema, domain, conditions, leftToTrino, OptionalLong.of(rows));
  }

  /** How its files are read as the table's columns. */
  ScanOptions options() {
    return new ScanOptions().withSchema(schema).withSetting("timestamp_unit", "exact");
  }

  /** With the limit and the filter. */
  ScanOptions filteredOptions() {
    return options(TupleDomain.all());
  }

  /** With the limit, the filter, and what the library can test of a dynamic filter. */
  ScanOptions options(TupleDomain<ColumnHandle> dynamicFilter) {
    ScanOptions options = options();
    TupleDomain<SieveColumn> both = domain.intersect(Domains.testable(dynamicFilter));
    if (!both.isAll() || !conditions.parts().isEmpty()) {
      options = options.withFilter(Predicate.and(Domains.predicate(both), conditions.predicate()));
    }
    return limit.isPresent() ? options.withSetting("limit", limit.getAsLong()) : options;
  }

  /** For {@code EXPLAIN}. */
  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(" ").add(name.toString());
    if (!domain.isAll()) {
      text.add("domain=" + domain);
    }
    if (!conditions.parts().isEmpty()) {
      text.add("conditions=" + conditions.parts());
    }
    limit.ifPresent(rows -> text.add("limit=" + rows));
    return text.toString();
  }
}
