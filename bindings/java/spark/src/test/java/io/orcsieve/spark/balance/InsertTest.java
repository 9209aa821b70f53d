package io.orcsieve.spark.balance;

import static io.orcsieve.spark.balance.Writes.ROWS;
import static io.orcsieve.spark.balance.Writes.assertBalanced;
import static io.orcsieve.spark.balance.Writes.assertEachIdOnce;
import static io.orcsieve.spark.balance.Writes.assertOrdered;
import static io.orcsieve.spark.balance.Writes.by;
import static io.orcsieve.spark.balance.Writes.path;
import static io.orcsieve.spark.balance.Writes.writtenTasks;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.BalanceOptions;
import io.orcsieve.spark.OrcSieve;
import java.io.File;
import java.io.StringWriter;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.WriterAppender;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Partitioned writes, whose files are read back. */
class InsertTest {
  private static final String FEW_KEYS =
      "(select id, ts, least(name, 'e14') name, day from events)";

  private static final String SPILL_ROWS = "spark.shuffle.spill.numElementsForceSpillThreshold";

  private final SparkSession spark = Writes.session();

  @Test
  void aHintedInsertIsBalancedAndSortedInFewFiles() {
    create(
        "hinted",
        "(id long, ts long, name varchar(9), day date) using orc partitioned by (name, day)");
    spark.sql(
        "insert overwrite table hinted partition (name, day) with source as (select * from events)"
            + " select /*+ BALANCE(8, name, day) */ * from source");
    List<List<Row>> tasks = writtenTasks(spark.table("hinted"));
    assertBalanced(tasks, 8);
    assertOrdered(tasks, by("name"));
    assertEachIdOnce(tasks, ROWS);
    assertTrue(spark.table("hinted").inputFiles().length < 16 + 8, "files for 16 keys and 8 tasks");
  }

  @Test
  void theWriterAddsNoSortOfItsOwn() {
    spark.conf().set(BothWriters.SETTING, "false");
    create("shaped", "(ts long, name varchar(9), day date) using orc partitioned by (name, day)");
    String source = "(select /*+ BALANCE(8, name, 'sort=ts desc') */ * from events)";
    assertSorts(1, "select ts, name, day from " + source);
    assertSorts(1, "select id, name, date'2019-01-25' from " + source + " where id > 5");
    assertSorts(2, "select monotonically_increasing_id(), name, day from " + source);
    assertSorts(1, "select /*+ BALANCE(8, name) */ ts, name, day from events sort by ts desc");
    balanceInserts();
    assertSorts(1, "select ts, name, day from events sort by name, ts desc");
  }

  @Test
  void zerosAndNansMakeOneFolderEach() {
    spark
        .udf()
        .register("bits", (UDF1<Long, Double>) Double::longBitsToDouble, DataTypes.DoubleType);
    String values = "0L, shiftleft(1L, 63), -1L, shiftleft(4095L, 51)";
    spark
        .range(0, 99, 1, 1)
        .selectExpr("id", "bits(array(" + values + ")[int(id % 4)]) x")
        .hint("balance", 1, "x", "sort=id")
        .write()
        .partitionBy("x")
        .option("path", path("floats"))
        .saveAsTable("floats");
    assertEquals(2, spark.table("floats").inputFiles().length);
    assertEachIdOnce(writtenTasks(spark.table("floats")), 99);
  }

  @Test
  void anEmptyInsertWritesNothing() {
    balanceInserts();
    create(
        "blanked", "(id long, ts int, name string, day date) using orc partitioned by (name, day)");
    spark.sql("insert overwrite table blanked select * from events where id < 0");
    assertEquals(0, spark.table("blanked").inputFiles().length);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void nullAndEmptyKeysMakeOneSortedPartition(boolean isPlanned) {
    spark.conf().set("spark.sql.optimizer.plannedWrite.enabled", isPlanned);
    Dataset<Row> rows =
        spark
            .table("events")
            .selectExpr("id", "ts", "day", "elt(1 + int(id % 3), null, '', 'a') name");
    // A spill would show a second sort that is by the partition columns alone.
    SparkEnv.get().conf().set(SPILL_ROWS, "3000");
    try {
      OrcSieve.balance(rows, BalanceOptions.tasks(4, "name").withSortColumns("ts desc"))
          .write()
          .partitionBy("day", "name")
          .parquet(path("blank-" + isPlanned));
    } finally {
      SparkEnv.get().conf().remove(SPILL_ROWS);
    }
    List<List<Row>> tasks = writtenTasks(spark.read().parquet(path("blank-" + isPlanned)));
    assertBalanced(tasks, 4);
    assertOrdered(tasks, by("name").thenComparing(by("ts").reversed()));
    assertEachIdOnce(tasks, ROWS);
  }

  @Test
  void theSettingDerivesTheTaskCountAndKeepsASortBy() {
    balanceInserts();
    create(
        "derived", "(id long, ts int, day date, name string) using orc partitioned by (day, name)");
    spark.sql(
        "insert into derived partition (day = '2019-01-24', name) select id, ts, name from "
            + FEW_KEYS
            + " sort by ts");
    List<List<Row>> tasks = writtenTasks(spark.table("derived"));
    assertOrdered(tasks, by("name").thenComparing(by("ts")));
    assertEachIdOnce(tasks, ROWS);
    long bytes =
        Arrays.stream(spark.table("derived").inputFiles())
            .mapToLong(file -> new File(URI.create(file)).length())
            .sum();
    long perTask = bytes / tasks.size();
    assertTrue(tasks.size() > 2 && perTask > 12_000 && perTask < 64_000, perTask + " bytes a task");
  }

  @Test
  void theOptionForRecordsPerFileLeavesNoSlivers() {
    // Eight tasks would each end in a file of 200 rows.
    OrcSieve.balance(spark.table("events"), 8, "day")
        .write()
        .option("MAXRECORDSPERFILE", 4800)
        .partitionBy("day")
        .orc(path("limited"));
    assertNoSlivers("limited", 4800, ROWS);
    assertTrue(writtenTasks(spark.read().orc(path("limited"))).size() <= 8);
  }

  @Test
  void aHotKeyDoesNotEndAFewRowsIntoATask() {
    Dataset<Row> rows = spark.table("events").selectExpr("id", "greatest(id % 10, 5) key");
    OrcSieve.balance(rows, 10, "key")
        .write()
        .option("maxRecordsPerFile", 3950)
        .partitionBy("key")
        .orc(path("tail"));
    assertNoSlivers("tail/key=5", 3950, ROWS * 6 / 10);
  }

  @Test
  void theSettingForRecordsPerFileLeavesNoSlivers() {
    balanceInserts();
    Dataset<Row> events = spark.table("events").drop("name");
    events.write().partitionBy("day").orc(path("unlimited"));
    int limit = ROWS / spark.read().orc(path("unlimited")).inputFiles().length * 9 / 10;
    spark.conf().set("spark.sql.files.maxRecordsPerFile", limit);
    events.write().partitionBy("day").orc(path("by-setting"));
    assertNoSlivers("by-setting", limit, ROWS);
    OrcSieve.balance(events, ROWS / limit, "day").write().orc(path("flat"));
    assertNoSlivers("flat", limit, ROWS);
  }

  @Test
  void theSettingCoversHiveTables() {
    balanceInserts();
    spark.conf().set("spark.sql.hive.convertMetastoreOrc", "false");
    spark.conf().set("hive.exec.dynamic.partition.mode", "nonstrict");
    create("by_hive", "(id long, ts int) partitioned by (day date, name string) stored as orc");
    spark.sql(
        "insert into by_hive partition (day = '2019-01-24', name) select id, ts, name from "
            + FEW_KEYS);
    List<List<Row>> tasks = writtenTasks(spark.table("by_hive"));
    assertTrue(tasks.size() > 3);
    assertOrdered(tasks, by("name"));
    assertEachIdOnce(tasks, ROWS);
  }

  @Test
  void theSettingLeavesBucketsAndDistributeByAlone() {
    balanceInserts();
    String columns = "(id long, ts int, name string, day date) using orc partitioned by (day)";
    create("bucketed", columns + " clustered by (id) into 2 buckets");
    String log = logOf("insert into bucketed select * from events where id < 9");
    assertTrue(log.contains("not balancing this insert: the table is bucketed"), log);
    create("distributed", columns);
    log = logOf("insert into distributed select * from events distribute by day sort by ts");
    assertTrue(log.contains("not balancing this insert: it has a DISTRIBUTE BY"), log);
    assertEquals(1, spark.table("distributed").inputFiles().length);
  }

  /** Checks the number of sorts in an insert of {@code query}, and that the last is by time. */
  private void assertSorts(int count, String query) {
    String plan = spark.sql("explain insert into shaped " + query).head().getString(0);
    String[] sorts = plan.split("Sort \\[");
    assertEquals(count, sorts.length - 1, plan);
    assertTrue(sorts[1].matches("(?s)name[^\n]*ts#\\d+ DESC.*"), plan);
  }

  private void assertNoSlivers(String table, int limit, int rows) {
    Dataset<Row> files = spark.read().orc(path(table)).selectExpr("input_file_name() file");
    long total = 0;
    for (Row file : files.groupBy("file").count().collectAsList()) {
      assertTrue(file.getLong(1) >= limit / 2 && file.getLong(1) <= limit, file.toString());
      total += file.getLong(1);
    }
    assertEquals(rows, total);
  }

  private void balanceInserts() {
    spark.conf().set("spark.orcsieve.balance.inserts", "true");
    spark.conf().set("spark.orcsieve.balance.targetFileSize", "32k");
  }

  private void create(String table, String definition) {
    spark.sql("create table " + table + " " + definition + " location '" + path(table) + "'");
  }

  private String logOf(String sql) {
    StringWriter log = new StringWriter();
    Appender appender = WriterAppender.createAppender(null, null, log, "balance", false, true);
    Logger logger = (Logger) LogManager.getLogger("io.orcsieve");
    appender.start();
    logger.addAppender(appender);
    try {
      spark.sql(sql);
    } finally {
      logger.removeAppender(appender);
    }
    return log.toString();
  }
}
