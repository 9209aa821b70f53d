package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.IS_FULL;
import static io.orcsieve.spark.read.Sessions.SPARK;
import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.when;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.orcsieve.spark.read.Sessions.Run;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructField;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Filters on files whose statistics or bloom filters mislead, with values that the files hold. */
class TrapsTest {
  private static final int FILTERS_PER_FILE = IS_FULL ? 60 : 5;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "blooms-java",
        "decimals.cpp",
        "decimals.orc-1-5-5",
        "floats.cpp",
        "floats.java",
        "fractions-java",
        "hive-0-13-1",
        "long-strings.java",
        "old-cpp-bloom",
        "old-hive-bloom"
      })
  void fixtures(String name) {
    check(SPARK.read().orc(fixture(name)));
  }

  /** Spark's own reader fails on this file's timestamps, and is left its dates. */
  @Test
  void bloomFiltersOfTheCppWriter() {
    check(SPARK.read().orc(fixture("blooms-cpp")).drop("t", "day"));
  }

  /** The command reads these fractions and old days as they were written. Spark does not. */
  @Test
  void prestosTimesAreSparks() {
    Dataset<Row> table = SPARK.read().orc(fixture("presto.zlib"));
    Sessions.compare(() -> table.selectExpr("id", "unix_micros(t)")).assertNative();
    Sessions.compare(() -> table.selectExpr("id", "unix_date(day)"));
  }

  @Test
  void aNullMapKeyIsLeftToSpark() {
    Dataset<Row> maps = SPARK.read().orc(fixture("null-keys"));
    Run run = Sessions.compare(() -> maps.selectExpr("id", "size(flat)"));
    assertEquals(1, run.total("stockSplits"));
  }

  private static String fixture(String name) {
    return Sessions.ROOT.resolve("tests/fixtures/" + name + ".orc").toString();
  }

  @ParameterizedTest
  @ValueSource(strings = {"bad_bloom_filter_1.6.11", "nulls-at-end-snappy", "over1k_bloom"})
  void apacheOrcsExamples(String name) {
    check(SPARK.read().orc(new File(Sessions.corpus(), name + ".orc").toString()));
  }

  private static void check(Dataset<Row> table) {
    List<Column> filters = byStock(() -> filters(table));
    Column[] counts = filters.stream().map(test -> count(when(test, 1))).toArray(Column[]::new);
    Row expected = byStock(() -> table.coalesce(1).select(counts).head());

    Dataset<Row> all = null;
    for (int i = 0; i < filters.size(); i++) {
      Dataset<Row> kept = table.where(filters.get(i)).select(lit(i).as("filter"));
      all = all == null ? kept : all.union(kept);
    }
    Dataset<Row> counted = all.coalesce(1).groupBy("filter").count();
    Run run = Sessions.interpreted(() -> new Run(counted)).assertNative();
    for (int i = 0; i < filters.size(); i++) {
      String key = i + "|";
      String found = run.rows.stream().filter(row -> row.startsWith(key)).findAny().orElse(key + 0);
      assertEquals(key + expected.getLong(i), found, filters.get(i).toString());
    }
  }

  private static <T> T byStock(Supplier<T> work) {
    return Sessions.stock(() -> Sessions.interpreted(work));
  }

  private static List<Column> filters(Dataset<Row> table) {
    Random random = new Random(1);
    List<Row> rows = table.limit(20_000).collectAsList();
    List<Column> filters = new ArrayList<>();
    for (StructField field : table.schema().fields()) {
      Column column = table.col("`" + field.name() + "`");
      filters.add(column.isNull());
      for (int i = 0; i < 8 && ValueSet.isComparable(field.dataType()); i++) {
        Object stored = rows.get(random.nextInt(rows.size())).getAs(field.name());
        Column value = lit(stored).cast(field.dataType());
        Column order = i % 2 == 0 ? column.lt(value) : column.geq(value);
        filters.addAll(Arrays.asList(column.eqNullSafe(value), order));
      }
    }
    Collections.shuffle(filters, random);
    return filters.subList(0, Math.min(FILTERS_PER_FILE, filters.size()));
  }
}
