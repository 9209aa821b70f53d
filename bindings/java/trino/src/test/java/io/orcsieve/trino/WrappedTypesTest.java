package io.orcsieve.trino;

import static io.orcsieve.trino.Warehouse.STOCK;
import static io.orcsieve.trino.Warehouse.WRAPPED;
import static io.orcsieve.trino.Warehouse.same;
import static io.orcsieve.trino.Warehouse.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code orcsieve_hive} gives the Hive connector's rows for every type and filter. */
class WrappedTypesTest {
  private static final boolean IS_FULL = System.getenv("ORCSIEVE_FULL") != null;

  /** All that the fixture has but its times, among which are fractions before 1970. */
  private static final String TIMELESS =
      "id, a_boolean, a_tinyint, a_smallint, a_int, a_bigint, a_float, a_double, a_string, a_binary,"
          + " day, narrow, wide, point.x, point.label, points, lookup, fixed, bounded";

  @BeforeAll
  static void layOut() throws Exception {
    Warehouse.start();
    Warehouse.fixtures("types", "types.zlib", "types.format-0-11", "types.unindexed");
    Warehouse.write(
        "mixed",
        ", partitioned_by = ARRAY['part']",
        """
        SELECT id, a_boolean, a_tinyint, a_int, a_bigint, a_float, a_double, a_string, bounded, narrow, wide,
          day, CAST(ROW(point.x, point.label) AS row(x int, label varchar)) point,
          clock + INTERVAL '200' YEAR clock, nullif(id % 3, 0) part
        FROM types WHERE file = 'types.zlib'""");
  }

  @Test
  void everyType() {
    same("SELECT " + TIMELESS + " FROM types WHERE id >= 0").assertReaders("native");
    same("SELECT " + TIMELESS + " FROM types WHERE a_boolean OR id IN (1, 64, 65, 899)")
        .assertReaders("native");
    same("SELECT * FROM mixed WHERE id >= 0").assertReaders("native");
    same("SELECT * FROM types WHERE id >= 0").assertReaders("value");
  }

  @ParameterizedTest
  @ValueSource(strings = {"MILLISECONDS", "MICROSECONDS", "NANOSECONDS"})
  void timesAreRoundedAsHiveRoundsThem(String precision) throws Exception {
    String table = "rounded_" + precision.toLowerCase();
    long[] nanos = {0, 499, 500, 499_999, 500_000, 999_499_999, 999_500_000, 999_999_500};
    Warehouse.table(
        table,
        "id int, t timestamp(9), i " + Cluster.INSTANT_STAND_IN,
        Written.file(
            "id int, t timestamp, i timestamp with local time zone",
            nanos.length + 1,
            (row, id) -> {
              // The last is a whole second before 1970.
              long time =
                  id < nanos.length
                      ? 1_600_000_000_000_000_000L + nanos[id]
                      : -1_000_000_000_000_000_000L;
              row.setLong(0, id).setLong(1, time).setLong(2, time);
            }));
    same("timestamp_precision", precision, "SELECT * FROM " + table + " WHERE id >= 0")
        .assertReaders("native");
    new Filters(
            table,
            "id",
            with(STOCK, "timestamp_precision", precision),
            with(WRAPPED, "timestamp_precision", precision))
        .assertRight(
            "t = TIMESTAMP '2020-09-13 12:26:40'",
            "t >= TIMESTAMP '2020-09-13 12:26:40.001'",
            "i <= TIMESTAMP '2020-09-13 14:26:40 +02:00'")
        .assertReaders("native");
  }

  @Test
  void filtersOnEveryType() {
    Warehouse.filters("types", "ROW(file, id)")
        .assertRight(
            "a_boolean",
            "a_tinyint IN (10, -8)",
            "a_smallint <= -3345",
            "a_bigint NOT BETWEEN -3542 AND 15527",
            "a_float = REAL '148.8'",
            "a_double >= -1669208.3e0",
            "a_binary >= X'3000610027007a0030'",
            "day = DATE '1969-12-31'",
            "narrow = -5162.74",
            "wide < 2232755374840516093591.6268596177",
            "fixed = CHAR ''",
            "bounded >= '😀_b_c'",
            "points IS NOT NULL",
            "lookup IS NULL",
            "point.x < 0")
        .assertReaders("native");
    // Trino's reader prunes by this range, and the library orders char in another way.
    same("SELECT id FROM types WHERE fixed > CHAR 'a'").assertReaders("filter");
  }

  @Test
  void seededRandomFilters() {
    List<String> columns =
        List.of(
            "id a_tinyint a_int a_bigint a_float a_double a_string bounded narrow wide day clock point.x part"
                .split(" "));
    String literals =
        String.join(", ", columns.stream().map("CAST(%s AS varchar)"::formatted).toList());
    List<List<Object>> rows =
        Run.of(STOCK, "SELECT " + literals + " FROM mixed ORDER BY id").values().toList();
    List<Object> types =
        Run.of(
                STOCK,
                "SELECT %s FROM mixed LIMIT 1"
                    .formatted(
                        String.join(", ", columns.stream().map("typeof(%s)"::formatted).toList())))
            .values()
            .findFirst()
            .orElseThrow();
    for (int seed = 0; seed < (IS_FULL ? 40 : 2); seed++) {
      RandomFilters random = new RandomFilters(new Random(seed), columns, types, rows);
      Run run =
          Warehouse.filters("mixed", "id")
              .compare(Stream.generate(() -> random.filter(3)).limit(15).toList(), List.of());
      assertTrue(run.readers().contains("native"), run.sql());
      assertTrue(List.of("native", "no_filter", "filter").containsAll(run.readers()), run.sql());
    }
  }

  private record RandomFilters(
      Random random, List<String> columns, List<Object> types, List<List<Object>> rows) {
    String filter(int depth) {
      return switch (depth == 0 ? 9 : random.nextInt(6)) {
        case 0, 1 -> "(%s OR %s)".formatted(filter(depth - 1), filter(depth - 1));
        case 2, 3 -> "(%s AND %s)".formatted(filter(depth - 1), filter(depth - 1));
        case 4 -> "(NOT %s)".formatted(filter(depth - 1));
        default -> "(" + test(random.nextInt(columns.size())) + ")";
      };
    }

    private String test(int at) {
      String column = columns.get(at);
      return switch (random.nextInt(10)) {
        case 0 -> column + " IS NULL";
        case 1 -> "%s IN (%s, %s)".formatted(column, value(at), value(at));
        case 2 -> "%s BETWEEN %s AND %s".formatted(column, value(at), value(at));
        case 3 -> "a_string LIKE '" + pick("%a%", "_", "b%", "%\\_%", "%é") + "'";
        case 4 -> pick("id % 7 = 3", "length(bounded) = 2", "regexp_like(a_string, '^[a-c].*0$')");
        default -> column + pick(" = ", " <> ", " < ", " >= ", " IS DISTINCT FROM ") + value(at);
      };
    }

    private String pick(String... choices) {
      return choices[random.nextInt(choices.length)];
    }

    private String value(int at) {
      Object text = rows.get(random.nextInt(rows.size())).get(at);
      String literal = text == null ? "NULL" : "'" + text.toString().replace("'", "''") + "'";
      return "CAST(" + literal + " AS " + types.get(at) + ")";
    }
  }

  @Test
  void regularExpressions() {
    Warehouse.write(
        "texts",
        "",
        """
        SELECT * FROM UNNEST(ARRAY['97.134.1.2', '97x134', U&'ab\\000A', U&'a\\000Ab', U&'a\\000Db',
          U&'a\\2028b', U&'\\0663', 'é', 'a😀b', 'a-b', 'a b', U&'a\\00A0b', U&'x\\000Aab', 'ab', 'AB', 'aab', '',
          'x', NULL]) WITH ORDINALITY t(s, id)""");
    List<String> pushed =
        List.of(
            "^97\\.134\\.\\d+\\.\\d{1,3}$",
            "b$",
            "^ab",
            "^a.b",
            "^\\d",
            "^\\w$",
            "a\\sb",
            "a[^x]b",
            "^(a|x)+b",
            "a[.-]?b|é",
            "^a{2}[a-c]",
            "^a😀",
            "^(?:ab)?$",
            "a[\\-\\s]b",
            "a b");
    List<String> others =
        List.of("(?i)ab", "a(?=b)", "(a)\\1", "a++b", "a[^\\d]b", "\\bab", "[a-c&&b]");
    List<String> filters = new ArrayList<>();
    Stream.concat(pushed.stream(), others.stream())
        .forEach(pattern -> filters.add("regexp_like(s, '" + pattern + "')"));
    filters.add("NOT regexp_like(s, '^\\d') OR id = 1");
    Warehouse.filters("texts", "id").compare(filters, filters).assertReaders("native");
    new Filters("texts", "id", STOCK, Warehouse.FOLDERS).compare(filters, filters);
    assertEquals(List.of(), others.stream().flatMap(p -> Regexes.widened(p).stream()).toList());
    assertEquals(List.of(), pushed.stream().filter(p -> Regexes.widened(p).isEmpty()).toList());
    assertEquals(1, same("SELECT * FROM texts WHERE " + filters.getFirst()).rowsScanned());
  }
}
