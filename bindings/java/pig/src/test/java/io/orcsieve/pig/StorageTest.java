package io.orcsieve.pig;

import static io.orcsieve.pig.Pigs.ROOT;
import static io.orcsieve.pig.Pigs.assertFails;
import static io.orcsieve.pig.Pigs.quote;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.orc.CompressionKind;
import org.apache.orc.OrcFile;
import org.apache.pig.data.Tuple;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The folders and files of {@link PartitionedOrcStorage}. */
class StorageTest {
  private static final String STORAGE = PartitionedOrcStorage.class.getName();

  @TempDir Path folder;

  @Test
  void sparkReadsTheFoldersAsAPartitionedTable() throws Exception {
    String[] names = {
      "a/b",
      "../up",
      "k=v",
      "50%",
      "a:b",
      "a+b c",
      "\u65e5\u672c",
      "[*?]",
      "EMPTY",
      "",
      Keys.NULL_FOLDER
    };
    String[][] times = {
      {"2019-01-24T00:00:00Z", "2019-01-24 00:00:00"},
      {"2019-01-24T15:30:10+05:30", "2019-01-24 10:00:10"},
      {"2019-01-24T10:00:10.500Z", "2019-01-24 10:00:10.5"}
    };
    List<String> lines = new ArrayList<>();
    List<String> expected = new ArrayList<>();
    expected.add("struct<id:int,name:string,day:date,at:timestamp,n:int>");
    for (int id = 0; id < 2 * names.length; id++) {
      String name = names[id % names.length];
      String[] time = times[id % times.length];
      lines.add(id + "\t" + name + "\t1969-12-31T00:00:00Z\t" + time[0] + "\t" + -(id % 2));
      String read = Keys.isNull(name) || name.equals("EMPTY") ? "None" : name;
      expected.add(id + "\t" + read + "\t1969-12-31\t" + time[1] + "\t" + -(id % 2));
    }
    Path input = Files.write(folder.resolve("input"), lines);
    Path table = folder.resolve("table");
    new Pigs("local", folder)
        .run(
            "IMPORT 'orcsieve.pig';",
            "text = LOAD "
                + quote(input)
                + " AS (id: int, name: chararray, day: datetime, at: datetime, n: long);",
            "events = FOREACH text GENERATE (name == 'EMPTY' ? '' : name) AS name, day, id, at, n;",
            "orcsieve_store(events, " + quote(table) + ", 'name, day, at, n', 3);");
    assertEquals(
        expected, sparkReads(table, "SELECT id, name, day, string(at), n FROM t ORDER BY id"));
  }

  static List<String> sparkReads(Path table, String query) throws Exception {
    String cache =
        System.getenv().getOrDefault("ORCSIEVE_CACHE", System.getenv("HOME") + "/.cache/orcsieve");
    Path python = Paths.get(cache, "venv/bin/python");
    if (!Files.exists(python)) {
      assertNull(System.getenv("CI"), python + " is missing");
      abort("skipped: tests/tools/install-oracles.sh has not installed Spark");
    }
    Path script = ROOT.resolve("bindings/java/pig/src/test/python/spark_reads.py");
    return Pigs.outputOf(table.getParent(), python, script, table, query);
  }

  @Test
  void filesHoldWhatOrcStorageWouldWriteWithItsOptions() throws IOException {
    Pigs pig = new Pigs("local", folder);
    Path table = folder.resolve("table");
    Path plain = folder.resolve("plain");
    pig.run(
        "IMPORT 'orcsieve.pig';",
        "every = LOAD " + quote(Samples.everyType(folder)) + " USING " + Pigs.OURS + "();",
        "balanced = orcsieve_balance(every, 'flag', 2);",
        "STORE balanced INTO " + quote(table) + " USING " + STORAGE + "('flag', '-c SNAPPY');",
        "others = FOREACH every GENERATE id, tiny .., flag;",
        "STORE others INTO " + quote(plain) + " USING OrcStorage();");
    List<Tuple> rows = pig.rows("result = LOAD " + quote(table) + " USING " + Pigs.OURS + "();");
    assertEquals(Samples.ROWS, rows.size());
    assertEquals(pig.rows("result = LOAD " + quote(plain) + " USING OrcStorage();"), rows);
    org.apache.hadoop.fs.Path file =
        new org.apache.hadoop.fs.Path(Written.files(table).get(0).toUri());
    assertEquals(
        CompressionKind.SNAPPY,
        OrcFile.createReader(file, OrcFile.readerOptions(new Configuration()))
            .getCompressionKind());
  }

  @Test
  void whatCannotBeStoredIsRefusedAndLeavesNothing() throws IOException {
    Pigs pig = new Pigs("local", folder);
    Path input = Files.write(folder.resolve("input"), Arrays.asList("1\ta", "2\tb", "3\ta"));
    Path table = folder.resolve("table");
    String script =
        "r = LOAD "
            + quote(input)
            + " %s; STORE r INTO "
            + quote(table)
            + " USING "
            + STORAGE
            + "('%s');";
    String schema = "AS (id: int, name: chararray)";
    String[][] cases = {
      {schema, "name", "the rows of name=a did not come together"},
      {schema, "nmae", "'nmae' is named twice, or is not one of [id, name]"},
      {schema, "name, name", "'name' is named twice"},
      {schema, "name, id", "every column is a partition column"},
      {"AS (id: int, name: float)", "name", "name is a float"},
      {"AS (id: int, ID: int)", "id", "two columns would be called ID"},
      {"", "name", "the relation has no schema"},
    };
    for (String[] each : cases) {
      assertFails(() -> pig.run(String.format(script, each[0], each[1])), each[2]);
      assertFalse(Files.exists(table));
    }
    Files.createDirectory(table);
    assertFails(() -> pig.run(String.format(script, schema, "id")), "already exists");
  }
}
