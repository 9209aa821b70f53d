package io.orcsieve.spark.iceberg;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;
import org.junit.jupiter.api.function.Executable;

/** Sessions that write Iceberg tables, and checks of what a write did. */
final class IcebergWrites {
  static final int ROWS = 12_000;
  static final Path FOLDER = Paths.get(Sessions.path("iceberg-writes"));

  /** Seven rows of ten have one name, and as many one hour. */
  private static final String[] EVENTS = {
    "id",
    "elt(least(greatest(int(id % 10) - 5, 1), 4), 'hot', 'hop', '', null) name",
    "timestamp_seconds(1548288000 + id % 3600 + greatest(id % 10 - 6, 0) * 43200) at",
    "if(id % 9 = 0, null, pmod(hash(id), 997)) num",
    "named_struct('kind', id % 8 = 0, 'tags', array(id % 5)) box"
  };

  private static final SparkSession PLAIN = Sessions.SPARK;
  private static final SparkSession EXTENDED = withIcebergExtension();

  private IcebergWrites() {}

  /** A session with settings of its own, the catalog {@code ice}, and the view {@code events}. */
  static SparkSession session(boolean hasIcebergExtension) {
    SparkSession spark = (hasIcebergExtension ? EXTENDED : PLAIN).newSession();
    spark.conf().set("spark.sql.catalog.ice", "org.apache.iceberg.spark.SparkCatalog");
    spark.conf().set("spark.sql.catalog.ice.type", "hadoop");
    spark.conf().set("spark.sql.catalog.ice.warehouse", FOLDER.toString());
    spark.conf().set("spark.sql.catalog.ice.cache-enabled", "false");
    spark.conf().set("spark.orcsieve.balance.targetFileSize", "32k");
    spark.range(0, ROWS, 1, 2).selectExpr(EVENTS).createOrReplaceTempView("events");
    // Iceberg looks up a DataFrameWriter's table in the active session.
    SparkSession.setActiveSession(spark);
    return spark;
  }

  /** A second session on the shared context, whose settings name our extension. */
  private static SparkSession withIcebergExtension() {
    SparkSession.clearActiveSession();
    SparkSession.clearDefaultSession();
    try {
      return SparkSession.builder()
          .withExtensions(new IcebergSparkSessionExtensions())
          .getOrCreate();
    } finally {
      SparkSession.setDefaultSession(PLAIN);
      SparkSession.setActiveSession(PLAIN);
    }
  }

  /** The plans that some work ran, and the records that it shuffled. */
  static final class Work extends SparkListener {
    private final StringBuilder plans = new StringBuilder();
    private long shuffled;

    static Work of(Executable action) throws Throwable {
      SparkContext context = PLAIN.sparkContext();
      Work work = new Work();
      drain(context);
      context.addSparkListener(work);
      try {
        action.execute();
        drain(context);
      } finally {
        context.removeSparkListener(work);
      }
      return work;
    }

    private static void drain(SparkContext context) throws TimeoutException {
      context.listenerBus().waitUntilEmpty(60_000);
    }

    @Override
    public void onOtherEvent(SparkListenerEvent event) {
      if (event instanceof SparkListenerSQLExecutionStart) {
        plans.append(((SparkListenerSQLExecutionStart) event).physicalPlanDescription());
      }
    }

    @Override
    public void onStageCompleted(SparkListenerStageCompleted stage) {
      shuffled += stage.stageInfo().taskMetrics().shuffleWriteMetrics().recordsWritten();
    }

    /** Checks whether a balance ran, and how often the events were shuffled in all. */
    void assertShuffles(boolean isBalanced, int count) {
      assertBalanced(isBalanced);
      // The counts of keys are a few records more.
      assertEquals(count * ROWS, shuffled, 20, plans::toString);
    }

    void assertBalanced(boolean isBalanced) {
      assertEquals(isBalanced, plans.indexOf("BalancedShuffle") >= 0, plans::toString);
    }
  }

  /** A table's rows, each with its partition, in the order of their files. */
  static final class Contents {
    private final List<Row> rows;

    Contents(SparkSession spark, String table) {
      String query = "select *, _partition, _file, _pos from " + table;
      rows = new ArrayList<>(spark.sql(query).collectAsList());
      rows.sort(
          Comparator.comparing(Contents::fileName).thenComparing(row -> row.<Long>getAs("_pos")));
    }

    /** Checks that both have the same rows in the same partitions. */
    void assertSameAs(Contents stock) {
      assertTrue(stock.rows.size() > 0);
      assertEquals(stock.values(), values());
    }

    /** The rows that each task wrote. Rows with negative ids were there before. */
    List<Long> taskRows() {
      return new ArrayList<>(
          written().stream()
              .collect(
                  Collectors.groupingBy(row -> fileName(row).split("-")[0], Collectors.counting()))
              .values());
    }

    void assertEvenTasks(int least, int most) {
      List<Long> tasks = taskRows();
      assertTrue(tasks.size() >= least && tasks.size() <= most, tasks::toString);
      assertTrue(Collections.max(tasks) <= 1.1 * ROWS / tasks.size(), tasks::toString);
    }

    /** Checks that only the ends of tasks cut a partition. */
    void assertFewFiles() {
      long files = written().stream().map(Contents::fileName).distinct().count();
      long partitions = written().stream().map(Contents::partition).distinct().count();
      assertTrue(files < partitions + taskRows().size(), files + " files");
    }

    /**
     * Checks that each partition is in {@code order}, within its files and from one to the next.
     */
    void assertOrdered(Comparator<Row> order) {
      Map<String, Row> last = new HashMap<>();
      for (Row row : written()) {
        Row before = last.put(partition(row), row);
        assertTrue(
            before == null || order.compare(before, row) <= 0, () -> before + " is before " + row);
      }
    }

    /** The rows of each file, whatever its name. */
    List<String> files() {
      return rows.stream()
          .collect(
              Collectors.groupingBy(
                  Contents::fileName,
                  Collectors.mapping(row -> row.<Long>getAs("id"), Collectors.toList())))
          .values()
          .stream()
          .map(ids -> ids.stream().sorted().collect(Collectors.toList()).toString())
          .sorted()
          .collect(Collectors.toList());
    }

    private List<Row> written() {
      return rows.stream().filter(row -> row.<Long>getAs("id") >= 0).collect(Collectors.toList());
    }

    private List<String> values() {
      return rows.stream()
          .map(row -> row.toSeq().dropRight(2).toString())
          .sorted()
          .collect(Collectors.toList());
    }

    private static String partition(Row row) {
      return String.valueOf(row.<Object>getAs("_partition"));
    }

    /** It starts with the number of its task. */
    private static String fileName(Row row) {
      String path = row.getAs("_file");
      return path.substring(path.lastIndexOf('/') + 1);
    }
  }
}
