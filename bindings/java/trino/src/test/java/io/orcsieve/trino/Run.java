package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.HIVE;
import static io.orcsieve.trino.Cluster.RUNNER;
import static io.orcsieve.trino.Cluster.SIEVE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.fail;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.collect.Multisets;
import io.trino.Session;
import io.trino.execution.QueryInfo;
import io.trino.execution.QueryStats;
import io.trino.operator.OperatorStats;
import io.trino.spi.metrics.Count;
import io.trino.sql.planner.optimizations.PlanNodeSearcher;
import io.trino.sql.planner.plan.FilterNode;
import io.trino.sql.planner.plan.PlanNode;
import io.trino.sql.planner.plan.TableScanNode;
import io.trino.testing.MaterializedRow;
import io.trino.testing.QueryRunner.MaterializedResultWithPlan;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A query that has run. */
record Run(String sql, MaterializedResultWithPlan outcome) {
  static Run of(String sql) {
    return of(SIEVE, sql);
  }

  static Run of(Session session, String sql) {
    return new Run(sql, RUNNER.executeWithPlan(session, sql));
  }

  /** Asserts that both connectors give the same types and rows, and at least one row. */
  static Run sameAsHive(String sql) {
    return of(sql).assertSameAs(of(HIVE, sql));
  }

  Run assertSameAs(Run expected) {
    assertFalse(expected.rows().isEmpty(), expected.sql);
    assertEquals(expected.outcome.result().getTypes(), outcome.result().getTypes(), sql);
    assertSameRows(expected.rows(), rows(), sql);
    return this;
  }

  Run assertRows(String... expected) {
    assertSameRows(List.of(expected), rows(), sql);
    return this;
  }

  static void assertSameRows(List<String> expected, List<String> actual, String what) {
    Multiset<String> wanted = HashMultiset.create(expected);
    Multiset<String> found = HashMultiset.create(actual);
    if (!wanted.equals(found)) {
      fail(
          what
              + "\n missing "
              + few(Multisets.difference(wanted, found))
              + "\n extra "
              + few(Multisets.difference(found, wanted)));
    }
  }

  private static String few(Multiset<String> rows) {
    return rows.size() + " " + rows.stream().sorted().limit(8).map("%.400s"::formatted).toList();
  }

  /** As text, since Trino's rows compare floats only roughly. */
  List<String> rows() {
    return values().map(row -> String.join("|", row.stream().map(Run::text).toList())).toList();
  }

  Stream<List<Object>> values() {
    return outcome.result().getMaterializedRows().stream().map(MaterializedRow::getFields);
  }

  private static String text(Object value) {
    return switch (value) {
      case null -> "NULL";
      case byte[] bytes -> HexFormat.of().formatHex(bytes);
      case MaterializedRow row -> text(row.getFields());
      case List<?> list -> list.stream().map(Run::text).toList().toString();
      case Map<?, ?> map ->
          map.entrySet().stream()
              .map(entry -> text(entry.getKey()) + "=" + text(entry.getValue()))
              .sorted()
              .toList()
              .toString();
      default -> value.toString();
    };
  }

  private <T extends PlanNode> Stream<T> nodes(Class<T> kind) {
    PlanNode root = outcome.queryPlan().orElseThrow().getRoot();
    return PlanNodeSearcher.searchFrom(root).where(kind::isInstance).findAll().stream()
        .map(kind::cast);
  }

  /** The filters that Trino ran itself. */
  List<String> leftToTrino() {
    return nodes(FilterNode.class).map(node -> node.getPredicate().toString()).toList();
  }

  /** The columns and fields that the scans were asked for, by name. */
  List<String> columnsRead() {
    return nodes(TableScanNode.class)
        .flatMap(scan -> scan.getAssignments().values().stream())
        .map(Object::toString)
        .sorted()
        .toList();
  }

  /** Waits until every task has reported. */
  QueryStats stats() {
    CompletableFuture<QueryInfo> info = new CompletableFuture<>();
    RUNNER.getCoordinator().addFinalQueryInfoListener(outcome.queryId(), info::complete);
    return info.join().getQueryStats();
  }

  long bytesRead() {
    return stats().getPhysicalInputDataSize().toBytes();
  }

  /** The rows that the scans handed to Trino. */
  long rowsScanned() {
    return stats().getPhysicalInputPositions();
  }

  private Map<String, Long> metrics() {
    Map<String, Long> totals = new HashMap<>();
    for (OperatorStats operator : stats().getOperatorSummaries()) {
      operator
          .getConnectorMetrics()
          .getMetrics()
          .forEach(
              (name, metric) -> {
                if (metric instanceof Count<?> count) {
                  totals.merge(name, count.getTotal(), Long::sum);
                }
              });
    }
    return totals;
  }

  long metric(String name) {
    return metrics().getOrDefault(name, 0L);
  }

  /** {@code native} if a split was read so, and each reason for which one was handed back. */
  Set<String> readers() {
    return metrics().keySet().stream()
        .filter(name -> name.matches("orcsieve\\.splits\\.(native|handed_back\\..*)"))
        .map(name -> name.substring(name.lastIndexOf('.') + 1))
        .collect(Collectors.toSet());
  }

  Run assertReaders(String... expected) {
    assertEquals(Set.of(expected), readers(), "%.300s".formatted(sql));
    return this;
  }

  long splits() {
    return stats().getOperatorSummaries().stream()
        .filter(operator -> operator.getOperatorType().contains("Scan"))
        .mapToLong(OperatorStats::getTotalDrivers)
        .sum();
  }
}
