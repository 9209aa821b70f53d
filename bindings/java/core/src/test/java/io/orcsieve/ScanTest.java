package io.orcsieve;

import static io.orcsieve.Support.ALL;
import static io.orcsieve.Support.FLOWS;
import static io.orcsieve.Support.ROOT;
import static io.orcsieve.Support.TYPES;
import static io.orcsieve.Support.assertFails;
import static io.orcsieve.Support.assertInvalid;
import static io.orcsieve.Support.firstColumn;
import static io.orcsieve.Support.openWith;
import static io.orcsieve.Support.rows;
import static io.orcsieve.Support.small;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.OrcSieveException.Kind;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.math.BigDecimal;
import java.nio.BufferOverflowException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ScanTest {
  private static final ScanOptions NEEDLE = ALL.withFilter(ColumnPath.of("ip").like("97.134.%"));

  @Test
  void storageGivesTheRowsOfAPathOnTheCallingThread() throws IOException {
    Support.Memory storage = new Support.Memory(FLOWS);
    try (OrcFile file = OrcFile.open(storage);
        Scan scan = file.scan(NEEDLE.withSetting("threads", 4))) {
      List<List<Object>> rows = rows(scan);
      assertEquals(asList(6200L, 6203L, 15400L), firstColumn(rows));
      assertEquals(rows(FLOWS, NEEDLE.withSetting("threads", 4)), rows);
      assertEquals(Collections.singleton(Thread.currentThread()), storage.threads);
      assertEquals(storage.bytesRead, scan.metrics().get("bytes_read"));
      assertTrue(storage.bytesRead < storage.bytes.length / 2);
      assertTrue(storage.mostRanges > 1);
      assertTrue(scan.explain().contains("LIKE"), scan.explain());
    }
  }

  @Test
  void whatStorageThrowsComesBackOut() throws IOException {
    IOException checked = new InterruptedIOException("no answer");
    // Of a file with one stripe, the tail brings all that describe needs.
    try (OrcFile file =
            openWith(
                TYPES,
                buffers -> {
                  throw checked;
                });
        Scan scan = file.scan(ALL)) {
      assertSame(checked, assertThrows(IOException.class, scan::next));
      assertThrows(IOException.class, scan::next);
      assertSame(checked, assertThrows(IOException.class, file::describe));
    }
    Error unchecked = new LinkageError();
    try (OrcFile file =
            openWith(
                FLOWS,
                buffers -> {
                  throw unchecked;
                });
        Scan scan = file.scan(NEEDLE)) {
      assertSame(unchecked, assertThrows(Error.class, scan::next));
    }
  }

  @Test
  void aShortReadIsAnErrorAndKeptBuffersAreEmpty() throws IOException {
    List<ByteBuffer> kept = new ArrayList<>();
    Storage idle =
        new Support.Memory(FLOWS) {
          @Override
          public void readRanges(long[] offsets, ByteBuffer[] buffers) {
            kept.add(buffers[0]);
          }
        };
    assertTrue(
        assertThrows(EOFException.class, () -> OrcFile.open(idle))
            .getMessage()
            .startsWith(idle.name()));
    assertThrows(BufferOverflowException.class, () -> kept.get(0).put((byte) 1));
  }

  @Test
  void storageMayItselfScan() throws IOException {
    Support.BeforeRead inner =
        buffers -> {
          try (OrcFile file = OrcFile.open(new Support.Memory(small("people")));
              Scan scan = file.scan(ALL)) {
            assertEquals(2, rows(scan).size());
          }
        };
    try (OrcFile file = openWith(FLOWS, inner);
        Scan scan = file.scan(NEEDLE)) {
      assertEquals(3, rows(scan).size());
    }
  }

  @Test
  void errorsHaveKindsAndNameTheFile(@TempDir Path folder) throws IOException {
    Support.Memory damaged = new Support.Memory(FLOWS);
    Arrays.fill(damaged.bytes, damaged.bytes.length - 40, damaged.bytes.length, (byte) 7);
    assertFails(Kind.CORRUPT, damaged.name(), () -> OrcFile.open(damaged));
    assertThrows(FileNotFoundException.class, () -> OrcFile.open(folder.resolve("absent.orc")));
    assertFails(Kind.UNSUPPORTED, "ACID", () -> rows(ROOT.resolve("tests/fixtures/acid.orc"), ALL));
    assertFails(
        Kind.LIMIT_EXCEEDED, "memory", () -> rows(FLOWS, ALL.withSetting("memory_bytes", 100)));
    assertInvalid("`port`", () -> rows(FLOWS, ALL.withColumns("prt")));
    assertInvalid("batch_rows", () -> rows(FLOWS, ALL.withSetting("batch_row", 1)));
    assertInvalid("split_start", () -> rows(FLOWS, ALL.withSplit(-1, 5)));
    assertEquals(Collections.emptyList(), rows(Files.createFile(folder.resolve("empty.orc")), ALL));
  }

  @Test
  void splitsByStripeTileTheFile() throws IOException {
    ScanOptions ids = ALL.withColumns("id");
    List<List<Object>> rows = new ArrayList<>();
    try (OrcFile file = OrcFile.open(TYPES)) {
      FileLayout layout = file.describe();
      assertEquals(3, layout.stripes().size());
      assertTrue(layout.writer().contains("Java"), layout.writer());
      assertTrue(layout.columnBytes(0) < layout.columnBytes(file.schema().names().indexOf("wide")));
      for (FileLayout.Stripe stripe : layout.stripes()) {
        List<List<Object>> own =
            rows(TYPES, ids.withSplit(stripe.offset(), stripe.offset() + stripe.sizeBytes()));
        assertEquals(stripe.rowCount(), own.size());
        rows.addAll(own);
      }
      assertEquals(file.rowCount(), rows.size());
    }
    assertEquals(rows(TYPES, ids), rows);
  }

  @Test
  void readsAsAnotherSchema() throws IOException {
    Path people = small("people");
    ScanOptions first = ALL.withSetting("limit", 1);
    assertEquals(
        asList("ann", null, 1L),
        rows(people, first.withSchema("NAME string, age int, id bigint")).get(0));
    assertEquals(
        asList(1, "ann"), rows(people, first.withSchemaByPosition("a int, b string")).get(0));
    assertInvalid(
        "NAME", () -> rows(people, ALL.withSetting("case_sensitive", true).withColumns("NAME")));
    assertEquals(asList(asList(), asList()), rows(people, ALL.withColumns()));
    assertEquals(
        asList("p", null, null),
        firstColumn(
            rows(small("nested"), ALL.withColumns(asList(ColumnPath.of("point", "label"))))));
  }

  @Test
  void timestampsFollowTheUnitAndZone() throws IOException {
    ScanOptions nanos = ALL.withColumns("nanos").withSetting("limit", 1);
    assertEquals(
        asList(Instant.parse("2019-01-23T15:00:00.123Z")),
        rows(
                small("primitives"),
                nanos.withSetting("timestamp_unit", "ms").withSetting("time_zone", "Asia/Tokyo"))
            .get(0));
    assertEquals(
        asList(new BigDecimal("1548288000.123456789")),
        rows(small("primitives"), nanos.withSetting("timestamp_unit", "exact")).get(0));
  }

  @Test
  void aMaskFiltersBeforeTheRestIsRead() throws IOException {
    List<List<Object>> rows = new ArrayList<>();
    try (OrcFile file = OrcFile.open(FLOWS);
        Scan scan = file.scan(ALL.withMaskColumns("ip"));
        Scan pushed = file.scan(NEEDLE)) {
      assertEquals("struct<ip:string>", scan.probeSchema().toString());
      assertInvalid("no probe", () -> scan.submitMask(new BitSet()));
      for (Batch next; (next = scan.next()) != null; ) {
        try (Batch batch = next) {
          if (!batch.isProbe()) {
            rows.addAll(rows(batch));
            continue;
          }
          assertInvalid("needs its mask", scan::next);
          BitSet keep = new BitSet();
          keep.set(batch.rowCount());
          assertInvalid("mask has", () -> scan.submitMask(keep));
          keep.clear();
          for (int row = 0; row < batch.rowCount(); row++) {
            keep.set(row, batch.column(0).getString(row).startsWith("97.134."));
          }
          scan.submitMask(keep);
        }
      }
      assertEquals(rows(pushed), rows);
      assertEquals(20_000, scan.metrics().get("rows_masked"));
      assertEquals(2, scan.metrics().get("row_groups_read"));
    }
  }
}
