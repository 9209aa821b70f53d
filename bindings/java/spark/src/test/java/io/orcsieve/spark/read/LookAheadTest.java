package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.compare;
import static io.orcsieve.spark.read.Sessions.messages;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.stock;
import static io.orcsieve.spark.read.Sessions.with;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.InputMetrics;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.TaskFailureListener;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One task with many remote files. A test that waits for an overlap that never comes times out. */
@Timeout(value = 5, unit = MINUTES)
class LookAheadTest {
  private static final int FILES = 12;
  private static final String[] ONE_TASK = {
    "spark.sql.files.minPartitionNum", "1", "spark.sql.files.openCostInBytes", "1"
  };

  private static final Set<String> OPENED = ConcurrentHashMap.newKeySet();
  private static final Set<String> UDF_THREADS = ConcurrentHashMap.newKeySet();
  private static final AtomicInteger OPEN_STREAMS = new AtomicInteger();
  private static final AtomicInteger OPENED_OUTSIDE_TASKS = new AtomicInteger();
  private static final AtomicInteger TAILS_READ = new AtomicInteger();
  private static volatile TaskContext lastTask;
  private static Dataset<Row> many;

  /** Is given the name of the file's folder. */
  private static volatile Consumer<String> onRead;

  /** Is given a task's other calls, such as {@code open k=0}. */
  private static volatile Consumer<String> onCall = call -> {};

  /** Local files under another scheme, whose streams have only plain reads. */
  static final class Far extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("far:///");
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      if (TaskContext.get() != null) {
        lastTask = TaskContext.get();
        onCall.accept("status " + path.getParent().getName());
      }
      return super.getFileStatus(path);
    }

    @Override
    public FSDataInputStream open(Path path, int bufferBytes) throws IOException {
      String folder = path.getParent().getName();
      onCall.accept("open " + folder);
      FSDataInputStream file = super.open(path, bufferBytes);
      OPENED.add(folder);
      OPEN_STREAMS.incrementAndGet();
      if (TaskContext.get() == null) {
        OPENED_OUTSIDE_TASKS.incrementAndGet();
      }
      return new FSDataInputStream(file) {
        private boolean isClosed;

        @Override
        public boolean hasCapability(String capability) {
          return false;
        }

        @Override
        public void readFully(long position, byte[] buffer) throws IOException {
          onRead.accept(folder);
          TAILS_READ.addAndGet(position + buffer.length == pathToFile(path).length() ? 1 : 0);
          super.readFully(position, buffer);
        }

        @Override
        public void close() throws IOException {
          OPEN_STREAMS.addAndGet(isClosed ? 0 : -1);
          isClosed = true;
          super.close();
        }
      };
    }
  }

  @BeforeAll
  static void makeTable() {
    write("many");
    many = far("many");
  }

  /**
   * Spark reads the longest file first, so the folders {@code k=0}, {@code k=1}... come in turn.
   */
  private static void write(String name) {
    SPARK
        .range(0, 1000 * FILES, 1, 1)
        .selectExpr("id", "sha1(string(id)) text", "int(id div 1000) k")
        .where("id % 1000 < 1000 - 30 * k")
        .write()
        .partitionBy("k")
        .orc(path(name));
  }

  private static Dataset<Row> far(String name) {
    return SPARK.read().option("fs.far.impl", Far.class.getName()).orc("far://" + path(name));
  }

  private static <T> T inOneTask(Supplier<T> work, String... settings) {
    return with(() -> with(work, settings), ONE_TASK);
  }

  @BeforeEach
  void reset() {
    OPENED.clear();
    OPENED_OUTSIDE_TASKS.set(0);
    TAILS_READ.set(0);
    onRead = folder -> {};
    onCall = call -> {};
  }

  /** However a task ends, the threads that worked for it end too, and close their streams. */
  @AfterEach
  @Timeout(value = 5, unit = MINUTES)
  void awaitCleanUp() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getName().matches("orcsieve-(ahead|storage)")) {
        thread.join();
      }
    }
    while (OPEN_STREAMS.get() > 0) {
      Thread.sleep(1);
    }
  }

  @Test
  void filesAreFetchedTogetherWithinTheTasksConnections() {
    Set<String> waiting = ConcurrentHashMap.newKeySet();
    AtomicInteger underWay = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    CompletableFuture<Void> together = new CompletableFuture<>();
    Dataset<Row> rows = many.where("text like 'abc%'");
    onRead =
        folder -> {
          most.accumulateAndGet(underWay.incrementAndGet(), Math::max);
          if (!folder.equals("k=0") && waiting.add(folder) && waiting.size() >= 4) {
            together.complete(null);
          }
          if (!folder.equals("k=0")) {
            together.join();
          }
          underWay.decrementAndGet();
        };
    Run run = inOneTask(() -> new Run(rows)).assertNative();
    assertEquals(FILES, run.total("nativeSplits"));
    assertTrue(4 <= most.get() && most.get() <= 8, "requests at once: " + most);
    assertEquals(0, OPENED_OUTSIDE_TASKS.get());
    InputMetrics input = lastTask.taskMetrics().inputMetrics();
    assertEquals(run.total("nativeBytesRead"), input.bytesRead());
  }

  @Test
  void theStripesOfALoneSplitAreFetchedTogether() {
    SPARK
        .range(0, 20_000, 1, 1)
        .selectExpr("id", "sha1(string(id)) text")
        .write()
        .option("orc.stripe.row.count", 5000)
        .orc(path("stripes"));
    Dataset<Row> table = far("stripes");
    Run expected = stock(() -> new Run(table.where("text like '%abc'")));
    AtomicInteger underWay = new AtomicInteger();
    CompletableFuture<Void> together = new CompletableFuture<>();
    TAILS_READ.set(0);
    onRead =
        folder -> {
          if (TAILS_READ.get() > 0) {
            if (underWay.incrementAndGet() == 3) {
              together.complete(null);
            }
            together.join();
          }
        };
    Run run = inOneTask(() -> new Run(table.where("text like '%abc'"))).assertNative();
    assertEquals(1, run.total("nativeSplits"));
    assertFalse(run.rows.isEmpty());
    assertEquals(expected.rows, run.rows);
  }

  @ParameterizedTest
  @ValueSource(strings = {"true", "text like 'ab%'", "id % 3000 = 7", "id > 9500"})
  void rowsComeInSparksOrderWithTheirFiles(String filter) {
    Supplier<List<Row>> rows =
        () ->
            many.where(filter)
                .selectExpr("*", "input_file_name()", "_metadata.file_size")
                .collectAsList();
    List<Row> expected = inOneTask(() -> stock(rows));
    assertFalse(expected.isEmpty());
    assertEquals(expected, inOneTask(rows));

    Run ahead = inOneTask(() -> new Run(many.where(filter))).assertNative();
    Run inTurn = new Run(SPARK.read().orc(path("many")).where(filter));
    for (String metric :
        Arrays.asList("nativeSplits", "stripesSkipped", "rowGroupsRead", "rowsMasked")) {
      assertEquals(inTurn.total(metric), ahead.total(metric), metric);
    }
  }

  /** The call on the partition's value runs while a file's filter is made. */
  @Test
  void udfsRunOnTheTasksThread() {
    UDF1<Long, Long> noting =
        value -> {
          UDF_THREADS.add(Thread.currentThread().getName());
          return value;
        };
    SPARK.udf().register("noting", noting, DataTypes.LongType);
    String filter = "id >= 1000 * noting(bigint(k)) + 5 and noting(id) % 1000 = 7";
    Run run = inOneTask(() -> new Run(many.where(filter))).assertNative();
    assertEquals(FILES, run.rows.size());
    assertTrue(run.total("rowsMasked") > 0);
    assertEquals(1, UDF_THREADS.size(), UDF_THREADS.toString());
  }

  @Test
  void aLimitOpensFewFiles() {
    assertEquals(1, inOneTask(() -> new Run(many.limit(1))).rows.size());
    assertEquals(Collections.singleton("k=0"), OPENED);
    assertEquals(1, inOneTask(() -> new Run(many.where("id > 999").limit(1))).rows.size());
    assertTrue(OPENED.size() <= 5, OPENED.toString());
  }

  @ParameterizedTest
  @ValueSource(strings = {"ignoreMissingFiles", "ignoreCorruptFiles"})
  void aBadFileFailsOnlyATaskThatReachesIt(String leave) throws IOException {
    write(leave);
    Dataset<Row> table = far(leave);
    String bad = Arrays.stream(table.inputFiles()).filter(f -> f.contains("k=3/")).findAny().get();
    java.nio.file.Path file = Paths.get(URI.create(bad).getPath());
    if (leave.equals("ignoreMissingFiles")) {
      Files.delete(file);
    } else {
      Files.write(file, new byte[(int) Files.size(file)]);
    }
    Run before = inOneTask(() -> new Run(table.where("id > 2000").limit(1)));
    assertEquals(1, before.rows.size());
    assertEquals(0, before.total("stockSplits"));

    Exception failure = assertThrows(Exception.class, () -> inOneTask(() -> new Run(table)));
    assertTrue(messages(failure).contains(file.getFileName().toString()), messages(failure));

    Supplier<Run> lenient = () -> compare(() -> table.where("id % 1000 = 1"));
    Run run = inOneTask(lenient, "spark.sql.files." + leave, "true");
    assertEquals(FILES - 1, run.rows.size());
    assertEquals(1, run.total("stockSplits"));
  }

  /**
   * The look-up that follows a file's reads fails once, when its rows have already been decoded.
   */
  @ParameterizedTest
  @ValueSource(strings = {"k=0", "k=2"})
  void rowsThatCannotBeCheckedAreLeftToSpark(String folder) {
    AtomicBoolean isRead = new AtomicBoolean();
    AtomicBoolean hasFailed = new AtomicBoolean();
    Run expected = stock(() -> new Run(many.where("id % 100 = 1")));
    onRead = read -> isRead.compareAndSet(false, read.equals(folder));
    onCall =
        call -> {
          boolean isCheck =
              Arrays.stream(new Throwable().getStackTrace())
                  .noneMatch(frame -> frame.getMethodName().equals("open"));
          if (call.equals("status " + folder)
              && isCheck
              && isRead.get()
              && !hasFailed.getAndSet(true)) {
            throw new IllegalStateException("no answer");
          }
        };
    Run run = inOneTask(() -> new Run(many.where("id % 100 = 1")));
    assertEquals(expected.rows, run.rows);
    assertEquals(1, run.total("stockSplits"));
  }

  /**
   * After a long file that takes little memory come short ones. One of those has a value of 20 MB,
   * in its first stripe or in its second.
   */
  @ParameterizedTest
  @ValueSource(ints = {10_001, 15_001})
  void aFileThatOutgrowsItsPartGoesOnNativelyWithAllTheMemory(int longRow) {
    String name = "growing" + longRow;
    SPARK
        .range(0, 40_000, 1, 1)
        .selectExpr("id", "int(id div 10000) k")
        .selectExpr(
            "*",
            "timestamp_seconds(id) at",
            "named_struct('day', date_from_unix_date(int(id))) box",
            "if(k = 0, sha2(string(id), 256), null) unread",
            "repeat('x', if(id = " + longRow + ", 20000000, int(id % 5))) text")
        .write()
        .option("compression", "zstd")
        .option("orc.stripe.row.count", 5000)
        .option("orc.row.index.stride", 1000)
        .partitionBy("k")
        .orc(path(name));
    Supplier<Run> query =
        () -> compare(() -> far(name).where("id % 3 > 0").selectExpr("id", "hash(at, box, text)"));
    Run run = inOneTask(query, "spark.orcsieve.taskMemory", "128m").assertNative();
    assertEquals(4, run.total("nativeSplits"));
    assertTrue(TAILS_READ.get() > 4, "no scan was started again");
  }

  /** The first file is read on the task's thread, and the second ahead of it. */
  @ParameterizedTest
  @ValueSource(strings = {"read k=0", "read k=1", "status k=0", "open k=0"})
  void aCancelledTaskEndsWhileItsRequestsStall(String stalling) throws Exception {
    CompletableFuture<Void> ended = new CompletableFuture<>();
    CompletableFuture<Void> answered = new CompletableFuture<>();
    onRead = folder -> onCall.accept("read " + folder);
    onCall =
        call -> {
          if (call.equals(stalling)) {
            TaskFailureListener listener = (task, failure) -> ended.complete(null);
            lastTask.addTaskFailureListener(listener);
            SPARK.sparkContext().cancelAllJobs();
            answered.join();
          }
        };
    try {
      // Spark interrupts the tasks of an RDD's job only if it is told to.
      Supplier<Long> query = () -> many.where("id > 0").queryExecution().toRdd().count();
      String lenient = "spark.sql.files.ignoreCorruptFiles";
      assertThrows(Exception.class, () -> inOneTask(query, lenient, "true"));
      ended.get();
    } finally {
      answered.complete(null);
    }
  }
}
