package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.ROWS;
import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.messages;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.run;
import static io.orcsieve.spark.read.Sessions.stock;
import static io.orcsieve.spark.read.Sessions.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Joins to a short list, and the first rows of an order, give Spark's rows from a few of the
 * table's.
 */
public class JoinsTest {
  private static final String AQE = "spark.sql.adaptive.enabled";
  private static final String[] ON_AND_OFF = {"true", "false"};
  private static final AtomicLong CALLS = new AtomicLong();

  private static final String[] KINDS = {"inner", "left", "right", "full", "semi", "anti"};

  /** Spark knows that the first is small, and has no size for the second. */
  private static final String[] LISTS = {"sought", "pasted"};

  private static final String[] CONDITIONS = {
    "id = n",
    "id = n or big = m",
    "id between n and n + 5",
    "text = name and id <= n or id = 77",
    "startswith(text, name)",
    "text like concat(name, '_%')",
    "ip_in_cidr(ip, network)",
  };

  private static final String[] TABLES = {
    "t",
    "(select id, big, text, ip from t union all select id, null, word, ip from t)",
    "(select id, big, text, ip, count(*) c, count(distinct num) d from t group by all)",
    "(select id, big, text, ip, rank() over (partition by id, big, text, ip order by num) r from t)",
  };

  @BeforeAll
  static void makeLists() {
    Random random = new Random(18);
    StringJoiner rows = new StringJoiner(", ", "values ", " v(n, m, name, network)");
    rows.add("(null, null, null, null)").add("(-9L, 1L, 'none', '::/0')");
    for (int i = 0; i < 20; i++) {
      int id = 200 + random.nextInt(ROWS - 200);
      long big = (random.nextInt(ROWS) - 6000) * 1000000007L;
      String row =
          String.format("(%dL, %dL, 'k%d', '10.%d.%d.0/22')", id, big, id / 2 + 100, i, i * 9);
      rows.add(i == 0 ? row + ", " + row : row);
    }
    Dataset<Row> list = SPARK.sql("select * from " + rows);
    list.coalesce(1).write().parquet(path("sought"));
    SPARK.read().parquet(path("sought")).createOrReplaceTempView("sought");
    SPARK.createDataFrame(list.javaRDD(), list.schema()).createOrReplaceTempView("pasted");
    UDF1<Long, Long> changing = n -> CALLS.incrementAndGet();
    SPARK.udf().register("changing", changing, DataTypes.LongType);
  }

  /** The table is too large to broadcast, as a real one is. */
  private static Run runLarge(String sql, String aqe) {
    return with(
        () -> run(sql),
        AQE,
        aqe,
        "spark.sql.autoBroadcastJoinThreshold",
        "8k",
        "spark.sql.files.openCostInBytes",
        "1k");
  }

  /**
   * Checks the rows with adaptive execution on and off, and gives how many the scans returned in
   * each.
   */
  private static List<Long> scanned(String sql) {
    List<String> expected = stock(() -> Sessions.interpreted(() -> run(sql))).rows;
    List<Long> counts = new ArrayList<>();
    for (String aqe : ON_AND_OFF) {
      Run run = runLarge(sql, aqe);
      assertEquals(expected, run.rows, sql + ", adaptive " + aqe);
      counts.add(run.assertNative().total("numOutputRows"));
    }
    return counts;
  }

  private static void assertScansBetween(long fewest, long most, String sql) {
    List<Long> counts = scanned(sql);
    assertTrue(
        counts.stream().allMatch(n -> fewest <= n && n <= most), counts + " rows for " + sql);
  }

  private static void assertNarrowed(String sql) {
    assertScansBetween(0, ROWS / 4, sql);
  }

  private static void assertWhole(String sql) {
    assertScansBetween(ROWS, ROWS, sql);
  }

  private static String digest(String sql) {
    return "select count(*), sum(hash(*)) from (" + sql + ")";
  }

  @Test
  void randomJoins() {
    Random random = new Random(18);
    for (int round = 0; round < (Sessions.IS_FULL ? 420 : 14); round++) {
      String condition = CONDITIONS[round % CONDITIONS.length];
      String kind = KINDS[round % KINDS.length];
      String table = TABLES[random.nextInt(TABLES.length)];
      String list = LISTS[random.nextInt(LISTS.length)];
      boolean keepsFirst = kind.matches("left|anti|full");
      boolean keepsSecond = kind.matches("right|full");
      // Mostly on the side that can be narrowed.
      boolean isTableFirst = random.nextInt(5) == 0 ? keepsFirst : !keepsFirst;
      String join = " " + kind + " join ";
      String from = isTableFirst ? table + join + list : list + join + table;
      String columns = kind.matches("semi|anti") && !isTableFirst ? "n" : "id, big, text, ip";
      String select = table.equals("t") ? columns : "*";
      String sql = digest("select " + select + " from " + from + " on " + condition);
      boolean isKept = isTableFirst ? keepsFirst : keepsSecond;
      // Spark may then broadcast the table, and a broadcast is never narrowed.
      boolean isBroadcast =
          list.equals("pasted") && !kind.equals("inner") && !condition.equals("id = n");
      if (isKept || isBroadcast) {
        scanned(sql);
      } else {
        assertNarrowed(sql);
      }
    }
  }

  @Test
  void shuffledJoinsOfEveryKind() {
    for (String kind : new String[] {"inner", "left", "semi", "anti"}) {
      assertNarrowed("select n from pasted " + kind + " join t on id = n");
    }
    assertNarrowed("select n, text from t right join sought on id = n");
    assertNarrowed("select n, text from (select distinct n from pasted) left join t on id = n");
    assertNarrowed("select n, text from pasted left join t on big <=> m and id = n");
    assertNarrowed("select n, text from pasted join t on id = n or big = m");
  }

  @Test
  void subqueriesJoinedByOr() {
    for (String list : LISTS) {
      String either =
          "select text from t where id in (select n from %1$s) or big %2$s (select m from %1$s)";
      assertNarrowed(String.format(either, list, "in"));
      scanned(digest(String.format(either, list + " where m > 0", "not in")));
    }
  }

  @Test
  void groupsAreWholeOrGone() {
    String counts = "(select num, count(*) c, sum(id) s from t group by num)";
    assertNarrowed("select * from " + counts + " join sought on num = n % 1000");
    String ranked = "(select num, id, row_number() over (partition by num order by id) r from t)";
    assertNarrowed("select * from " + ranked + " join pasted on num = n % 1000 where r < 3");
    // Not on the key, and with a shuffle that is shared.
    assertWhole("select * from " + ranked + " join sought on id = n");
    String twice = "with c as (select num, count(*) c from t group by num having num is not null)";
    String shared =
        twice + " select num, c from c join sought on num = n union all select * from c";
    assertScansBetween(ROWS - ROWS / 13 - 1, ROWS, shared);
  }

  @Test
  void aListThatChangesIsReadOnce() {
    String list = "(select changing(n) k from %s)";
    for (String aqe : ON_AND_OFF) {
      for (String join :
          new String[] {
            String.format(list, "pasted") + " left join t on id = k",
            String.format(list, "sought") + " left join t on id = k or big = k"
          }) {
        CALLS.set(0);
        Run run = runLarge("select count(id), count(text) from " + join, aqe);
        assertEquals("[23|23]", run.rows.toString(), join);
        assertEquals(23, CALLS.get(), join);
        assertTrue(run.total("numOutputRows") < 100, join);
      }
    }
  }

  @Test
  void aLongListNarrowsNothing() {
    String list = "(select explode(sequence(0L, %d, 100)) k)";
    String sql = digest("select k, text from " + list + " left join t on id = k");
    assertNarrowed(String.format(sql, 4_000_000));
    assertWhole(String.format(sql, 6_000_000));
  }

  @Test
  void aBadNetworkIsNamed() {
    String sql = "select id, text from t join sought on ip_in_cidr(ip, name) where n = -9";
    assertTrue(messages(assertThrows(Exception.class, () -> run(sql))).contains("'none' is not"));
  }

  @Test
  void theFirstRowsOfAnOrder() {
    String wide =
        "select id, big, real, at, text, word, ip, huge, box, list, pairs from t order by ";
    // The first pass returns every key.
    assertScansBetween(ROWS + 3, ROWS + 3, wide + "id desc limit 3");
    for (String order : new String[] {"at desc", "real desc", "big", "text desc nulls first"}) {
      assertScansBetween(ROWS + 9, ROWS + ROWS / 4, wide + order + ", id limit 7 offset 2");
    }
    SPARK.sql("select *, id % 2 p from t where id < 30").write().partitionBy("p").orc(path("top"));
    String few = "select id, big, text, word, ip, p from orc.`" + path("top") + "` where p = 0";
    // The last of these 15 keys is null.
    assertScansBetween(15 + 14, 15 + 14, few + " order by big desc limit 14");
    assertScansBetween(15 + 15, 15 + 15, few + " order by big desc limit 15");
  }
}
