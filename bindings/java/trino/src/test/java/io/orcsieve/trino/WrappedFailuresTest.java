package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.RUNNER;
import static io.orcsieve.trino.Warehouse.STOCK;
import static io.orcsieve.trino.Warehouse.WRAPPED;
import static io.orcsieve.trino.Warehouse.frugal;
import static io.orcsieve.trino.Warehouse.with;
import static io.trino.testing.assertions.Assert.assertEventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.airlift.slice.Slices;
import io.trino.Session;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.memory.MemoryInputFile;
import io.trino.server.testing.TestingTrinoServer;
import io.trino.spi.connector.ConnectorContext;
import io.trino.spi.connector.ConnectorFactory;
import io.trino.spi.security.Identity;
import io.trino.testing.QueryFailedException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * Failures, and a catalog's own settings. The catalog {@code guarded} has access rules, a legacy
 * time zone, and a link that drops connections.
 */
class WrappedFailuresTest {
  private static final Session GUARDED = frugal(Cluster.session("guarded"));
  private static final String RULES =
      """
      {"tables": [
        {"user": "ann", "privileges": ["SELECT"], "filter": "id < 5 OR text LIKE '%77'",
         "columns": [{"name": "secret", "allow": false}, {"name": "code", "mask": "code % 10"}]},
        {"privileges": ["SELECT"]}]}""";

  private static Link link;

  @BeforeAll
  static void layOut() throws Exception {
    link = new Link(Warehouse.start(), 0, Double.POSITIVE_INFINITY);
    Path rules = Files.writeString(Cluster.HOME.resolve("rules.json"), RULES);
    Map<String, String> settings = Warehouse.hive(link.port());
    settings.put("hive.security", "file");
    settings.put("security.config-file", rules.toString());
    settings.put("hive.orc.time-zone", "America/New_York");
    settings.put("s3.max-error-retries", "3");
    RUNNER.createCatalog("guarded", "orcsieve_hive", settings);

    // Large enough for a scan that reads stripes ahead on threads of its own.
    Random random = new Random(1);
    Warehouse.table(
        "large",
        "id int, text varchar",
        Written.file(
            "id int, text string",
            30_000,
            (row, id) ->
                row.setLong(0, id).setString(1, Long.toHexString(random.nextLong()).repeat(20))));
  }

  /** A scan's threads end only once it and its file have been freed. */
  @AfterEach
  void nothingIsLeftOnTheWorkers() {
    link.drops.set(0);
    assertEventually(
        () -> {
          for (TestingTrinoServer server : RUNNER.getServers()) {
            assertEquals(0, server.getLocalMemoryManager().getMemoryPool().getReservedBytes());
          }
          assertEquals(
              0,
              Thread.getAllStackTraces().values().stream()
                  .flatMap(Arrays::stream)
                  .filter(frame -> frame.getClassName().equals("io.orcsieve.Relay"))
                  .count());
        });
  }

  private static void fails(Session session, String sql, String... words) {
    String message =
        assertThrows(QueryFailedException.class, () -> Run.of(session, sql)).getMessage();
    assertTrue(Arrays.stream(words).allMatch(message::contains), message);
  }

  @Test
  void accessRulesHold() {
    Warehouse.write(
        "private",
        "",
        "SELECT n id, CAST(n AS varchar) text, n secret, n + 100 code FROM UNNEST(sequence(1, 200)) t(n)");
    Session ann = Session.builder(GUARDED).setIdentity(Identity.ofUser("ann")).build();
    Run.of(ann, "SELECT id, code FROM private WHERE id > 2")
        .assertRows("3|3", "4|4", "77|7", "177|7")
        .assertReaders("native");
    Run.of(ann, "SELECT id FROM private WHERE code = 7 OR code = 103").assertRows("77", "177");
    fails(ann, "SELECT secret FROM private WHERE id = 1", "Access Denied");
    fails(ann, "SELECT id FROM private WHERE secret = 1", "Access Denied");
    fails(ann, "INSERT INTO private VALUES (0, '', 0, 0)", "Access Denied");
  }

  @Test
  void aFileThatNamesNoZoneIsInTheLegacyOne() throws Exception {
    Warehouse.fixtures("legacy", "hive-0-13-1", "hive-1-2-1");
    String sql = "SELECT * FROM legacy WHERE n > 0";
    Run.of(GUARDED, sql)
        .assertSameAs(Run.of(with(GUARDED, "orcsieve_enabled", "false"), sql))
        .assertReaders("native", "time_zone");
  }

  @Test
  void damagedFiles() throws Exception {
    byte[] sound = Warehouse.read("data/flows-sample");
    String columns = Cluster.columnsOf("data/flows-sample");
    Warehouse.table("cut_short", columns, Arrays.copyOf(sound, 500_000));
    fails(WRAPPED, "SELECT * FROM cut_short WHERE port > 0", "cut_short/data.orc", "ORC");
    Arrays.fill(sound, 400_000, 420_000, (byte) -1);
    Warehouse.table("damaged", columns, sound);
    fails(WRAPPED, "SELECT * FROM damaged WHERE port > 0", "damaged/data.orc", "Malformed");
    fails(WRAPPED, "SELECT * FROM damaged WHERE abs(port) > 0", "damaged/data.orc", "Malformed");
  }

  @Test
  void aFileThatIsShorterThanItsCachedListingIsLeftToTrino() throws Exception {
    Map<String, String> settings = Warehouse.hive(Warehouse.start());
    settings.put("hive.file-status-cache-tables", "*");
    RUNNER.createCatalog("caching", "orcsieve_hive", settings);
    Session caching = frugal(Cluster.session("caching"));
    String sql = "SELECT count(*) FROM shrunk WHERE id >= 0";
    Warehouse.table(
        "shrunk",
        "id int",
        Written.file("id int", 99_000, (row, id) -> row.setLong(0, id * 7919L % 100_003)));
    Run.of(caching, sql).assertRows("99000").assertReaders("native");
    Warehouse.put("shrunk/data.orc", Written.file("id int", 5, (row, id) -> row.setLong(0, id)));
    Run.of(caching, sql)
        .assertSameAs(Run.of(with(caching, "orcsieve_enabled", "false"), sql))
        .assertReaders("unreadable");
  }

  @Test
  void aReadWaitsForNoLaneThatHasNotStarted() throws Exception {
    TrinoInputFile file = new MemoryInputFile(Location.of("memory:///a"), Slices.utf8Slice("abc"));
    ByteBuffer[] buffers = {ByteBuffer.allocate(1), ByteBuffer.allocate(1)};
    try (FileStorage storage = new FileStorage(file, 3, _ -> {})) {
      storage.readRanges(new long[] {2, 0}, buffers);
    }
    assertEquals("ca", "" + (char) buffers[0].get(0) + (char) buffers[1].get(0));
  }

  @Test
  void aDroppedConnectionIsRetried() {
    String sql = "SELECT count(*), checksum(text) FROM large WHERE id > 0";
    link.drops.set(2);
    Run.of(GUARDED, sql).assertSameAs(Run.of(STOCK, sql)).assertReaders("native");
    assertEquals(0, link.drops.get());
  }

  @Test
  void connectionsThatKeepDroppingFailTheQuery() {
    link.drops.set(Integer.MAX_VALUE);
    fails(GUARDED, "SELECT max(text) FROM large WHERE id > 0", "large/data.orc", "Premature");
  }

  @Test
  void aScanCountsItsMemoryAndGivesItBackWhenStopped() {
    Run.of(WRAPPED, "SELECT * FROM large WHERE id > 0 LIMIT 1").assertReaders("native");
    Session tight =
        Session.builder(WRAPPED).setSystemProperty("query_max_memory_per_node", "300kB").build();
    fails(tight, "SELECT max(text) FROM large WHERE id > 0", "exceeded per-node memory limit");
  }

  @Test
  void theJvmCanGiveFreedMemoryBack() throws Exception {
    String account = NativeHeap.trim().toString();
    assertTrue(account.contains("RSS"), account);
  }

  @Test
  void anotherReleaseOfTrinoIsRefusedAtStartUp() {
    ConnectorContext newer =
        new ConnectorContext() {
          @Override
          public String getSpiVersion() {
            return "999";
          }
        };
    for (ConnectorFactory factory : new OrcSievePlugin().getConnectorFactories()) {
      assertEquals(
          "Trino SPI version 999 does not match the version 483 connector %s was compiled for"
              .formatted(factory.getName()),
          assertThrows(IllegalStateException.class, () -> factory.create("c", Map.of(), newer))
              .getMessage());
    }
  }
}
