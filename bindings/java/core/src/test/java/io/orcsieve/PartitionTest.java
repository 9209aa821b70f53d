package io.orcsieve;

import static io.orcsieve.Support.ALL;
import static io.orcsieve.Support.ROOT;
import static io.orcsieve.Support.TYPES;
import static io.orcsieve.Support.assertFails;
import static io.orcsieve.Support.assertInvalid;
import static io.orcsieve.Support.java;
import static io.orcsieve.Support.shipped;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.OrcSieveException.Kind;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PartitionTest {
  private static final Type SCHEMA =
      Type.parseSchema(
          "name string, day date, time timestamp, score double, paid boolean, price decimal(38,10)",
          TimeUnit.SECONDS);
  private static final SamplerOptions HASHED = SamplerOptions.partitionBy("name", "day desc");
  private static final SamplerOptions SORTED =
      SamplerOptions.partitionBy("name nulls last")
          .withSortColumns("score desc", "time", "paid", "price")
          .withSetting("max_bytes", 4096);
  private static final PlanOptions TASKS = PlanOptions.tasks(16).withTolerance(0.03);

  /** Saves the summary of some of the golden rows: {@code FROM TO FILE}. */
  public static void main(String[] args) throws IOException {
    Summary summary =
        summary(HASHED, goldenRows(Integer.parseInt(args[0]), Integer.parseInt(args[1]), false));
    Files.write(Paths.get(args[2]), summary.toBytes());
  }

  private static byte[] golden(String name) throws IOException {
    return Files.readAllBytes(ROOT.resolve("crates/core/tests/partition/golden/" + name));
  }

  /** The key columns of the rows from which core's tests made the golden files. */
  private static RowBuffer goldenRows(int from, int to, boolean withHashes) {
    String[] names = {"hot", null, "hot", "", "hot", "é\0"};
    Double[] scores = {-0.0, Double.NaN, null, -2.5, 1e300};
    RowBuffer rows = new RowBuffer(SCHEMA);
    for (int row = from; row < to; row++) {
      if (names[row % 6] != null) {
        rows.setString(0, names[row % 6]);
      }
      if (scores[row % 5] != null) {
        rows.setDouble(3, scores[row % 5]);
      }
      if (withHashes) {
        rows.setHash(row);
      }
      rows.setLong(1, 17_920 + row % 7 / 6).setLong(2, (row * 7919 % 2003 - 1000) * 31_557_600L);
      rows.setBoolean(4, row % 4 == 0);
      rows.setDecimal(5, new BigDecimal(BigInteger.valueOf(row - 3).shiftLeft(62), 10)).endRow();
    }
    return rows;
  }

  private static Summary summary(SamplerOptions options, Rows rows) {
    try (Sampler sampler = new Sampler(rows.schema(), options)) {
      sampler.update(rows);
      return sampler.finish();
    }
  }

  private static int[] route(Plan plan, long source, Rows rows) {
    try (Router router = new Router(plan, source)) {
      return router.route(rows);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"hashed", "sorted"})
  void theGoldenRowsGiveTheGoldenBytes(String name) throws Exception {
    Summary summary = summary(name.equals("hashed") ? HASHED : SORTED, goldenRows(0, 2000, false));
    assertArrayEquals(golden(name + ".summary"), summary.toBytes());
    assertEquals(2000, shipped(summary, Summary.class).weight());
    Plan plan = Plan.build(Summary.fromBytes(golden(name + ".summary")), TASKS);
    assertArrayEquals(golden(name + ".plan"), plan.toBytes());
    assertEquals(plan, shipped(plan, Plan.class));
    assertEquals(16, shipped(plan, Plan.class).tasks());
    assertEquals(2000, Arrays.stream(plan.taskWeights()).sum());
    assertTrue(plan.toJson().startsWith("{\"rows\":2000,\"files\":" + plan.files() + ","));
  }

  @Test
  void summariesOfSeparateProcessesMergeToTheGoldenPlan(@TempDir Path folder) throws Exception {
    java(folder, PartitionTest.class.getName(), 0, 700, folder.resolve("a"));
    java(folder, PartitionTest.class.getName(), 700, 2000, folder.resolve("b"));
    Summary first = Summary.fromBytes(Files.readAllBytes(folder.resolve("a")));
    Summary second = Summary.fromBytes(Files.readAllBytes(folder.resolve("b")));
    assertEquals(first.merge(second), second.merge(first));
    assertArrayEquals(golden("hashed.plan"), Plan.build(second.merge(first), TASKS).toBytes());
  }

  @Test
  void theGoldenPlansRouteAsInRust() throws IOException {
    Plan hashed = Plan.fromBytes(golden("hashed.plan"));
    int[] tasks = {10, 0, 12, 4, 7, 14, 5, 1, 12, 4, 11, 14, 10, 0, 11, 4};
    assertArrayEquals(tasks, route(hashed, 0, goldenRows(0, 16, true)));
    assertFalse(Arrays.equals(tasks, route(hashed, 9, goldenRows(0, 16, true))));
    assertArrayEquals(
        new int[] {5, 13, 10, 2, 5, 12, 3, 15, 8, 0, 6, 10, 9, 15, 4, 1},
        route(Plan.fromBytes(golden("sorted.plan")), 0, goldenRows(0, 16, false)));
    assertArrayEquals(new int[0], route(hashed, 0, new RowBuffer(SCHEMA)));
  }

  @Test
  void damagedAndFutureBytesAreRefused() throws IOException {
    byte[] plan = golden("hashed.plan");
    byte[] summary = golden("hashed.summary");
    assertFails(Kind.CORRUPT, "not an orcsieve plan", () -> Plan.fromBytes(summary));
    assertFails(Kind.CORRUPT, "summary", () -> Summary.fromBytes(Arrays.copyOf(summary, 30)));
    plan[4] = 2;
    summary[4] = 2;
    assertFails(Kind.UNSUPPORTED, "format version 2", () -> Plan.fromBytes(plan));
    assertFails(Kind.UNSUPPORTED, "format version 2", () -> Summary.fromBytes(summary));
  }

  /** The buffer is reused, so that what an earlier batch left in it would show. */
  @Test
  void bufferedRowsEqualTheSameRowsFromAScan() throws IOException {
    String[] names = {
      "a_boolean",
      "a_tinyint",
      "a_smallint",
      "a_int",
      "a_bigint",
      "a_float",
      "a_double",
      "a_string",
      "a_binary",
      "day",
      "clock",
      "instant",
      "narrow",
      "wide",
      "fixed"
    };
    SamplerOptions bytes = SamplerOptions.partitionBy(names).withSetting("weight", "bytes");
    try (OrcFile file = OrcFile.open(TYPES);
        Scan scan = file.scan(ALL.withColumns(names).withSetting("batch_rows", 130))) {
      RowBuffer buffer = new RowBuffer(scan.schema());
      for (Batch next; (next = scan.next()) != null; buffer.clear()) {
        try (Batch batch = next) {
          for (int row = 0; row < batch.rowCount(); row++) {
            buffer.setString(7, "overwritten");
            for (int column = 0; column < names.length; column++) {
              copy(batch.column(column), row, buffer, column);
            }
            buffer.endRow();
          }
          buffer.setString(7, "never ended");
          assertEquals(summary(bytes, batch), summary(bytes, buffer));
          Plan plan = Plan.build(summary(SamplerOptions.partitionBy("a_boolean"), batch), TASKS);
          assertArrayEquals(route(plan, 1, batch), route(plan, 1, buffer));
        }
      }
    }
  }

  private static void copy(Column from, int row, RowBuffer to, int column) {
    Object value = from.get(row);
    if (value == null) {
      to.setNull(column);
    } else if (value instanceof Boolean) {
      to.setBoolean(column, from.getBoolean(row));
    } else if (value instanceof Float || value instanceof Double) {
      to.setDouble(column, from.getDouble(row));
    } else if (from.offsetsAddress() != 0) {
      to.setBytes(column, from.getBytes(row), 0, from.length(row));
    } else if (from.type().precision() > 18) {
      to.setDecimal(column, from.getDecimal(row).stripTrailingZeros());
    } else {
      to.setLong(column, from.getLong(row));
    }
  }

  @Test
  void weightsAndScalingSetTheTotals() {
    RowBuffer rows = new RowBuffer(Type.parseSchema("key string"));
    rows.setString(0, "a").setWeight(30).endRow();
    rows.setBytes(0, new byte[] {-1}, 0, 1).setWeight(10).endRow();
    SamplerOptions key = SamplerOptions.partitionBy("key");
    Summary summary = summary(key, rows);
    assertTrue(summary.isExact());
    Plan plan = Plan.build(summary, PlanOptions.targetWeight(10));
    assertArrayEquals(new long[] {10, 10, 10, 10}, plan.taskWeights());
    assertTrue(plan.toJson().contains("\uFFFD"));
    assertEquals(4000, Summary.merge(Collections.nCopies(100, summary)).weight());
    try (Sampler sampler = new Sampler(rows.schema(), key)) {
      sampler.update(rows);
      assertEquals(400, sampler.finishScaled(400).weight());
      assertInvalid("finished", () -> sampler.update(rows));
    }
    rows.endRow();
    assertInvalid("row 2 has no weight", () -> summary(key, rows));
  }

  @Test
  void wrongKeysValuesAndOptionsAreRefused() {
    Type nested = Type.parseSchema("tags array<int>");
    assertInvalid("cannot be a key", () -> new Sampler(nested, SamplerOptions.partitionBy("tags")));
    assertInvalid("`tags`", () -> new RowBuffer(nested));
    assertInvalid("task", () -> PlanOptions.tasks(0));
    assertInvalid("tolerance", () -> TASKS.withTolerance(Double.NaN));
    assertInvalid("no summaries", () -> Summary.merge(Collections.emptyList()));
    RowBuffer rows = new RowBuffer(Type.parseSchema("n tinyint, price decimal(4,2)"));
    assertInvalid("`n` is tinyint", () -> rows.setString(0, "1"));
    assertInvalid("digits", () -> rows.setDecimal(1, new BigDecimal("0.001")));
    assertInvalid("digits", () -> rows.setDecimal(1, new BigDecimal("100")));
    RowBuffer floats = new RowBuffer(Type.parseSchema("x float"));
    floats.setDouble(0, Double.POSITIVE_INFINITY).setDouble(0, Float.MAX_VALUE);
    assertInvalid("that large", () -> floats.setDouble(0, 1e300));
    rows.setLong(0, 128).endRow();
    assertInvalid("`n` is too wide", () -> summary(SamplerOptions.partitionBy("n"), rows));
  }
}
