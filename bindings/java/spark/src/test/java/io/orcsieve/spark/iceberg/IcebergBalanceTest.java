package io.orcsieve.spark.iceberg;

import static io.orcsieve.spark.iceberg.IcebergWrites.FOLDER;
import static io.orcsieve.spark.iceberg.IcebergWrites.ROWS;
import static java.util.Comparator.naturalOrder;
import static java.util.Comparator.nullsFirst;
import static java.util.Comparator.nullsLast;
import static org.apache.spark.sql.functions.expr;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import io.orcsieve.spark.iceberg.IcebergWrites.Contents;
import io.orcsieve.spark.iceberg.IcebergWrites.Work;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfEnvironmentVariable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Balanced writes to Iceberg tables, against the same writes with Iceberg's own shuffle. */
class IcebergBalanceTest {
  private static final String INSERTS = "spark.orcsieve.balance.inserts";
  private static final String HINTED = "select /*+ BALANCE(4, name) */ * from events";
  private static final AtomicInteger TABLES = new AtomicInteger();

  /** A table's partitions and sort order. */
  enum Layout {
    IDENTITY("name", null, null),
    DAYS("days(at)", null, null),
    FIELD("box.kind, months(at)", null, null),
    BUCKETS("bucket(2, num), truncate(2, name)", null, null),
    // This order keeps each hour's rows together, so Iceberg does not sort by the hour.
    HOURS_BY_TIME("hours(at)", "at desc", by("at").reversed()),
    IDENTITY_BY_NUMBER("name", "name desc, num desc nulls first", byNullsLast("num").reversed()),
    BUCKETS_BY_PREFIX(
        "bucket(2, id)",
        "truncate(1, name), num desc",
        Comparator.comparing(Layout::initial, nullsFirst(naturalOrder()))
            .thenComparing(by("num").reversed())),
    FLAT_BY_NUMBER(null, "num nulls last, id desc", byNullsLast("num").thenComparing(byIdDown()));

    final String partitioning;
    final String sortOrder;
    final Comparator<Row> order;

    Layout(String partitions, String sortOrder, Comparator<Row> order) {
      this.partitioning = partitions == null ? "" : "partitioned by (" + partitions + ")";
      this.sortOrder = sortOrder;
      this.order = order;
    }

    private static String initial(Row row) {
      String name = row.getAs("name");
      return name == null || name.isEmpty() ? name : name.substring(0, 1);
    }
  }

  enum Way {
    INSERT,
    OVERWRITE,
    DYNAMIC_OVERWRITE,
    CREATE,
    V2_APPEND,
    V2_OVERWRITE,
    V2_OVERWRITE_PARTITIONS,
    V1_APPEND
  }

  private SparkSession spark = IcebergWrites.session(true);

  @AfterEach
  void leaveTheSessionToOtherTests() {
    SparkSession.clearActiveSession();
  }

  @ParameterizedTest
  @CsvSource({
    // layout, way, distribution mode, fan-out, format, hint or setting, AQE, Iceberg's extension
    "IDENTITY,           OVERWRITE,               hash,  true,  orc,     true,  true,  true",
    "IDENTITY,           V1_APPEND,               none,  true,  parquet, false, false, false",
    "DAYS,               DYNAMIC_OVERWRITE,       hash,  false, orc,     false, true,  false",
    "FIELD,              V2_OVERWRITE,            range, false, parquet, true,  false, true",
    "BUCKETS,            CREATE,                  hash,  false, orc,     true,  true,  false",
    "HOURS_BY_TIME,      V2_OVERWRITE_PARTITIONS, range, false, orc,     true,  false, false",
    "IDENTITY_BY_NUMBER, V2_APPEND,               none,  false, orc,     true,  true,  true",
    "BUCKETS_BY_PREFIX,  INSERT,                  hash,  true,  parquet, false, true,  true",
    "FLAT_BY_NUMBER,     INSERT,                  range, true,  orc,     false, false, false"
  })
  void oneShuffleGivesTheSameTableInEvenTasks(
      Layout layout,
      Way way,
      String mode,
      boolean fansOut,
      String format,
      boolean isHinted,
      boolean isAdaptive,
      boolean hasExtension)
      throws Throwable {
    String properties =
        String.format(
            "'write.distribution-mode'='%s', 'write.spark.fanout.enabled'='%s',"
                + " 'write.format.default'='%s'",
            mode, fansOut, format);
    String stock = way == Way.CREATE ? newName() : create(layout, properties);
    String ours = way == Way.CREATE ? newName() : create(layout, properties);
    spark = IcebergWrites.session(hasExtension);
    spark.conf().set("spark.sql.adaptive.enabled", isAdaptive);
    if (way.name().contains("OVERWRITE")) {
      // An overwrite of partitions replaces the first of these rows, and may keep the second.
      String old =
          " select -1, name, at, num, box from events where id = 0 union all"
              + " select -2, 'old', timestamp'2001-01-01', num, box from events where id = 1";
      spark.sql("insert into " + stock + old);
      spark.sql("insert into " + ours + old);
    }
    String definition = layout.partitioning + " tblproperties (" + properties + ")";
    write(way, stock, definition, "select * from events");
    spark.conf().set(INSERTS, !isHinted);
    Work.of(() -> write(way, ours, definition, isHinted ? HINTED : "select * from events"))
        .assertShuffles(true, 1);

    Contents table = contents(ours);
    table.assertSameAs(contents(stock));
    table.assertEvenTasks(isHinted ? 4 : 2, isHinted ? 4 : 8);
    table.assertFewFiles();
    if (layout.order != null && way != Way.CREATE) {
      table.assertOrdered(layout.order);
    }
  }

  @ParameterizedTest
  @MethodSource("everyLayoutAndWay")
  @EnabledIfEnvironmentVariable(named = "ORCSIEVE_FULL", matches = ".*")
  void soItDoesForEveryLayoutAndWay(Layout layout, Way way, String mode, boolean[] choices)
      throws Throwable {
    String format = choices[0] ? "orc" : "parquet";
    oneShuffleGivesTheSameTableInEvenTasks(
        layout, way, mode, choices[1], format, choices[2], choices[3], choices[4]);
  }

  static List<Arguments> everyLayoutAndWay() {
    Random random = new Random(1);
    List<Arguments> cases = new ArrayList<>();
    for (Layout layout : Layout.values()) {
      for (Way way : Way.values()) {
        boolean[] choices = new boolean[5];
        for (int i = 0; i < choices.length; i++) {
          choices[i] = random.nextBoolean();
        }
        String mode = Arrays.asList("none", "hash", "range").get(random.nextInt(3));
        // A table cannot be made with a sort order.
        if (way != Way.CREATE || layout.sortOrder == null) {
          cases.add(Arguments.of(layout, way, mode, choices));
        }
      }
    }
    return cases;
  }

  @Test
  @EnabledIfEnvironmentVariable(named = "ORCSIEVE_FULL", matches = ".*")
  void aQueryOfIcebergTablesIsSampledAndMayOverwriteItsSource() throws Throwable {
    String table = create(Layout.DAYS, "");
    spark.sql("insert into " + table + " select * from events");
    Contents before = contents(table);
    String query =
        " select /*+ BALANCE(4, at) */ * from "
            + table
            + " where id in (select id from range(100000)) and id >= (select min(id) from events)";
    Work.of(() -> spark.sql("insert overwrite " + table + query)).assertBalanced(true);
    Contents after = contents(table);
    after.assertSameAs(before);
    after.assertEvenTasks(4, 4);
  }

  @Test
  @EnabledIfEnvironmentVariable(named = "ORCSIEVE_FULL", matches = ".*")
  void aMergeThatOnlyInsertsAddsEachRowOnce() {
    spark.conf().set(INSERTS, true);
    String table = create(Layout.DAYS, "");
    spark.sql("insert into " + table + " select * from events where id < 9");
    spark.sql(
        "merge into " + table + " t using events e on t.id = e.id when not matched then insert *");
    assertEquals(ROWS, spark.table(table).count());
    assertEquals(ROWS, spark.table(table).select("id").distinct().count());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select id, name, at, null, box from"
            + " (select /*+ BALANCE(4, name, 'sort=down') */ *, -id down from events)",
        "select /*+ BALANCE(4, name) */ * from events order by -id",
        "select * from events sort by id desc",
        "select * from events order by id desc"
      })
  void theOrderOfTheQueryHoldsInEachPartition(String query) throws Throwable {
    spark.conf().set(INSERTS, !query.contains("BALANCE"));
    Contents table = insert(Layout.IDENTITY, query);
    table.assertEvenTasks(2, 8);
    table.assertOrdered(byIdDown());
  }

  @Test
  void theOrderOfTheTableComesBeforeThatOfTheHint() throws Throwable {
    String query = "select /*+ BALANCE(4, name, 'sort=id desc') */ * from events";
    insert(Layout.IDENTITY_BY_NUMBER, query)
        .assertOrdered(Layout.IDENTITY_BY_NUMBER.order.thenComparing(byIdDown()));
  }

  @Test
  void aSortByAValueThatCannotBeAKeyIsStillBalanced() throws Throwable {
    insert(Layout.IDENTITY, HINTED + " sort by box.tags").assertEvenTasks(4, 4);
  }

  @Test
  void aStepThatShowsItsTaskKeepsTheShuffleOfTheHint() throws Throwable {
    String query = "select id, name, at, spark_partition_id(), box from (" + HINTED + ")";
    String table = create(Layout.IDENTITY, "");
    Work.of(() -> spark.sql("insert into " + table + " " + query)).assertShuffles(true, 2);
    contents(table).assertEvenTasks(4, 4);
    assertEquals(4, spark.table(table).select("num").distinct().count());
  }

  @Test
  void aTableWithNoLayoutIsBalancedOnlyAsTheQueryAsks() throws Throwable {
    spark.conf().set(INSERTS, true);
    String hinted = newName();
    Work.of(() -> write(Way.CREATE, hinted, "", "select /*+ BALANCE(4, num) */ * from events"))
        .assertShuffles(true, 1);
    contents(hinted).assertEvenTasks(4, 4);
    contents(hinted).assertOrdered(by("num"));
    String ordered = newName();
    Work.of(() -> write(Way.CREATE, ordered, "", "select * from events order by id desc"))
        .assertShuffles(true, 1);
    contents(ordered).assertOrdered(byIdDown());
    Work.of(() -> write(Way.CREATE, newName(), "", "select * from events"))
        .assertShuffles(false, 0);
  }

  @Test
  void theSettingLeavesADistributeByAlone() throws Throwable {
    spark.conf().set(INSERTS, true);
    String table = create(Layout.IDENTITY, "'write.distribution-mode'='none'");
    Work.of(() -> spark.sql("insert into " + table + " select * from events distribute by name"))
        .assertShuffles(false, 1);
    assertEquals(4, contents(table).files().size());
  }

  @Test
  void theSettingTakesNoRowsAndRowsThatAreAllPartition() throws Throwable {
    spark.conf().set(INSERTS, true);
    String table = newName();
    write(Way.CREATE, table, Layout.IDENTITY.partitioning, "select name from events where id < 0");
    Work.of(() -> spark.sql("insert into " + table + " select name from events"))
        .assertShuffles(true, 1);
    assertEquals(ROWS, spark.table(table).count());
  }

  @Test
  @EnabledIfEnvironmentVariable(named = "ORCSIEVE_FULL", matches = ".*")
  void aSavedPlanIsKeptUntilThePartitionsChange() throws Throwable {
    Path plan = FOLDER.resolve("plan");
    String table = create(Layout.DAYS, "");
    String insert =
        "insert overwrite "
            + table
            + " select /*+ BALANCE(1, at, 'plan="
            + plan
            + "') */ * from events";
    spark.sql(insert);
    byte[] saved = Files.readAllBytes(plan);
    spark.sql(insert);
    assertArrayEquals(saved, Files.readAllBytes(plan));
    spark.sql("alter table " + table + " add partition field bucket(2, id)");
    Work.of(() -> spark.sql(insert)).assertShuffles(true, 1);
    assertFalse(Arrays.equals(saved, Files.readAllBytes(plan)));
    assertEquals(ROWS, spark.table(table).count());
  }

  @Test
  void aWriteThatAddsAColumnIsBalanced() throws Throwable {
    String table = create(Layout.IDENTITY, "'write.spark.accept-any-schema'='true'");
    Dataset<Row> rows = spark.sql(HINTED).withColumn("more", expr("id + 1"));
    Work.of(() -> rows.writeTo(table).option("merge-schema", "true").append())
        .assertShuffles(true, 1);
    assertEquals(ROWS, spark.table(table).where("more = id + 1").count());
  }

  @Test
  void copyOnWriteAndCompactionAreLeftToIceberg() throws Throwable {
    assertLeftToIceberg("copy-on-write", "'binpack'");
  }

  @Test
  @EnabledIfEnvironmentVariable(named = "ORCSIEVE_FULL", matches = ".*")
  void soAreMergeOnReadAndCompactionThatSorts() throws Throwable {
    assertLeftToIceberg("merge-on-read", "'sort', sort_order => 'num'");
  }

  /** Changes and compacts one table with the setting and one without, and compares their files. */
  private void assertLeftToIceberg(String mode, String strategy) throws Throwable {
    String properties =
        String.format(
            "'write.delete.mode'='%s', 'write.update.mode'='%1$s', 'write.merge.mode'='%1$s',"
                + " 'write.format.default'='orc'",
            mode);
    List<Contents> tables = new ArrayList<>();
    for (boolean isOn : new boolean[] {false, true}) {
      String table = create(Layout.IDENTITY, properties);
      spark.sql("insert into " + table + " select * from events where id < 200 and name like 'h%'");
      spark.conf().set(INSERTS, isOn);
      String[] commands = {
        "delete from %s where id %% 7 = 0",
        "update %s set name = 'hop' where id %% 11 = 0",
        "merge into %s t using (select * from events where id between 150 and 250) e on t.id = e.id"
            + " when matched then update set num = -1 when not matched then insert *",
        "call ice.system.rewrite_data_files(table => '%s', options => map('rewrite-all', 'true',"
            + " 'max-concurrent-file-group-rewrites', '1'), strategy => "
            + strategy
            + ")"
      };
      for (String command : commands) {
        Work.of(() -> spark.sql(String.format(command, table)).collect()).assertBalanced(false);
      }
      tables.add(contents(table));
    }
    tables.get(1).assertSameAs(tables.get(0));
    assertEquals(tables.get(0).files(), tables.get(1).files());
  }

  private void write(Way way, String table, String definition, String query) throws Exception {
    switch (way) {
      case INSERT:
        spark.sql("insert into " + table + " " + query);
        break;
      case OVERWRITE:
      case DYNAMIC_OVERWRITE:
        String mode = way == Way.OVERWRITE ? "static" : "dynamic";
        spark.conf().set("spark.sql.sources.partitionOverwriteMode", mode);
        spark.sql("insert overwrite " + table + " " + query);
        break;
      case CREATE:
        spark.sql("create table " + table + " using iceberg " + definition + " as " + query);
        break;
      case V2_APPEND:
        spark.sql(query).writeTo(table).append();
        break;
      case V2_OVERWRITE:
        spark.sql(query).writeTo(table).overwrite(expr("id < 0"));
        break;
      case V2_OVERWRITE_PARTITIONS:
        spark.sql(query).writeTo(table).overwritePartitions();
        break;
      default:
        spark.sql(query).write().format("iceberg").mode("append").save(table);
    }
  }

  /** A new table of the rows of {@code query}, whose insert must have our shuffle alone. */
  private Contents insert(Layout layout, String query) throws Throwable {
    String table = create(layout, "");
    Work.of(() -> spark.sql("insert into " + table + " " + query)).assertShuffles(true, 1);
    Contents contents = contents(table);
    assertEquals(ROWS, contents.taskRows().stream().mapToLong(rows -> rows).sum());
    return contents;
  }

  private String create(Layout layout, String properties) {
    String table = newName();
    String columns = spark.table("events").schema().asNullable().toDDL();
    spark.sql("create table " + table + " (" + columns + ") using iceberg " + layout.partitioning);
    if (layout.sortOrder != null) {
      spark.sql("alter table " + table + " write ordered by " + layout.sortOrder);
    }
    // Setting the order sets the distribution mode too.
    if (!properties.isEmpty()) {
      spark.sql("alter table " + table + " set tblproperties (" + properties + ")");
    }
    return table;
  }

  private static String newName() {
    return "ice.db.t" + TABLES.incrementAndGet();
  }

  private Contents contents(String table) {
    return new Contents(spark, table);
  }

  private static <T extends Comparable<T>> Comparator<Row> by(String column) {
    return Comparator.comparing(
        row -> row.<T>getAs(column), nullsFirst(Comparator.<T>naturalOrder()));
  }

  private static <T extends Comparable<T>> Comparator<Row> byNullsLast(String column) {
    return Comparator.comparing(
        row -> row.<T>getAs(column), nullsLast(Comparator.<T>naturalOrder()));
  }

  private static Comparator<Row> byIdDown() {
    return by("id").reversed();
  }
}
