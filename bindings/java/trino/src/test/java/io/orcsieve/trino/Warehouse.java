package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.RUNNER;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.trino.Session;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/**
 * MinIO on 127.0.0.1 and one metastore, as the catalogs {@code stock} of Trino's Hive connector and
 * {@code wrapped} of ours. They have Trino's default settings. The folder catalog {@code bucket}
 * shows the same files.
 */
final class Warehouse {
  static final Session STOCK = Cluster.session("stock");
  static final Session WRAPPED = Cluster.session("wrapped");
  static final Session FOLDERS = Cluster.session("bucket");

  private static final int NOT_INSTALLED = 69;
  private static final Path METASTORE = Cluster.HOME.resolve("warehouse");
  private static final HttpClient HTTP =
      HttpClient.newBuilder()
          .proxy(HttpClient.Builder.NO_PROXY)
          .version(HttpClient.Version.HTTP_1_1)
          .build();

  private static int port;

  private Warehouse() {}

  /** Starts it unless it runs, and returns the S3 server's port. */
  static synchronized int start() throws Exception {
    if (port == 0) {
      port = startServer();
      RUNNER.createCatalog("stock", "hive", hive(port));
      RUNNER.createCatalog("wrapped", "orcsieve_hive", hive(port));
      Map<String, String> folders = s3(port);
      folders.put("orcsieve.root", "s3://bucket/");
      folders.put("orcsieve.split-bytes", "0");
      RUNNER.createCatalog("bucket", "orcsieve", folders);
      RUNNER.execute("CREATE SCHEMA stock.test WITH (location = 's3://bucket/test')");
    }
    return port;
  }

  private static int startServer() throws IOException, InterruptedException {
    int free;
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      free = socket.getLocalPort();
    }
    Path folder = Files.createDirectories(Cluster.HOME.resolve("s3"));
    String script = Cluster.TESTS.resolve("tools/serve-s3.sh").toString();
    Process server =
        new ProcessBuilder(script, folder.toString(), String.valueOf(free))
            .redirectError(folder.resolve("log").toFile())
            .start();
    String line =
        new BufferedReader(new InputStreamReader(server.getInputStream(), StandardCharsets.UTF_8))
            .readLine();
    boolean isMissing = line == null && server.waitFor() == NOT_INSTALLED;
    assumeFalse(
        isMissing && System.getenv("CI") == null,
        "skipped: no S3 server; run tests/tools/install-s3.sh");
    assertEquals("ready", line, "the S3 server did not start");
    return free;
  }

  static Map<String, String> s3(int endpointPort) {
    return new HashMap<>(
        Map.of(
            "fs.s3.enabled", "true",
            "s3.endpoint", "http://127.0.0.1:" + endpointPort,
            "s3.region", "us-east-1",
            "s3.path-style-access", "true",
            "s3.aws-access-key", "test",
            "s3.aws-secret-key", "test-secret"));
  }

  static Map<String, String> hive(int endpointPort) {
    Map<String, String> settings = s3(endpointPort);
    settings.put("fs.local.enabled", "true");
    settings.put("local.location", Cluster.HOME.toString());
    settings.put("hive.metastore", "file");
    settings.put("hive.metastore.catalog.dir", "local:///warehouse");
    settings.put("hive.metastore.disable-location-checks", "true");
    settings.put("hive.non-managed-table-writes-enabled", "true");
    settings.put("hive.orc.time-zone", "UTC");
    settings.put("hive.orc.read-legacy-short-zone-id", "true");
    return settings;
  }

  /** With a property of the session's own catalog. */
  static Session with(Session session, String property, String value) {
    return Session.builder(session)
        .setCatalogSessionProperty(session.getCatalog().orElseThrow(), property, value)
        .build();
  }

  /** It waits as long as a dynamic filter takes, and reads even a small file in parts. */
  static Session frugal(Session session) {
    return with(
        with(session, "dynamic_filtering_wait_timeout", "60s"), "orc_tiny_stripe_threshold", "1B");
  }

  /** Stores an object below the schema's folder. */
  static void put(String key, HttpRequest.BodyPublisher body) throws Exception {
    URI uri = URI.create("http://127.0.0.1:" + port + "/bucket/test/" + key.replace("+", "%2B"));
    HttpResponse<String> response =
        HTTP.send(
            HttpRequest.newBuilder(uri).PUT(body).build(), HttpResponse.BodyHandlers.ofString());
    assertEquals(200, response.statusCode(), response.body());
  }

  static void put(String key, byte[] bytes) throws Exception {
    put(key, HttpRequest.BodyPublishers.ofByteArray(bytes));
  }

  static byte[] read(String source) throws IOException {
    return Files.readAllBytes(Cluster.TESTS.resolve(source + ".orc"));
  }

  /** A table with each of these fixtures as a partition of column {@code file}. */
  static void fixtures(String table, String... names) throws Exception {
    for (String name : names) {
      put(table + "/file=" + name + "/data.orc", read("fixtures/" + name));
    }
    declare(table, Cluster.columns(FOLDERS, table), "file");
  }

  /** A table of one file. */
  static void table(String table, String columns, byte[] file) throws Exception {
    put(table + "/data.orc", file);
    declare(table, columns);
  }

  static void declare(String table, String columns, String... partitionColumns) throws IOException {
    Cluster.declare(
        with(STOCK, "timestamp_precision", "NANOSECONDS"),
        METASTORE,
        storage(table),
        table,
        columns,
        partitionColumns);
  }

  /** Changes what the metastore says, as Hive's {@code ALTER TABLE} can and Trino's cannot. */
  static void alter(String tableOrPartition, String from, String to) throws IOException {
    Path declared = METASTORE.resolve("test/" + tableOrPartition + "/.trinoSchema");
    String before = Files.readString(declared);
    assertTrue(before.contains(from), before);
    Files.writeString(declared, before.replace(from, to));
  }

  /** A table that our catalog fills. {@code options} start with a comma. */
  static void write(String table, String options, String query) {
    RUNNER.execute(
        WRAPPED,
        "CREATE TABLE %s WITH (%s%s) AS %s".formatted(table, storage(table), options, query));
  }

  private static String storage(String table) {
    return "format = 'ORC', external_location = 's3://bucket/test/" + table + "'";
  }

  /** It lies beside the library that Maven was given or has built. */
  private static Path command() {
    String target = System.getenv().getOrDefault("CARGO_TARGET_DIR", "target");
    String profile = System.getProperty("orcsieve.profile", "release").replace("dev", "debug");
    Path built = Cluster.TESTS.resolveSibling(target).resolve(profile).resolve("library");
    Path command =
        Path.of(System.getProperty("orcsieve.library", built.toString()))
            .resolveSibling("orcsieve");
    assumeFalse(!Files.exists(command) && System.getenv("CI") == null, "skipped: build " + command);
    return command;
  }

  /** Builds a table's index with the command, as its owner would. */
  static void index(String table, String columns) throws Exception {
    ProcessBuilder command =
        new ProcessBuilder(
                command().toString(), "index", "s3://bucket/test/" + table, "--columns", columns)
            .redirectErrorStream(true);
    command.environment().clear();
    command
        .environment()
        .putAll(
            Map.of(
                "AWS_ENDPOINT_URL", "http://127.0.0.1:" + port,
                "AWS_ALLOW_HTTP", "true",
                "AWS_REGION", "us-east-1",
                "AWS_ACCESS_KEY_ID", "test",
                "AWS_SECRET_ACCESS_KEY", "test-secret",
                "AWS_EC2_METADATA_DISABLED", "true"));
    Process process = command.start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertEquals(0, process.waitFor(), output);
  }

  /** Asserts that both connectors give the same types and rows, and at least one row. */
  static Run same(String sql) {
    return Run.of(WRAPPED, sql).assertSameAs(Run.of(STOCK, sql));
  }

  static Run same(String property, String value, String sql) {
    return Run.of(with(WRAPPED, property, value), sql)
        .assertSameAs(Run.of(with(STOCK, property, value), sql));
  }

  static Filters filters(String table, String key) {
    return new Filters(table, key, STOCK, WRAPPED);
  }
}
