package io.orcsieve;

import static io.orcsieve.Support.ALL;
import static io.orcsieve.Support.FLOWS;
import static io.orcsieve.Support.TYPES;
import static io.orcsieve.Support.assertFails;
import static io.orcsieve.Support.assertInvalid;
import static java.util.Arrays.asList;
import static java.util.Collections.singletonMap;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.OrcSieveException.Kind;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.arrow.c.ArrowArray;
import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.TimeStampMicroTZVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.ListVector;
import org.apache.arrow.vector.complex.MapVector;
import org.apache.arrow.vector.complex.impl.UnionListWriter;
import org.apache.arrow.vector.complex.impl.UnionMapWriter;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WriterTest {
  private static final WriterOptions DEFAULTS = new WriterOptions();
  private static final Type IDS = Type.parseSchema("id bigint");

  @TempDir Path folder;
  private Path path;

  @BeforeEach
  void name() {
    path = folder.resolve("é.orc");
  }

  private static RowBuffer ids(int count) {
    RowBuffer rows = new RowBuffer(IDS);
    for (int id = 0; id < count; id++) {
      rows.setLong(0, id).endRow();
    }
    return rows;
  }

  private static Type schemaOf(Path file) throws IOException {
    try (OrcFile orc = OrcFile.open(file)) {
      return orc.schema();
    }
  }

  private static void copy(Path source, ScanOptions options, OrcWriter writer) throws IOException {
    try (OrcFile file = OrcFile.open(source);
        Scan scan = file.scan(options)) {
      for (Batch next; (next = scan.next()) != null; ) {
        try (Batch batch = next) {
          writer.write(batch);
        }
      }
    }
    writer.finish();
  }

  @Test
  void aRowBuffersValuesReadBack() throws IOException {
    Type schema =
        Type.parseSchema(
            "b boolean, t tinyint, f float, d decimal(20,2), s varchar(3), day date, at timestamp");
    RowBuffer rows = new RowBuffer(schema);
    try (OrcWriter writer = OrcWriter.create(path, schema, DEFAULTS)) {
      rows.setBoolean(0, true).setLong(1, -128).setDouble(2, 1.5);
      rows.setDecimal(3, new BigDecimal("-123456789012345678.9")).setString(4, "é😀");
      rows.setLong(5, 19_782).setLong(6, 1_000_001).endRow();
      writer.write(rows);
      rows.clear();
      writer.write(rows);
      rows.endRow();
      writer.write(rows);
      writer.finish();
    }
    assertEquals(schema.toString(), schemaOf(path).toString());
    assertEquals(
        "[[true, -128, 1.5, -123456789012345678.90, é😀, 2024-02-29, 1970-01-01T00:00:01.000001],"
            + " [null, null, null, null, null, null, null]]",
        Support.rows(path, ALL).toString());
  }

  @Test
  void aScansBatchesOfEveryTypeReadBack() throws IOException {
    try (OrcWriter writer = OrcWriter.create(path, schemaOf(TYPES), DEFAULTS)) {
      copy(TYPES, ALL.withSetting("batch_rows", 37), writer);
    }
    assertEquals(schemaOf(TYPES), schemaOf(path));
    assertEquals(Support.rows(TYPES, ALL), Support.rows(path, ALL));
  }

  @Test
  void aStreamGetsTheBytesOfALocalFileAndIsFlushed() throws IOException {
    // Uncompressed, a column's stream is longer than one piece.
    WriterOptions options = DEFAULTS.withSetting("compression", "none");
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OrcWriter local = OrcWriter.create(path, schemaOf(FLOWS), options);
        OrcWriter streaming =
            OrcWriter.create(new BufferedOutputStream(bytes), schemaOf(FLOWS), options)) {
      copy(FLOWS, ALL, local);
      copy(FLOWS, ALL, streaming);
    }
    assertArrayEquals(Files.readAllBytes(path), bytes.toByteArray());
  }

  @Test
  void arrowJavasVectorsAreBorrowed() throws IOException {
    Type schema =
        Type.parseSchema(
            "tags array<int>, sizes map<int,bigint>, at timestamp with local time zone");
    try (BufferAllocator allocator = new RootAllocator();
        ListVector tags = ListVector.empty("tags", allocator);
        MapVector sizes = MapVector.empty("sizes", allocator, false);
        TimeStampMicroTZVector at = new TimeStampMicroTZVector("at", allocator, "Asia/Tokyo");
        ArrowArray array = ArrowArray.allocateNew(allocator);
        ArrowSchema arrowSchema = ArrowSchema.allocateNew(allocator);
        OrcWriter writer = OrcWriter.create(path, schema, DEFAULTS)) {
      UnionListWriter list = tags.getWriter();
      list.startList();
      list.writeInt(7);
      list.writeInt(8);
      list.endList();
      UnionMapWriter map = sizes.getWriter();
      map.startMap();
      map.startEntry();
      map.key().integer().writeInt(1);
      map.value().bigInt().writeBigInt(2);
      map.endEntry();
      map.endMap();
      at.setSafe(0, 5_000_000);
      VectorSchemaRoot root = VectorSchemaRoot.of(tags, sizes, at);
      root.setRowCount(2);

      Data.exportVectorSchemaRoot(allocator, root, null, array, arrowSchema);
      writer.write(array.memoryAddress(), arrowSchema.memoryAddress());
      array.release();
      assertInvalid(
          "released", () -> writer.write(array.memoryAddress(), arrowSchema.memoryAddress()));
      arrowSchema.release();
      assertInvalid("is 0", () -> writer.write(0, 0));
      writer.finish();
    }
    assertEquals(
        "[[[7, 8], {1=2}, 1970-01-01T00:00:05Z], [null, null, null]]",
        Support.rows(path, ALL).toString());
  }

  @Test
  void settingsShapeTheFile() throws IOException {
    WriterOptions options =
        DEFAULTS.withSetting("stripe_rows", 400).withSetting("row_group_rows", 100);
    try (OrcWriter writer = OrcWriter.create(path, IDS, options)) {
      writer.write(ids(1000));
      writer.finish();
    }
    try (OrcFile file = OrcFile.open(path);
        Scan scan = file.scan(ALL)) {
      assertEquals(1000, Support.rows(scan).size());
      assertEquals(3, scan.metrics().get("stripes_total"));
      assertEquals(10, scan.metrics().get("row_groups_total"));
    }
    Path other = folder.resolve("other.orc");
    assertInvalid("`codec`", () -> OrcWriter.create(other, IDS, options.withSetting("codec", 1)));
    assertInvalid(
        "name", () -> OrcWriter.create(other, IDS, options.withSetting("bloom_columns", "name")));
    assertEquals(1, folder.toFile().list().length);
  }

  @Test
  void attributesAreStoredAndDoNotMakeTypesDiffer() throws IOException {
    Type noted = IDS.withChild(0, IDS.children().get(0).withAttribute("iceberg.id", "7"));
    try (OrcWriter writer = OrcWriter.create(path, noted, DEFAULTS)) {
      writer.write(ids(1));
      writer.finish();
    }
    assertEquals(singletonMap("iceberg.id", "7"), schemaOf(path).children().get(0).attributes());
    assertEquals(IDS, schemaOf(path));
  }

  @Test
  void rowsOfOtherTypesAreRefusedAndChangeNothing() throws IOException {
    try (OrcWriter writer = OrcWriter.create(path, IDS, DEFAULTS)) {
      assertInvalid("`id`", () -> writer.write(new RowBuffer(Type.parseSchema("id string"))));
      assertInvalid(
          "2 columns", () -> writer.write(new RowBuffer(Type.parseSchema("id bigint, b int"))));
      writer.write(ids(2));
      writer.finish();
      assertInvalid("already", () -> writer.write(ids(1)));
      assertInvalid("already", writer::finish);
    }
    assertEquals(asList(0L, 1L), Support.firstColumn(Support.rows(path, ALL)));
  }

  @Test
  void aStringThatIsNotUtf8IsRefused() throws IOException {
    RowBuffer rows = new RowBuffer(Type.parseSchema("name string"));
    rows.setBytes(0, new byte[] {'a', (byte) 0xe9}, 0, 2).endRow();
    try (OrcWriter writer = OrcWriter.create(path, rows.schema(), DEFAULTS)) {
      assertInvalid("`name` is not UTF-8", () -> writer.write(rows));
    }
  }

  @Test
  void anUnfinishedLocalFileIsHiddenAndThenRemoved() throws IOException {
    OrcWriter writer = OrcWriter.create(path, IDS, DEFAULTS.withSetting("stripe_rows", 10));
    writer.write(ids(1000));
    assertFalse(Files.exists(path));
    try (Table table = Table.open(folder, ALL.withSchema("id bigint"))) {
      assertTrue(table.files().isEmpty());
    }
    writer.close();
    assertEquals(0, folder.toFile().list().length);
    assertThrows(IllegalStateException.class, writer::finish);
  }

  @Test
  void anUnfinishedStreamIsNoFile() throws IOException {
    for (int rows : new int[] {0, 5, 10, 1000}) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (OrcWriter writer =
          OrcWriter.create(bytes, IDS, DEFAULTS.withSetting("stripe_rows", 10))) {
        writer.write(ids(rows));
      }
      assertFails(Kind.CORRUPT, "", () -> OrcFile.open(new Support.Memory(bytes.toByteArray())));
    }
  }

  @Test
  void noFileIsReplacedAndNoFolderIsMade() throws IOException {
    try (OrcWriter late = OrcWriter.create(path, IDS, DEFAULTS)) {
      Support.writeIds(path, 3);
      assertThrows(IOException.class, () -> OrcWriter.create(path, IDS, DEFAULTS));
      assertThrows(IOException.class, late::finish);
    }
    List<List<Object>> rows = Support.rows(path, ALL);
    assertEquals(3, rows.size());
    assertThrows(
        FileNotFoundException.class,
        () -> OrcWriter.create(folder.resolve("none/a.orc"), IDS, DEFAULTS));
    assertEquals(1, folder.toFile().list().length);
  }

  @Test
  void aStreamsExceptionComesBackAndTheFileCannotBeFinished() throws IOException {
    IOException full = new IOException("full");
    AtomicBoolean isFull = new AtomicBoolean();
    OutputStream stream =
        new OutputStream() {
          @Override
          public void write(int value) throws IOException {
            if (isFull.getAndSet(false)) {
              throw full;
            }
          }
        };
    try (OrcWriter writer =
        OrcWriter.create(stream, IDS, DEFAULTS.withSetting("stripe_rows", 10))) {
      isFull.set(true);
      assertSame(full, assertThrows(IOException.class, () -> writer.write(ids(100))));
      assertInvalid("already failed", writer::finish);
    }
  }
}
