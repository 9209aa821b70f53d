package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.RUNNER;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.trino.Session;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/**
 * Queries of the flows table in MinIO behind a thin link, through {@code hive} and {@code
 * orcsieve_hive} with default settings, as a Markdown table in target/flows.md. {@code
 * -Dorcsieve.flows} names the folder of flows.zstd.orc, queries.json and subscribers.txt.
 */
class FlowsBenchmark {
  private static final Path DATA = Path.of(System.getProperty("orcsieve.flows", ""));
  private static final String ONLY = System.getProperty("orcsieve.queries", ".*");
  private static final int ROUNDS = Integer.getInteger("orcsieve.rounds", 3);

  /** On two cores, the JVM's compiler takes minutes to catch up with Trino and the S3 client. */
  private static final int WARM_UP_ROUNDS = Integer.getInteger("orcsieve.warmups", 4);

  /** In each round, a connector repeats a query for this long. */
  private static final long TURN_NANOS = TimeUnit.SECONDS.toNanos(3);

  private static Link link;

  /** One connector's runs of one query. */
  private static final class Series {
    private final Session session;
    private final List<Double> seconds = new ArrayList<>();
    private Run last;
    private long bytes;
    private long requests;

    /** The flows have no statistics, without which Trino would shuffle them for a join. */
    Series(String catalog) {
      session =
          Session.builder(Cluster.session(catalog))
              .setSystemProperty("join_distribution_type", "BROADCAST")
              .build();
    }

    void takeTurn(String sql, boolean isTimed) {
      long startNanos = System.nanoTime();
      do {
        run(sql, isTimed);
      } while (System.nanoTime() - startNanos < TURN_NANOS);
    }

    private void run(String sql, boolean isTimed) {
      link.takeCounts();
      long startNanos = System.nanoTime();
      last = Run.of(session, sql);
      if (isTimed) {
        seconds.add((System.nanoTime() - startNanos) / 1e9);
      }
      last.stats();
      long[] counts = link.takeCounts();
      requests = counts[0];
      bytes = counts[1];
    }

    double median() {
      return seconds.stream().sorted().toList().get(seconds.size() / 2);
    }

    String cells() {
      return String.format(Locale.ROOT, "%.2f | %.1f | %s", median(), bytes / 1e6, requests);
    }
  }

  private record Query(String name, String sql, Series ours, Series hive) {}

  @Test
  void overAThinLink() throws Exception {
    link = new Link(Warehouse.start(), 20, 100e6);
    RUNNER.createCatalog("far_stock", "hive", Warehouse.hive(link.port()));
    RUNNER.createCatalog("far_wrapped", "orcsieve_hive", Warehouse.hive(link.port()));
    Warehouse.put("flows/flows.orc", BodyPublishers.ofFile(DATA.resolve("flows.zstd.orc")));
    String columns = Cluster.columns(Warehouse.FOLDERS, "flows");
    Warehouse.declare("flows", columns);
    // Trino has no function that reads a list from a file, so a list is a table.
    List<String> subscribers = Files.readAllLines(DATA.resolve("subscribers.txt"));
    for (int keys : new int[] {1000, subscribers.size()}) {
      Warehouse.table(
          "list" + keys,
          "imsi varchar",
          Written.file("imsi string", keys, (row, at) -> row.setString(0, subscribers.get(at))));
    }

    List<Query> queries = new ArrayList<>();
    queries(columns, subscribers.size())
        .forEach(
            (name, sql) -> {
              if (name.matches(ONLY)) {
                queries.add(
                    new Query(name, sql, new Series("far_wrapped"), new Series("far_stock")));
              }
            });
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      for (Query query : queries) {
        query.ours.takeTurn(query.sql, round >= 0);
        query.hive.takeTurn(query.sql, round >= 0);
        query.ours.last.assertSameAs(query.hive.last);
      }
      if (round >= 0) {
        report(queries, round + 1);
      }
    }
  }

  private static Map<String, String> queries(String columns, int subscribers) throws IOException {
    JsonNode filters = new ObjectMapper().readTree(DATA.resolve("queries.json").toFile());
    Map<String, String> queries = new LinkedHashMap<>();
    String rows = "SELECT * FROM flows WHERE ";
    for (String name : List.of("like", "in20", "rare_port")) {
      queries.put(name, rows + filters.get(name).asText());
    }
    for (int keys : new int[] {1000, subscribers}) {
      queries.put("join" + keys, rows + "imsi IN (SELECT imsi FROM list" + keys + ")");
    }
    queries.put("function", rows + "substr(ip, 1, 7) = '97.134.'");
    // These read every column, and send the client one row.
    StringJoiner counts = new StringJoiner(", ", "SELECT ", " FROM flows WHERE ");
    for (String column : columns.split(", (?=\")")) {
      counts.add("count(" + column.substring(0, column.lastIndexOf('"') + 1) + ")");
    }
    for (String name : List.of("scattered_10pct", "all_rows")) {
      queries.put(name, counts + filters.get(name).asText());
    }
    queries.put("function_10pct", counts + "bucket % 10 = 0");
    queries.put("group_by", "SELECT protocol, sum(c01) FROM flows WHERE port > 0 GROUP BY 1");
    return queries;
  }

  private static void report(List<Query> queries, int rounds) throws IOException {
    StringJoiner table = new StringJoiner("\n", "Medians over " + rounds + " rounds:\n\n", "\n");
    table
        .add("| Query | `orcsieve_hive` s | MB | Requests | `hive` s | MB | Requests | Speed-up |")
        .add("| --- ".repeat(8) + "|");
    for (Query query : queries) {
      table.add(
          String.format(
              Locale.ROOT,
              "| `%s` | %s | %s | %.1f |",
              query.name,
              query.ours.cells(),
              query.hive.cells(),
              query.hive.median() / query.ours.median()));
    }
    Files.writeString(Path.of("target/flows.md"), table.toString());
  }
}
