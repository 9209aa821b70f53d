package io.orcsieve.spark.read;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.types.DataTypes;
import scala.collection.Iterator;

/** The session that all tests of reading share, their table, and the comparison with Spark. */
public final class Sessions {
  public static final boolean IS_FULL = System.getenv("ORCSIEVE_FULL") != null;
  static final Path ROOT = Paths.get(System.getProperty("orcsieve.root")).normalize();
  static final Path FOLDER = newFolder();
  static final int ROWS = 12_000;

  /** The columns of {@code t}. Some rise with the row, so that statistics prune. */
  private static final String[] COLUMNS = {
    "id",
    "if(id % 7 = 0, null, id % 3 = 0) flag",
    "if(id % 11 = 0, null, tinyint(pmod(hash(id), 256) - 128)) tiny",
    "if(id between 2000 and 3100, null, smallint(id div 4 - 1000)) small",
    "if(id % 13 = 0, null, pmod(hash(id, 1), 2000) - 1000) num",
    "if(id % 17 = 0, null, (id - 6000) * 1000000007) big",
    "float(case id % 501 when 0 then 'NaN' when 1 then '-0.0' when 2 then null"
        + " else string(id / 10 - 600) end) single",
    "double(case id % 1501 when 0 then 'NaN' when 1 then '-0.0' when 2 then '-Infinity'"
        + " when 3 then null else string(id / 8 - 700) end) real",
    "if(id % 19 = 0, null, cast(id / 100 - 50 as decimal(9, 2))) price",
    "cast(id - 6000 as decimal(20, 0)) * 1000000000000000.001 huge",
    "element_at(array('', 'a', 'ab', 'a%b', 'a_b', 'é', '😀x', 'a\\nb', null, 'b\\\\'),"
        + " int(pmod(hash(id, 2), 10)) + 1) word",
    "if(id % 997 = 0, string(unhex('6bff80')), concat('k', id)) text",
    "if(id % 23 = 0, null, unhex(hex(id * 5))) bytes",
    "if(id % 29 = 0, null, date_add(date'1500-01-01', int(id * 20))) day",
    "if(id % 31 = 0, null, timestamp_micros((id - 3000) * 250000123457)) at",
    "cast(timestamp_seconds(id * 3600) as timestamp_ntz) wall",
    "make_dt_interval(int(id)) span",
    "make_ym_interval(int(id % 50)) months",
    "if(id % 37 = 0, null, named_struct('a', if(id % 5 = 0, null, int(id)),"
        + " 'b', named_struct('c', concat('c', id % 9)))) box",
    "if(id % 41 = 0, null, array_repeat(if(id % 4 = 0, null, id), int(id % 3))) list",
    "if(id % 43 = 0, null, map('k', id % 10, 'n', null)) pairs",
    "concat_ws('.', 10, id div 256, id % 256, 1) ip"
  };

  public static final SparkSession SPARK = start();

  private Sessions() {}

  private static Path newFolder() {
    try {
      return Files.createTempDirectory(Paths.get("").toAbsolutePath(), "tables");
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static SparkSession start() {
    SparkSession spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.sql.extensions", "io.orcsieve.spark.OrcSieveExtensions")
            .config("spark.sql.warehouse.dir", path("warehouse"))
            .config(
                "spark.hadoop.javax.jdo.option.ConnectionURL", "jdbc:derby:memory:m;create=true")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.ansi.enabled", "false")
            .config("spark.sql.session.timeZone", "America/Sao_Paulo")
            .config("spark.sql.legacy.allowHashOnMapType", "true")
            .enableHiveSupport()
            .getOrCreate();
    spark.udf().register("rare", (UDF1<Long, Boolean>) id -> id == 4321, DataTypes.BooleanType);
    spark
        .range(0, ROWS, 1, 1)
        .selectExpr(COLUMNS)
        .write()
        .option("orc.row.index.stride", 1000)
        .option("orc.stripe.row.count", 4000)
        .option("orc.bloom.filter.columns", "num,text,day,real")
        .orc(path("t"));
    spark.read().orc(path("t")).createOrReplaceTempView("t");
    return spark;
  }

  public static String path(String name) {
    return FOLDER.resolve(name).toString();
  }

  /** Does {@code work} with some settings, given as a name and then a value. */
  public static <T> T with(Supplier<T> work, String... settings) {
    List<Runnable> undo = new ArrayList<>();
    for (int i = 0; i < settings.length; i += 2) {
      String name = settings[i];
      boolean wasSet = SPARK.conf().getAll().contains(name);
      String old = wasSet ? SPARK.conf().get(name) : null;
      undo.add(wasSet ? () -> SPARK.conf().set(name, old) : () -> SPARK.conf().unset(name));
      SPARK.conf().set(name, settings[i + 1]);
    }
    try {
      return work.get();
    } finally {
      undo.forEach(Runnable::run);
    }
  }

  /** Does {@code work} without generating code, which takes most of a small query's time. */
  public static <T> T interpreted(Supplier<T> work) {
    String[] settings = {
      "spark.sql.adaptive.enabled", "false",
      "spark.sql.codegen.wholeStage", "false",
      "spark.sql.codegen.factoryMode", "NO_CODEGEN"
    };
    return with(work, settings);
  }

  /** The folder of Apache ORC's example files. Outside CI, a test that lacks it is skipped. */
  static File corpus() {
    File corpus = ROOT.resolveSibling("shared/orc-corpus").toFile();
    assumeTrue(corpus.isDirectory() || System.getenv("CI") != null, "skipped: no " + corpus);
    return corpus;
  }

  /** A query that has run. */
  public static final class Run {
    public final List<String> rows = new ArrayList<>();
    public final List<SparkPlan> scans = new ArrayList<>();

    Run(Dataset<Row> query) {
      query.collectAsList().forEach(row -> rows.add(row.mkString("|")));
      Collections.sort(rows);
      findScans(query.queryExecution().executedPlan());
    }

    private void findScans(SparkPlan plan) {
      if (Sievable$.MODULE$.unapply(plan).isDefined()) {
        scans.add(plan);
      } else if (plan instanceof AdaptiveSparkPlanExec) {
        findScans(((AdaptiveSparkPlanExec) plan).executedPlan());
      } else if (plan instanceof QueryStageExec) {
        findScans(((QueryStageExec) plan).plan());
      }
      for (Iterator<SparkPlan> children = plan.children().iterator(); children.hasNext(); ) {
        findScans(children.next());
      }
    }

    public long total(String metric) {
      return scans.stream().mapToLong(scan -> scan.metrics().apply(metric).value()).sum();
    }

    public Run assertNative() {
      assertTrue(total("nativeSplits") > 0, "no split was read natively");
      assertEquals(0, total("stockSplits"), "splits left to Spark");
      return this;
    }
  }

  public static Run run(String sql) {
    return new Run(SPARK.sql(sql));
  }

  /** Does {@code work} with Spark's own reader, without pushdown. */
  public static <T> T stock(Supplier<T> work) {
    return with(work, "orc.enable.datafilter", "off", "spark.sql.orc.filterPushdown", "false");
  }

  /** Checks that the rows are those of Spark's own reader. */
  public static Run compare(Supplier<Dataset<Row>> query) {
    Run expected = stock(() -> new Run(query.get()));
    assertEquals(0, expected.scans.size());
    Run actual = new Run(query.get());
    assertEquals(expected.rows, actual.rows);
    return actual;
  }

  /** Checks that the rows are those of Spark's own reader, and were read natively. */
  public static Run same(String sql, String... settings) {
    return with(() -> compare(() -> SPARK.sql(sql)).assertNative(), settings);
  }

  /** The messages of {@code failure} and its causes. */
  public static String messages(Throwable failure) {
    return failure == null ? "" : failure + "\n" + messages(failure.getCause());
  }
}
