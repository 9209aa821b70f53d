package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.ROOT;
import static io.orcsieve.trino.Cluster.RUNNER;
import static io.orcsieve.trino.Cluster.place;
import static io.orcsieve.trino.Cluster.put;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.trino.client.FailureException;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.DynamicFilterSnapshot;
import io.trino.spi.connector.SchemaTableName;
import io.trino.testing.QueryFailedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Each failure names its file and cause, and ends only its own query. */
class FailuresTest {
  private static final String PEOPLE = "data/cli/people";

  @BeforeAll
  static void layOut() throws IOException {
    put(PEOPLE, "sound/a");
  }

  @AfterEach
  void trinoStillAnswers() {
    Run.of("SELECT * FROM sound").assertRows("1|ann", "2|bo");
  }

  private static void fails(String sql, String code, Object... words) {
    QueryFailedException failure = assertThrows(QueryFailedException.class, () -> Run.of(sql));
    assertSays(failure, words);
    assertEquals(
        code,
        ((FailureException) failure.getCause()).getFailureInfo().getErrorInfo().getName(),
        failure.getMessage());
  }

  private static void assertSays(Exception failure, Object... words) {
    for (Object word : words) {
      assertTrue(failure.getMessage().contains(word.toString()), failure.getMessage());
    }
  }

  @Test
  void aMissingTableOrSchema() {
    fails("SELECT * FROM nowhere", "TABLE_NOT_FOUND", "sieve.test.nowhere", "does not exist");
    fails("SELECT * FROM nowhere.sound", "SCHEMA_NOT_FOUND", "nowhere", "does not exist");
    fails("SELECT * FROM \"../test/sound\"", "TABLE_NOT_FOUND", "does not exist");
  }

  @Test
  void anUnsupportedTypeFailsOnlyTheQueriesThatUseIt() throws IOException {
    Path file = put("data/cli/nested", "unions/a.orc");
    fails("SELECT * FROM unions", "NOT_SUPPORTED", file, "either", "uniontype<bigint,string>");
    fails("SELECT count(*) FROM unions WHERE either IS NULL", "NOT_SUPPORTED", file, "uniontype");
    Run.of("SELECT list, map, point FROM unions")
        .assertRows(
            "[1.5, NULL, NaN]|[1=a, 2=NULL]|[1, p]", "[]|[]|[NULL, NULL]", "NULL|NULL|NULL");
  }

  @Test
  void aFileThatIsCutShort() throws IOException {
    put(PEOPLE, "cut/a.orc");
    Path file = put("data/flows-sample", "cut/b.orc");
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 500_000));
    fails("SELECT * FROM cut", "ORCSIEVE_BAD_DATA", file, "ORC");
  }

  @Test
  void aFileThatIsDamagedInTheMiddle() throws IOException {
    Path file = put("data/flows-sample", "damaged/a.orc");
    byte[] bytes = Files.readAllBytes(file);
    Arrays.fill(bytes, 400_000, 420_000, (byte) -1);
    Files.write(file, bytes);
    fails("SELECT * FROM damaged", "ORCSIEVE_BAD_DATA", file, "stripe 0", "column");
  }

  @Test
  void acidTables() throws IOException {
    Path file = put("fixtures/acid", "acid_file/bucket_00000");
    fails("SELECT * FROM acid_file", "NOT_SUPPORTED", file, "ACID");
    Path folder = put(PEOPLE, "acid_folder/delta_0000001_0000001_0000/a").getParent();
    fails("SELECT * FROM acid_folder", "NOT_SUPPORTED", folder, "ACID");
  }

  @Test
  void aTableWhoseLogSaysWhichFilesCount() throws IOException {
    put(PEOPLE, "streamed/a");
    Path log = Files.createDirectories(place("streamed/_spark_metadata"));
    fails("SELECT * FROM streamed", "NOT_SUPPORTED", log, "Spark streaming");
  }

  @Test
  void aPartitionsTimePastTheRangeOfNanoseconds() throws IOException {
    Path folder = put(PEOPLE, "far/at=2300-01-01 00%3A00%3A00/a").getParent();
    fails("SELECT at FROM far", "ORCSIEVE_BAD_DATA", folder, "partition column");
  }

  /** Without the key, the file holds nulls in place of {@code ssn}. */
  @Test
  void encryptedColumns() throws IOException {
    Path file = put("fixtures/encrypted", "encrypted/a.orc");
    fails("SELECT ssn FROM encrypted", "NOT_SUPPORTED", file, "ssn", "encrypted");
    fails("SELECT id FROM encrypted WHERE ssn IS NULL", "NOT_SUPPORTED", file, "ssn", "encrypted");
    Run.of("SELECT count(*) FROM encrypted WHERE age = 30").assertRows("100");
  }

  @Test
  void filesWhoseColumnsClash() throws IOException {
    Path first = put(PEOPLE, "clash/a.orc");
    Path second = put(PEOPLE + "-clashing", "clash/b.orc");
    fails("SELECT * FROM clash", "NOT_SUPPORTED", first, second, "`id`");
  }

  @Test
  void namesThatDifferOnlyInLetterCase() throws IOException {
    Path folder = put("fixtures/letter-case", "twins/a.orc").getParent();
    fails("SELECT id FROM twins", "NOT_SUPPORTED", folder, "ab and AB", "_schema");
    Files.writeString(folder.resolve("_schema"), "id int, AB int");
    Run.of("SELECT id, ab FROM twins").assertRows("1|3");
  }

  @Test
  void aSchemaFileThatIsWrong() throws IOException {
    Path file = put(PEOPLE, "misdeclared/k=x /a.orc");
    Path schema = place("misdeclared/_schema");
    Files.writeString(schema, "id number");
    fails("SELECT * FROM misdeclared", "ORCSIEVE_BAD_DATA", schema, "number");
    Files.writeString(schema, "id date");
    fails("SELECT * FROM misdeclared", "NOT_SUPPORTED", file, "id");
    Files.writeString(schema, "name varchar(2)");
    fails("SELECT * FROM misdeclared", "ORCSIEVE_BAD_DATA", file, "name", "varchar(2)", "too long");
    Files.writeString(schema, "k char(2)");
    fails("SELECT * FROM misdeclared", "ORCSIEVE_BAD_DATA", file, "char(2)", "ends in a space");
    Files.writeString(schema, "k int");
    fails("SELECT * FROM misdeclared", "ORCSIEVE_BAD_DATA", file.getParent(), "partition column");
  }

  /** No query can be held between the listing and the scan, so this plays Trino's part. */
  @Test
  void aFileThatChangesAfterItWasListed() throws IOException {
    Path file = put(PEOPLE, "changing/a.orc");
    Store disk = new Store.Disk();
    SieveTable table =
        new Folders(disk, ROOT.toString())
            .open(new SchemaTableName("test", "changing"))
            .orElseThrow();
    try (SieveSplitSource splits =
        new SieveSplitSource(disk, table, new Settings(ROOT.toString(), 0, 0, Map.of()))) {
      SieveSplit split =
          (SieveSplit) splits.getNextBatch(1, DynamicFilterSnapshot.EMPTY).join().getFirst();
      Files.copy(
          Cluster.TESTS.resolve(PEOPLE + "-evolved.orc"),
          file,
          StandardCopyOption.REPLACE_EXISTING);
      try (SievePageSource pages =
          new SievePageSource(
              new FolderFile(disk, table, split, List.of()), DynamicFilter.EMPTY, 0, _ -> {})) {
        assertSays(
            assertThrows(TrinoException.class, pages::getNextSourcePage),
            file,
            "changed during the scan");
      }
      Files.delete(file);
      try (SievePageSource pages =
          new SievePageSource(
              new FolderFile(disk, table, split, List.of()), DynamicFilter.EMPTY, 0, _ -> {})) {
        assertSays(
            assertThrows(TrinoException.class, pages::getNextSourcePage), file, "No such file");
      }
    }
  }

  @Test
  void writes() {
    fails("INSERT INTO sound VALUES (3, 'cy')", "NOT_SUPPORTED", "does not support");
    fails("DROP TABLE sound", "NOT_SUPPORTED", "does not support");
  }

  @Test
  void wrongSettings() {
    String root = ROOT.toString();
    refused(Map.of(), "orcsieve.root must be the absolute path of a folder");
    refused(Map.of("orcsieve.root", "s3://bucket/flows"), "needs its file system turned on");
    refused(Map.of("orcsieve.root", "flows"), "not 'flows'");
    refused(
        Map.of("orcsieve.root", root, "orcsieve.split-bytes", "32MB"),
        "orcsieve.split-bytes must be a whole number");
    refused(Map.of("orcsieve.root", root, "orcsieve.rot", root), "unknown property orcsieve.rot");
  }

  private static void refused(Map<String, String> settings, String cause) {
    assertSays(
        assertThrows(
            RuntimeException.class, () -> RUNNER.createCatalog("refused", "orcsieve", settings)),
        cause);
  }
}
