package io.orcsieve.spark.balance;

import static io.orcsieve.spark.balance.Writes.ROWS;
import static io.orcsieve.spark.balance.Writes.assertBalanced;
import static io.orcsieve.spark.balance.Writes.assertEachIdOnce;
import static io.orcsieve.spark.balance.Writes.assertOrdered;
import static io.orcsieve.spark.balance.Writes.by;
import static io.orcsieve.spark.balance.Writes.path;
import static io.orcsieve.spark.balance.Writes.tasks;
import static io.orcsieve.spark.balance.Writes.writtenTasks;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.OrcSieve;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A global {@code ORDER BY} that a plan serves. */
class OrderTest {
  private static final String HINT = "/*+ BALANCE(4, name) */";

  private final SparkSession spark = Writes.session();
  private final Dataset<Row> events = spark.table("events");

  @ParameterizedTest
  @ValueSource(strings = {"name, n", "name desc, n nulls last", "n desc nulls first, upper(name)"})
  void theRowsAreInSparksOrder(String order) {
    spark
        .range(0, 600, 1, 2)
        .selectExpr("id", "elt(1 + int(id % 5), null, '', null, '', 'a') name")
        .selectExpr("*", "nullif(id % 3, 1) n")
        .createOrReplaceTempView("blanks");
    String query = " name, n, id from blanks order by " + order;
    Dataset<Row> served = spark.sql("select " + HINT + query);
    assertOneShuffle(served.queryExecution().executedPlan().toString());
    assertEquals(keys(spark.sql("select" + query)), keys(served));
  }

  @Test
  void aHotKeyIsSpreadWhicheverComesFirst() {
    Dataset<Row> after = OrcSieve.balance(events, 4, "name").drop("day").orderBy("name", "ts");
    Dataset<Row> before = OrcSieve.balance(events.orderBy("name", "ts"), 4, "name");
    for (Dataset<Row> rows : Arrays.asList(after, before)) {
      assertOneShuffle(rows.queryExecution().executedPlan().toString());
      List<List<Row>> tasks = tasks(rows);
      assertBalanced(tasks, 4);
      assertOrdered(tasks, by("name").thenComparing(by("ts")));
      assertEachIdOnce(tasks, ROWS);
    }
  }

  @Test
  void noShuffleIsPaidForInVain() {
    String hinted = "select " + HINT + " * from events order by ";
    String byList = explain(hinted + "array(ts)");
    assertTrue(byList.contains("rangepartitioning") && !byList.contains("Balanced"), byList);
    String top = explain(hinted + "ts limit 3");
    assertTrue(top.contains("TakeOrdered") && !top.contains("Balanced"), top);
    assertOneShuffle(explain("select " + HINT + " * from (select * from events order by ts)"));
  }

  @Test
  void theHintOrdersEachFolderInFewFiles() {
    String insert = insertInto("ordered", " partitioned by (name)", HINT) + "order by ts desc";
    assertOneShuffle(explain(insert));
    spark.sql(insert);
    List<List<Row>> tasks = writtenTasks(spark.table("ordered"));
    assertBalanced(tasks, 4);
    assertOrdered(tasks, by("name").thenComparing(by("ts").reversed()));
    assertEachIdOnce(tasks, ROWS);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " partitioned by (name)"})
  void theSettingServesTheOrder(String partitioning) {
    spark.conf().set("spark.orcsieve.balance.inserts", "true");
    spark.conf().set("spark.orcsieve.balance.targetFileSize", "40k");
    String table = "ordered_" + partitioning.length();
    String insert = insertInto(table, partitioning, "") + "order by name, ts desc";
    assertOneShuffle(explain(insert));
    spark.sql(insert);
    List<List<Row>> tasks = writtenTasks(spark.table(table));
    assertTrue(tasks.size() > 2);
    assertBalanced(tasks, tasks.size());
    assertOrdered(tasks, by("name").thenComparing(by("ts").reversed()));
    assertEachIdOnce(tasks, ROWS);
  }

  /** Creates a table, and gives an insert into it that lacks its order. */
  private String insertInto(String table, String partitioning, String hint) {
    String definition = " (id long, ts int, name string) using orc" + partitioning;
    spark.sql("create table " + table + definition + " location '" + path(table) + "'");
    String rows = " id, ts, least(name, 'e14') name from events ";
    return "insert into " + table + " select " + hint + rows;
  }

  private String explain(String sql) {
    return spark.sql("explain " + sql).head().getString(0);
  }

  /** Drops the id only once the rows are here, since it is what spreads equal keys. */
  private static List<String> keys(Dataset<Row> rows) {
    return rows.collectAsList().stream()
        .map(row -> row.get(0) + "," + row.get(1))
        .collect(toList());
  }

  private static void assertOneShuffle(String plan) {
    assertEquals(2, plan.split("BalancedShuffle").length, plan);
    assertFalse(plan.contains("Exchange"), plan);
  }
}
