package io.orcsieve.spark.balance;

import static io.orcsieve.spark.balance.BothWriters.NATIVE_STEP;
import static io.orcsieve.spark.balance.Writes.FOLDER;
import static io.orcsieve.spark.balance.Writes.ROWS;
import static io.orcsieve.spark.balance.Writes.path;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.util.Progressable;
import org.apache.orc.OrcProto;
import org.apache.orc.Reader;
import org.apache.orc.impl.RecordReaderImpl;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.DataFrameWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** What users see of a native write, beside the values. */
class NativeWriteTest {
  private static final String FEW_KEYS =
      "(select id, ts, least(name, 'e12') name, day from events)";

  private final SparkSession spark = Writes.session();

  private DataFrameWriter<Row> writer(String hint, String columns) {
    return spark
        .sql("select /*+ BALANCE(" + hint + ") */ " + columns + " from " + FEW_KEYS)
        .write();
  }

  @Test
  void aTablesPartitionsLocationsAndStatisticsAreSparks() {
    spark.conf().set("spark.sql.sources.partitionOverwriteMode", "dynamic");
    spark.conf().set("spark.sql.statistics.size.autoUpdate.enabled", "true");
    List<Object> seen = new ArrayList<>();
    BothWriters.each(
        spark,
        way -> {
          String table = "moved_" + way;
          spark.sql(
              "create table "
                  + table
                  + " (id long, ts string, day date, name varchar(5)) using orc partitioned by (day, name)");
          String add = "alter table " + table + " add partition (day = '2019-01-25', name = ";
          spark.sql(add + "'e11') location '" + path("elsewhere_" + way) + "'");
          spark.sql("insert into " + table + " values (-1, '', date'2019-01-25', 'kept')");
          spark.sql(
              "insert overwrite "
                  + table
                  + " partition (day = '2019-01-25', name) select id, string(ts), name from"
                  + " (select /*+ BALANCE(3, name) */ * from "
                  + FEW_KEYS
                  + ")");
          assertFalse(BothWriters.orcFiles(FOLDER.resolve("elsewhere_" + way)).isEmpty());
          long sizeBytes = 0;
          for (String file : spark.table(table).inputFiles()) {
            sizeBytes += new File(URI.create(file)).length();
          }
          String statistics =
              spark
                  .sql("desc extended " + table)
                  .where("col_name = 'Statistics'")
                  .first()
                  .getString(1);
          assertEquals(sizeBytes + " bytes", statistics.split(",")[0]);
          seen.add(
              Arrays.asList(
                  spark.sql("show partitions " + table).collectAsList(),
                  spark.table(table).selectExpr("count(*)", "sum(hash(*))").first()));
        });
    assertEquals(seen.get(0), seen.get(1));
  }

  @Test
  void filesFollowTheOptionsAndAreCountedRowByRow() throws IOException {
    Path pair = FOLDER.resolve("options");
    AtomicLong rows = new AtomicLong();
    SparkListener counter =
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd task) {
            rows.addAndGet(task.taskMetrics().outputMetrics().recordsWritten());
          }
        };
    BothWriters.waitForListeners(spark);
    spark.sparkContext().addSparkListener(counter);
    BothWriters.each(
        spark,
        way ->
            writer("1, name, 'sort=ts desc', 'sort=id'", "*")
                .option("compression", "zlib")
                .option("maxRecordsPerFile", 7000)
                .option("orc.row.index.stride", 2000)
                .option("orc.stripe.row.count", 4000)
                .option("orc.bloom.filter.columns", "ts")
                .partitionBy("name")
                .orc(pair.resolve(way).toString()));
    spark.sparkContext().removeSparkListener(counter);
    assertEquals(2 * ROWS, rows.get());
    BothWriters.assertAlike(spark, pair, "ts = 77");
    assertEquals(idsInOrder(pair.resolve("stock")), idsInOrder(pair.resolve("native")));
    Path first = BothWriters.orcFiles(pair.resolve("native")).get(0);
    try (Reader reader = BothWriters.open(first);
        RecordReaderImpl stripes = (RecordReaderImpl) reader.rows()) {
      assertEquals(4000, reader.getStripes().get(0).getNumberOfRows());
      Stream<OrcProto.Stream> streams =
          stripes.readStripeFooter(reader.getStripes().get(0)).getStreamsList().stream();
      assertEquals(
          Arrays.asList(2),
          streams
              .filter(stream -> stream.getKind() == OrcProto.Stream.Kind.BLOOM_FILTER_UTF8)
              .map(OrcProto.Stream::getColumn)
              .collect(Collectors.toList()));
    }
  }

  private List<Object> idsInOrder(Path table) {
    List<Row> rows = Writes.flat(Writes.writtenTasks(spark.read().orc(table.toString())));
    return rows.stream().map(row -> row.get(0)).collect(Collectors.toList());
  }

  @Test
  void aTableWithoutPartitionsOrRowsGetsOneFile() throws IOException {
    Path pair = FOLDER.resolve("rowless");
    BothWriters.each(
        spark,
        way ->
            spark
                .sql("select /*+ BALANCE(2, name) */ * from events where hash(id) = 1")
                .write()
                .orc(pair.resolve(way).toString()));
    BothWriters.assertAlike(spark, pair);
  }

  @Test
  void whatCannotBeMatchedIsLeftToSpark() {
    List<Runnable> writes =
        Arrays.asList(
            () -> writer("2, name", "*").option("orc.create.index", "false").orc(path("unindexed")),
            () -> writer("2, name", "*").option("compression", "lzo").orc(path("lzo")),
            () -> writer("2, name", "*").parquet(path("parquet")),
            () -> writer("2, name", "*, 1.5F f").partitionBy("f", "name").orc(path("by_float")));
    for (Runnable write : writes) {
      String plan = BothWriters.plansOf(spark, write);
      assertFalse(plan.contains(NATIVE_STEP), plan);
    }
    spark.sql("create table explained (id long, name string) using orc partitioned by (name)");
    String insert = "explain insert into explained select %s, name from (%s)";
    String joined = "select /*+ BALANCE(2, name) */ max(id) id, name from events group by ts, name";
    assertTrue(explain(String.format(insert, "id", joined)).contains(NATIVE_STEP));
    assertFalse(
        explain(String.format(insert, "spark_partition_id()", joined)).contains(NATIVE_STEP));
  }

  private String explain(String statement) {
    return spark.sql(statement).first().getString(0);
  }

  @Test
  void aTaskThatOutgrowsItsMemorySpills() {
    spark.conf().set("spark.orcsieve.taskMemory", "256k");
    AtomicLong spilledBytes = new AtomicLong();
    SparkListener counter =
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd task) {
            spilledBytes.addAndGet(task.taskMetrics().diskBytesSpilled());
          }
        };
    spark.sparkContext().addSparkListener(counter);
    Runnable write =
        () -> writer("2, name, 'sort=ts'", "*").partitionBy("name").orc(path("spilled"));
    assertTrue(BothWriters.plansOf(spark, write).contains(NATIVE_STEP));
    spark.sparkContext().removeSparkListener(counter);
    assertTrue(spilledBytes.get() > 16 * ROWS, spilledBytes + " bytes");
    List<List<Row>> tasks = Writes.writtenTasks(spark.read().orc(path("spilled")));
    Writes.assertEachIdOnce(tasks, ROWS);
    Writes.assertOrdered(tasks, Writes.<String>by("name").thenComparing(Writes.<Integer>by("ts")));
  }

  /** The local disk, which is full once a task comes to its second folder. */
  public static final class FillingDisk extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("filling:///");
    }

    @Override
    public FSDataOutputStream create(
        org.apache.hadoop.fs.Path path,
        boolean overwrite,
        int bufferBytes,
        short replication,
        long blockBytes,
        Progressable progress)
        throws IOException {
      FSDataOutputStream file =
          super.create(path, overwrite, bufferBytes, replication, blockBytes, progress);
      OutputStream full =
          new FilterOutputStream(file) {
            @Override
            public void write(int value) throws IOException {
              openSpillsWhenFull = openSpills();
              throw new IOException("the disk is full");
            }
          };
      return path.toString().contains("e11") ? new FSDataOutputStream(full, null) : file;
    }
  }

  private static volatile long openSpillsWhenFull;

  /** A spill has no name, and is open for just as long as the native memory of its task is held. */
  private static long openSpills() throws IOException {
    long count = 0;
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      try {
        String target = Files.readSymbolicLink(descriptor.toPath()).toString();
        count += target.contains("blockmgr") && target.endsWith("(deleted)") ? 1 : 0;
      } catch (java.nio.file.NoSuchFileException closedSince) {
        continue;
      }
    }
    return count;
  }

  @Test
  void aTaskThatFailsHalfwayLeavesNothing() throws IOException {
    spark.conf().set("spark.orcsieve.taskMemory", "256k");
    spark.conf().set("fs.filling.impl", FillingDisk.class.getName());
    DataFrameWriter<Row> writer = writer("1, name", "*").partitionBy("name");
    Throwable failure =
        assertThrows(Exception.class, () -> writer.orc("filling://" + path("full")));
    while (failure.getCause() != null) {
      failure = failure.getCause();
    }
    assertEquals("the disk is full", failure.getMessage());
    assertEquals(Arrays.asList(), BothWriters.orcFiles(FOLDER.resolve("full")));
    assertEquals(Arrays.asList(1L, 0L), Arrays.asList(openSpillsWhenFull, openSpills()));
  }
}
