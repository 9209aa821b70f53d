package io.orcsieve.spark.balance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.TimeZone;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The native writer stores every value as Spark's does. */
class NativeTypesTest {
  /** Trino's tests and check_jars.py read what is left here with their own readers. */
  private static final Path FOR_OTHER_READERS = Paths.get("written").toAbsolutePath();

  private static final String[] COLUMNS = {
    "id",
    pick("flag", "true", "false"),
    pick("tiny", "-128Y", "127Y", "0Y"),
    pick("small", "-32768S", "7S"),
    pick("number", "int(id)", "-2147483648", "2147483647"),
    pick("single", "1.5F", "-0.0F", "float('inf')"),
    pick("wide", "id / 7", "-1e300", "4.9e-324"),
    pick("price", "cast(id / 100 as decimal(9,2))", "-9999999.99", "0.10"),
    pick("huge", "cast(-id as decimal(38,10))", "9999999999999999999999999999.9999999999"),
    pick("text", "string(id)", "''", "'é😀'", "repeat('long', 300)"),
    pick("bytes", "unhex(hex(id))", "X''", "X'00ff'"),
    pick("born", "date'2024-02-29'", "date'1582-10-10'", "date'1200-01-01'", "date'0001-01-01'"),
    pick(
        "seen",
        "timestamp_micros(1636262000000001 + id * 10000000)",
        "timestamp'1969-07-20 20:17:40.5'",
        "timestamp'1883-11-18 12:00:00'",
        "timestamp'1700-03-01 00:00:00.25'",
        "timestamp'2200-07-01 12:00:00'"),
    pick("wall", "timestamp_ntz'2021-03-14 02:30:00'", "timestamp_ntz'1500-01-01 00:00:00'"),
    pick("months", "make_ym_interval(1, int(id))"),
    pick("span", "make_dt_interval(-1, 2, 3, id)"),
    pick("list", "array(id, null)", "array()"),
    pick("pairs", "map('k', array(date'1000-01-01', null), string(id), null)", "map()"),
    pick(
        "nest",
        "named_struct('a_b', if(id % 2 = 0, id, null), 'at', array(timestamp'1850-01-01'))"),
    "elt(1 + int(id % 3), 'hot', 'a/b=%', '') name"
  };

  private final SparkSession spark = Writes.session();
  private final TimeZone usual = TimeZone.getDefault();

  /** A column that takes each of {@code values} in turn, and then null. */
  private static String pick(String name, String... values) {
    String all = String.join(", ", values);
    return "array(" + all + ", null)[int(id / 3 % " + (values.length + 1) + ")] " + name;
  }

  @AfterEach
  void restoreZone() {
    TimeZone.setDefault(usual);
  }

  private void inZone(String zone) {
    TimeZone.setDefault(TimeZone.getTimeZone(zone));
    spark.conf().set("spark.sql.session.timeZone", zone);
  }

  private String write(Dataset<Row> rows, Path pair, String blooms, String... folders) {
    return BothWriters.each(
        spark,
        way ->
            rows.hint("BALANCE", new Object[] {2, "name", "sort=id"})
                .write()
                .mode("overwrite")
                .option("orc.row.index.stride", 1000)
                .option("orc.bloom.filter.columns", blooms)
                .partitionBy(folders)
                .orc(pair.resolve(way).toString()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTC", "America/New_York", "Asia/Kolkata"})
  void everyTypeInAnyZone(String zone) throws IOException {
    inZone(zone);
    Path pair = FOR_OTHER_READERS.resolve(zone.replace('/', '_').toLowerCase());
    write(spark.range(0, 600, 1, 2).selectExpr(COLUMNS), pair, "text,price,seen,born", "name");
    BothWriters.assertAlike(
        spark,
        pair,
        "seen = timestamp_micros(1636265780000001) or seen = timestamp'1883-11-18 12:00:00'",
        "born = date'1200-01-01' or price = 0.10 or text = 'é😀'");
  }

  @Test
  void batchesFromEitherReaderAreNeverRows() throws IOException {
    spark.conf().set("spark.sql.parquet.datetimeRebaseModeInWrite", "CORRECTED");
    spark.conf().set("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED");
    for (String format : new String[] {"orc", "parquet"}) {
      String source = Writes.path("source." + format);
      spark.range(0, 600, 1, 2).selectExpr(COLUMNS).write().format(format).save(source);
      Path pair = Writes.FOLDER.resolve("from." + format);
      Dataset<Row> rows = spark.read().format(format).load(source);
      String plan = write(rows.withColumnRenamed("tiny", "renamed"), pair, "", "name");
      assertFalse(plan.contains("ColumnarToRow"), plan);
      BothWriters.assertAlike(spark, pair);
    }
  }

  /**
   * Each task's files have one value each, so their statistics decide whether a filter finds it.
   */
  @Test
  void oddValuesAreStoredAndFoundAsSparkStoresThem() throws IOException {
    inZone("America/Sao_Paulo");
    String[] columns = {
      "id",
      "string(id % 12) name",
      "array(timestamp_micros(-500000), timestamp_micros(-1000001), timestamp'0001-01-01 00:00:00',"
          + " timestamp'1582-10-10 01:02:03.4', timestamp'2950-01-15 12:00:00',"
          + " timestamp'9999-12-31 23:59:59.999999')[int(id % 6)] seen",
      "array(string(X'61ff'), string(X'c3'), 'a')[int(id % 3)] text",
      "array(double('nan'), 0.0, -0.0)[int(id % 3)] wide"
    };
    Path pair = Writes.FOLDER.resolve("odd");
    write(spark.range(0, 48, 1, 2).selectExpr(columns), pair, "seen", "name");
    BothWriters.assertAlike(
        spark,
        pair,
        "seen = timestamp_micros(500000)",
        "seen = timestamp'2950-01-15 12:00:00'",
        "seen < timestamp'1600-01-01 00:00:00'",
        "text >= 'a'");
  }

  @Test
  void aFolderOfAnyKeyTypeHasSparksName() throws IOException {
    inZone("Asia/Kolkata");
    Path pair = Writes.FOLDER.resolve("folders");
    Dataset<Row> rows = spark.range(0, 18, 1, 2).selectExpr(COLUMNS);
    String[] folders = {"name", "flag", "tiny", "small", "number", "price", "born", "seen", "wall"};
    write(rows.drop("list", "pairs", "nest", "huge", "text"), pair, "", folders);
    assertFalse(BothWriters.names(pair.resolve("stock")).isEmpty());
    assertEquals(
        BothWriters.names(pair.resolve("stock")), BothWriters.names(pair.resolve("native")));
  }
}
