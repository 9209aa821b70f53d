package io.orcsieve;

import static io.orcsieve.Disk.TOP;
import static io.orcsieve.Support.ALL;
import static io.orcsieve.Support.FLOWS;
import static io.orcsieve.Support.assertFails;
import static java.util.Arrays.asList;
import static java.util.Collections.singleton;
import static java.util.Collections.singletonList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.OrcSieveException.Kind;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tables on a host's file system, and what becomes of the storages that it opens. */
class FileSystemTest {
  private static final List<String> TABLE = singletonList(TOP + "/t");
  private static final ScanOptions IDS = ALL.withColumns("record_id", "k");
  private static final ScanOptions FEW = IDS.withFilter(ColumnPath.of("ip").like("97.134.%"));

  @TempDir Path folder;
  private Disk disk;

  @BeforeEach
  void layOut() throws IOException {
    for (int k = 1; k <= 3; k++) {
      Files.copy(FLOWS, Files.createDirectories(folder.resolve("t/k=" + k)).resolve("a.orc"));
    }
    disk = new Disk(folder);
  }

  private static List<List<Object>> rows(FileSystem files, ScanOptions options) throws IOException {
    try (Table table = Table.open(files, TABLE, options);
        Scan scan = table.scan(options)) {
      return Support.rows(scan);
    }
  }

  private static List<String> paths(Table table) {
    return table.files().stream().map(file -> file.entry().path()).collect(Collectors.toList());
  }

  private static void assertAllClosedOnce(Disk disk) {
    assertEquals(0, disk.open.size());
    assertEquals(disk.opens, disk.closes);
  }

  @Test
  void theRowsAreThoseOfTheLocalDiskAndOnlyTheCallersThreadAsks() throws IOException {
    ScanOptions options = FEW.withSetting("threads", 4);
    try (Table local = Table.open(folder.resolve("t"), options);
        Scan scan = local.scan(options)) {
      List<List<Object>> expected = Support.rows(scan);
      assertEquals(9, expected.size());
      assertEquals(expected, rows(disk, options));
    }
    assertEquals(singleton(Thread.currentThread()), disk.threads);
  }

  @Test
  void pathsMayBeFilesFoldersAndGlobs() throws IOException {
    List<String> paths = asList(TOP + "/t/k=3/a.orc", TOP + "/t/k=[12]");
    try (Table table = Table.open(disk, paths, ALL)) {
      assertEquals(
          asList(TOP + "/t/k=3/a.orc", TOP + "/t/k=1/a.orc", TOP + "/t/k=2/a.orc"), paths(table));
      assertEquals(singletonList("k"), table.partitionColumns());
      assertEquals(disk.file(paths.get(0)), table.files().get(0).entry());
    }
    try (Table table = Table.open(singletonList(folder + "/t/k=[12]/*.orc"), ALL)) {
      assertEquals(asList(folder + "/t/k=1/a.orc", folder + "/t/k=2/a.orc"), paths(table));
    }
    assertThrows(FileNotFoundException.class, () -> Table.open(disk, asList(TOP + "/u*"), ALL));
  }

  @Test
  void withASchemaNoFileIsOpenedAndPrunedFoldersAreNotListed() throws IOException {
    ScanOptions options = ALL.withSchema("ip string, k int").withFilter(Predicate.sql("k = 2"));
    try (Table table = Table.open(disk, TABLE, options)) {
      assertEquals(singletonList(TOP + "/t/k=2/a.orc"), paths(table));
    }
    assertFalse(disk.listed.contains(TOP + "/t/k=1"));
    try (Table table = Table.open(disk, TABLE, ALL.withSchema("struct<>"))) {
      assertEquals("struct<k:bigint>", table.schema().toString());
      assertEquals(3, table.files().size());
    }
    assertEquals(0, disk.opens);
  }

  @Test
  void aFilterMayNameAPartitionColumnThatTheGivenSchemaLacks() throws IOException {
    Predicate filter = Predicate.sql("k = 2 AND record_id = 7");
    assertEquals(
        "[[7, 2]]", rows(disk, ALL.withSchema("record_id bigint").withFilter(filter)).toString());
  }

  @Test
  void aFileThatALinkReachesCountsOnce() throws IOException {
    Files.createSymbolicLink(folder.resolve("t/k=1/0.orc"), folder.resolve("t/k=1/a.orc"));
    Files.createSymbolicLink(folder.resolve("alias"), folder.resolve("t"));
    try (Table table = Table.open(disk, asList(TOP + "/t", TOP + "/alias"), ALL)) {
      assertEquals(
          asList(TOP + "/t/k=1/a.orc", TOP + "/t/k=2/a.orc", TOP + "/t/k=3/a.orc"), paths(table));
    }
  }

  @Test
  void oneWhoMayNotLookAboveATableCanReadIt() throws IOException {
    AtomicInteger refusals = new AtomicInteger();
    Disk guarded =
        new Disk(folder) {
          @Override
          void before(String method, String path) throws IOException {
            if (!method.equals("realPath") && !path.startsWith(TOP + "/t")) {
              refusals.incrementAndGet();
              throw new AccessDeniedException(path);
            }
          }
        };
    assertEquals(9, rows(guarded, FEW).size());
    assertTrue(refusals.get() > 0);
    assertThrows(AccessDeniedException.class, () -> Table.open(guarded, asList(TOP + "/u"), ALL));
  }

  @Test
  void eachFileIsClosedBeforeTheNextIsOpened() throws IOException {
    try (Table table = Table.open(disk, TABLE, ALL)) {
      assertAllClosedOnce(disk);
      // With no rows, one call of next goes through every file.
      for (ScanOptions options : asList(IDS, IDS.withFilter(Predicate.sql("record_id % 2 = 2")))) {
        try (Scan scan = table.scan(options)) {
          Support.rows(scan);
          assertAllClosedOnce(disk);
        }
      }
    }
    assertEquals(9, disk.opens);
    assertEquals(1, disk.mostOpen);
  }

  @Test
  void whicheverCallFailsItsExceptionComesBackAndNothingStaysOpen() throws IOException {
    List<Throwable> failures =
        asList(new IOException("lost"), new IllegalStateException(), new StackOverflowError());
    AtomicInteger callsLeft = new AtomicInteger();
    AtomicReference<Throwable> failure = new AtomicReference<>();
    Disk failing =
        new Disk(folder) {
          @Override
          void before(String method, String path) throws IOException {
            if (!method.equals("close") && callsLeft.decrementAndGet() == 0) {
              raise(failure.get());
            }
          }
        };
    rows(failing, FEW);
    int calls = -callsLeft.get();
    assertTrue(calls > 12, "calls: " + calls);
    for (int call = 1; call <= calls; call++) {
      callsLeft.set(call);
      failure.set(failures.get(call % failures.size()));
      AtomicReference<Scan> unclosed = new AtomicReference<>();
      Throwable thrown =
          assertThrows(
              Throwable.class,
              () -> {
                try (Table table = Table.open(failing, TABLE, FEW)) {
                  unclosed.set(table.scan(FEW));
                  Support.rows(unclosed.get());
                }
              });
      assertSame(failure.get(), thrown);
      assertAllClosedOnce(failing);
      if (unclosed.get() != null) {
        unclosed.get().close();
      }
    }
  }

  private static void raise(Throwable failure) throws IOException {
    if (failure instanceof IOException) {
      throw (IOException) failure;
    } else if (failure instanceof RuntimeException) {
      throw (RuntimeException) failure;
    }
    throw (Error) failure;
  }

  @Test
  void aCorruptFileIsClosed() throws IOException {
    Files.write(folder.resolve("t/k=2/a.orc"), "not an ORC file".getBytes("UTF-8"));
    assertThrows(OrcSieveException.class, () -> Table.open(disk, TABLE, ALL));
    assertAllClosedOnce(disk);
    try (Table table = Table.open(disk, TABLE, ALL.withSchema("record_id bigint, k int"));
        Scan scan = table.scan(ALL)) {
      assertThrows(OrcSieveException.class, () -> Support.rows(scan));
      assertAllClosedOnce(disk);
    }
  }

  @Test
  void stoppingHalfWayClosesTheFile() throws IOException {
    Support.writeIds(folder.resolve("t/k=1/0.orc"), 5000);
    try (Table table = Table.open(disk, TABLE, ALL)) {
      Scan closed = table.scan(IDS);
      closed.next().close();
      assertEquals(1, disk.open.size());
      closed.close();
      assertAllClosedOnce(disk);

      try (Scan cancelled = table.scan(IDS)) {
        cancelled.next().close();
        assertEquals(1, disk.open.size());
        cancelled.cancel();
        assertFails(Kind.CANCELLED, "cancel", cancelled::next);
        assertAllClosedOnce(disk);
      }
      try (Scan limited = table.scan(IDS.withSetting("limit", 10))) {
        assertEquals(10, Support.rows(limited).size());
        assertAllClosedOnce(disk);
      }
    }
  }

  @Test
  void aScanThatAnotherThreadClosesKeepsItsFileUntilTheReadEnds() throws IOException {
    AtomicReference<Scan> running = new AtomicReference<>();
    Disk interrupted =
        new Disk(folder) {
          @Override
          void before(String method, String path) {
            if (method.equals("read") && running.get() != null) {
              CompletableFuture.runAsync(running.get()::close).join();
              assertEquals(1, open.size());
            }
          }
        };
    try (Table table = Table.open(interrupted, TABLE, ALL)) {
      running.set(table.scan(IDS));
      assertFails(Kind.CANCELLED, "cancel", running.get()::next);
    }
    assertAllClosedOnce(interrupted);
    assertEquals(singleton(Thread.currentThread()), interrupted.threads);
  }

  @Test
  void closingOneScanInsideAnothersReadLeavesTheOthersFileOpen() throws IOException {
    try (Table table = Table.open(disk, TABLE, ALL)) {
      Scan inner = table.scan(ALL.withMaskColumns("ip"));
      inner.next().close();
      Disk outer =
          new Disk(folder) {
            @Override
            void before(String method, String path) {
              if (method.equals("read")) {
                inner.close();
              }
            }
          };
      try (Scan scan = Scan.open(outer, table.schema(), table.tasks(), FEW)) {
        assertEquals(9, Support.rows(scan).size());
      }
      assertAllClosedOnce(disk);
    }
  }

  @Test
  void aFailureToCloseLosesNoRows() throws IOException {
    Disk unclosable =
        new Disk(folder) {
          @Override
          void before(String method, String path) throws IOException {
            if (method.equals("close")) {
              throw new IOException("stuck");
            }
          }
        };
    assertEquals(9, rows(unclosable, FEW).size());
    assertAllClosedOnce(unclosable);
  }

  @Test
  void aFileOfAnotherVersionOrSizeFailsTheScan() throws IOException {
    try (Table table = Table.open(disk, TABLE, ALL);
        Scan scan = table.scan(FEW)) {
      Files.setLastModifiedTime(folder.resolve("t/k=2/a.orc"), FileTime.fromMillis(0));
      Exception changed = assertThrows(IOException.class, () -> Support.rows(scan));
      assertEquals(TOP + "/t/k=2/a.orc is of another version", changed.getMessage());

      FileTask shorter = new FileTask(FileSystem.Entry.file(TOP + "/t/k=1/a.orc", 1000));
      try (Scan ofTask = Scan.open(disk, table.schema(), asList(shorter), ALL)) {
        changed = assertThrows(IOException.class, ofTask::next);
        assertTrue(changed.getMessage().contains("the file changed"), changed.getMessage());
        assertAllClosedOnce(disk);
      }
    }
  }
}
