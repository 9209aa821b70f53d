package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.path;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URI;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Spark's caches, which sessions with different extra filters share. */
class CachesTest {
  private static final SparkSession PLAIN = session("");
  private static final SparkSession FILTERED = session("id < 10");
  private static int tables;

  private static SparkSession session(String filter) {
    SparkSession session = SPARK.newSession();
    session.conf().set("orc.sql.filter", filter);
    return session;
  }

  private static String newTable(String format) {
    String name = "cached" + tables++;
    PLAIN.sql(
        "create table " + name + " using " + format + " as select id from range(0, 100, 1, 1)");
    return name;
  }

  private static int rows(SparkSession session, String table) {
    return session.table(table).collectAsList().size();
  }

  private static boolean readsCache(Dataset<Row> query) {
    return query.queryExecution().optimizedPlan().toString().contains("InMemoryRelation");
  }

  @AfterEach
  void clearCaches() {
    SPARK.catalog().clearCache();
  }

  @Test
  void aSessionsFilterReachesNoOtherSession() {
    String table = newTable("orc");
    FILTERED.sql("cache table " + table);
    assertEquals(100, rows(PLAIN, table));
    assertEquals(20, rows(session("id < 20"), table));
    assertEquals(10, rows(FILTERED, table));
    assertTrue(readsCache(FILTERED.table(table)));
  }

  @Test
  void aCachedTableServesAFilteredSessionAndIsRefilledByIt() {
    String table = newTable("orc");
    PLAIN.sql("cache table " + table);
    assertEquals(10, rows(FILTERED, table));
    assertTrue(readsCache(FILTERED.table(table)));
    FILTERED.sql("insert into " + table + " values (5), (500)");
    PLAIN.sessionState().catalog().invalidateAllCachedTables();
    assertEquals(11, rows(FILTERED, table));
    assertEquals(102, rows(PLAIN, table));
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void aCachedQueryServesOnlyTheFilterThatFilledIt(String aqe) {
    String sum = "select sum(id) total from " + newTable("orc");
    String twice = "select a.total + b.total from (" + sum + ") a, (" + sum + ") b";
    SparkSession session = session("");
    session.conf().set("spark.sql.adaptive.enabled", aqe);
    Dataset<Row> early = session.sql(sum);
    assertEquals(4950, early.collectAsList().get(0).getLong(0));

    // The filter changes between a query and the caching of it, and again before the cache fills.
    session.conf().set("orc.sql.filter", "id < 10");
    early.cache();
    session.conf().set("orc.sql.filter", "");
    assertEquals(45, FILTERED.sql(sum).first().getLong(0));
    assertTrue(readsCache(FILTERED.sql(sum)));
    assertEquals(9900, session.sql(twice).first().getLong(0));

    early.unpersist();
    session.sql(sum).cache().count();
    assertTrue(readsCache(PLAIN.sql(sum)));
    assertEquals(90, FILTERED.sql(twice).first().getLong(0));
    assertEquals(45, FILTERED.sql("select (" + sum + ")").first().getLong(0));
  }

  @Test
  void oneFilterMayMeanOtherRowsInAnotherSession() {
    String table = newTable("orc");
    SparkSession few = session("id in (select id from allowed)");
    SparkSession many = session("id in (select id from allowed)");
    few.range(3).createOrReplaceTempView("allowed");
    many.range(30).createOrReplaceTempView("allowed");
    few.sql("cache table " + table);
    assertEquals(3, rows(few, table));
    assertEquals(30, rows(many, table));
  }

  /** A table that is cached, as is a query of its even rows. */
  private static String cachedTable(String format) {
    String table = newTable(format);
    PLAIN.catalog().cacheTable(table);
    assertEquals(100, rows(PLAIN, table));
    assertEquals(50, evenRows(table).cache().collectAsList().size());
    return table;
  }

  private static Dataset<Row> evenRows(String table) {
    return PLAIN.table(table).where("id % 2 = 0");
  }

  /** Runs a command in the session that filled the caches, which has a filter meanwhile. */
  private static void command(String sql) {
    PLAIN.conf().set("orc.sql.filter", "id < 10");
    try {
      PLAIN.sql(sql);
    } finally {
      PLAIN.conf().set("orc.sql.filter", "");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "orcsieve, truncate table %s, 0",
    "orc, truncate table %s, 0",
    "orcsieve, insert overwrite %s select * from range(40), 40",
    "orcsieve, insert into %s select * from range(40), 140"
  })
  void cachesFollowAChange(String format, String sql, int expected) {
    String table = cachedTable(format);
    command(String.format(sql, table));
    assertEquals(expected, rows(PLAIN, table));
    assertEquals(expected / 2, evenRows(table).collectAsList().size());
  }

  @Test
  void cachesFollowARefresh() throws IOException {
    String table = cachedTable("orcsieve");
    String warehouse = PLAIN.sessionState().conf().warehousePath();
    Path folder = Paths.get(URI.create(warehouse)).resolve(table);
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.orc")) {
      Files.copy(files.iterator().next(), folder.resolve("more.orc"));
    }
    assertEquals(100, rows(PLAIN, table));
    command("refresh table " + table);
    assertEquals(200, rows(PLAIN, table));
    assertEquals(100, evenRows(table).collectAsList().size());
  }

  @ParameterizedTest
  @ValueSource(strings = {"uncache table ", "drop table "})
  void cachesGoWithTheirTable(String sql) {
    command(sql + cachedTable("orcsieve"));
    assertTrue(SPARK.sharedState().cacheManager().isEmpty());
  }

  @Test
  void unpersistFindsAQueryByNameWithAFilter() {
    Dataset<Row> rows =
        PLAIN.read().format("orcsieve").option("orc.sql.filter", "id < 7").load(path("t"));
    Dataset<Row> cached = rows.select("text").cache();
    assertEquals(7, cached.count());
    assertTrue(readsCache(rows.select("text")));
    cached.unpersist();
    assertTrue(SPARK.sharedState().cacheManager().isEmpty());
  }

  @Test
  void aCacheServesUntilItsListChanges() throws IOException {
    Path list = Files.write(Paths.get(path("cached list")), "1\n".getBytes(UTF_8));
    String sql =
        "select id from " + newTable("orc") + " where value_exist_in_file(id, '" + list + "')";
    Dataset<Row> cached = PLAIN.sql(sql).cache();
    assertEquals(1, cached.count());
    assertTrue(readsCache(PLAIN.sql(sql)));
    Files.write(list, "1\n2\n".getBytes(UTF_8));
    assertEquals(2, PLAIN.sql(sql).count());
    cached.unpersist();
    assertTrue(SPARK.sharedState().cacheManager().isEmpty());
  }
}
