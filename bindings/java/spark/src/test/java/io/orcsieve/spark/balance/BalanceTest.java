package io.orcsieve.spark.balance;

import static io.orcsieve.spark.balance.Writes.ROWS;
import static io.orcsieve.spark.balance.Writes.assertBalanced;
import static io.orcsieve.spark.balance.Writes.assertEachIdOnce;
import static io.orcsieve.spark.balance.Writes.assertOrdered;
import static io.orcsieve.spark.balance.Writes.by;
import static io.orcsieve.spark.balance.Writes.flat;
import static io.orcsieve.spark.balance.Writes.path;
import static io.orcsieve.spark.balance.Writes.tasks;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.orcsieve.Plan;
import io.orcsieve.PlanOptions;
import io.orcsieve.RowBuffer;
import io.orcsieve.Sampler;
import io.orcsieve.SamplerOptions;
import io.orcsieve.Summary;
import io.orcsieve.Type;
import io.orcsieve.spark.BalanceOptions;
import io.orcsieve.spark.OrcSieve;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.Partitioner;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import scala.Tuple2;

/** The hint, the Java calls and the partitioner, apart from any write. */
class BalanceTest {
  private final SparkSession spark = Writes.session();
  private final Dataset<Row> events = spark.table("events");

  @Test
  void adaptiveExecutionKeepsTheTasksEqualAndInOrder() {
    Dataset<Row> shuffled = events.repartition(events.col("ts"));
    List<List<Row>> tasks = tasks(OrcSieve.balance(shuffled, 8, "NAME", "day"));
    assertBalanced(tasks, 8);
    assertOrdered(tasks, by("name"));
    assertEachIdOnce(tasks, ROWS);
  }

  @Test
  void theSampleReadsOnlyTheKeys() {
    String plan = OrcSieve.balance(events, 8, "name").queryExecution().executedPlan().toString();
    assertTrue(plan.contains("ReadSchema: struct<name:string>"), plan);
  }

  @Test
  void smallAndOddInputs() {
    assertEquals(0, flat(tasks(OrcSieve.balance(events.where("id < 0"), 8, "name"))).size());
    assertEquals(0, flat(tasks(OrcSieve.balance(events.limit(0), 8, "name"))).size());
    assertBalanced(tasks(OrcSieve.balance(events, 4, "day")), 4);
    List<List<Row>> few = tasks(OrcSieve.balance(events.where("id < 5"), 500, "name"));
    assertEachIdOnce(few, 5);
    assertOrdered(few, by("name"));
  }

  @Test
  void everyTypeOfKeyIsRoutedInSparksOrder() {
    String[] keys = {
      "n > 0",
      "tinyint(n)",
      "smallint(n * 99)",
      "n * 99999999999",
      "float(if(n = 2, 'NaN', string(n)))",
      "double(if(n = 2, '-Infinity', string(n / 4)))",
      "cast(n / 4 as decimal(5, 2))",
      "cast(n * 1e25 as decimal(38, 3))",
      "element_at(array('a', 'B', '\uFFFD', '\uD83D\uDE00'), pmod(n, 4) + 1)",
      "unhex(hex(n))",
      "date_add(date'1970-01-01', n)",
      "timestamp_micros(n)",
      "cast(timestamp_micros(n) as timestamp_ntz)"
    };
    Dataset<Row> numbers = spark.range(0, 140, 1, 1).selectExpr("nullif(int(id % 7 - 3), 1) n");
    for (String key : keys) {
      Dataset<Row> rows = numbers.selectExpr(key + " `the key`");
      assertEquals(
          rows.sortWithinPartitions("the key").collectAsList(),
          OrcSieve.balance(rows, 3, "the key").collectAsList(),
          key);
    }
  }

  @Test
  void wrongRequestsAreRefusedWhenPlanned() {
    Dataset<Row> lists = events.selectExpr("array(id) list");
    assertRefused(
        "`list` cannot be a key: its type is ARRAY", () -> OrcSieve.balance(lists, 2, "list"));
    assertRefused("no column `nme`", () -> hinted("2, nme"));
    assertRefused("first argument", () -> hinted("name"));
    assertRefused("from 1 to 100000", () -> hinted("0, name"));
    assertRefused("at least one partition column", () -> hinted("2"));
    assertRefused("twice", () -> hinted("2, name, 'sort=name'"));
    assertRefused("tolerance", () -> hinted("2, name, 'tolerance=-1'"));
    if (!Writes.isSpark3()) {
      Dataset<Row> collated = events.selectExpr("collate(name, 'UTF8_LCASE') name");
      assertRefused("cannot be a key", () -> OrcSieve.balance(collated, 2, "name"));
    }
  }

  @Test
  void aPlanThatIsDamagedOrForOtherColumnsIsRefused() throws IOException {
    hinted("4, name, 'plan=" + path("plans/a") + "'").count();
    assertRefused(
        "is for (name string), not (day",
        () -> hinted("4, day, 'plan=" + path("plans/a") + "'").count());
    Files.write(Paths.get(path("plans/b")), new byte[] {1, 2, 3});
    assertRefused(
        "cannot read the plan", () -> hinted("4, day, 'plan=" + path("plans/b") + "'").count());
  }

  @Test
  void aSampleOfAnAggregateIsNotObserved() {
    Dataset<Row> names = events.observe("seen", count(lit(1))).select("name").distinct();
    Dataset<Row> balanced =
        OrcSieve.balance(names, BalanceOptions.targetFileBytes(1 << 20, "name"));
    assertEquals(16, balanced.collectAsList().size());
    assertEquals(ROWS, balanced.queryExecution().observedMetrics().apply("seen").getLong(0));
  }

  @Test
  void thePartitionerSpreadsAHotKeyByItsOtherFields() {
    Dataset<Row> keys = events.select("id", "name");
    Partitioner partitioner =
        OrcSieve.partitioner(keys.rdd(), keys.schema(), BalanceOptions.tasks(4, "name"));
    List<List<Row>> tasks =
        keys.javaRDD()
            .mapToPair(key -> new Tuple2<>(key, 1))
            .partitionBy(partitioner)
            .keys()
            .glom()
            .collect();
    assertBalanced(tasks, 4);
    assertEachIdOnce(tasks, ROWS);
    List<List<Row>> sorted = new ArrayList<>();
    for (List<Row> task : tasks) {
      sorted.add(new ArrayList<>(task));
      sorted.get(sorted.size() - 1).sort(by("name"));
    }
    assertOrdered(sorted, by("name"));
  }

  /** Merges as the executors do, a pair at a time. The time means something in a release build. */
  @Test
  void thePlanForThreeBillionRowsIsSmall() {
    assumeTrue(Writes.IS_FULL, "set ORCSIEVE_FULL=1");
    Type schema = Type.parseSchema("name string, day date");
    double harmonic = IntStream.rangeClosed(1, 250).mapToDouble(rank -> 1.0 / rank).sum();
    Random random = new Random(1);
    RowBuffer keys = new RowBuffer(schema);
    List<byte[]> summaries = new ArrayList<>();
    for (int task = 0; task < 3047; task++) {
      keys.clear();
      for (int rank = 1; rank <= 250; rank++) {
        long rows = Math.round(3.03e9 / 3047 / harmonic / rank * (0.5 + random.nextDouble()));
        keys.setString(0, "EVENT_NAME_" + rank).setLong(1, 17920).setWeight(rows).endRow();
      }
      try (Sampler sampler = new Sampler(schema, SamplerOptions.partitionBy("name", "day"))) {
        sampler.update(keys);
        summaries.add(sampler.finish().toBytes());
      }
    }
    long started = System.nanoTime();
    Summary merged = Summary.fromBytes(summaries.stream().reduce(Request::merge).get());
    Plan plan = Plan.build(merged, PlanOptions.tasks(500));
    long milliseconds = (System.nanoTime() - started) / 1_000_000;
    System.out.printf(
        "merged and planned in %d ms, to %d bytes%n", milliseconds, plan.toBytes().length);
    assertEquals(3.03e9, merged.weight(), 1e7);
    assertTrue(plan.tasks() > 480);
    assertTrue(plan.toBytes().length < 100_000);
  }

  private Dataset<Row> hinted(String arguments) {
    return spark.sql("select /*+ balance(" + arguments + ") */ * from events");
  }

  private static void assertRefused(String cause, Executable request) {
    String message = assertThrows(IllegalArgumentException.class, request).getMessage();
    assertTrue(message.contains(cause), message);
  }
}
