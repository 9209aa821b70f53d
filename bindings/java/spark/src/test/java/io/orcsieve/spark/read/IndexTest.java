package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.compare;
import static io.orcsieve.spark.read.Sessions.interpreted;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.run;
import static io.orcsieve.spark.read.Sessions.same;
import static io.orcsieve.spark.read.Sessions.with;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.Index;
import io.orcsieve.IndexOptions;
import io.orcsieve.Predicate;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import io.orcsieve.spark.OrcSieve;
import io.orcsieve.spark.read.Sessions.Run;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.attribute.FileTime;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Building an index in Spark, and what it rules out there. */
class IndexTest {
  private static final String CALLS = path("calls");
  private static final int DAYS = 4;

  /** Every row group spans nearly all keys, so statistics rule out nothing. */
  private static final String KEY = "id * 7919 % 12007";

  /** That of row 4321, which is in the second day. */
  private static final int NEEDLE = 4321 * 7919 % 12007;

  private static List<String> built;

  @BeforeAll
  static void build() throws IOException {
    SPARK
        .range(0, DAYS * 3000, 1, DAYS)
        .selectExpr("id", KEY + " k")
        .selectExpr(
            "id",
            "k caller",
            "int(k) callee",
            "if(id = 4321, '97.134.7.7', concat_ws('.', 10 + k % 80, k div 256, k % 256, 1)) ip",
            "named_struct('list', array(id), 'Price', cast(k / 100 as decimal(9, 2))) box",
            "timestamp_seconds(1500000000 + k * 86400) at",
            "date_add(date'2000-01-01', int(k)) seen",
            "id div 3000 day")
        .write()
        .option("orc.row.index.stride", 1000)
        .partitionBy("day")
        .orc(CALLS);
    built = new Run(OrcSieve.index(SPARK, CALLS, "caller", "IP")).rows;
    Index.of(Paths.get(CALLS))
        .update(new IndexOptions().withColumns("callee", "box.price", "at", "seen"));
    SPARK.read().orc(CALLS).createOrReplaceTempView("calls");
    Files.write(Paths.get(path("callers.txt")), Arrays.asList("" + NEEDLE, "20000"));
    Files.write(Paths.get(path("networks.txt")), Arrays.asList("97.134.0.0/20", "2001:db8::/32"));
  }

  private static int tasks(Run run) {
    return ((NativeScanExec) run.scans.get(0)).inputRDD().getNumPartitions();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "caller = NEEDLE | 1",
        "CALLER IN (NEEDLE, 20000) AND id % 2 = 1 | 1",
        "callee = bigint(NEEDLE) OR caller = 0 | 2",
        "caller BETWEEN NEEDLE AND NEEDLE + 0.5 | 1",
        "VALUE_EXIST_IN_FILE(caller, 'FOLDER/callers.txt') | 1",
        "caller IN (SELECT id FROM range(NEEDLE, NEEDLE + 1)) | 1",
        "ip LIKE '97.134.%' | 1",
        "ip LIKE '97.13_.%' | 1",
        "IP_IN_CIDR(ip, '97.134.0.0/16') | 1",
        "IP_IN_CIDR_FILE(ip, 'FOLDER/networks.txt') | 1",
        "box.price = cast(NEEDLE / 100 as decimal(9, 2)) | 1",
        "at = timestamp_seconds(1500000000 + bigint(NEEDLE) * 86400) | 1",
        "seen = date_add(date'2000-01-01', NEEDLE) | 1"
      })
  void onlyTheFilesWithKeysAreOpened(String where, int files) {
    String filter = where.replace("NEEDLE", "" + NEEDLE).replace("FOLDER", path(""));
    Run run = interpreted(() -> same("SELECT id, day FROM calls WHERE " + filter));
    assertEquals(files, run.rows.size());
    assertEquals(files, run.total("nativeSplits"));
    assertEquals(DAYS - files, run.total("indexFilesPruned"));
    assertEquals(3 * DAYS - files, run.total("indexRowGroupsPruned"));
    assertEquals(files, run.total("rowGroupsRead") + run.total("rowGroupsSkipped"));
    assertTrue(run.total("indexBytesRead") > 0);
  }

  @Test
  void tasksRunOnlyWhereThereAreMatches() {
    Run absent = run("SELECT count(*) FROM calls WHERE caller = 20000");
    assertEquals("[0]", absent.rows.toString());
    assertEquals(0, tasks(absent));

    String needle = "SELECT id FROM calls WHERE caller = " + NEEDLE;
    assertEquals(1, tasks(same(needle, "spark.sql.files.maxPartitionBytes", "4k")));
    assertEquals(DAYS, same(needle, "spark.orcsieve.index", "false").total("nativeSplits"));

    String threeDays = "SELECT id FROM calls WHERE caller IN (0, %d, %d)";
    Run few =
        same(
            String.format(threeDays, NEEDLE, 9001 * 7919 % 12007),
            "spark.sql.files.maxPartitionBytes",
            "4k");
    assertEquals(3, few.rows.size());
    assertEquals(SPARK.sparkContext().defaultParallelism(), tasks(few));
  }

  @Test
  void aFilterThatOtherRowsCanPassIsNotLookedUp() {
    for (String other : new String[] {"day = 2", "id = 7", "callee IS NULL", "callee <> 5"}) {
      Run run = interpreted(() -> same("SELECT id FROM calls WHERE caller = 20000 OR " + other));
      assertEquals(0, run.total("indexBytesRead"), other);
    }
  }

  @Test
  void whatSparkBuiltServesTheLibraryAndStockSparkDoesNotNoticeIt() throws IOException {
    assertEquals(2, built.size());
    assertTrue(built.get(0).startsWith("caller|4|4|4|12000|"), built.get(0));
    ScanOptions needle = new ScanOptions().withFilter(Predicate.sql("caller = " + NEEDLE));
    try (Table table = Table.open(Paths.get(CALLS), needle)) {
      assertEquals(1, table.matchingTasks(needle).tasks().size());
    }
    for (String name : new File(CALLS, "_orcsieve").list()) {
      assertTrue(name.endsWith(".keys"), name);
    }
    assertEquals(12_000, Sessions.stock(() -> SPARK.read().orc(CALLS).count()));
    assertEquals(
        DAYS, SPARK.read().option("recursiveFileLookup", true).orc(CALLS).inputFiles().length);
  }

  /** A file of one row group, whose size does not depend on its two keys' last digit. */
  private static Path put(String table, String name, String... columns) throws IOException {
    String staging = path("staging");
    SPARK
        .range(0, 2, 1, 1)
        .selectExpr(columns)
        .write()
        .mode("overwrite")
        .option("compression", "none")
        .orc(staging);
    File written = new File(staging).listFiles((folder, file) -> file.endsWith(".orc"))[0];
    Path target = Files.createDirectories(Paths.get(path(table))).resolve(name);
    return Files.move(written.toPath(), target, REPLACE_EXISTING);
  }

  private static String index(String table, String column) {
    return run("SELECT files_read FROM orcsieve_index('" + path(table) + "', '" + column + "')")
        .rows
        .toString();
  }

  @Test
  void aFileThatLooksUnchangedToSparkIsScanned() throws IOException {
    Path file = put("rewritten", "a.orc", "concat('x', id) k");
    put("rewritten", "b.orc", "concat('y', id) k");
    run("EXPLAIN SELECT * FROM orcsieve_index('" + path("rewritten") + "', 'k')");
    assertFalse(Files.exists(file.resolveSibling("_orcsieve")));
    assertEquals("[2]", index("rewritten", "k"));
    Dataset<Row> table = SPARK.read().orc(path("rewritten"));

    long sizeBytes = Files.size(file);
    FileTime modified = Files.getLastModifiedTime(file);
    Files.setLastModifiedTime(put("rewritten", "a.orc", "concat('z', id) k"), modified);
    assertEquals(sizeBytes, Files.size(file));
    Run run = new Run(table.where("k = 'z1'"));
    assertEquals("[z1]", run.rows.toString());
    assertEquals(1, run.total("indexFilesPruned"));
    assertEquals("[1]", index("rewritten", "k"));
  }

  @Test
  void aTaskReadsAllOfAFileThatChangedAfterPlanning() throws IOException {
    Path[] files = new Path[2];
    for (int i = 0; i < files.length; i++) {
      String folder = path("moving" + i);
      SPARK
          .range(0, 2000, 1, 1)
          .selectExpr("id", "if(id = " + (500 + 1000 * i) + ", 'needle', 'hay') k")
          .write()
          .option("orc.row.index.stride", 1000)
          .orc(folder);
      files[i] = new File(folder).listFiles((in, name) -> name.endsWith(".orc"))[0].toPath();
    }
    Files.delete(files[0].resolveSibling("." + files[0].getFileName() + ".crc"));
    OrcSieve.index(SPARK, path("moving0"), "k");
    Dataset<Row> query = SPARK.read().orc(path("moving0")).where("k = 'needle'");
    assertEquals(1, new Run(query).total("indexRowGroupsPruned"));
    Files.move(files[1], files[0], REPLACE_EXISTING);
    assertEquals("[1500|needle]", new Run(query).rows.toString());
  }

  @Test
  void columnsAreFoundAsSparkFindsThem() throws IOException {
    put("matched", "a.orc", "id a", "id + 10 b");
    put("matched", "b.orc", "id + 20 B", "id + 30 a");
    put("matched", "c.orc", "id + 40 _col0", "id + 50 _col1");
    OrcSieve.index(SPARK, path("matched"), "a", "b", "_col1");
    String[][] settings = {
      {}, {"spark.sql.caseSensitive", "true"}, {"orc.force.positional.evolution", "true"}
    };
    for (String[] setting : settings) {
      for (int key : new int[] {21, 31, 51}) {
        Dataset<Row> table = SPARK.read().schema("a long, b long").orc(path("matched"));
        Run run = with(() -> interpreted(() -> compare(() -> table.where("b = " + key))), setting);
        assertTrue(run.total("indexFilesPruned") > 0);
      }
    }
  }

  @Test
  void valuesThatOnlySparksReaderGivesAreKept() throws IOException {
    put("converted", "a.orc", "unhex('6bff') k");
    put("converted", "b.orc", "id other");
    OrcSieve.index(SPARK, path("converted"), "k");
    Dataset<Row> asText = SPARK.read().schema("k string").orc(path("converted"));
    assertEquals(2, compare(() -> asText.where("k = '6b ff'")).rows.size());

    put("defaulted", "a.orc", "id other", "id k");
    put("defaulted", "b.orc", "id other");
    OrcSieve.index(SPARK, path("defaulted"), "k");
    String columns = "(other long, k long DEFAULT 7)";
    SPARK.sql(
        "CREATE TABLE defaulted " + columns + " USING orc LOCATION '" + path("defaulted") + "'");
    assertEquals(2, run("SELECT * FROM defaulted WHERE k = 7").rows.size());
  }

  @Test
  void aBucketedScanKeepsItsPartitions() {
    SPARK
        .range(0, 100, 1, 1)
        .selectExpr("id", "id * 3 k")
        .write()
        .format("orc")
        .bucketBy(4, "id")
        .saveAsTable("indexed_buckets");
    OrcSieve.index(SPARK, SPARK.sessionState().conf().warehousePath() + "/indexed_buckets", "k");
    Run run = same("SELECT id, count(*) FROM indexed_buckets WHERE k = 30 GROUP BY id");
    assertEquals(3, run.total("indexFilesPruned"));
    assertEquals(4, tasks(run));
  }

  @Test
  void aDamagedIndexIsPassedOverAndBuiltAgain() throws IOException {
    put("scribbled", "a.orc", "id k");
    index("scribbled", "k");
    Files.write(new File(path("scribbled/_orcsieve")).listFiles()[0].toPath(), new byte[50]);
    assertEquals(1, SPARK.read().orc(path("scribbled")).where("k = 1").count());
    assertEquals("[1]", index("scribbled", "k"));
  }
}
