package io.orcsieve.pig;

import static io.orcsieve.pig.Pigs.OURS;
import static io.orcsieve.pig.Pigs.quote;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.apache.pig.FilterFunc;
import org.apache.pig.data.Tuple;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A pushed filter keeps the rows that Pig keeps by itself. */
public class PushdownTest {
  /** Counts the rows that reach it, for the case with a given number. */
  public static final class Offered extends FilterFunc {
    static final AtomicIntegerArray ROWS = new AtomicIntegerArray(EXACT.length + 1);

    @Override
    public Boolean exec(Tuple arguments) throws IOException {
      return ROWS.incrementAndGet((Integer) arguments.get(0)) > 0;
    }
  }

  /** For these, the loader gives Pig no row that its filter then drops. */
  private static final String[] EXACT = {
    "n == 1",
    "2 > n",
    "tiny != -1",
    "small <= 300",
    "n >= 1L",
    "big > 4294967296L",
    "big == 1",
    "big IN (1L, 4294967297L, 9L)",
    "flag == true",
    "n IS NULL",
    "s IS NOT NULL",
    "s IS NULL",
    "d IS NULL",
    "points IS NULL",
    "(long) n == 1L",
    "(chararray) s == '7'",
    "s < 'a_b'",
    "v IN ('', 'a.b', '07')",
    "s MATCHES 'a\\\\..*'",
    "s MATCHES '.*%b'",
    "s MATCHES 'a_b'",
    "s MATCHES 'a\\\\\\\\b'",
    "ts == ToDate('2019-01-24T00:00:00.001Z')",
    "ts > ToDate('2019-01-24T05:30:00.001+05:30')",
    "ts <= ToDate('2019-01-24T00:00:00.002Z')",
    "day == ToDate('1970-01-02T00:00:00Z')",
    "day >= ToDate('1969-12-30T12:00:00Z')",
    "day != ToDate('1970-01-02T12:00:00Z')",
  };

  /** These would lose rows if casts were ignored, or if Pig compared as the library does. */
  private static final String[] MISLEADING = {
    "(int) d == 2",
    "(int) d == 2.0",
    "(int) big == 1",
    "(int) big == 1L",
    "(int) big < 2L",
    "(int) big IN (1L, 2L)",
    "(long) (int) big == 1L",
    "(long) (float) big == 4294967296L",
    "(int) (boolean) n == 1",
    "(chararray) (int) s == '7'",
    "(chararray) (int) s MATCHES '7'",
    "(int) s == 7",
    "(int) s IS NULL",
    "(int) d IS NULL",
    "(chararray) n > '-2'",
    "(int) amount == 2",
    "d < 0.0",
    "c == 'a   '",
    "s < '\uff21'",
    "s MATCHES 'a..b'",
    "s MATCHES 'a.*b'",
    "s MATCHES 'ab?'",
    "s MATCHES 'a|7'",
    "s MATCHES '\\\\d+'",
    "'a' MATCHES s",
    "n == tiny",
    "n + 1 == 2",
  };

  private static final int FILTERS_A_JOB = 24;

  @TempDir static Path folder;
  private static Path file;
  private static Pigs pig;

  @BeforeAll
  static void start() throws IOException {
    file = Samples.everyType(folder);
    pig = new Pigs("local", folder);
  }

  private static String load() {
    return "every = LOAD " + quote(file) + " USING " + OURS + "()";
  }

  /** The ids for which each condition is true, found with no filter to push. */
  private static List<List<Object>> expected(List<String> conditions) throws IOException {
    StringJoiner result = new StringJoiner(", ", "result = FOREACH every GENERATE id, ", ";");
    List<List<Object>> ids = new ArrayList<>();
    for (String condition : conditions) {
      result.add("(" + condition + " ? 1 : 0)");
      ids.add(new ArrayList<>());
    }
    for (Tuple row : pig.rows(load() + ";", result.toString())) {
      for (int i = 0; i < ids.size(); i++) {
        if (Objects.equals(1, row.get(i + 1))) {
          ids.get(i).add(row.get(0));
        }
      }
    }
    return ids;
  }

  /** The ids that each condition keeps of a {@code load} of its own. A job runs many of them. */
  private static List<List<Object>> kept(String load, List<String> conditions) throws IOException {
    List<List<Object>> ids = new ArrayList<>();
    conditions.forEach(each -> ids.add(new ArrayList<>()));
    for (int first = 0; first < conditions.size(); first += FILTERS_A_JOB) {
      StringBuilder script = new StringBuilder();
      StringJoiner union = new StringJoiner(", ", "result = UNION ", ";");
      for (int i = first; i < Math.min(conditions.size(), first + FILTERS_A_JOB); i++) {
        script.append(load + "; kept = FILTER every BY " + conditions.get(i) + ";");
        script.append("r" + i + " = FOREACH kept GENERATE " + i + ", id;");
        union.add("r" + i);
      }
      for (Tuple row : pig.rows(script.toString(), union.toString())) {
        ids.get((Integer) row.get(0)).add(row.get(1));
      }
    }
    return ids;
  }

  private static List<List<Object>> assertSame(List<String> conditions) throws IOException {
    List<List<Object>> expected = expected(conditions);
    List<List<Object>> kept = kept(load(), conditions);
    List<String> wrong = new ArrayList<>();
    for (int i = 0; i < conditions.size(); i++) {
      if (!expected.get(i).equals(kept.get(i))) {
        wrong.add(conditions.get(i));
      }
    }
    assertEquals(Collections.emptyList(), wrong, "filters that keep other rows");
    return expected;
  }

  @Test
  void theLoaderDropsTheRowsItself() throws IOException {
    List<String> counted = new ArrayList<>();
    for (int i = 0; i < EXACT.length; i++) {
      // Pig cannot push a function, and runs it first, on each row that the loader gives.
      counted.add(Pigs.name(Offered.class) + "(" + i + ", id) AND " + EXACT[i]);
    }
    List<List<Object>> expected = expected(Arrays.asList(EXACT));
    List<List<Object>> kept = kept(load(), counted);
    for (int i = 0; i < EXACT.length; i++) {
      assertDivides(expected.get(i), EXACT[i]);
      assertEquals(expected.get(i), kept.get(i), EXACT[i]);
      assertEquals(expected.get(i).size(), Offered.ROWS.get(i), EXACT[i]);
    }
  }

  @Test
  void onTezToo() throws IOException {
    String offered = Pigs.name(Offered.class) + "(" + EXACT.length + ", id)";
    List<Tuple> rows =
        new Pigs("tez_local", folder)
            .rows(load() + ";", "result = FILTER every BY " + offered + " AND id < 3;");
    assertEquals(3, rows.size());
    assertEquals(3, Offered.ROWS.get(EXACT.length));
  }

  @Test
  void misleadingFiltersAndAllOppositesKeepTheSameRows() throws IOException {
    List<String> conditions = new ArrayList<>(Arrays.asList(MISLEADING));
    Arrays.stream(MISLEADING).forEach(condition -> conditions.add("NOT " + condition));
    Arrays.stream(EXACT).forEach(condition -> conditions.add("NOT " + condition));
    List<List<Object>> ids = assertSame(conditions);
    for (int i = 0; i < MISLEADING.length; i++) {
      assertDivides(ids.get(i), MISLEADING[i]);
    }
  }

  private static void assertDivides(List<Object> ids, String condition) {
    assertTrue(0 < ids.size() && ids.size() < Samples.ROWS, condition + " keeps " + ids.size());
  }

  @Test
  void randomCombinationsKeepTheSameRows() throws IOException {
    Random random = new Random(3);
    List<String> conditions = new ArrayList<>();
    while (conditions.size() < FILTERS_A_JOB) {
      conditions.add(randomFilter(random, 2));
    }
    assertSame(conditions);
  }

  private static String randomFilter(Random random, int depth) {
    if (depth == 0) {
      String[] filters = random.nextInt(4) == 0 ? MISLEADING : EXACT;
      return filters[random.nextInt(filters.length)];
    }
    return String.format(
        "%s(%s %s %s)",
        random.nextInt(3) == 0 ? "NOT " : "",
        randomFilter(random, random.nextInt(depth)),
        random.nextBoolean() ? "AND" : "OR",
        randomFilter(random, depth - 1));
  }

  @Test
  void renamedColumnsAreNotConfused() throws IOException {
    String swapped =
        "AS (id, flag, n, small, tiny, big, f, d, amount, s, v, c, raw, day, ts, numbers, points, names, pair)";
    List<String> conditions = Arrays.asList("n == 1", "NOT n == 1", "tiny IS NULL");
    List<List<Object>> expected = expected(Arrays.asList("tiny == 1", "tiny != 1", "n IS NULL"));
    assertEquals(expected, kept(load() + swapped, conditions));
    String renamed = "; every = FOREACH every GENERATE id, tiny AS n, n AS tiny";
    assertEquals(expected, kept(load() + renamed, conditions));
  }

  @Test
  void castsInOtherStatementsAreSeen() throws IOException {
    List<List<Object>> expected = expected(Arrays.asList("(int) big == 1", "(int) big < 2"));
    List<String> conditions = Arrays.asList("big == 1L", "big < 2L");
    assertEquals(
        expected,
        kept(
            load()
                + "AS (id, flag, tiny, small, n, big:int, f, d, amount, s, v, c, raw, day, ts, numbers, points, names, pair)",
            conditions));
    assertEquals(
        expected, kept(load() + "; every = FOREACH every GENERATE id, (int) big", conditions));
  }

  @Test
  void aFilterOnOneBranchLeavesTheOtherWhole() throws IOException {
    List<Tuple> rows =
        pig.rows(
            load() + ";",
            "first = FILTER every BY id == 0;",
            "both = UNION first, every;",
            "result = FOREACH both GENERATE id;");
    assertEquals(Samples.ROWS + 1, rows.size());
  }
}
