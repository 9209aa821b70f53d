package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.HIVE;
import static io.orcsieve.trino.Cluster.ROOT;
import static io.orcsieve.trino.Cluster.RUNNER;
import static io.orcsieve.trino.Cluster.place;
import static io.orcsieve.trino.Cluster.put;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.Index;
import io.orcsieve.IndexOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Folders as schemas, tables, partitions and splits. */
class TablesTest {
  private static final String PEOPLE = "data/cli/people";

  @BeforeAll
  static void writePartitions() {
    Cluster.write(
        "visits",
        ", partitioned_by = ARRAY['day', 'place', 'n']",
        """
        SELECT id, day, CAST(place AS varchar) place, CAST(n AS bigint) n
        FROM (VALUES (1, DATE '2019-01-24', 'a/b=c%', 1), (2, DATE '2019-01-24', 'x y+z:', -2),
                     (3, DATE '2019-01-25', NULL, 1), (4, NULL, '007', NULL), (5, DATE '2019-01-24', 'a/b=c%', 1))
          t(id, day, place, n)""");
  }

  @Test
  void foldersAreListedAndHiddenOnesAreNot() throws IOException {
    put(PEOPLE, "../Listed/People/a");
    put(PEOPLE, "../Listed/_staging/a");
    put(PEOPLE, "../Listed/.trash/a");
    put(PEOPLE, "../Listed/loose.orc");
    Files.writeString(place("../Listed/People/_SUCCESS"), "done");
    Files.writeString(place("../Listed/broken/a"), "not ORC at all");
    Run.of("SHOW SCHEMAS").assertRows("information_schema", "listed", "test");
    Run.of("SHOW TABLES FROM listed").assertRows("broken", "people");
    Run.of(
            "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'listed'")
        .assertRows("people|id", "people|name");
    Run.of("SELECT * FROM listed.people").assertRows("1|ann", "2|bo");
  }

  @Test
  void newFilesShowInTheNextQuery() throws IOException {
    Files.createDirectories(place("growing"));
    Run.of("SELECT count(*) FROM growing").assertRows("0");
    put(PEOPLE, "growing/a");
    Run.of("SELECT count(name) FROM growing").assertRows("2");
  }

  @Test
  void partitionsThatHiveWroteHaveItsValuesAndTypes() {
    assertEquals(5, Run.sameAsHive("SELECT * FROM visits").rows().size());
    new Filters("visits", "id", HIVE)
        .assertPushed(
            "day > DATE '2019-01-24'",
            "place IS NULL",
            "place LIKE '%=c_'",
            "n = -2 OR id = 3",
            "day IS NULL OR place = 'x y+z:'");
  }

  @Test
  void filesThatTheIndexRulesOutGetNoSplitAndHiveIgnoresIt() throws IOException {
    Cluster.write("calls", "", "SELECT 1 caller");
    RUNNER.execute(HIVE, "INSERT INTO calls VALUES 2");
    RUNNER.execute(HIVE, "INSERT INTO calls VALUES 3");
    String needle = "SELECT * FROM calls WHERE caller IN (2, 7)";
    assertEquals(3, Run.of(needle).splits());
    Index.of(place("calls")).update(new IndexOptions().withColumns("caller"));
    assertEquals(1, Run.sameAsHive(needle).splits());
    Run.of(HIVE, "SELECT * FROM calls").assertRows("1", "2", "3");
  }

  @Test
  void partitionsThatCannotMatchGetNoSplit() {
    assertEquals(4, Run.of("SELECT id FROM visits").splits());
    assertEquals(2, Run.sameAsHive("SELECT id FROM visits WHERE day = DATE '2019-01-24'").splits());
    assertEquals(1, Run.sameAsHive("SELECT id FROM visits WHERE place LIKE '%y%'").splits());
    Run.of("SELECT id FROM visits WHERE n = 9").assertRows();

    Cluster.write("days", "", "SELECT DATE '2019-01-25' AS day");
    assertEquals(
        1 + 1, Run.of("SELECT id FROM visits JOIN days USING (day)").assertRows("3").splits());
  }

  @Test
  void partitionsOfOtherTypes() throws IOException {
    put(PEOPLE, "typed/at=2019-01-24 10%3A00%3A00.5/ok=true/x=1.5/a");
    put(PEOPLE, "typed/at=1969-12-31 23%3A59%3A59.25/ok=false/x=-2.0/a");
    put(PEOPLE, "typed/at=2261-12-31 23%3A59%3A59/ok=false/x=0.0/a");
    Run.of("SELECT at, ok, x FROM typed WHERE id = 1")
        .assertRows(
            "2019-01-24T10:00:00.500|true|1.5",
            "1969-12-31T23:59:59.250|false|-2.0",
            "2261-12-31T23:59:59|false|0.0");
    new Filters("typed", "ROW(at, id)", Cluster.SIEVE)
        .assertPushed("at > TIMESTAMP '2019-01-24 10:00:00.499999999'", "ok", "x < 0");
  }

  @Test
  void columnsMayBeAddedDroppedWidenedAndUnnamed() throws IOException {
    put(PEOPLE, "evolved/a");
    put(PEOPLE + "-evolved", "evolved/b");
    Cluster.showInHive("evolved");
    Run.sameAsHive("SELECT * FROM evolved")
        .assertRows("1|ann|NULL", "2|bo|NULL", "5000000000|NULL|30");
    new Filters("evolved", "id", HIVE)
        .assertPushed("id > 2147483648", "age IS NULL", "name <> 'bo'");

    put(PEOPLE + "-numbered", "evolved/c");
    Run.of("SELECT * FROM evolved WHERE name = 'cy'").assertRows("7|cy|NULL");
  }

  @Test
  void aSchemaFileFixesTheColumns() throws IOException {
    put("fixtures/hive-names", "declared/month=01/a");
    Files.writeString(place("declared/month=02/a"), "not ORC, and never opened");
    Files.writeString(
        place("declared/_schema"), "n bigint, Word varchar(3), added date, month int\n");
    Run.of("DESCRIBE declared")
        .assertRows("n|bigint||", "word|varchar(3)||", "added|date||", "month|integer||");
    Run.of("SELECT * FROM declared WHERE month = 1 AND word = 'one'").assertRows("1|one|NULL|1");
  }

  @Test
  void aLargeFileIsSplitBetweenItsStripes() throws IOException {
    Cluster.fixtures("striped", "types.snappy");
    RUNNER.createCatalog(
        "small_splits",
        "orcsieve",
        Map.of("orcsieve.root", ROOT.toString(), "orcsieve.split-bytes", "0"));
    String sql = "SELECT id, a_string, file FROM striped";
    Run whole = Run.sameAsHive(sql);
    assertEquals(1, whole.splits());
    assertEquals(3, Run.of(Cluster.session("small_splits"), sql).assertSameAs(whole).splits());

    Run limited = Run.of(Cluster.session("small_splits"), sql + " LIMIT 400");
    assertEquals(400, limited.rows().stream().distinct().count());
    assertTrue(whole.rows().containsAll(limited.rows()));
  }
}
