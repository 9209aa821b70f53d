package io.orcsieve.trino;

import static io.orcsieve.trino.Warehouse.FOLDERS;
import static io.orcsieve.trino.Warehouse.put;
import static io.orcsieve.trino.Warehouse.read;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.trino.Session;
import io.trino.testing.QueryFailedException;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The folder catalog on Trino's file systems. */
class BucketFoldersTest {
  private static final String PEOPLE = "data/cli/people";

  @BeforeAll
  static void start() throws Exception {
    Warehouse.start();
  }

  @Test
  void partitionsSchemasAndHiddenFiles() throws Exception {
    put("Staff/site=a%20b/year=2020/x", read(PEOPLE));
    put("Staff/site=c/year=2021/x", read(PEOPLE + "-evolved"));
    put("Staff/_temporary/y", "no ORC".getBytes(UTF_8));
    assertTrue(Run.of(FOLDERS, "SHOW TABLES").rows().contains("staff"));
    Run.of(FOLDERS, "SELECT * FROM staff")
        .assertRows("1|ann|NULL|a b|2020", "2|bo|NULL|a b|2020", "5000000000|NULL|30|c|2021");
    put("Staff/_schema", "id bigint, year string".getBytes(UTF_8));
    Run pruned = Run.of(FOLDERS, "SELECT * FROM staff WHERE year = '2021'");
    assertEquals(1, pruned.assertRows("5000000000|c|2021").splits());
  }

  @Test
  void aLargeFileIsSplitAndEachRowComesOnce() throws Exception {
    put(
        "long/a",
        Written.file(
            "id int, text string",
            30_000,
            (row, id) -> row.setLong(0, id).setString(1, id + "x".repeat(100))));
    Run run = Run.of(FOLDERS, "SELECT count(*), count(DISTINCT id) FROM long");
    assertEquals(4, run.assertRows("30000|30000").splits());
  }

  @Test
  void aTableWithALogIsRefused() throws Exception {
    put("delta/a", read(PEOPLE));
    put("delta/_delta_log/0.json", "{}".getBytes(UTF_8));
    String message =
        assertThrows(QueryFailedException.class, () -> Run.of(FOLDERS, "SELECT * FROM delta"))
            .getMessage();
    assertTrue(message.contains("s3://bucket/test/delta/_delta_log"), message);
  }

  @Test
  void rowCountsLetTrinoBroadcastTheSmallTable() throws Exception {
    put("few/a", read(PEOPLE));
    for (int part = 0; part < 40; part++) {
      put("many/part=" + part + "/a", read("fixtures/basics"));
    }
    long rows = Long.parseLong(Run.of(FOLDERS, "SELECT count(*) FROM many").rows().getFirst());
    assertEquals(rows, rowCount("many"));
    assertEquals(rows / 20, rowCount("(SELECT * FROM many WHERE part < 2)"));
    // That is Trino's default, but not its test runner's.
    Session automatic =
        Session.builder(FOLDERS).setSystemProperty("join_distribution_type", "AUTOMATIC").build();
    String plan =
        Run.of(automatic, "EXPLAIN SELECT * FROM few JOIN many ON few.id = many.big")
            .rows()
            .getFirst();
    assertTrue(plan.contains("distribution = REPLICATED"), plan);
    assertTrue(plan.indexOf("test.many") < plan.indexOf("test.few"), plan);
  }

  private static double rowCount(String table) {
    return (double) Run.of(FOLDERS, "SHOW STATS FOR " + table).values().toList().getLast().get(4);
  }

  @Test
  void trinosLocalFileSystem() throws Exception {
    Cluster.put(PEOPLE, "by_url/k=1/a");
    Cluster.RUNNER.createCatalog(
        "by_url",
        "orcsieve",
        Map.of(
            "orcsieve.root", "local:///data",
            "fs.local.enabled", "true",
            "local.location", Cluster.HOME.toString()));
    Run.of(Cluster.session("by_url"), "SELECT * FROM by_url WHERE id = 2").assertRows("2|bo|1");
  }
}
