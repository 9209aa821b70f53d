package io.orcsieve;

import static io.orcsieve.Support.ALL;
import static io.orcsieve.Support.assertFails;
import static io.orcsieve.Support.assertInvalid;
import static io.orcsieve.Support.firstColumn;
import static io.orcsieve.Support.small;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.FileSystem.Entry;
import io.orcsieve.OrcSieveException.Kind;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileTaskTest {
  private static final Type IDS = Type.parseSchema("record_id bigint");

  @TempDir Path folder;
  private Path ids;

  @BeforeEach
  void writeIds() throws IOException {
    ids = Support.writeIds(folder.resolve("ids.orc"), 20_000);
  }

  private static FileTask task(Path file) throws IOException {
    return new FileTask(Entry.file(file.toString(), Files.size(file)));
  }

  private static List<List<Object>> rows(Type schema, ScanOptions options, FileTask... tasks)
      throws IOException {
    try (Scan scan = Scan.open(schema, asList(tasks), options)) {
      return Support.rows(scan);
    }
  }

  private static List<Object> idsOf(FileTask... tasks) throws IOException {
    return firstColumn(rows(IDS, ALL, tasks));
  }

  private static List<Long> range(long start, long end) {
    return LongStream.range(start, end).boxed().collect(Collectors.toList());
  }

  private FileLayout.Stripe secondStripe() throws IOException {
    try (OrcFile file = OrcFile.open(ids)) {
      return file.describe().stripes().get(1);
    }
  }

  private Path put(Path source, String name) throws IOException {
    Files.createDirectories(folder.resolve(name).getParent());
    return Files.copy(source, folder.resolve(name));
  }

  @Test
  void anotherJvmRunsATablesTasks() throws Exception {
    put(small("people"), "t/day=2024-02-29/site=a%2Fb/1.orc");
    put(small("people-evolved"), "t/day=2024-03-01/site=__HIVE_DEFAULT_PARTITION__/2.orc");
    Path plan = folder.resolve("plan");
    try (Table table = Table.open(new Disk(folder), asList(Disk.TOP + "/t"), ALL);
        ObjectOutputStream output = new ObjectOutputStream(Files.newOutputStream(plan))) {
      List<FileTask> tasks = table.tasks();
      assertEquals(LocalDate.of(2024, 2, 29), tasks.get(0).constants().get("day"));
      assertEquals("{day=2024-03-01, site=null}", tasks.get(1).constants().toString());
      assertEquals(table.files().get(1).entry(), tasks.get(1).file());
      output.writeObject(table.schema());
      output.writeObject(tasks.toArray(new FileTask[0]));
    }
    assertEquals(
        "[[2, bo, null, 2024-02-29, a/b], [5000000000, null, 30, 2024-03-01, null]]",
        Support.java(folder, Worker.class.getName(), folder));
  }

  static final class Worker {
    private Worker() {}

    public static void main(String[] args) throws Exception {
      Path folder = Paths.get(args[0]);
      try (ObjectInputStream plan =
          new ObjectInputStream(Files.newInputStream(folder.resolve("plan")))) {
        Type schema = (Type) plan.readObject();
        FileTask[] tasks = (FileTask[]) plan.readObject();
        // The first use of the library in this process.
        tasks[0] = tasks[0].withFirstRow(1);
        try (Scan scan = Scan.open(new Disk(folder), schema, asList(tasks), ALL)) {
          System.out.println(Support.rows(scan));
        }
      }
    }
  }

  @Test
  void splitsThatTileAFileGiveEachRowOnce() throws IOException {
    FileLayout.Stripe second = secondStripe();
    FileTask head = task(ids).withSplit(0, second.offset());
    FileTask rest = task(ids).withSplit(second.offset(), Long.MAX_VALUE);
    assertEquals(range(0, 1000), idsOf(head));
    assertEquals(range(0, 20_000), idsOf(head, rest));
    assertEquals(second.offset(), rest.splitStart());
    assertEquals(Files.size(ids), rest.splitEnd());
  }

  @Test
  void rowGroupsAndPositionsChooseRows() throws IOException {
    FileTask whole = task(ids);
    assertEquals(range(900, 1100), idsOf(whole.withRowGroups(10, 9)));
    assertEquals(asList(), idsOf(whole.withRowGroups()));
    assertEquals(
        asList(19_996L, 19_998L),
        idsOf(whole.withFirstRow(19_996).withRowsLeftOut(19_999, 19_997)));
    assertInvalid("row group", () -> idsOf(whole.withRowGroups(1_000_000)));
  }

  @Test
  void columnsMatchByNameOrPositionAroundConstants() throws IOException {
    RowBuffer site = new RowBuffer(Type.parseSchema("site string"));
    site.setString(0, "north").endRow();
    FileTask people = task(small("people")).withConstants(site);
    Type schema = Type.parseSchema("site string, number bigint, name string");
    assertEquals("[[north, null, ann], [north, null, bo]]", rows(schema, ALL, people).toString());
    assertEquals(
        "[[north, 1, ann], [north, 2, bo]]",
        rows(schema, ALL, people.withSchemaMatch(FileTask.SchemaMatch.POSITION)).toString());
    assertInvalid("site", () -> rows(Type.parseSchema("site int"), ALL, people));
    site.endRow();
    assertInvalid("one row", () -> people.withConstants(site));
  }

  private static Type withFieldIds(String columns, int... ids) {
    Type schema = Type.parseSchema(columns);
    for (int i = 0; i < ids.length; i++) {
      Type column = schema.children().get(i).withAttribute("iceberg.id", String.valueOf(ids[i]));
      schema = schema.withChild(i, column);
    }
    return schema;
  }

  @Test
  void fieldIdsFollowARenamedColumnAndNotItsOldName() throws Exception {
    Path file = folder.resolve("iceberg.orc");
    RowBuffer row = new RowBuffer(withFieldIds("a int, b string", 1, 2));
    row.setLong(0, 7).setString(1, "ann").endRow();
    try (OrcWriter writer = OrcWriter.create(file, row.schema(), new WriterOptions())) {
      writer.write(row);
      writer.finish();
    }
    Type schema =
        Support.shipped(withFieldIds("name string, b string, a bigint", 2, 3, 1), Type.class);
    FileTask task = task(file).withSchemaMatch(FileTask.SchemaMatch.FIELD_ID);
    assertEquals("[[ann, null, 7]]", rows(schema, ALL, task).toString());
  }

  @Test
  void eachRowComesWithItsFileAndPosition() throws IOException {
    Path copy = put(ids, "copy.orc");
    ScanOptions options =
        ALL.withFilter(Predicate.sql("record_id = 12345"))
            .withFileColumn("file")
            .withPositionColumn("row");
    assertEquals(
        asList(asList(12345L, ids.toString(), 12345L), asList(12345L, copy.toString(), 12345L)),
        rows(IDS, options, task(ids), task(copy)));
  }

  @Test
  void aScanResumesWhereverItWasStopped() throws IOException {
    List<FileTask> tasks = asList(task(ids), task(ids).withRowsLeftOut(997));
    ScanOptions options =
        ALL.withFilter(Predicate.sql("record_id % 997 = 0")).withSetting("batch_rows", 4);
    List<List<Object>> expected = rows(IDS, options, tasks.toArray(new FileTask[0]));
    assertEquals(41, expected.size());
    try (Scan scan = Scan.open(IDS, tasks, options)) {
      List<List<Object>> returned = new ArrayList<>();
      for (Batch next; (next = scan.next()) != null; ) {
        try (Batch batch = next) {
          returned.addAll(Support.rows(batch));
        }
        FileTask[] rest = tasks.subList(scan.taskReached(), 2).toArray(new FileTask[0]);
        rest[0] = rest[0].withFirstRow(scan.rowReached());
        assertEquals(expected.subList(returned.size(), 41), rows(IDS, options, rest));
      }
      assertEquals(expected, returned);
    }
  }

  @Test
  void aFailureHasItsPlaceAndTheScanSaysWhereToResume() throws IOException {
    byte[] bytes = Files.readAllBytes(ids);
    FileLayout.Stripe second = secondStripe();
    int footerEnd = (int) (second.offset() + second.sizeBytes());
    Arrays.fill(bytes, footerEnd - 20, footerEnd, (byte) 0xff);
    Path damaged = Files.write(folder.resolve("damaged.orc"), bytes);
    try (Scan scan = Scan.open(IDS, asList(task(ids), task(damaged)), ALL)) {
      OrcSieveException failure = assertThrows(OrcSieveException.class, () -> Support.rows(scan));
      assertEquals(Kind.CORRUPT, failure.kind());
      assertEquals(Optional.of(damaged.toString()), failure.file());
      assertEquals(OptionalInt.of(1), failure.stripe());
      assertEquals(1, scan.taskReached());
      assertEquals(1000, scan.rowReached());
    }

    OrcSieveException clash =
        assertThrows(
            OrcSieveException.class,
            () -> rows(Type.parseSchema("record_id date"), ALL, task(ids)));
    assertEquals(Optional.of(ids.toString()), clash.file());
    assertEquals(Optional.of("record_id"), clash.column());

    OrcSieveException nowhere = assertThrows(OrcSieveException.class, () -> Type.parseSchema("?"));
    assertFalse(nowhere.file().isPresent() || nowhere.stripe().isPresent());
    assertFalse(nowhere.column().isPresent());
  }

  @Test
  void bytesKeepATaskAndDamagedOnesAreRefused() throws IOException {
    FileTask task = task(ids).withRowsLeftOut(3).withFirstRow(2);
    byte[] bytes = task.toBytes();
    assertEquals(task, FileTask.fromBytes(bytes));
    assertTrue(task.constants().isEmpty());
    bytes[bytes.length / 2] ^= 1;
    assertFails(Kind.CORRUPT, "damaged", () -> FileTask.fromBytes(bytes));
    assertInvalid("-1 is out of range", () -> task.withRowsLeftOut(-1));
    assertInvalid("not a folder", () -> new FileTask(Entry.folder("t")));
    assertInvalid("its length is -1", () -> Entry.file("t", -1));
  }
}
