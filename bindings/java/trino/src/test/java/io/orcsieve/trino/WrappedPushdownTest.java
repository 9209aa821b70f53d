package io.orcsieve.trino;

import static io.orcsieve.trino.Warehouse.FOLDERS;
import static io.orcsieve.trino.Warehouse.STOCK;
import static io.orcsieve.trino.Warehouse.WRAPPED;
import static io.orcsieve.trino.Warehouse.frugal;
import static io.orcsieve.trino.Warehouse.put;
import static io.orcsieve.trino.Warehouse.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.trino.Session;
import java.io.IOException;
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code orcsieve_hive} saves on an object store, and how it says so. */
class WrappedPushdownTest {
  private static final String COLUMNS = "id bigint, key varchar, payload varchar";
  private static final int ROWS = 30_000;

  private static long fileBytes;

  /** No statistics tell where a key is, and the payload is nine tenths of the bytes. */
  private static byte[] file(int firstId, int rows) throws IOException {
    Random random = new Random(firstId);
    return Written.file(
        "id bigint, key string, payload string",
        rows,
        (row, n) ->
            row.setLong(0, firstId + n)
                .setString(1, key(firstId + n))
                .setString(2, Long.toHexString(random.nextLong()).repeat(8)));
  }

  private static String key(int id) {
    return "k" + id * 7919L % 100_003;
  }

  @BeforeAll
  static void layOut() throws Exception {
    Warehouse.start();
    byte[] file = file(0, ROWS);
    fileBytes = file.length;
    Warehouse.table("wide", COLUMNS, file);
    Warehouse.write("watched", "", "SELECT * FROM (VALUES '" + key(4321) + "', 'none') t(key)");
  }

  private static Run same(String sql) {
    return Run.of(frugal(WRAPPED), sql).assertSameAs(Run.of(STOCK, sql));
  }

  private static void assertReadsLittle(Run run) {
    assertTrue(run.bytesRead() < fileBytes / 4, run.bytesRead() + " bytes for " + run.sql());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "key LIKE '%k7919_'",
        "key = 'k7919' OR id = 20000",
        "regexp_like(key, '^k7919$')"
      })
  void onlyMatchesAreFetchedAndGivenToTrino(String filter) {
    Run run = same("SELECT * FROM wide WHERE " + filter).assertReaders("native");
    assertEquals(run.rows().size(), run.rowsScanned());
    assertReadsLittle(run);
    assertEquals(fileBytes, run.bytesRead() + run.metric("orcsieve.bytes_skipped"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"BROADCAST", "PARTITIONED"})
  void aJoinsKeysFilterTheScan(String distribution) {
    Session session =
        Session.builder(frugal(WRAPPED))
            .setSystemProperty("join_distribution_type", distribution)
            .build();
    String sql = "SELECT * FROM wide WHERE key IN (SELECT key FROM watched)";
    Run run = Run.of(session, sql).assertSameAs(Run.of(STOCK, sql));
    assertTrue(run.readers().contains("native"));
    assertReadsLittle(run);
  }

  @Test
  void aFilterThatOnlyTrinoCanTestStillSavesBytes() {
    for (Session session : new Session[] {frugal(WRAPPED), FOLDERS}) {
      for (String filter : new String[] {"reverse(key) = '9197k'", "id % 14000 = 13999"}) {
        String sql = "SELECT * FROM wide WHERE " + filter;
        assertReadsLittle(
            Run.of(session, sql).assertSameAs(Run.of(STOCK, sql)).assertReaders("native"));
      }
      // Most row groups have a match, so the late columns soon come from one scan.
      String sql = "SELECT * FROM wide WHERE id % 700 = 0 AND key NOT LIKE '%11'";
      Run dense = Run.of(session, sql).assertSameAs(Run.of(STOCK, sql)).assertReaders("native");
      assertTrue(dense.bytesRead() < 1.5 * fileBytes, dense.bytesRead() + " bytes");
    }
  }

  /** Each of its 50 row groups needs all of the stripe's dictionary. */
  @Test
  void lateColumnsDoNotFetchADictionaryForEachRowGroup() {
    Warehouse.write(
        "worded",
        "",
        """
        SELECT 1000 * a + b id, to_hex(sha512(to_utf8(CAST(b AS varchar)))) word
        FROM UNNEST(sequence(0, 499)) t(a), UNNEST(sequence(0, 999)) u(b) ORDER BY 1 LIMIT 500000""");
    Run run = same("SELECT * FROM worded WHERE id % 30000 = 29999").assertReaders("native");
    long hivesBytes = Run.of(STOCK, run.sql()).bytesRead();
    assertTrue(run.bytesRead() < 5 * hivesBytes, run.bytesRead() + " against " + hivesBytes);
  }

  @Test
  void aSessionPropertyTurnsItOff() {
    String sql = "SELECT * FROM wide WHERE key LIKE '%k7919_'";
    Run off = Run.of(with(WRAPPED, "orcsieve_enabled", "false"), sql).assertReaders("turned_off");
    assertEquals(Run.of(STOCK, sql).bytesRead(), off.bytesRead());
  }

  @Test
  void explainAnalyzeShowsTheReadersAndTheBytesSkipped() {
    String sql = "EXPLAIN ANALYZE VERBOSE SELECT * FROM wide JOIN watched USING (key) WHERE id > 0";
    String plan = Run.of(frugal(WRAPPED), sql).rows().getFirst();
    for (String text :
        new String[] {
          "orcsieve tests [id]",
          "'orcsieve.splits.native' = LongCount{total=1}",
          "'orcsieve.splits.handed_back' = LongCount{total=1}",
          "'orcsieve.bytes_skipped' = "
        }) {
      assertTrue(plan.contains(text), plan);
    }
  }

  @Test
  void theIndexRulesOutFilesAndRowGroupsUntilTheyChange() throws Exception {
    for (int day = 0; day < 3; day++) {
      put("calls/day=" + day + "/a.orc", file(5000 * day, 5000));
    }
    Warehouse.declare("calls", COLUMNS + ", day bigint", "day");
    String needle = "SELECT * FROM calls WHERE key IN ('none', '" + key(6500) + "')";
    Run unindexed = same(needle);
    assertEquals(3, unindexed.splits());

    Warehouse.index("calls", "key");
    Run indexed = same(needle).assertReaders("native");
    assertEquals(1, indexed.splits());
    assertEquals(2, indexed.metric("orcsieve.index.splits_skipped"));
    assertTrue(indexed.bytesRead() < unindexed.bytesRead());
    assertEquals(1, Run.of(FOLDERS, needle).assertSameAs(indexed).splits());
    assertEquals(1 + 1, same("SELECT id FROM calls JOIN watched USING (key)").splits());
    same("SELECT * FROM calls WHERE key LIKE 'k791%' AND id % 2 = 1");

    // By position, this table's key is the files' payload, which the index of key knows nothing of.
    Cluster.RUNNER.execute(
        STOCK,
        """
        CREATE TABLE swapped (id bigint, payload varchar, key varchar, day bigint)
        WITH (format = 'ORC', external_location = 's3://bucket/test/calls', partitioned_by = ARRAY['day'])""");
    Cluster.RUNNER.execute(STOCK, "CALL system.sync_partition_metadata('test', 'swapped', 'ADD')");
    assertEquals(3, same("SELECT count(*) FROM swapped WHERE key LIKE 'ab%'").splits());

    put("calls/day=0/a.orc", file(5000, 5000));
    assertEquals(2, same(needle).rows().size());
  }
}
