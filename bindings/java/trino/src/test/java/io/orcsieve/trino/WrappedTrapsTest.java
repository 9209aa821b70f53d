package io.orcsieve.trino;

import static io.orcsieve.trino.Warehouse.STOCK;
import static io.orcsieve.trino.Warehouse.WRAPPED;
import static io.orcsieve.trino.Warehouse.fixtures;
import static io.orcsieve.trino.Warehouse.same;
import static io.orcsieve.trino.Warehouse.table;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Instant;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On the files of {@link TrapsTest}, {@code orcsieve_hive} gives Hive's rows, right or wrong. */
class WrappedTrapsTest {
  @BeforeAll
  static void start() throws Exception {
    Warehouse.start();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          basics | native | n IS NULL OR n > 30; tiny IN (300, 127); n < 2.5; c IN (CHAR 'ab', CHAR 'é'); s > U&'\\FFFD'
          floats.java floats.cpp | native | d > 1000; d <> 5; d = 0; f IN (REAL '-0.0', 77); f NOT IN (0, 5); is_nan(f)
          long-strings.java long-strings.cpp | native | s > 'cc'; s LIKE 'aa%3'
          decimals.java decimals.cpp decimals.orc-1-5-5 | native | narrow IN (100, 1.5, 0); wide > 9.5; huge < -6
          old-cpp-bloom | native | n = -343
          old-hive-bloom | native | s = 'é中500'
          hive-0-13-1 hive-1-2-1 | native | n IS NULL; s = '😀'; price > 50; t = TIMESTAMP '2001-01-01 00:00:00'
          null-keys | native | id = 1
          fractions-java fractions-orc-1-5-5 | value | t < TIMESTAMP '1969-12-31 23:59:57.5' OR id = 0
          calendars.hybrid calendars.proleptic | value | day = DATE '1200-01-08'; day = DATE '1200-01-01'
          spark | value | day < DATE '0001-01-01'
          zone-apia zone-london zone-lord-howe zone-new-york zone-pst zone-gmt-0330 | value | t < TIMESTAMP '1901-01-01 00:00:00'
          trino.zlib trino.as-hive | value | t < TIMESTAMP '1960-02-01 00:00:00'
          """)
  void filesThatHaveMisledReaders(String files, String reader, String filters) throws Exception {
    String table = files.split(" ")[0].replaceAll("\\W", "_");
    fixtures(table, files.split(" "));
    same("timestamp_precision", "NANOSECONDS", "SELECT * FROM " + table + " WHERE id >= 0")
        .assertReaders(reader);
    Warehouse.filters(table, "ROW(file, id)").assertRight(filters.split("; "));
  }

  @Test
  void bloomFiltersAndIntegerRuns() throws Exception {
    fixtures("blooms", "blooms-java", "blooms-cpp");
    Warehouse.filters("blooms", "ROW(file, id)")
        .assertRight("tiny IN (1, -2, 5)", "s = 'é中1'", "price = 250")
        .assertReaders("native");
    fixtures("runs", "runs.bare", "runs.cpp", "runs.format-0-11", "runs.speed");
    same("SELECT * FROM runs WHERE v <> 7").assertReaders("native");
  }

  /** It reads some of these a second early, and then prunes by their true statistics. */
  @Test
  void trinosReaderPrunesAsItWouldAlone() throws Exception {
    fixtures("early", "fractions-java");
    same("SELECT id FROM early WHERE t < TIMESTAMP '1969-12-31 23:59:57.5'").assertReaders("value");
  }

  @Test
  void recentTimesInZonesAreReadNatively() throws Exception {
    fixtures("recent", "zone-apia", "zone-lord-howe", "zone-sao-paulo", "zone-ist", "zone-paris");
    // The rows of the years from 1988 on.
    same("SELECT * FROM recent WHERE id BETWEEN 44 AND 67").assertReaders("native");
  }

  @Test
  void aTimeThatIsRoundedAcrossAChangeOfClocks() throws Exception {
    long lastWinterSecond = Instant.parse("2021-03-28T01:59:59Z").getEpochSecond();
    byte[] file =
        Written.file(
            "id int, t timestamp",
            2,
            (row, id) ->
                row.setLong(0, id)
                    .setLong(1, (lastWinterSecond - 60 * id) * 1_000_000_000 + 999_600_000));
    table("rounded_up", "id int, t timestamp(9)", Written.replacing(file, "UTC", "CET"));
    same("SELECT t FROM rounded_up WHERE id = 1").assertReaders("native");
    same("SELECT t FROM rounded_up WHERE id = 0")
        .assertRows("2021-03-28T03:00")
        .assertReaders("value");
    same("SELECT id FROM rounded_up WHERE t > TIMESTAMP '2021-03-28 02:30:00' OR id = 9")
        .assertRows("0");
  }

  /** The split has given rows by then, some of them from the same stripe. */
  @ParameterizedTest
  @CsvSource({"day, value", "text, unreadable", "short, value"})
  void trinosReaderTakesOverInTheMiddleOfASplit(String odd, String reason) throws Exception {
    int oddRow = 13_500;
    byte[] file =
        Written.file(
            "id int, day date, text string, short string",
            20_000,
            (row, id) ->
                row.setLong(0, id)
                    .setLong(1, id == oddRow ? -700_000 : id)
                    .setString(2, id == oddRow ? "m-odd" : id % 2 == 0 ? "a" + id : "z" + id)
                    .setString(3, id == oddRow ? "too long" : "ok"));
    String table = "late_" + odd;
    table(
        table,
        "id int, day date, text varchar, short varchar(3)",
        Written.replacing(file, "m-odd", "m-\u00ff\u00fed"));
    String column = odd.equals("text") ? "to_utf8(text)" : odd;
    String query = "SELECT id, " + column + " FROM " + table + " WHERE ";
    assertEquals(19_000, same(query + "id >= 1000").assertReaders(reason).rows().size());
    same(query + "id < 12000").assertReaders("native");
    // Here the odd column is read late: first for a few row groups, and then for all.
    same(query + "id % 6500 = 500").assertReaders(reason);
    same(query + "id % 2 = 0").assertReaders(reason);
    // Trino's reader prunes the stripes after the one in which it took over.
    String withGap = query + "id < 14000 OR id = 19999";
    assertEquals(14_001, same(withGap).assertReaders(reason).rows().size());
    assertTrue(same(query + "id < 14000").rowsScanned() <= 15_000);
  }

  @Test
  void stringsThatHiveCutsOrPads() throws Exception {
    String[] texts = {"ab", "abc", "abcd", "abd", "ab c", "b"};
    byte[] file =
        Written.file(
            "id int, s string, c char(4)",
            texts.length,
            (row, id) -> row.setLong(0, id).setString(1, texts[id]).setString(2, texts[id]));
    table("cut", "id int, s varchar(3), c varchar", file);
    Warehouse.filters("cut", "id")
        .assertRight("s = 'abc'", "s <= 'abc'", "s LIKE '%c'", "s LIKE 'ab_'", "s <> 'abc'");
    same("SELECT s FROM cut WHERE s IN ('ab', 'abd')").assertReaders("native");
    same("SELECT id FROM cut WHERE c = 'ab  '").assertRows("0").assertReaders("columns");
  }

  @Test
  void filesThatOnlyTrinoShouldRead() throws Exception {
    table("root_int", "value int", Warehouse.read("fixtures/root-int"));
    same("SELECT count(*) FROM root_int WHERE value IS NULL").assertReaders("columns");

    Warehouse.put("unions/a", Warehouse.read("data/cli/nested"));
    Warehouse.declare("unions", "list array(double), either varchar(1234)");
    Warehouse.alter("unions", "varchar(1234)", "uniontype<bigint,string>");
    same("orc_use_column_names", "true", "SELECT * FROM unions WHERE list IS NOT NULL")
        .assertReaders("columns");

    Warehouse.put("no_rows/java", Warehouse.read("fixtures/no-rows.java"));
    Warehouse.put("no_rows/nothing", new byte[0]);
    Warehouse.declare("no_rows", "id int");
    String count = "SELECT count(*) FROM no_rows WHERE id > 0";
    Run.of(WRAPPED, count).assertSameAs(Run.of(STOCK, count)).assertRows("0");
  }
}
