package io.orcsieve.spark.balance;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.apache.spark.internal.io.FileCommitProtocol;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.execution.datasources.SQLHadoopMapReduceCommitProtocol;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;
import scala.Option;

/** An insert on a standalone cluster that runs a map task twice and then loses an executor. */
class ClusterTest {
  private static final String LOOPBACK = "127.0.0.1";
  private static final String QUICK_START = "-XX:TieredStopAtLevel=1";

  private enum Cluster {
    FIXED,
    /** With dynamic allocation and a shuffle service. */
    ELASTIC
  }

  @Test
  void noRowIsLostOrDoubled() throws Exception {
    assumeTrue(Writes.IS_FULL || !Writes.isSpark3(), "on Spark 3.5, set ORCSIEVE_FULL=1");
    insertAndCheck(Cluster.FIXED);
  }

  @Test
  void aShuffleServiceKeepsTheRowsOfALostExecutor() throws Exception {
    assumeTrue(Writes.IS_FULL, "set ORCSIEVE_FULL=1");
    insertAndCheck(Cluster.ELASTIC);
  }

  /** A JVM holds one Spark context, so the cluster's driver gets its own. */
  private void insertAndCheck(Cluster cluster) throws Exception {
    Path home = Files.createDirectories(Paths.get(Writes.path(cluster.name()), "jars")).getParent();
    Files.createFile(home.resolve("RELEASE"));
    List<String> command = new ArrayList<>();
    command.add(Paths.get(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
    command.addAll(
        Arrays.asList(
            "-cp", System.getProperty("java.class.path"), getClass().getName(), cluster.name()));
    Path log = home.resolve("driver.log");
    ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
    builder.environment().put("SPARK_HOME", home.toString());
    builder
        .environment()
        .put("SPARK_SCALA_VERSION", scala.util.Properties.versionNumberString().substring(0, 4));
    builder.environment().put("SPARK_LOCAL_IP", LOOPBACK);
    Process driver = builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
    try {
      assertTrue(driver.waitFor(20, TimeUnit.MINUTES), "the job did not end; see " + log);
      assertEquals(
          0, driver.exitValue(), new String(Files.readAllBytes(log), StandardCharsets.UTF_8));
    } finally {
      driver.destroy();
    }
    List<List<Row>> tasks =
        Writes.writtenTasks(Writes.session().read().orc(home.resolve("out").toString()));
    Writes.assertEachIdOnce(tasks, Writes.ROWS);
    Writes.assertBalanced(tasks, 8);
    Writes.assertOrdered(tasks, Writes.by("name"));
  }

  /** The driver, with the master and the workers. Exiting ends their executors. */
  public static void main(String[] arguments) {
    try {
      Cluster cluster = Cluster.valueOf(arguments[0]);
      insert(start(cluster), cluster);
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private static SparkSession start(Cluster cluster) throws IOException {
    SparkConf conf =
        new SparkConf()
            .set("spark.master.rest.enabled", "false")
            .set("spark.worker.timeout", "600");
    String master = Master.startRpcEnvAndEndpoint(LOOPBACK, 0, 0, conf)._1().address().toSparkURL();
    // Spark speculates only on another host, so the workers have two names for one address.
    for (String host : new String[] {LOOPBACK, "localhost"}) {
      String[] masters = {master};
      Worker.startRpcEnvAndEndpoint(
          host, 0, 0, 1, 1024, masters, here(host), Option.empty(), conf, Option.empty());
    }
    return SparkSession.builder()
        .master(master)
        .config(cluster == Cluster.ELASTIC ? startShuffleService() : new SparkConf())
        .config("spark.driver.host", LOOPBACK)
        .config("spark.driver.bindAddress", LOOPBACK)
        .config("spark.ui.enabled", "false")
        .config("spark.sql.extensions", "io.orcsieve.spark.OrcSieveExtensions")
        .config("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .config("spark.executor.extraLibraryPath", System.getProperty("java.library.path"))
        .config("spark.executor.extraJavaOptions", QUICK_START + " -XX:+UseSerialGC")
        .config("spark.cores.max", "2")
        .config("spark.scheduler.minRegisteredResourcesRatio", "1")
        .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "3min")
        .config("spark.network.timeout", "10min")
        .config("spark.locality.wait", "0")
        .config("spark.shuffle.io.maxRetries", "0")
        .config("spark.speculation", "true")
        .config("spark.speculation.quantile", "0.5")
        .config("spark.speculation.multiplier", "1.5")
        .config("spark.speculation.efficiency.enabled", "false")
        .getOrCreate();
  }

  /** Gives the settings that use it. A worker's own service would listen on every address. */
  private static SparkConf startShuffleService() throws IOException {
    TransportConf conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
    TransportServer service =
        new TransportContext(conf, new ExternalBlockHandler(conf, null), true)
            .createServer(LOOPBACK, 0, Collections.emptyList());
    return new SparkConf()
        .set("spark.shuffle.service.enabled", "true")
        .set("spark.shuffle.service.port", String.valueOf(service.getPort()))
        .set("spark.shuffle.readHostLocalDisk", "false")
        .set("spark.dynamicAllocation.enabled", "true")
        .set("spark.dynamicAllocation.shuffleTracking.enabled", "false")
        .set("spark.executor.cores", "1");
  }

  private static void insert(SparkSession spark, Cluster cluster) throws Exception {
    AtomicInteger speculated = new AtomicInteger();
    AtomicInteger mapsRedone = new AtomicInteger();
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onTaskStart(SparkListenerTaskStart task) {
                speculated.addAndGet(task.taskInfo().speculative() ? 1 : 0);
              }

              @Override
              public void onStageSubmitted(SparkListenerStageSubmitted stage) {
                boolean isMap = stage.stageInfo().shuffleDepId().isDefined();
                mapsRedone.addAndGet(isMap && stage.stageInfo().attemptNumber() > 0 ? 1 : 0);
              }
            });
    File stalled = new File(here("stalled"));
    File halted = new File(here("halted"));
    UDF1<Long, Long> stall =
        id -> {
          if (id == 1000 && stalled.createNewFile()) {
            while (!TaskContext.get().isInterrupted()) {
              Thread.sleep(50);
            }
          }
          return id;
        };
    spark.udf().register("stall", stall, DataTypes.LongType);
    spark.conf().set("spark.sql.sources.commitProtocolClass", Halting.class.getName());
    spark.conf().set(Halting.MARKER, halted.toString());
    spark.range(0, Writes.ROWS, 1, 4).selectExpr(Writes.EVENTS).createOrReplaceTempView("events");
    spark.sql(
        "create table out (id long, stalled long, seeded string, fresh string, name string, day date)"
            + " using orc partitioned by (name, day) location '"
            + here("out")
            + "'");
    // The first shuffle gives each attempt at a map task its rows in another order.
    String insert =
        "insert overwrite table out select id, stalled, seeded, fresh, name, day from ("
            + "select /*+ BALANCE(8, name, day) */ id, stall(id) stalled, uuid() seeded, "
            + RetryTest.FRESH
            + " fresh, name, day from (select /*+ REPARTITION(4, ts) */ * from events))";
    String plan = BothWriters.plansOf(spark, () -> spark.sql(insert));
    assertTrue(plan.contains(BothWriters.NATIVE_STEP), plan);
    spark.sparkContext().listenerBus().waitUntilEmpty();
    spark.stop();
    assertTrue(halted.exists(), "no executor died");
    assertTrue(speculated.get() > 0, "no task was speculated");
    assertEquals(cluster == Cluster.FIXED, mapsRedone.get() > 0, "whether map output was lost");
  }

  /**
   * Ends its executor's process between a task's files and their commit, once others have
   * committed.
   */
  public static final class Halting extends SQLHadoopMapReduceCommitProtocol {
    static final String MARKER = "test.halted";
    private static final long serialVersionUID = 1;

    public Halting(String job, String path, boolean isDynamicOverwrite) {
      super(job, path, isDynamicOverwrite);
    }

    @Override
    public FileCommitProtocol.TaskCommitMessage commitTask(TaskAttemptContext context) {
      try {
        File marker = new File(context.getConfiguration().get(MARKER));
        if (TaskContext.getPartitionId() == 3 && marker.createNewFile()) {
          Runtime.getRuntime().halt(137);
        }
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
      return super.commitTask(context);
    }
  }

  private static String here(String name) {
    return new File(name).getAbsolutePath();
  }
}
