package io.orcsieve.spark.balance;

import static io.orcsieve.spark.balance.Writes.ROWS;
import static io.orcsieve.spark.balance.Writes.assertBalanced;
import static io.orcsieve.spark.balance.Writes.assertEachIdOnce;
import static io.orcsieve.spark.balance.Writes.assertOrdered;
import static io.orcsieve.spark.balance.Writes.by;
import static io.orcsieve.spark.balance.Writes.path;
import static io.orcsieve.spark.balance.Writes.tasks;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.Plan;
import io.orcsieve.spark.BalanceOptions;
import io.orcsieve.spark.OrcSieve;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.Test;

/** Plans that one job leaves for the next, whose rows may be others. */
class SavedPlanTest {
  private final SparkSession spark = Writes.session();
  private final Dataset<Row> events = spark.table("events");
  private final LongAccumulator names = spark.sparkContext().longAccumulator();

  SavedPlanTest() {
    LongAccumulator calls = names;
    UDF1<String, String> counted =
        name -> {
          calls.add(1);
          return name;
        };
    spark.udf().register("counted", counted, DataTypes.StringType);
  }

  @Test
  void aPlanThatFitsIsKeptAndRoutesNewKeysInOrder() throws IOException {
    BalanceOptions options = BalanceOptions.tasks(4, "name").withPlanFile(path("plans/fits"));
    tasks(OrcSieve.balance(events.where("id < 0"), options));
    assertFalse(Files.exists(Paths.get(path("plans/fits"))));
    tasks(OrcSieve.balance(events, options));
    Plan saved = read("plans/fits");

    String name = "counted(if(id % 997 = 0, concat(chr(100 + id % 3), id), name)) name";
    List<List<Row>> tasks = tasks(OrcSieve.balance(events.selectExpr("id", name), options));
    assertOnlySampled();
    assertBalanced(tasks, 4);
    assertOrdered(tasks, by("name"));
    assertEachIdOnce(tasks, ROWS);
    assertEquals(saved, read("plans/fits"));
  }

  @Test
  void theDaysMoveOnAtTheCostOfASample() {
    BalanceOptions options =
        BalanceOptions.tasks(4, "name", "day")
            .withSortColumns("ts")
            .withPlanFile(path("plans/day"));
    tasks(OrcSieve.balance(events, options));
    Dataset<Row> tomorrow =
        events.selectExpr("id", "counted(name) name", "day + 1 day", "ts + 9973 ts");
    List<List<Row>> tasks = tasks(OrcSieve.balance(tomorrow, options));
    assertOnlySampled();
    assertBalanced(tasks, 4);
    assertOrdered(tasks, by("name").thenComparing(by("ts")));
    assertEachIdOnce(tasks, ROWS);
  }

  @Test
  void aPlanThatDoesNotFitIsRenewedBeforeItIsUsed() throws IOException {
    BalanceOptions options = BalanceOptions.tasks(4, "name").withPlanFile(path("plans/stale"));
    tasks(OrcSieve.balance(events, options));
    Plan saved = read("plans/stale");

    // Only the last rows of the last partition show the change.
    Dataset<Row> changed = events.selectExpr("id", "if(id > 33000, 'new', name) name");
    assertBalanced(tasks(OrcSieve.balance(changed, options)), 4);
    assertNotEquals(saved, read("plans/stale"));

    // These are too few for a sample to judge.
    Dataset<Row> few = events.where("id < 400").selectExpr("id", "string(id) name");
    assertBalanced(tasks(OrcSieve.balance(few, options)), 4);

    BalanceOptions fewerTasks = BalanceOptions.tasks(2, "name").withPlanFile(path("plans/stale"));
    assertBalanced(tasks(OrcSieve.balance(events, fewerTasks)), 2);
    assertEquals(2, read("plans/stale").tasks());
  }

  @Test
  void aPlanForTheHintsKeyDoesNotStopAnOrder() {
    BalanceOptions options = BalanceOptions.tasks(4, "name").withPlanFile(path("plans/order"));
    tasks(OrcSieve.balance(events, options));
    List<List<Row>> tasks = tasks(OrcSieve.balance(events, options).orderBy("ts"));
    assertBalanced(tasks, 4);
    assertOrdered(tasks, by("ts"));
  }

  /** Checks that the key was computed to route each row, and for few rows besides. */
  private void assertOnlySampled() {
    assertTrue(names.sum() > ROWS && names.sum() < 1.3 * ROWS, names.sum() + " keys");
  }

  private static Plan read(String name) throws IOException {
    return Plan.fromBytes(Files.readAllBytes(Paths.get(path(name))));
  }
}
