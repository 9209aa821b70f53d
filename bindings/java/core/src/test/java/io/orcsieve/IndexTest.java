package io.orcsieve;

import static io.orcsieve.Support.ALL;
import static java.util.Collections.emptyList;
import static java.util.Collections.singleton;
import static java.util.Collections.singletonList;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.FileSystem.Entry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class IndexTest {
  private static final IndexOptions IDS =
      new IndexOptions().withColumns("record_id").withThreads(2);
  private static final ScanOptions NEEDLE =
      ALL.withFilter(ColumnPath.of("record_id").equalTo(12_345));

  @TempDir Path folder;

  /** A host that gives tags, and writes. */
  private class IndexedDisk extends Disk {
    IndexedDisk() {
      super(IndexTest.this.folder);
    }

    private String local(String path) {
      return folder + path.substring(TOP.length());
    }

    private Entry tagged(Entry entry) throws IOException {
      Entry file = entry == null ? null : LocalFiles.file(local(entry.path()));
      return file == null ? entry : entry.withTag(file.tag()).withChangeTime(file.changeTime());
    }

    @Override
    public Entry file(String path) throws IOException {
      return tagged(super.file(path));
    }

    @Override
    public List<Entry> list(String path) throws IOException {
      List<Entry> entries = super.list(path);
      for (int i = 0; entries != null && i < entries.size(); i++) {
        entries.set(i, tagged(entries.get(i)));
      }
      return entries;
    }

    @Override
    public Upload create(String path) throws IOException {
      Upload upload = LocalFiles.create(local(path));
      return new Upload() {
        @Override
        public void write(byte[] bytes) throws IOException {
          before("write", path);
          upload.write(bytes);
        }

        @Override
        public void commit() throws IOException {
          before("commit", path);
          upload.commit();
        }

        @Override
        public void close() throws IOException {
          upload.close();
        }
      };
    }

    @Override
    public void delete(String path) throws IOException {
      LocalFiles.delete(local(path));
    }
  }

  private Disk failingInTheIndex(String failingMethod, RuntimeException failure) {
    return new IndexedDisk() {
      @Override
      void before(String method, String path) {
        if (method.equals(failingMethod) && path.contains("_orcsieve")) {
          throw failure;
        }
      }
    };
  }

  @BeforeEach
  void layOut() throws IOException {
    Support.writeIds(folder.resolve("a.orc"), 10);
    Support.writeIds(folder.resolve("b.orc"), 25_000);
    Support.writeIds(folder.resolve("c.orc"), 20);
  }

  private static IndexUse findNeedle(Table opened, ScanOptions options) throws IOException {
    try (Table table = opened;
        Scan scan = table.scan(options)) {
      assertEquals("[[12345]]", Support.rows(scan).toString());
      return scan.indexUse();
    }
  }

  @Test
  void anIndexOfTheLocalDiskServesAHostUntilItIsRemoved() throws IOException {
    Index index = Index.of(folder);
    assertEquals(25_030, index.update(IDS).rowsAdded());
    assertEquals(3, index.status().columns().get(0).filesCovered());

    Disk disk = new IndexedDisk();
    List<String> top = singletonList(Disk.TOP);
    assertEquals(2, findNeedle(Table.open(disk, top, ALL), NEEDLE).filesPruned());
    assertEquals(0, findNeedle(Table.open(folder, ALL), NEEDLE.withIndex(false)).filesPruned());
    try (Table table = Table.open(disk, top, ALL)) {
      List<FileTask> tasks = table.matchingTasks(NEEDLE).tasks();
      assertEquals(1, tasks.size());
      assertArrayEquals(new long[] {123}, tasks.get(0).rowGroups());
      List<Entry> files =
          table.files().stream().map(Table.File::entry).collect(Collectors.toList());
      MatchingTasks narrowed = Index.of(disk, Disk.TOP).narrow(table.schema(), files, NEEDLE);
      assertEquals(2, narrowed.indexUse().filesPruned());
      assertArrayEquals(new long[] {123}, narrowed.tasks().get(0).rowGroups());
    }
    assertTrue(disk.open.isEmpty());

    index.remove("record_id");
    assertEquals(emptyList(), index.columns());
  }

  @Test
  void aHostBuildsInStepsOnTheCallingThread() throws IOException {
    Files.write(folder.resolve("0.orc"), new byte[100]);
    Disk disk = new IndexedDisk();
    Index index = Index.of(disk, Disk.TOP);
    int skipped = 0;
    for (Entry file : index.pending(IDS).get("record_id")) {
      skipped += index.add("record_id", singletonList(file.path()), IDS).skipped().size();
    }
    assertEquals(1, skipped);
    assertEquals(3, index.tidy("record_id", IDS).segmentsRewritten());
    assertEquals(singleton(Thread.currentThread()), disk.threads);
    Files.delete(folder.resolve("0.orc"));
    assertEquals(2, findNeedle(Table.open(folder, ALL), NEEDLE).filesPruned());
  }

  @ParameterizedTest
  @ValueSource(strings = {"list", "open", "read"})
  void anExceptionWhileReadingTheIndexIsAWarning(String method) throws IOException {
    Index.of(folder).update(IDS);
    Disk disk = failingInTheIndex(method, new IllegalStateException("unplugged"));
    IndexUse use = findNeedle(Table.open(disk, singletonList(Disk.TOP), ALL), NEEDLE);
    assertEquals(0, use.filesPruned());
    assertTrue(use.warning().get().contains("unplugged"), use.warning().get());
    assertTrue(disk.open.isEmpty());
  }

  @ParameterizedTest
  @ValueSource(strings = {"write", "commit"})
  void anExceptionWhileWritingComesOutAndLeavesNoFile(String method) throws IOException {
    RuntimeException failure = new IllegalStateException("full");
    Index index = Index.of(failingInTheIndex(method, failure), Disk.TOP);
    assertSame(failure, assertThrows(RuntimeException.class, () -> index.update(IDS)));
    try (Stream<Path> left = Files.list(folder.resolve("_orcsieve"))) {
      assertFalse(left.findAny().isPresent());
    }
  }
}
