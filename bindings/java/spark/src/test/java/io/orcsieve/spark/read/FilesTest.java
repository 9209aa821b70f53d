package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.compare;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.same;
import static io.orcsieve.spark.read.Sessions.with;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.vector.DateColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Files of every kind give the rows that Spark's reader gives. */
class FilesTest {
  private static final File FIXTURES = Sessions.ROOT.resolve("tests/fixtures").toFile();

  private static Dataset<Row> digest(Dataset<Row> rows) {
    return rows.selectExpr("xxhash64(*) h")
        .coalesce(1)
        .selectExpr("count(*)", "sum(h div 16777216)");
  }

  /** Compares each group of files, and names those of which Spark's reader read some part. */
  private static Set<String> leftToSpark(Map<String, List<String>> groups, int readableAtLeast) {
    Set<String> left = new TreeSet<>();
    List<Executable> checks = new ArrayList<>();
    groups.forEach(
        (name, files) -> {
          Dataset<Row> rows;
          Run expected;
          try {
            rows = SPARK.read().orc(files.toArray(new String[0]));
            expected = Sessions.stock(() -> new Run(digest(rows)));
          } catch (Exception failure) {
            System.out.println("Spark's own reader cannot read " + name);
            return;
          }
          checks.add(
              () -> {
                Run actual = new Run(digest(rows));
                assertEquals(expected.rows, actual.rows, name);
                if (actual.total("stockSplits") > 0 || actual.total("nativeSplits") == 0) {
                  left.add(name);
                }
              });
        });
    assertAll(checks);
    assertTrue(checks.size() >= readableAtLeast, checks.size() + " of " + groups.size());
    return left;
  }

  private static Map<String, List<String>> fixtures(String pattern) {
    Map<String, List<String>> groups = new TreeMap<>();
    for (File file : FIXTURES.listFiles((folder, name) -> name.matches(pattern + "\\.orc"))) {
      String group = file.getName().replaceAll("\\.(?!cpp).*|(?<=^zone)-.*", "");
      groups.computeIfAbsent(group, unused -> new ArrayList<>()).add(file.toString());
    }
    return groups;
  }

  @Test
  void fixturesOfOtherWriters() {
    // Presto's has dates before 1583.
    Set<String> left = leftToSpark(fixtures(".*"), 12);
    // Only newer Sparks read these, which have a `timestamp with local time zone`.
    left.removeAll(Arrays.asList("calendars", "trino", "zone"));
    assertEquals("[acid, encrypted, hive-0-12-0, presto]", left.toString());
  }

  @Test
  void apacheOrcsExamples() {
    File corpus = Sessions.corpus();
    Map<String, List<String>> groups = new TreeMap<>();
    for (File file : corpus.listFiles((folder, name) -> name.endsWith(".orc"))) {
      if (Sessions.IS_FULL || !file.getName().matches("demo.*|TestVector.*|.*(Memory|Seek).*")) {
        groups.put(file.getName(), Arrays.asList(file.toString()));
      }
    }
    // Their decimals have no declared precision.
    assertEquals(
        "[orc-file-11-format.orc, orc_split_elim.orc]", leftToSpark(groups, 20).toString());
  }

  @Test
  void timestampsInOtherJvmZones() {
    // Each half hour of 2018 and of 2040, which puts some in every gap and overlap.
    String hours = "timestamp_seconds(if(id % 2 = 0, 1514764800, 2208988800) + id div 2 * 1800) at";
    SPARK.range(0, 35_000, 1, 1).selectExpr("id", hours).write().orc(path("hours"));
    String hashed = "select sum(hash(*)) from orc.`" + path("hours") + "`";
    TimeZone usual = TimeZone.getDefault();
    try {
      for (String zone : new String[] {"America/Los_Angeles", "Australia/Lord_Howe"}) {
        TimeZone.setDefault(TimeZone.getTimeZone(zone));
        Set<String> left = leftToSpark(fixtures("spark"), 1);
        assertTrue(left.contains("spark"), "it has timestamps before 1900");
        same(hashed);
        String own = path("hours in " + zone);
        SPARK.range(0, 35_000, 1, 1).selectExpr("id", hours).write().orc(own);
        same("select sum(hash(*)) from orc.`" + own + "`");
        same("select id, unix_micros(at) from t where at between '2018-03-01' and '2018-11-30'");
      }
    } finally {
      TimeZone.setDefault(usual);
    }
  }

  @Test
  void ancientTimesOfAWriterInAnotherZone() {
    String day = "date_add(date'0001-01-01', int(if(id < 40, 577720 + id, id * 37))) day";
    Dataset<Row> times =
        SPARK.range(0, 20_000, 1, 1).selectExpr(day).selectExpr("day", "timestamp(day) at");
    TimeZone usual = TimeZone.getDefault();
    try {
      TimeZone.setDefault(TimeZone.getTimeZone("America/New_York"));
      times.write().orc(path("ancient"));
      Dataset<Row> inBoth = times.where("year(day) <> 1582");
      inBoth.write().mode("append").option("orc.proleptic.gregorian", true).orc(path("ancient"));
      TimeZone.setDefault(TimeZone.getTimeZone("GMT+08:00"));
      same("select sum(hash(day)), sum(hash(at)) from orc.`" + path("ancient") + "`");
    } finally {
      TimeZone.setDefault(usual);
    }
  }

  @Test
  void everyTypeAsBatchesAndAsRows() {
    for (String maxFields : new String[] {"100", "5"}) {
      Supplier<Run> run = () -> compare(() -> digest(SPARK.sql("select * from t where num > 0")));
      Run ran = with(run, "spark.sql.codegen.maxFields", maxFields).assertNative();
      assertEquals(maxFields.equals("100"), ran.scans.get(0).supportsColumnar());
    }
  }

  @Test
  void splitsOwnEachRowOnce() {
    Run run = same("select count(*) from t", "spark.sql.files.maxPartitionBytes", "40k");
    assertEquals(Arrays.asList("" + Sessions.ROWS), run.rows);
    assertTrue(run.total("nativeSplits") > 3);
  }

  @Test
  void addedDroppedWidenedAndRenamedColumns() {
    String schema =
        "NUM bigint, added string, id bigint, price decimal(20,4), box struct<z:int,A:bigint>";
    SPARK.read().schema(schema).orc(path("t")).createOrReplaceTempView("evolved");
    String sql = "select * from evolved where added is null and box.z is null and num = 7";
    assertTrue(same(sql + " and price > -49.999 and box.a > 0").rows.size() > 0);

    String others = "id bigint, box struct<z:int>, absent struct<x:int,y:array<string>>";
    SPARK.read().schema(others).orc(path("t")).createOrReplaceTempView("others");
    sql = "select * from others where box is not null and id % 3000 = coalesce(absent.x, 1)";
    assertEquals(4, same(sql).total("numOutputRows"));

    String numbered = "select id _col0, named_struct('x', num, 'y', text) _col1 from t";
    SPARK.sql(numbered).write().orc(path("numbered"));
    SPARK
        .read()
        .schema("n bigint, s struct<y:string,x:int>, extra int")
        .orc(path("numbered"))
        .createOrReplaceTempView("numbered");
    assertEquals(1, same("select * from numbered where n = 9 and extra is null").rows.size());
  }

  @Test
  void conversionsOfJavaOrcsOwnAreLeftToIt() {
    Dataset<Row> rows = SPARK.read().schema("id string, single double").orc(path("t"));
    assertEquals(1, compare(() -> rows.where("length(id) = 1")).total("stockSplits"));
  }

  @Test
  void corruptAndMissingFilesAsInSpark() throws IOException {
    String folder = path("damaged");
    SPARK.range(0, 30, 1, 3).write().orc(folder);
    File[] parts = new File(folder).listFiles((parent, name) -> name.endsWith(".orc"));
    Arrays.sort(parts);
    Files.write(Paths.get(folder, "broken.orc"), "ORC, but not really".getBytes("UTF-8"));
    Dataset<Row> rows = SPARK.read().schema("id bigint").orc(folder);
    assertThrows(Exception.class, () -> new Run(rows.where("id > 0")));

    Files.delete(parts[0].toPath());
    String corrupt = "spark.sql.files.ignoreCorruptFiles";
    Supplier<Run> run = () -> compare(() -> rows.where("id > 0"));
    assertThrows(Exception.class, () -> with(() -> new Run(rows.where("id > 0")), corrupt, "true"));
    Run lenient = with(run, corrupt, "true", "spark.sql.files.ignoreMissingFiles", "true");
    assertEquals(20, lenient.rows.size());
    assertEquals(2, lenient.total("nativeSplits"));
  }

  @Test
  void daysThatTheHybridCalendarLacksAreLeftToSpark() {
    Dataset<Row> days =
        SPARK.range(0, 30, 1, 1).selectExpr("date_add(date'1582-10-01', int(id)) d");
    TypeDescription schema = TypeDescription.fromString("struct<d:date>");
    OrcFile.WriterOptions options =
        OrcFile.writerOptions(new Configuration()).setSchema(schema).setProlepticGregorian(true);
    VectorizedRowBatch batch = schema.createRowBatch();
    DateColumnVector stored = ((DateColumnVector) batch.cols[0]).setUsingProlepticCalendar(true);
    for (; batch.size < 30; batch.size++) {
      stored.vector[batch.size] = LocalDate.of(1582, 10, 1 + batch.size).toEpochDay();
    }
    try (Writer writer = OrcFile.createWriter(new Path(path("reform.orc")), options)) {
      writer.addRowBatch(batch);
    } catch (IOException failure) {
      throw new AssertionError(failure);
    }
    Dataset<Row> proleptic = SPARK.read().orc(path("reform.orc"));
    assertEquals(1, compare(() -> proleptic.selectExpr("unix_date(d)")).total("stockSplits"));
    days.write().orc(path("reform"));
    same("select unix_date(d) from orc.`" + path("reform") + "`");
  }

  @Test
  void aTableOfOverAHundredColumnsComesAsRows() {
    String[] columns = new String[101];
    Arrays.setAll(columns, at -> at < 100 ? "id + " + at + " c" + at : "7 p");
    Dataset<Row> wide = SPARK.range(0, 3000, 1, 1).selectExpr(columns);
    wide.write().option("orc.row.index.stride", 1000).partitionBy("p").orc(path("wide table"));
    Run run = same("select * from orc.`" + path("wide table") + "` where c9 % 5000 = 2009");
    assertFalse(run.scans.get(0).supportsColumnar());
    assertEquals(1, run.total("numOutputRows"));
    assertEquals(1, run.total("rowGroupsRead"));
  }
}
