package io.orcsieve.spark.balance;

import static io.orcsieve.spark.Lines.assumeAtLeast;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Balanced writes of the types that Spark 4 has added. */
class NewerTypesTest {
  private final SparkSession spark = Writes.session();
  private final SparkSession usual = SparkSession.active();

  @AfterEach
  void restoreSession() {
    SparkSession.setActiveSession(usual);
  }

  /** From 4.2 that type equals the plain string, under another name. */
  @Test
  void aKeyThatStatesTheDefaultCollation() throws IOException {
    assumeAtLeast("4.0");
    Dataset<Row> rows =
        spark.sql(
            "select /*+ BALANCE(2, name, 'sort=text') */ name collate utf8_binary name,"
                + " cast(id as string collate utf8_binary) text from events where id < 100");
    Path pair = Writes.FOLDER.resolve("stated");
    BothWriters.each(
        spark, way -> rows.write().partitionBy("name").orc(pair.resolve(way).toString()));
    BothWriters.assertAlike(spark, pair);
  }

  @Test
  void timesAndNanosecondsGoToSparksWriter() {
    assumeAtLeast("4.3");
    spark.conf().set("spark.sql.timeType.enabled", "true");
    spark.conf().set("spark.sql.timestampNanosTypes.enabled", "true");
    // Spark's encoders ask the thread's session whether a type is enabled.
    SparkSession.setActiveSession(spark);
    Dataset<Row> rows =
        spark.sql(
            "select name, cast(concat('10:00:00.', id) as time) clock,"
                + " cast(concat('2020-01-01 10:00:00.000000', id) as timestamp_ntz(9)) wall"
                + " from events where id < 100");
    String folder = Writes.path("nanoseconds");
    Dataset<Row> balanced = rows.hint("BALANCE", new Object[] {"1m", "name"});
    String plan = BothWriters.plansOf(spark, () -> balanced.write().orc(folder));
    assertFalse(plan.contains(BothWriters.NATIVE_STEP), plan);
    Dataset<Row> written = spark.read().orc(folder);
    assertEquals(100, written.count());
    assertEquals(0, rows.exceptAll(written).count());
  }
}
