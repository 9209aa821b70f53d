package io.orcsieve.pig;

import static io.orcsieve.pig.Pigs.OURS;
import static io.orcsieve.pig.Pigs.ROOT;
import static io.orcsieve.pig.Pigs.assertFails;
import static io.orcsieve.pig.Pigs.quote;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.orcsieve.Index;
import io.orcsieve.IndexOptions;
import io.orcsieve.OrcWriter;
import io.orcsieve.Predicate;
import io.orcsieve.RowBuffer;
import io.orcsieve.ScanOptions;
import io.orcsieve.Type;
import io.orcsieve.WriterOptions;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.hadoop.mapreduce.Job;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;
import org.apache.pig.PigServer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables of {@code key=value} folders. */
class PartitionsTest {
  private static final Path PEOPLE = ROOT.resolve("tests/data/cli/people.orc");

  @TempDir Path folder;
  private Path table;
  private Pigs pig;

  @BeforeEach
  void writeTable() throws IOException {
    pig = new Pigs("local", folder);
    table = folder.resolve("table");
    putPeople("site=a%2Fb/n=1/part");
    putPeople("site=north/n=4294967297/part");
    putPeople("site=__HIVE_DEFAULT_PARTITION__/n=2/part");
  }

  private void putPeople(String name) throws IOException {
    Files.createDirectories(table.resolve(name).getParent());
    Files.copy(PEOPLE, table.resolve(name));
  }

  private String load(String below, String arguments) {
    return "result = LOAD " + quote(table + below) + " USING " + OURS + "(" + arguments + ")";
  }

  private String rows(String script) throws IOException {
    return pig.rows(script + ";").toString();
  }

  private String schema(String load) throws IOException {
    PigServer server = pig.server();
    server.registerQuery(load + ";");
    return server.dumpSchema("result").toString();
  }

  @Test
  void keysAreColumnsAfterThoseOfTheFiles() throws IOException {
    assertEquals("{id: int,name: chararray,site: chararray,n: long}", schema(load("", "")));
    assertEquals("[(2,bo,,2), (2,bo,a/b,1), (2,bo,north,4294967297)]", rows(load("", "'id = 2'")));
    assertEquals(
        "[(1), (1), (2), (2), (4294967297), (4294967297)]",
        rows(load("", "") + "; result = FOREACH result GENERATE n"));
  }

  @Test
  void filesThatTheIndexRulesOutGetNoSplit() throws IOException {
    Path other = Files.createDirectories(table.resolve("site=south/n=3")).resolve("part");
    RowBuffer person = new RowBuffer(Type.parseSchema("id int, name string"));
    person.setLong(0, 3).setString(1, "cy").endRow();
    try (OrcWriter writer = OrcWriter.create(other, person.schema(), new WriterOptions())) {
      writer.write(person);
      writer.finish();
    }
    ScanOptions needle = new ScanOptions().withFilter(Predicate.sql("name = 'cy'"));
    ScanInputFormat format = new ScanInputFormat(table.toString(), () -> needle);
    assertEquals(4, format.getSplits(Job.getInstance()).size());
    Index.of(table).update(new IndexOptions().withColumns("name"));
    assertEquals(1, format.getSplits(Job.getInstance()).size());
    assertEquals("[(3,cy,south,3)]", rows(load("", quote("name = 'cy'"))));
    assertEquals("[]", rows(load("", quote("name = 'di'"))));
  }

  @Test
  void aGivenSchemaChoosesTheKeysWithTheirTypesAndPlaces() throws IOException {
    assertEquals(
        "[(1,ann), (1,bo)]", rows(load("", quote("site = 'a/b'") + ", 'n string, name string'")));
  }

  @Test
  void aScriptThatAsksOnlyForTheFilesColumnsGetsOnlyThose() throws IOException {
    assertEquals("[(1,ann), (2,bo)]", rows(load("/site=nor*/n=*", "")));
    assertEquals("{id: int,name: chararray,n: long}", schema(load("/site=north", "")));
    assertEquals("[(1,ann), (2,bo)]", rows(load("", "'n = 2'") + " AS (number, word)"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"local", "tez_local"})
  void filesOfFoldersThatAFilterRulesOutAreNotOpened(String mode) throws IOException {
    pig = new Pigs(mode, folder).set("mapreduce.map.maxattempts", 1);
    Files.write(table.resolve("site=north/n=4294967297/text"), Arrays.asList("not ORC at all"));
    String filter = "; result = FILTER result BY ";
    assertEquals("[(1,ann,,2)]", rows(load("", "") + filter + "site IS NULL AND id == 1"));
    assertEquals("[(1,ann,a/b,1)]", rows(load("", "'n = 1 AND id = 1'")));
    assertEquals("[]", rows(load("", "") + filter + "n == 3L"));
    assertFails(() -> rows(load("", "") + filter + "id == 1"), "text: not an ORC file");
  }

  @Test
  void aCastOfAKeyRulesOutNoFolder() throws IOException {
    assertEquals(
        "[(1,ann,a/b,1), (1,ann,north,4294967297)]",
        rows(load("", "'id = 1'") + "; result = FILTER result BY (int) n == 1L"));
  }

  @Test
  void hadoopsGlobsChooseTheFolders() throws IOException {
    table = folder.resolve("globs");
    for (String name : Arrays.asList("a/k=1/part", "b/k=2/part", "c/d/k=3/part", "*/k=4/part")) {
      putPeople(name);
    }
    String[][] cases = {
      {"/{a,missing,c/{d,e}}", "[(1), (3)]"},
      {"/[^a*]", "[(2), (3)]"},
      {"/\\*", "[(4)]"},
      {"/a**", "[(1)]"},
      {"/a," + table + "/[ab]", "[(1), (2)]"},
    };
    for (String[] each : cases) {
      assertEquals(
          each[1],
          rows(load(each[0], "'id = 1'") + "; result = FOREACH result GENERATE k"),
          each[0]);
    }
    assertFails(() -> rows(load("/{x,y}", "")), "globs/x: no such file or folder");
  }

  @Test
  void aTableWithALogIsRefused() throws IOException {
    Files.createDirectory(table.resolve("_spark_metadata"));
    assertFails(() -> rows(load("", "")), "_spark_metadata");
    assertFails(() -> rows(load("/site=north/*/part*", "'', 'id int'")), "_spark_metadata");
  }

  @Test
  void aKeyHasTheTypeThatItsWriterRecorded() throws IOException {
    table = folder.resolve("recorded");
    TypeDescription schema = TypeDescription.fromString("struct<id:int>");
    Writer writer =
        OrcFile.createWriter(
            new org.apache.hadoop.fs.Path(table + "/zip=10115/part"),
            OrcFile.writerOptions(new Configuration()).setSchema(schema));
    writer.addUserMetadata(
        "orcsieve.partition.columns", StandardCharsets.UTF_8.encode("struct<zip:string>"));
    VectorizedRowBatch batch = schema.createRowBatch();
    batch.size = 1;
    writer.addRowBatch(batch);
    writer.close();
    assertEquals("{id: int,zip: chararray}", schema(load("", "")));
    assertEquals("[(0,10115)]", rows(load("", "")));
  }

  @Test
  void timesAreDatetimes() throws IOException {
    table = folder.resolve("times");
    putPeople("day=1969-12-31/at=2019-01-24 10%3A00%3A10.5007/part");
    putPeople("day=2019-01-24/at=2019-01-24 11%3A00%3A00/part");
    assertEquals(
        "[(-86400000,1548324010500)]",
        rows(
            load("", "'id = 1'")
                + "; result = FILTER result BY at < ToDate('2019-01-24T10:30:00Z')"
                + "; result = FOREACH result GENERATE ToMilliSeconds(day), ToMilliSeconds(at)"));
  }

  /** The store names a midnight as a date. */
  @Test
  void datesAmongTimesLoadUnderASchema() throws IOException {
    table = folder.resolve("times");
    putPeople("at=1970-01-02/part");
    putPeople("at=1970-01-01 00%3A00%3A01/part");
    String millis = "; result = FOREACH result GENERATE ToMilliSeconds(at)";
    assertEquals(
        "[(1000), (86400000)]", rows(load("", "'id = 1', 'id int, at timestamp'") + millis));
  }
}
