package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.HIVE;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Trino's Hive connector reads the same from Spark's native writes as from its own writer's. */
class SparkWritesTest {
  private static final List<String> FILTERS =
      List.of(
          "true",
          "seen BETWEEN TIMESTAMP '2021-11-07 01:00:00' AND TIMESTAMP '2021-11-07 11:00:00'",
          "born < DATE '1600-01-01' AND price = 0.10",
          "text = 'é😀'");

  @ParameterizedTest
  @CsvSource({"4.3, america_new_york", "3.5, asia_kolkata"})
  void theRowsAreTheSame(String line, String zone) throws IOException {
    Path pair =
        Cluster.TESTS.resolveSibling("bindings/java/spark/" + line + "/target/written/" + zone);
    assumeTrue(
        System.getenv("CI") != null || Files.exists(pair),
        "Spark's tests have not left their files");
    for (String way : List.of("native", "stock")) {
      try (Stream<Path> all = Files.walk(pair.resolve(way))) {
        List<Path> files = all.filter(path -> path.toString().endsWith(".orc")).toList();
        for (int at = 0; at < files.size(); at++) {
          Files.copy(files.get(at), Cluster.place(zone + "_" + way + "/" + at + ".orc"));
        }
      }
      Cluster.showInHive(zone + "_" + way);
    }
    for (String filter : FILTERS) {
      String query = "SELECT * FROM " + zone + "_%s WHERE " + filter;
      Run.of(HIVE, query.formatted("native")).assertSameAs(Run.of(HIVE, query.formatted("stock")));
    }
  }
}
