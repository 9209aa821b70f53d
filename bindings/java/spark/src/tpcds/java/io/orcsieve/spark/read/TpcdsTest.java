package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.with;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import scala.collection.Iterator;

/** The queries of TPC-DS give the same rows with the native reader as with Spark's. */
public class TpcdsTest {
  /** Maven unpacks the queries here, from Spark's own tests. */
  private static final Path QUERIES = Path.of("tpcds");

  /** Four of the 99 have two parts. */
  private static final int QUERY_FILES = 103;

  /** A query's time is the least of this many runs. The first also compiles its code. */
  private static final int RUNS = Integer.getInteger("tpcds.runs", 1);

  private record Outcome(List<String> rows, double seconds, List<SparkPlan> operators) {
    Outcome orFaster(Outcome other) {
      return other.seconds < seconds ? other : this;
    }

    boolean has(Class<? extends SparkPlan> kind) {
      return operators.stream().anyMatch(kind::isInstance);
    }

    long total(String metric) {
      return operators.stream()
          .filter(NativeScanExec.class::isInstance)
          .mapToLong(scan -> scan.metrics().apply(metric).value())
          .sum();
    }
  }

  /** Of the queries whose rows were equal. */
  private static final class Totals {
    int queries;
    int withRows;
    int withSieve;
    long nativeSplits;
    double stockSeconds;
    double nativeSeconds;

    void add(Outcome expected, Outcome actual) {
      queries++;
      withRows += actual.rows.isEmpty() ? 0 : 1;
      withSieve += actual.has(SieveExec.class) ? 1 : 0;
      nativeSplits += actual.total("nativeSplits");
      stockSeconds += expected.seconds;
      nativeSeconds += actual.seconds;
    }

    @Override
    public String toString() {
      return "%d equal, %d with rows, %d with a sieve: Spark %.1f s, orcsieve %.1f s"
          .formatted(queries, withRows, withSieve, stockSeconds, nativeSeconds);
    }
  }

  @BeforeAll
  static void makeTables() {
    TpcdsTables.create(Double.parseDouble(System.getProperty("tpcds.scale", "0.05")));
  }

  /** One that allows no broadcast, and Spark's default. */
  static String[] broadcastThresholds() {
    return System.getProperty("tpcds.broadcast", "-1,10m").split(",");
  }

  @ParameterizedTest
  @MethodSource("broadcastThresholds")
  void everyQueryGivesSparksRows(String threshold) throws IOException {
    List<Path> files;
    try (Stream<Path> listed = Files.list(QUERIES)) {
      files = listed.sorted().toList();
    }
    assertEquals(QUERY_FILES, files.size());
    Totals totals = new Totals();
    try {
      assertAll(files.stream().map(file -> () -> compare(file, threshold, totals)));
    } finally {
      System.out.println("TPC-DS, broadcast threshold " + threshold + ": " + totals);
    }
    assertTrue(totals.nativeSplits > 0, "no split was read natively");
    assertTrue(totals.withSieve > 0, "no plan had a sieve");
  }

  private static void compare(Path file, String threshold, Totals totals) throws IOException {
    String name = file.getFileName().toString();
    String sql = Files.readString(file);
    // The second run finds its code compiled, so the readers take turns to go first.
    boolean isNativeFirst = totals.queries % 2 == 0;
    Outcome first = run(sql, threshold, isNativeFirst);
    Outcome second = run(sql, threshold, !isNativeFirst);
    for (int runs = 1; runs < RUNS; runs++) {
      first = first.orFaster(run(sql, threshold, isNativeFirst));
      second = second.orFaster(run(sql, threshold, !isNativeFirst));
    }
    Outcome actual = isNativeFirst ? first : second;
    Outcome expected = isNativeFirst ? second : first;
    System.out.printf(
        "%-8s %5d rows, Spark %6.3f s, orcsieve %6.3f s%n",
        name, expected.rows.size(), expected.seconds, actual.seconds);
    assertFalse(expected.has(NativeScanExec.class), name);
    assertEquals(0, actual.total("stockSplits"), name + ": splits left to Spark");
    assertEquals(expected.rows.size(), actual.rows.size(), name);
    if (!expected.rows.equals(actual.rows)) {
      // A limit may keep any of the rows that tie for the last place.
      System.out.println(name + " is compared without its limit");
      String unlimited = sql.replaceFirst("LIMIT 100\\s*$", "");
      List<String> all = run(unlimited, threshold, false).rows;
      assertIterableEquals(all, run(unlimited, threshold, true).rows, name);
      assertTrue(all.containsAll(actual.rows), name);
    }
    totals.add(expected, actual);
  }

  private static Outcome run(String sql, String threshold, boolean isNative) {
    return with(
        () -> run(sql),
        "spark.sql.autoBroadcastJoinThreshold",
        threshold,
        "orc.enable.datafilter",
        String.valueOf(isNative));
  }

  private static Outcome run(String sql) {
    long start = System.nanoTime();
    Dataset<Row> query = SPARK.sql(sql);
    List<Row> rows = query.collectAsList();
    double seconds = (System.nanoTime() - start) / 1e9;
    List<SparkPlan> operators = new ArrayList<>();
    addOperators(query.queryExecution().executedPlan(), operators);
    return new Outcome(rows.stream().map(TpcdsTest::text).sorted().toList(), seconds, operators);
  }

  private static void addOperators(SparkPlan plan, List<SparkPlan> operators) {
    operators.add(plan);
    if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      addOperators(adaptive.executedPlan(), operators);
    } else if (plan instanceof QueryStageExec stage) {
      addOperators(stage.plan(), operators);
    }
    for (Iterator<SparkPlan> below :
        List.of(plan.children().iterator(), plan.subqueries().iterator())) {
      while (below.hasNext()) {
        addOperators(below.next(), operators);
      }
    }
  }

  /** A sum of doubles depends on their order, so its last digits are left out. */
  private static String text(Row row) {
    StringJoiner values = new StringJoiner("|");
    for (int i = 0; i < row.length(); i++) {
      Object value = row.get(i);
      values.add(String.format(Locale.ROOT, value instanceof Double ? "%.8e" : "%s", value));
    }
    return values.toString();
  }
}
