package io.orcsieve.spark.read;

import static io.orcsieve.spark.Lines.assumeAtLeast;
import static io.orcsieve.spark.read.Sessions.ROWS;
import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.compare;
import static io.orcsieve.spark.read.Sessions.messages;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.same;
import static io.orcsieve.spark.read.Sessions.stock;
import static io.orcsieve.spark.read.Sessions.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.util.function.Supplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The types, files and operators that Spark 4 has added give Spark's rows. */
class NewerLinesTest {
  private static final String[] NEW_TYPES = {
    "spark.sql.timeType.enabled", "true", "spark.sql.timestampNanosTypes.enabled", "true"
  };

  private static void withNewTypes(Runnable work) {
    assumeAtLeast("4.3");
    // Spark's encoders ask the thread's session whether a type is enabled.
    SparkSession.setActiveSession(SPARK);
    with(
        () -> {
          work.run();
          return null;
        },
        NEW_TYPES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"time(6)", "timestamp_ntz(9)", "timestamp_ltz(9)"})
  void aNewTypeIsLeftToSparkUnlessItNamesFolders(String type) {
    String day = type.startsWith("timestamp") ? "2020-01-01 " : "";
    String value = "cast(concat('%s10:00:0', %%s, '.123456789') as %s)".formatted(day, type);
    String folder = path("new-" + type.replaceAll("\\W", ""));
    withNewTypes(
        () -> {
          Dataset<Row> rows =
              SPARK
                  .range(0, 60, 1, 1)
                  .selectExpr(
                      "id", value.formatted("id % 10") + " v", value.formatted("id % 2") + " p");
          rows.write().partitionBy("p").orc(folder);
          Dataset<Row> table = SPARK.read().schema(rows.schema()).orc(folder);
          String isThird = "v = " + value.formatted(3);
          Run stored = compare(() -> table.where(isThird).selectExpr("id", "string(v)"));
          assertEquals(6, stored.rows.size());
          assertEquals(0, stored.total("nativeSplits"));
          String either = "id = 8 or p > " + value.formatted(0);
          Run named = compare(() -> table.where(either).selectExpr("id", "string(p)"));
          assertEquals(31, named.assertNative().rows.size());
        });
  }

  /** ORC stores both as its {@code timestamp}, and only an attribute tells them apart. */
  @Test
  void aWallClockInNanosecondsIsNotReadAsAnInstant() {
    withNewTypes(
        () -> {
          String wall = "select cast('2020-01-01 10:00:00.123456789' as timestamp_ntz(9)) v";
          SPARK.sql(wall).write().orc(path("wall"));
          Supplier<Run> read = () -> new Run(SPARK.read().schema("v timestamp").orc(path("wall")));
          Throwable expected = assertThrows(Exception.class, () -> stock(read));
          assertEquals(messages(expected), messages(assertThrows(Exception.class, read::get)));
        });
  }

  /** Spark's reader gives all of an archive for any split of it. */
  @Test
  void anArchiveIsReadOnce() throws IOException {
    assumeAtLeast("4.3");
    File table = new File(path("t")).listFiles((folder, name) -> name.endsWith(".orc"))[0];
    try (ZipOutputStream archive = new ZipOutputStream(new FileOutputStream(path("t.zip")))) {
      archive.putNextEntry(new ZipEntry("t.orc"));
      Files.copy(table.toPath(), archive);
    }
    Run run =
        with(
            () -> compare(() -> SPARK.read().orc(path("t.zip")).where("id = 7").select("text")),
            "spark.sql.files.archive.reader.enabled",
            "true",
            "spark.sql.files.maxPartitionBytes",
            "64k");
    assertEquals("[k7]", run.rows.toString());
  }

  /** Such a scan promises one partition, so that no shuffle follows it. */
  @Test
  void aScanThatIsMarkedForOneTask() {
    assumeAtLeast("4.3");
    SPARK.range(0, 90, 1, 3).selectExpr("id", "id % 2 k").write().orc(path("three"));
    Run run =
        same(
            "select k, count(*) from orc.`" + path("three") + "` where id % 3 = 0 group by k",
            "spark.sql.optimizer.singleTaskExecution.enabled",
            "true",
            "spark.sql.optimizer.singleTaskExecution.maxNumFiles",
            "3");
    assertEquals("[0|15, 1|15]", run.rows.toString());
    assertEquals("SinglePartition", run.scans.get(0).outputPartitioning().toString());
  }

  /** A sieve must not take away the nearest row, and so let a farther one be the partner. */
  @ParameterizedTest
  @ValueSource(strings = {"asof", "left asof"})
  void aJoinToTheNearestRow(String join) {
    assumeAtLeast("4.3");
    Run run =
        same(
            "select n, t.id from values (5000L, 7), (9000L, -3), (1L, 5000) list(n, k) "
                + join
                + " join t match_condition (n >= t.id) on k = num and t.id % 3 < n % 3 + 1",
            "spark.sql.join.asofJoin.enabled",
            "true",
            "spark.sql.join.sortMergeAsOfJoin.enabled",
            "true");
    assertTrue(run.rows.stream().anyMatch(row -> !row.endsWith("null")), run.rows.toString());
    assertTrue(run.total("numOutputRows") < ROWS / 100);
  }

  @ParameterizedTest
  @ValueSource(strings = {"broadcast", "shuffle_hash", "merge"})
  void aJoinUnderACollation(String kind) {
    assumeAtLeast("4.0");
    Run run =
        same(
            "select /*+ "
                + kind
                + "(list) */ text, name from t join (select concat('K', id + 5) name from range(2)) list"
                + " on text collate utf8_lcase = name");
    assertEquals("[k5|K5, k6|K6]", run.rows.toString());
  }

  /** Spark runs the two subqueries as one scan, and generates one class for a whole union. */
  @Test
  void operatorsThatSparkFuses() {
    assumeAtLeast("4.3");
    String merging = "spark.sql.optimizer.mergeSubplans.filterPropagation.";
    Run run =
        same(
            "select (select sum(id) from t where id < 3), (select max(id) from t where rare(id))"
                + " from t where id = 1 union all"
                + " select /*+ broadcast(r) */ t.id, 0 from t join range(2) r on t.id = r.id * 50",
            merging + "enabled",
            "true",
            merging + "symmetricFilterPropagation.enabled",
            "true",
            "spark.sql.codegen.wholeStage.union.enabled",
            "true");
    assertEquals("[0|0, 3|4321, 50|0]", run.rows.toString());
  }
}
