package io.orcsieve.trino;

import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.Constraint;
import io.trino.spi.expression.ConnectorExpression;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * What the library can test of a constraint's expression.
 *
 * @param conditions they keep every row that the expression keeps
 * @param rest the conjuncts that {@code conditions} do not settle
 * @param untested the columns of what has no condition, in the tuple domain too
 */
record PushedFilter(
    List<Condition> conditions, List<ConnectorExpression> rest, Set<SieveColumn> untested) {
  static PushedFilter of(Constraint constraint, Function<ColumnHandle, SieveColumn> toColumn) {
    Map<String, ColumnHandle> variables = new HashMap<>();
    constraint.getAssignments().forEach((name, own) -> variables.put(name, toColumn.apply(own)));
    Conditions translator = new Conditions(variables);
    List<Condition> conditions = new ArrayList<>();
    List<ConnectorExpression> rest = new ArrayList<>();
    Set<SieveColumn> tested = new HashSet<>();
    Set<SieveColumn> untested = new HashSet<>();

    for (ConnectorExpression part : Conditions.conjuncts(constraint.getExpression()).toList()) {
      Condition condition = translator.translate(part).orElse(null);
      columns(part, variables).forEach(condition == null ? untested::add : tested::add);
      if (condition != null) {
        conditions.add(condition);
      }
      if (condition == null || !condition.isExact()) {
        rest.add(part);
      }
    }
    constraint
        .getSummary()
        .transformKeys(toColumn)
        .getDomains()
        .orElse(Map.of())
        .forEach(
            (column, domain) ->
                (Domains.isTestable(column, domain.getValues()) ? tested : untested).add(column));
    // A conjunct that Trino cannot show to connectors appears only in its opaque copy of the
    // filter.
    columns(constraint.getExpression(), variables)
        .filter(column -> tested.stream().noneMatch(column::overlaps))
        .forEach(untested::add);
    return new PushedFilter(conditions, rest, untested);
  }

  private static Stream<SieveColumn> columns(
      ConnectorExpression expression, Map<String, ColumnHandle> variables) {
    return SieveColumn.of(expression, variables)
        .map(Stream::of)
        .orElseGet(
            () -> expression.getChildren().stream().flatMap(child -> columns(child, variables)));
  }
}
