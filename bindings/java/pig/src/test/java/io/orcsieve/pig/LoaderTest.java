package io.orcsieve.pig;

import static io.orcsieve.pig.Pigs.OURS;
import static io.orcsieve.pig.Pigs.ROOT;
import static io.orcsieve.pig.Pigs.assertFails;
import static io.orcsieve.pig.Pigs.quote;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.pig.PigServer;
import org.apache.pig.data.Tuple;
import org.apache.pig.impl.util.LogUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Types, files and failures. */
class LoaderTest {
  private static final Path PEOPLE = ROOT.resolve("tests/data/cli/people.orc");
  private static final Path FLOWS = ROOT.resolve("tests/data/flows-sample.orc");

  @TempDir Path folder;
  private Pigs pig;

  @BeforeEach
  void start() throws IOException {
    pig = new Pigs("local", folder);
  }

  private static String load(Object path, String... arguments) {
    String quoted =
        String.join(", ", Arrays.stream(arguments).map(Pigs::quote).toArray(String[]::new));
    return "result = LOAD " + quote(path) + " USING " + OURS + "(" + quoted + ");";
  }

  @Test
  void schemasAndValuesAreThoseOfOrcStorage() throws IOException {
    Path file = Samples.everyType(folder);
    PigServer server = pig.server();
    server.registerQuery("theirs = LOAD " + quote(file) + " USING OrcStorage();");
    server.registerQuery(load(file));
    assertEquals(server.dumpSchema("theirs").toString(), server.dumpSchema("result").toString());
    List<Tuple> expected = new ArrayList<>();
    server.openIterator("theirs").forEachRemaining(expected::add);
    List<Tuple> rows = pig.rows(load(file));
    assertEquals(Samples.ROWS, rows.size());
    assertEquals(expected, rows);
    // Tuples compare decimals by value, and text shows their scales.
    assertEquals(expected.toString(), rows.toString());
  }

  @Test
  void foldersGlobsAndListsSkipHiddenAndEmptyFiles() throws IOException {
    Path table = Files.createDirectories(folder.resolve("table"));
    for (String name : Arrays.asList("a", "_k=1/b", "_temporary/c", ".d", "e._COPYING_")) {
      Files.createDirectories(table.resolve(name).getParent());
      Files.copy(PEOPLE, table.resolve(name));
    }
    Files.createFile(table.resolve("0-empty"));
    assertEquals(4, pig.rows(load(table)).size());
    assertEquals(4, pig.rows(load(table + "/*")).size());
    assertEquals(4, pig.rows(load(table + "/a," + table + "/.d")).size());
    Files.createDirectories(table.resolve("delta_0000001_0000001_0000"));
    assertFails(() -> pig.rows(load(table)), "delta_0000001_0000001_0000", "ACID");
  }

  @Test
  void aGivenSchemaUnitesFilesThatDiffer() throws IOException {
    String files = PEOPLE + "," + PEOPLE.resolveSibling("people-evolved.orc");
    assertEquals(
        "[(1,ann,), (2,bo,), (5000000000,,30)]",
        pig.rows(load(files, "", "id bigint, name string, age int")).toString());
    assertFails(() -> pig.rows(load(files)), "people-evolved.orc", "bigint");
  }

  @Test
  void aScriptCanLoadWhatItHasJustStored() throws IOException {
    Path between = folder.resolve("between");
    Path output = folder.resolve("output");
    pig.run(
        "people = LOAD " + quote(PEOPLE) + " USING " + OURS + "();",
        "STORE people INTO " + quote(between) + " USING OrcStorage();",
        load(between, "id > 1", "id int, name string"),
        "STORE result INTO " + quote(output) + ";");
    assertEquals(Arrays.asList("2\tbo"), Files.readAllLines(Written.files(output).get(0)));
  }

  @Test
  void aLimitIsFetchedWithNoJob() throws IOException {
    assertEquals(
        "[(2,bo)]", pig.rows(load(PEOPLE, "id > 1"), "result = LIMIT result 1;").toString());
  }

  @Test
  void oneStatementsPushdownDoesNotLeakIntoTheNext() throws IOException {
    PigServer server = pig.server();
    server.registerQuery(load(PEOPLE));
    server.registerQuery(
        "second = FILTER result BY id == 2; names = FOREACH second GENERATE name;");
    assertEquals("(bo)", server.openIterator("names").next().toString());
    assertEquals("(1,ann)", server.openIterator("result").next().toString());
  }

  @Test
  void mistakesAreNamedBeforeAnyJobStarts() throws IOException {
    Path missing = folder.resolve("missing");
    assertFails(() -> pig.rows(load(missing)), missing + ": no such file or folder");
    assertFails(() -> pig.rows(load(missing, "", "id int")), missing + ": no such file");
    Path empty = Files.createDirectory(folder.resolve("empty"));
    assertFails(() -> pig.rows(load(empty)), empty + " has no ORC file");
    assertEquals(0, pig.rows(load(empty, "", "id int")).size());
    assertFails(() -> pig.rows(load(PEOPLE, "nmae = 'bo'")), "people.orc", "nmae");
    assertFails(
        () -> pig.rows(load(PEOPLE, "VALUE_EXIST_IN_FILE(name, 'absent.txt')")), "absent.txt");
    Path nested = PEOPLE.resolveSibling("nested.orc");
    assertFails(() -> pig.rows(load(nested)), "nested.orc: column either is uniontype");
    assertEquals(3, pig.rows(load(nested, "", "list array<double>")).size());
  }

  @Test
  void theConsoleShowsWhyThereIsNoSchema() throws IOException {
    Path text = Files.write(folder.resolve("text"), Arrays.asList("1,ann", "2,bo"));
    PigServer server = pig.server();
    Exception failure = assertThrows(IOException.class, () -> server.registerQuery(load(text)));
    assertEquals(text + ": not an ORC file", LogUtils.getPigException(failure).getMessage());
  }

  @ParameterizedTest
  @ValueSource(strings = {"local", "tez_local"})
  void aDamagedFileFailsTheJobAndPigGoesOn(String mode) throws IOException {
    byte[] bytes = Files.readAllBytes(FLOWS);
    Arrays.fill(bytes, bytes.length / 4, bytes.length / 2, (byte) -1);
    Path damaged = Files.write(folder.resolve("damaged.orc"), bytes);
    Path output = folder.resolve("output");
    Pigs jobs = new Pigs(mode, folder).set("mapreduce.map.maxattempts", 1);
    String store = "STORE result INTO " + quote(output) + ";";
    assertFails(() -> jobs.run(load(damaged), store), "damaged.orc: stripe 0: column");
    assertFalse(Files.exists(output.resolve("_SUCCESS")));
    assertEquals(2, jobs.rows(load(FLOWS, "port = 9668")).size());
  }
}
