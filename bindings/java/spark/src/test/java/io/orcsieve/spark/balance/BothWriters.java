package io.orcsieve.spark.balance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.apache.orc.TypeDescription;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.util.QueryExecutionListener;

/** Does a write natively and with Spark's writer, and reads the results with Spark's reader. */
final class BothWriters {
  static final String SETTING = "spark.orcsieve.balance.nativeWrite";
  static final String NATIVE_STEP = "WriteFilesNatively";

  private BothWriters() {}

  /** The physical plans of the writes that {@code work} does. */
  static String plansOf(SparkSession spark, Runnable work) {
    StringBuffer plans = new StringBuffer();
    QueryExecutionListener listener =
        new QueryExecutionListener() {
          @Override
          public void onSuccess(String name, QueryExecution query, long nanos) {
            plans.append(query.executedPlan());
          }

          @Override
          public void onFailure(String name, QueryExecution query, Exception failure) {}
        };
    waitForListeners(spark);
    spark.listenerManager().register(listener);
    try {
      work.run();
      waitForListeners(spark);
    } finally {
      spark.listenerManager().unregister(listener);
    }
    return plans.toString();
  }

  static void waitForListeners(SparkSession spark) {
    try {
      spark.sparkContext().listenerBus().waitUntilEmpty();
    } catch (TimeoutException late) {
      throw new AssertionError(late);
    }
  }

  /**
   * Calls {@code write} with "stock" and then with "native", and checks that each way ran. Gives
   * the native plan.
   */
  static String each(SparkSession spark, Consumer<String> write) {
    spark.conf().set(SETTING, "false");
    assertFalse(plansOf(spark, () -> write.accept("stock")).contains(NATIVE_STEP));
    spark.conf().unset(SETTING);
    String plan = plansOf(spark, () -> write.accept("native"));
    assertTrue(plan.contains(NATIVE_STEP), plan);
    return plan;
  }

  /** Each row as text, in no order. Times are spelled by Spark, and bytes in hex. */
  static List<String> rows(SparkSession spark, Path table, String filter) {
    return spark
        .read()
        .option("orc.enable.datafilter", "false")
        .orc(table.toString())
        .where(filter)
        .selectExpr("hex(string(struct(*)))")
        .collectAsList()
        .stream()
        .map((Row row) -> row.getString(0))
        .sorted()
        .collect(Collectors.toList());
  }

  static List<Path> orcFiles(Path table) {
    try (Stream<Path> all = Files.walk(table)) {
      return all.filter(path -> path.toString().endsWith(".orc"))
          .sorted()
          .collect(Collectors.toList());
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** The paths below {@code table}, without the job's random id and the task's number. */
  static TreeSet<String> names(Path table) {
    return orcFiles(table).stream()
        .map(path -> table.relativize(path).toString().replaceAll("part-\\d{5}-[-0-9a-f]{36}", "*"))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** The permissions of each kind of entry below {@code table}, checksums among them. */
  private static TreeSet<String> modes(Path table) throws IOException {
    TreeSet<String> modes = new TreeSet<>();
    try (Stream<Path> all = Files.walk(table)) {
      for (Path path : all.collect(Collectors.toList())) {
        String kind = Files.isDirectory(path) ? "" : path.toString().replaceAll(".*[./]", "");
        modes.add(kind + " " + Files.getAttribute(path, "unix:mode"));
      }
    }
    return modes;
  }

  static Reader open(Path file) throws IOException {
    org.apache.hadoop.fs.Path path = new org.apache.hadoop.fs.Path(file.toString());
    return OrcFile.createReader(path, OrcFile.readerOptions(new Configuration()));
  }

  /** What a file says of itself that a user can choose or rely on. */
  static Map<String, Object> describe(Path file) throws IOException {
    Map<String, Object> facts = new TreeMap<>();
    try (Reader reader = open(file)) {
      facts.put("schema", reader.getSchema().toString());
      facts.put("attributes", attributes(reader.getSchema()));
      facts.put("codec", reader.getCompressionKind());
      facts.put("stride", reader.getRowIndexStride());
      facts.put("proleptic", reader.writerUsedProlepticGregorian());
      reader.getMetadataKeys().forEach(key -> facts.put(key, reader.getMetadataValue(key)));
    }
    return facts;
  }

  private static List<String> attributes(TypeDescription schema) {
    List<String> all = new ArrayList<>();
    for (int id = 0; id <= schema.getMaximumId(); id++) {
      TypeDescription column = schema.findSubtype(id);
      for (String name : column.getAttributeNames()) {
        all.add(id + " " + name + "=" + column.getAttributeValue(name));
      }
    }
    return all;
  }

  /** Checks the folders {@code native} and {@code stock} in {@code pair}, also under filters. */
  static void assertAlike(SparkSession spark, Path pair, String... filters) throws IOException {
    Path ours = pair.resolve("native");
    Path theirs = pair.resolve("stock");
    assertEquals(names(theirs), names(ours));
    assertEquals(modes(theirs), modes(ours));
    assertEquals(describe(orcFiles(theirs).get(0)), describe(orcFiles(ours).get(0)));
    assertEquals(
        spark.read().orc(theirs.toString()).schema(), spark.read().orc(ours.toString()).schema());
    assertEquals(rows(spark, theirs, "true"), rows(spark, ours, "true"));
    for (String filter : filters) {
      List<String> expected = rows(spark, theirs, filter);
      assertFalse(expected.isEmpty(), filter);
      assertEquals(expected, rows(spark, ours, filter), filter);
    }
  }
}
