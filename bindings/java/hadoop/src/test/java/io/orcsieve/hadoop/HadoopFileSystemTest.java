package io.orcsieve.hadoop;

import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.OrcSieveException;
import io.orcsieve.Table;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import org.apache.hadoop.conf.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables on Hadoop's view of the local disk. */
class HadoopFileSystemTest {
  @TempDir Path folder;
  private final Configuration conf = new Configuration();

  @ParameterizedTest
  @ValueSource(strings = {"", "file:", "file://"})
  void foldersAndGlobsHaveTheirPartitionValues(String scheme) throws IOException {
    Tables.putPeople(folder + "/t/site=a%2Fb c/part", conf);
    Tables.putPeople(folder + "/t/site=z/part", conf);
    Tables.putPeople(folder + "/t/_temporary/part", conf);
    String table = scheme + folder + "/t";
    assertEquals(
        asList("1 ann a/b c", "2 bo a/b c", "1 ann z", "2 bo z"), Tables.rows(conf, table + "/"));
    assertEquals(asList("1 ann z", "2 bo z"), Tables.rows(conf, table + "/*=z"));
  }

  @Test
  void aFileIsNoFolderAndAFolderIsNoFile() throws IOException {
    Tables.putPeople(folder + "/a/a", conf);
    HadoopFileSystem files = new HadoopFileSystem(conf);
    assertNull(files.file(folder + "/a"));
    assertNull(files.list(folder + "/a/a"));
    assertNull(files.file(folder + "/missing"));
    assertNull(files.list(folder + "/missing"));
    assertEquals(asList(files.file(folder + "/a/a")), files.list(folder + "/a"));
  }

  @Test
  void aFileCountsOnceHoweverItIsReached() throws IOException {
    Tables.putPeople(folder + "/t/inner/part", conf);
    Files.createSymbolicLink(folder.resolve("t/again"), folder.resolve("t/inner"));
    assertEquals(
        asList("1 ann", "2 bo"), Tables.rows(conf, folder + "/t", "file://" + folder + "/t/inner"));
  }

  @Test
  void aLogAboveThePathIsSeen() throws IOException {
    Tables.putPeople(folder + "/t/k=1/part", conf);
    Files.createDirectory(folder.resolve("t/_delta_log"));
    Exception failure =
        assertThrows(OrcSieveException.class, () -> Tables.rows(conf, "file:" + folder + "/t/k=1"));
    assertTrue(failure.getMessage().contains("Delta"), failure.getMessage());
  }

  @Test
  void aFileThatIsWrittenAgainAfterTheListingIsRefused() throws IOException {
    Path file = Files.copy(Tables.PEOPLE, folder.resolve("part"));
    Files.setLastModifiedTime(file, FileTime.fromMillis(5_100));
    try (Table table = Tables.open(conf, folder.toString())) {
      Files.setLastModifiedTime(file, FileTime.fromMillis(5_200));
      assertEquals(
          file + ": the file changed after it was listed",
          assertThrows(IOException.class, () -> Tables.rows(table)).getMessage());
    }
  }

  @Test
  void aTableInAHadoopArchive() throws IOException {
    Path archive = Files.createDirectory(folder.resolve("old.har"));
    long size = Files.size(Files.copy(Tables.PEOPLE, archive.resolve("part-0")));
    Path index =
        Files.write(
            archive.resolve("_index"),
            asList("%2F dir 0+493+u+g 0 0 a", "%2Fa file part-0 0 " + size + " 0+420+u+g"));
    Files.write(
        archive.resolve("_masterindex"),
        asList("3", "0 " + Integer.MAX_VALUE + " 0 " + Files.size(index)));
    assertEquals(asList("1 ann", "2 bo"), Tables.rows(conf, "har://" + archive));
  }
}
