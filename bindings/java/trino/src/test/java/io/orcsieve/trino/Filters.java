package io.orcsieve.trino;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.trino.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.junit.jupiter.api.function.Executable;

/**
 * Compares filters with Trino's own verdict on each row of an unfiltered read, so that no reader's
 * pruning is part of the right answer.
 *
 * @param key SQL for what tells the table's rows apart
 * @param oracle whose unfiltered rows are right
 * @param tested whose filters are tested
 */
record Filters(String table, String key, Session oracle, Session tested) {
  Filters(String table, String key, Session oracle) {
    this(table, key, oracle, Cluster.SIEVE);
  }

  /** For a table of {@link Cluster#fixtures}, against Hive's rows. */
  static Filters on(String table) {
    return new Filters(table, "ROW(file, id)", Cluster.HIVE);
  }

  /** For fixtures that Hive reads wrongly. */
  Filters againstOwnRows() {
    return new Filters(table, key, Cluster.SIEVE);
  }

  /** Also asserts that the scan alone runs them. */
  void assertPushed(String... filters) {
    assertEquals(List.of(), assertRight(filters).leftToTrino());
  }

  /**
   * Each filter must keep some row. It runs as it is, which makes most of them tuple domains, and
   * negated in an {@code OR} of two columns, which makes it an expression.
   */
  Run assertRight(String... given) {
    List<String> filters = new ArrayList<>();
    for (String filter : given) {
      filters.addAll(List.of(filter, "NOT (" + filter + ") OR id < 0"));
    }
    return compare(filters, List.of(given));
  }

  /** Runs {@code filters} as they are. Those among {@code notEmpty} must keep some row. */
  Run compare(List<String> filters, List<String> notEmpty) {
    StringJoiner branches = new StringJoiner(" UNION ALL ");
    for (int i = 0; i < filters.size(); i++) {
      branches.add("SELECT %s, %s FROM %s WHERE %s".formatted(key, i, table, filters.get(i)));
    }
    Run filtered = Run.of(tested, branches.toString());
    List<List<Object>> kept = filtered.values().toList();
    List<List<Object>> verdicts =
        Run.of(oracle, "SELECT %s, %s FROM %s".formatted(key, String.join(", ", filters), table))
            .values()
            .toList();

    List<Executable> checks = new ArrayList<>();
    for (int i = 0; i < filters.size(); i++) {
      List<String> expected = keys(verdicts, i + 1, true);
      List<String> actual = keys(kept, 1, i);
      String filter = "%.200s".formatted(filters.get(i));
      checks.add(() -> Run.assertSameRows(expected, actual, filter));
      if (notEmpty.contains(filters.get(i))) {
        checks.add(() -> assertFalse(expected.isEmpty(), filter + " keeps nothing"));
      }
    }
    assertAll(checks);
    return filtered;
  }

  private static List<String> keys(List<List<Object>> rows, int column, Object value) {
    return rows.stream()
        .filter(row -> value.equals(row.get(column)))
        .map(row -> row.getFirst().toString())
        .toList();
  }
}
