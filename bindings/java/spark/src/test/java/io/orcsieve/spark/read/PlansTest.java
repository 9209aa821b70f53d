package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.ROWS;
import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.compare;
import static io.orcsieve.spark.read.Sessions.messages;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.run;
import static io.orcsieve.spark.read.Sessions.same;
import static io.orcsieve.spark.read.Sessions.with;
import static org.apache.spark.sql.functions.expr;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import org.apache.spark.api.java.function.FilterFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the operators above a scan hand to it, and what stays as it is in Spark. */
public class PlansTest {
  private static final String AQE = "spark.sql.adaptive.enabled";
  private static final String ANSI = "spark.sql.ansi.enabled";

  @BeforeAll
  static void makeTables() {
    String targets =
        "select * from values (5, 'k5', smallint(-999)), (5, 'k5', smallint(0)),"
            + " (7000, 'k7000', smallint(750)), (-1, 'none', smallint(-5)), (null, null, null)"
            + " v(n, name, s)";
    SPARK.sql(targets).coalesce(1).write().parquet(path("targets"));
    SPARK.read().parquet(path("targets")).createOrReplaceTempView("targets");
    SPARK.sql("select id, text, id div 4000 p from t").write().partitionBy("p").orc(path("parts"));
    SPARK.read().orc(path("parts")).createOrReplaceTempView("parts");
  }

  @Test
  void aUdfRunsBeforeTheOtherColumnsAreRead() {
    Run run = same("select text, box from t where rare(id)");
    assertEquals(1, run.total("numOutputRows"));
    assertEquals(1, run.total("rowGroupsRead"));
    assertTrue(run.total("rowGroupsSkipped") >= 11);
    assertTrue(run.total("nativeBytesSkipped") > run.total("nativeBytesRead"));
    assertTrue(run.total("peakNativeMemory") > 0);
    String shown = run.scans.get(0).toString();
    assertTrue(shown.matches("(?s)FileScan orcsieve .*SieveFilters: \\[rare\\(id.*"), shown);
  }

  @Test
  void simpleConjunctsNeedNoMask() {
    Run run =
        same("select id from t where text like 'k432%' and box.a in (4321, 7) and at > '1970'");
    assertEquals(1, run.total("numOutputRows"));
    assertEquals(0, run.total("rowsMasked"));
  }

  @Test
  void patternsWithoutAnUnderscoreNeedNoMask() {
    for (String test :
        new String[] {
          "text like '%4321'",
          "text like '%4321%'",
          "text like 'k%4%3%2%1'",
          "text like any ('%x%y', '%4%3%2%1%') and text not like '%y%z'",
          "word like '%a!%%b' escape '!' and id < 200"
        }) {
      Run run = Sessions.interpreted(() -> same("select id from t where " + test));
      assertFalse(run.rows.isEmpty(), test);
      assertEquals(run.rows.size(), run.total("numOutputRows"), test);
      assertEquals(0, run.total("rowsMasked"), test);
    }
    Run narrowed = same("select id from t where text like '_432_'");
    assertEquals(10, narrowed.total("numOutputRows"));
    assertTrue(narrowed.total("rowsMasked") < 30);
    String refused = "select id from t where text like 'none!a%' escape '!'";
    assertThrows(Exception.class, () -> run(refused));
  }

  @Test
  void aLambdaSeesTheNullsInAnArray() {
    String sql = "select text from t where id < 50 and exists(list, x -> x is null)";
    assertEquals(8, same(sql).total("numOutputRows"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void otherWaysToJoin(String aqe) {
    String sum = "select /*+ %s */ count(*), sum(id), sum(n) from %s";
    String[][] joins = {
      {"broadcast(targets)", "targets right join t on text = name"},
      {"broadcast(t)", "t join targets on text = name"},
      {"broadcast(targets)", "t join targets on small <=> s"},
      {"broadcast(targets)", "t cross join targets on id < n"},
      {"merge(t)", "t join targets on text = name"},
      {"shuffle_hash(targets)", "t join targets on text = name"},
      // A filter, and the keys of an inner join, pass through an outer join to its streamed side.
      {
        "broadcast(a, b)",
        "t left join (select name, n from targets) a on text = a.name"
            + " join (select s from targets) b on small = b.s where n is null or rare(id)"
      },
      // Negative keys, packed into a long, and keys wider than the column.
      {"broadcast(k)", "t join (select -n n, s from targets) k on -box.a = n + -1 and small = s"},
      {"broadcast(k)", "t join (select n * 1000000000L - 4999999995 n from targets) k on num = n"},
    };
    for (String[] join : joins) {
      Run run = same(String.format(sum, join[0], join[1]), AQE, aqe, ANSI, "true");
      assertFalse(run.rows.get(0).startsWith("0|"), join[1]);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void onlyInnerAndSemiJoinsFilterTheirStreamedSide(String aqe) {
    for (String kind : new String[] {"inner", "left semi", "left", "right", "full", "left anti"}) {
      String join = "select id, num from t " + kind + " join targets on text = name";
      Run run = same("select count(*), sum(hash(*)) from (" + join + ")", AQE, aqe);
      assertEquals(kind.matches("inner|left semi"), run.total("numOutputRows") == 2, kind);
    }
    String sum = "select sum(id) from t where ";
    String absent = "text not in (select name from targets where n > 0)";
    assertEquals(ROWS, same(sum + absent, AQE, aqe).total("numOutputRows"));
    String either = "text in (select name from targets) or id = 9";
    assertEquals(3, same(sum + either, AQE, aqe).total("numOutputRows"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void keysAndSubqueriesReachTheScan(String aqe) {
    String[] queries = {
      "select id from t where text in (select name from targets)",
      // Two short integers, which Spark packs into one long.
      "select id, name from targets join t on box.a = n + 1 and small = s",
      // The second broadcast and the second subquery are the first, shared.
      "select a.name, b.name, num from t join targets a on id = a.n join targets b on id + 0 = b.n",
      "select text from t where id = (select max(n) from targets)"
          + " union all select word from t where id + 1 = (select max(n) from targets)",
    };
    for (String query : queries) {
      Run run = same(query, AQE, aqe);
      assertFalse(run.rows.isEmpty(), query);
      assertEquals(2, run.total("numOutputRows"), query);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void dynamicPartitionPruningStillPrunes(String aqe) {
    String sql = "select sum(id) from parts join targets on p = s where name = 'k5'";
    assertEquals(1, same(sql, AQE, aqe).total("nativeSplits"));
  }

  @Test
  void keysOfOtherTypes() {
    String keys = "day, at, wall, span, huge, price, bytes, single, real, flag";
    SPARK.sql("select " + keys + " from t where id in (1, 9001)").write().orc(path("keys"));
    String tables = "t join orc.`" + path("keys") + "` k";
    Run run = same("select /*+ broadcast(k) */ id from " + tables + " using (" + keys + ")");
    assertEquals("[1, 9001]", run.rows.toString());
    assertEquals(2 + 2, run.total("numOutputRows"));
    assertTrue(run.scans.get(0).clone().toJSON().contains("NativeScanExec"));
  }

  @Test
  void partitionValuesAndFileNames() {
    Run run =
        same(
            "select text, p, input_file_name(), _metadata.file_size from orc.`"
                + path("parts")
                + "` where p > 0 and (p = 1 and rare(id) or id + p = 9002)");
    assertEquals(2, run.total("numOutputRows"));
    assertEquals(2, run.total("nativeSplits"));
  }

  @Test
  void aRowThatThrowsIsLeftToSpark() {
    String throwing = "10 div (id - 5) = 5";
    String guard = "id <> (select min(n) from targets where n > 0)";
    String guarded = "select text from t where " + guard + " and " + throwing;
    assertEquals(1, same(guarded, ANSI, "true").rows.size());
    String bare = "select text from t where " + throwing;
    assertEquals(1, same(bare, ANSI, "false").rows.size());
    Exception failure = assertThrows(Exception.class, () -> with(() -> run(bare), ANSI, "true"));
    assertTrue(messages(failure).contains("DIVIDE_BY_ZERO"));
  }

  @Test
  void aNondeterministicConjunctSeesEveryRow() {
    String sql = "select id from t where monotonically_increasing_id() < 50 and id % 10 = 0";
    Run run = compare(() -> SPARK.sql(sql));
    assertEquals(5, run.rows.size());
    assertEquals(0, run.total("nativeSplits"));
    assertEquals(1, run.total("stockSplits"));
  }

  @Test
  void nestedColumnsArePrunedAlsoWhenAskedForByName() {
    Dataset<Row> named = SPARK.read().format("orcsieve").load(path("t"));
    Run run = compare(() -> named.where("box.a % 5000 = 1").select("box.b.c")).assertNative();
    assertEquals(3, run.total("numOutputRows"));
    String shown = compare(() -> named.select("box.b.c").limit(1)).scans.get(0).toString();
    assertTrue(shown.contains("struct<box:struct<b:struct<c:string>>>"), shown);
  }

  /** One of a table's columns. */
  public static final class Id {
    private long id;

    public long getId() {
      return id;
    }

    public void setId(long id) {
      this.id = id;
    }
  }

  @Test
  void aDatasetsLambdaSeesEachRowOnce() {
    LongAccumulator calls = SPARK.sparkContext().longAccumulator();
    FilterFunction<Id> rare =
        row -> {
          calls.add(1);
          return row.getId() == 7;
        };
    Dataset<Row> rows = SPARK.sql("select id, text from t");
    assertEquals(
        1,
        new Run(rows.as(Encoders.bean(Id.class)).filter(rare).toDF()).assertNative().rows.size());
    assertEquals(Sessions.ROWS, calls.sum());
  }

  @Test
  void metastoreTables() {
    SPARK.sql("create table hive (id bigint, code char(6)) stored as orc");
    SPARK.sql("insert into hive select id, concat('c', id) from t");
    assertEquals(1, same("select * from hive where code = 'c77'").total("numOutputRows"));
    assertEquals(1, same("select * from hive", "orc.sql.filter", "code = 'c77'").rows.size());
    Run unconverted =
        with(
            () -> run("select * from hive where id = 1"),
            "spark.sql.hive.convertMetastoreOrc",
            "false");
    assertEquals(0, unconverted.scans.size());
  }

  @Test
  void heavyFilterColumnsAreReadInOnePass() {
    String sql = "select flag from t where text = 'k1'";
    for (String spelling : new String[] {"columnsto", "colomnsto"}) {
      String name = "orc.predicate." + spelling + ".remaining.ratio";
      assertEquals(1, with(() -> run(sql), name, "1").total("stockSplits"));
      with(() -> run(sql), name, "100000").assertNative();
      Exception failure = assertThrows(Exception.class, () -> with(() -> run(sql), name, "high"));
      assertTrue(messages(failure).contains(name + " must be a number"));
    }
  }

  @Test
  void bucketsAndCachedTables() {
    SPARK.sql("select id, text from t").write().format("orc").bucketBy(4, "id").saveAsTable("b");
    Run run =
        same("select id, count(text) from b where id in (7, 8) and text like '%7' group by id");
    assertEquals(1, run.total("numOutputRows"));
    assertTrue(run.scans.get(0).toString().contains("Bucketed: true"));

    // What a query above the cache drops must not be missing from it.
    Dataset<Row> cached = SPARK.sql("select id, text from b where id < 9000").cache();
    try {
      assertEquals(2, cached.join(SPARK.table("targets"), expr("id = n")).where("id < 9").count());
      assertEquals(9000, cached.count());
    } finally {
      cached.unpersist();
    }
  }
}
