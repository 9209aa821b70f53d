package io.orcsieve.spark.balance;

import static io.orcsieve.spark.balance.Writes.ROWS;
import static io.orcsieve.spark.balance.Writes.assertBalanced;
import static io.orcsieve.spark.balance.Writes.assertEachIdOnce;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.OrcSieve;
import java.util.List;
import java.util.UUID;
import org.apache.spark.Dependency;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.DeterministicLevel;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF0;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.Test;

/** Map tasks that run again after some of their output was used. */
class RetryTest {
  /** Spark seeds its own uuid() for each task, so only Java's differs on every attempt. */
  static final String FRESH = "reflect('java.util.UUID', 'randomUUID')";

  private static final int TASKS = 6;

  private final SparkSession spark = Writes.session();

  RetryTest() {
    UDF0<String> unmarked = () -> UUID.randomUUID().toString();
    spark.udf().register("unmarked", unmarked, DataTypes.StringType);
  }

  @Test
  void varyingColumnsDoNotMoveARow() {
    Dataset<Row> rows =
        spark
            .table("events")
            .selectExpr("id", "'hot' name", "uuid()", FRESH + " fresh", "unmarked() udf")
            .selectExpr("*", "upper(fresh)", "array(udf)", "aes_encrypt(name, repeat('k', 16))");
    List<List<Row>> tasks = losingMapOutput(rows);
    assertEachIdOnce(tasks, ROWS);
    assertBalanced(tasks, TASKS);
  }

  @Test
  void sparkRefusesToMixAttemptsWhoseKeysDiffer() {
    Dataset<Row> rows = spark.sql("select id, left(" + FRESH + ", 1) name from events");
    String message = assertThrows(SparkException.class, () -> losingMapOutput(rows)).getMessage();
    assertTrue(message.contains("indeterminate"), message);
  }

  @Test
  void rowsWithOnlyADoubtfulValueAreStillBalanced() {
    Dataset<Row> rows = spark.sql("select name, unmarked() from events");
    assertBalanced(Writes.tasks(OrcSieve.balance(rows, TASKS, "name")), TASKS);
    assertIndeterminate(true, rows);
  }

  @Test
  void rowsThatDifferOnlyInAMapSpread() {
    String[] values = {"map('id', id)", "array(struct(map(1, map(string(id), interval 1 day))))"};
    for (String value : values) {
      Dataset<Row> rows = spark.sql("select name, day, " + value + " from events");
      assertBalanced(Writes.tasks(OrcSieve.balance(rows, TASKS, "name")), TASKS);
      assertIndeterminate(false, rows);
    }
  }

  @Test
  void theOrderOfAMapsEntriesDoesNotMoveARow() {
    assertEquals(
        tasksOfIds("map('a', array(map(1, id, 2, 0.0d)), 'b', null)"),
        tasksOfIds("map('b', null, 'a', array(map(2, -0.0d, 1, id)))"));
  }

  private List<List<Row>> tasksOfIds(String map) {
    Dataset<Row> rows = spark.range(0, 99, 1, 1).selectExpr("'hot' name", map + " m");
    return Writes.tasks(OrcSieve.balance(rows, TASKS, "name").selectExpr("m['a'][0][1]"));
  }

  @Test
  void sparkKnowsWhenTheInputCanDifferBetweenAttempts() {
    assertIndeterminate(false, "select name, uuid() from few");
    assertIndeterminate(false, "select name, sum(double(id)) from few group by name");
    assertIndeterminate(true, "select name, unmarked() from few");
    assertIndeterminate(true, "select name from few where rand() < 0.5");
    assertIndeterminate(true, "select name from few limit 3");
    assertIndeterminate(true, "select name from few where id in (select id from few limit 3)");
    assertIndeterminate(true, "select first(name) name from few group by id % 3");
    assertIndeterminate(true, "select name from few union all select uuid() from range(2)");
    assertIndeterminate(
        true,
        "select name from (select name, row_number() over (order by name) n from few) where n = 2");
    if (!Writes.isSpark3()) {
      assertIndeterminate(
          true, "select md5(c) name from (select distinct collate(name, 'UTF8_LCASE') c from few)");
    }
    spark.sql("cache lazy table drawn as select string(rand()) name from range(9)");
    assertIndeterminate(true, "select name from drawn");
    spark.sql("uncache table drawn");

    Dataset<Row> few = spark.table("few");
    Dataset<Row> hidden = spark.createDataFrame(few.rdd(), few.schema());
    assertIndeterminate(true, hidden);
    assertIndeterminate(false, hidden.localCheckpoint());
  }

  private void assertIndeterminate(boolean expected, String sql) {
    spark.range(0, 9, 1, 1).selectExpr(Writes.EVENTS).createOrReplaceTempView("few");
    assertIndeterminate(expected, spark.sql(sql));
  }

  private static void assertIndeterminate(boolean expected, Dataset<Row> rows) {
    RDD<?> balanced = OrcSieve.balance(rows, 2, "name").queryExecution().toRdd();
    assertEquals(
        expected,
        balanced.outputDeterministicLevel() == DeterministicLevel.INDETERMINATE(),
        () -> rows.queryExecution().optimizedPlan().toString());
  }

  /** The balanced tasks. The first map task's output is lost once some of them have read it. */
  private List<List<Row>> losingMapOutput(Dataset<Row> rows) {
    JavaRDD<Row> balanced = OrcSieve.balance(rows, TASKS, "name").javaRDD();
    Dependency<?> dependency = balanced.rdd().dependencies().head();
    while (!(dependency instanceof ShuffleDependency)) {
      dependency = dependency.rdd().dependencies().head();
    }
    int shuffle = ((ShuffleDependency<?, ?, ?>) dependency).shuffleId();
    LongAccumulator redone = spark.sparkContext().longAccumulator();
    List<List<Row>> tasks =
        balanced
            .glom()
            .map(
                task -> {
                  int attempt = TaskContext.get().stageAttemptNumber();
                  redone.add(attempt);
                  // With two cores, one of these has ended before the last task starts.
                  if (attempt == 0 && TaskContext.getPartitionId() >= TASKS - 3) {
                    SparkEnv env = SparkEnv.get();
                    ((MapOutputTrackerMaster) env.mapOutputTracker())
                        .unregisterMapOutput(shuffle, 0, env.blockManager().blockManagerId());
                  }
                  return task;
                })
            .collect();
    assertTrue(redone.sum() > 0, "no task was run again");
    return tasks;
  }
}
