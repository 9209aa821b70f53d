package io.orcsieve.trino;

import static io.trino.testing.TestingSession.testSessionBuilder;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.inject.Key;
import io.airlift.log.Level;
import io.airlift.log.Logging;
import io.airlift.node.NodeInfo;
import io.trino.Session;
import io.trino.plugin.hive.HivePlugin;
import io.trino.server.PluginInstaller;
import io.trino.server.testing.TestingTrinoServer;
import io.trino.spi.type.TimeZoneKey;
import io.trino.testing.DistributedQueryRunner;
import io.trino.testing.MaterializedRow;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * A coordinator and a worker that all the tests share. They load the finished plugin from their
 * plugin folder, and show the same folders as schema {@code test} of this connector and of Trino's
 * Hive connector.
 */
final class Cluster {
  static final Path TESTS = Path.of(System.getProperty("orcsieve.root"), "tests");
  static final Session SIEVE = session("sieve");
  static final Session HIVE = session("hive");

  /** Hive's spelling of a type that its connector reads, but refuses in {@code CREATE TABLE}. */
  private static final String INSTANT = "timestamp with local time zone";

  static final String INSTANT_STAND_IN = "varchar(4321)";
  static final Path HOME = home();

  /** The catalog's root. */
  static final Path ROOT = HOME.resolve("data");

  static final DistributedQueryRunner RUNNER = start();

  private Cluster() {}

  static Session session(String catalog) {
    return testSessionBuilder()
        .setCatalog(catalog)
        .setSchema("test")
        .setTimeZoneKey(TimeZoneKey.UTC_KEY)
        .build();
  }

  private static Path home() {
    try {
      Path home = Files.createTempDirectory("orcsieve-trino");
      Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(home)));
      return home;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void cleanUp(Path folder) {
    // The S3 server, if a test started it.
    ProcessHandle.current()
        .children()
        .forEach(
            child -> {
              child.destroyForcibly();
              child.onExit().join();
            });
    try {
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static DistributedQueryRunner start() {
    try {
      Logging.initialize().setRootLevel(Level.WARN);
      Files.createDirectories(ROOT.resolve("test"));
      Path plugins = unpack(Path.of(System.getProperty("orcsieve.plugin")), HOME.resolve("plugin"));
      DistributedQueryRunner runner =
          DistributedQueryRunner.builder(SIEVE)
              .setWorkerCount(1)
              .setBaseDataDir(Optional.of(plugins))
              .build();
      for (TestingTrinoServer server : runner.getServers()) {
        assertEquals(
            "127.0.0.1", server.getInstance(Key.get(NodeInfo.class)).getBindIp().getHostAddress());
        server.getInstance(Key.get(PluginInstaller.class)).loadPlugins();
      }
      // Both wait as long as a dynamic filter takes, so no result depends on the machine's speed.
      runner.createCatalog(
          "sieve",
          "orcsieve",
          Map.of("orcsieve.root", ROOT.toString(), "orcsieve.dynamic-filter-wait-millis", "60000"));
      runner.installPlugin(new HivePlugin());
      runner.createCatalog(
          "hive",
          "hive",
          Map.ofEntries(
              Map.entry("fs.local.enabled", "true"),
              Map.entry("local.location", HOME.toString()),
              Map.entry("hive.metastore", "file"),
              Map.entry("hive.metastore.catalog.dir", "local:///metastore"),
              Map.entry("hive.non-managed-table-writes-enabled", "true"),
              Map.entry("hive.dynamic-filtering.wait-timeout", "60s"),
              Map.entry("hive.timestamp-precision", "NANOSECONDS"),
              Map.entry("hive.orc.time-zone", "UTC"),
              Map.entry("hive.orc.read-legacy-short-zone-id", "true"),
              Map.entry("hive.orc.use-column-names", "true"),
              Map.entry("hive.orc.bloom-filters.enabled", "true")));
      runner.execute("CREATE SCHEMA hive.test");
      return runner;
    } catch (Exception e) {
      throw new IllegalStateException("Trino did not start", e);
    }
  }

  private static Path unpack(Path archive, Path folder) throws IOException {
    try (ZipFile zip = new ZipFile(archive.toFile())) {
      for (ZipEntry entry : zip.stream().filter(entry -> !entry.isDirectory()).toList()) {
        Path file = folder.resolve(entry.getName());
        Files.createDirectories(file.getParent());
        Files.copy(zip.getInputStream(entry), file);
      }
    }
    return folder;
  }

  /** A path in the schema's folder, whose parent now exists. */
  static Path place(String name) throws IOException {
    Path path = ROOT.resolve("test").resolve(name).normalize();
    Files.createDirectories(path.getParent());
    return path;
  }

  /** Copies {@code tests/SOURCE.orc} to a path in the schema's folder. */
  static Path put(String source, String name) throws IOException {
    return Files.copy(TESTS.resolve(source + ".orc"), place(name));
  }

  /**
   * A table in both catalogs, with each of these fixtures as a partition of column {@code file}.
   */
  static void fixtures(String table, String... names) throws IOException {
    for (String name : names) {
      put("fixtures/" + name, table + "/file=" + name + "/data.orc");
    }
    showInHive(table, "file");
  }

  /** Declares a folder to Hive, with those of its columns that are supported. */
  static void showInHive(String table, String... partitionColumns) throws IOException {
    declare(
        HIVE,
        HOME.resolve("metastore"),
        storage(table),
        table,
        columns(SIEVE, table),
        partitionColumns);
  }

  /** Those of {@code tests/SOURCE.orc}, for {@code CREATE TABLE}. */
  static String columnsOf(String source) throws IOException {
    String table = "columns_of_" + source.replaceAll("\\W", "_");
    put(source, table + "/a");
    return columns(SIEVE, table);
  }

  /** The supported columns of a folder, for {@code CREATE TABLE}. */
  static String columns(Session folders, String table) {
    StringJoiner columns = new StringJoiner(", ");
    for (MaterializedRow column : RUNNER.execute(folders, "DESCRIBE " + table)) {
      if (column.getField(3).equals("")) {
        String type =
            column.getField(1).toString().replace("timestamp(9) with time zone", INSTANT_STAND_IN);
        columns.add('"' + column.getField(0).toString() + "\" " + type);
      }
    }
    return columns.toString();
  }

  static void declare(
      Session hive,
      Path metastore,
      String storage,
      String table,
      String columns,
      String... partitionColumns)
      throws IOException {
    String keys =
        Arrays.stream(partitionColumns)
            .map(key -> "'" + key + "'")
            .collect(Collectors.joining(", "));
    RUNNER.execute(
        hive,
        "CREATE TABLE %s (%s) WITH (%s, partitioned_by = ARRAY[%s])"
            .formatted(table, columns, storage, keys));
    Path declared = metastore.resolve("test/" + table + "/.trinoSchema");
    Files.writeString(declared, Files.readString(declared).replace(INSTANT_STAND_IN, INSTANT));
    if (partitionColumns.length > 0) {
      RUNNER.execute(hive, "CALL system.sync_partition_metadata('test', '" + table + "', 'ADD')");
    }
  }

  /**
   * A table in both catalogs, which Trino's own writer fills. {@code options} start with a comma.
   */
  static void write(String table, String options, String query) {
    RUNNER.execute(
        HIVE, "CREATE TABLE %s WITH (%s%s) AS %s".formatted(table, storage(table), options, query));
  }

  private static String storage(String table) {
    return "format = 'ORC', external_location = 'local:///data/test/" + table + "'";
  }
}
