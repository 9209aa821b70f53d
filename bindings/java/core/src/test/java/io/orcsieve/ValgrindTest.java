package io.orcsieve;

import static io.orcsieve.Support.ALL;
import static io.orcsieve.Support.TYPES;
import static java.util.Arrays.asList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs every unsafe block of crates/jni, and every kind of read of native memory, under Valgrind.
 */
class ValgrindTest {
  private static final String LAST_STEP = "Now a read after free, which Valgrind must see";

  @Test
  void onlyADeliberateReadAfterFreeIsReported(@TempDir Path folder) throws Exception {
    Support.require(
        Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
            .anyMatch(each -> Files.isExecutable(Paths.get(each, "valgrind"))),
        "valgrind is not installed");
    Stream<Object> valgrind =
        Stream.of(
            "valgrind",
            "--quiet",
            "--trace-children=yes",
            "--undef-value-errors=no",
            "--error-limit=no",
            "--leak-check=full",
            "--show-leak-kinds=definite",
            "--error-markers=BEGIN,END");
    Stream<Object> java =
        Support.javaCommand(
            folder,
            // The checks guess at the owner of a reference by reading around it.
            "-XX:-CheckJNICalls",
            "-Xint",
            "-Xmx8m",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
            "-Djava.library.path=" + Support.library().getParent(),
            Program.class.getName(),
            folder);
    String[] output = Support.run(Stream.concat(valgrind, java).toArray()).split(LAST_STEP, -1);
    assertEquals(2, output.length, output[0]);
    assertEquals(Collections.emptyList(), errors(output[0]));
    // Leaks are reported last.
    List<String> last = errors(output[1]);
    assertTrue(last.size() == 1 && last.get(0).contains("free'd"), last.toString());
  }

  /** Those that name the library, less the JVM's probes of the stack that it is about to use. */
  private static List<String> errors(String output) {
    return Arrays.stream(output.split("== BEGIN"))
        .filter(
            error -> error.contains("liborcsieve_jni") && !error.contains("below stack pointer"))
        .collect(Collectors.toList());
  }

  /** It does without JUnit, whose classes are slow to load under Valgrind. */
  static final class Program {
    private static final int ARROW_ARRAY_BYTES = 80;
    private static final int ARROW_SCHEMA_BYTES = 72;

    private Program() {}

    public static void main(String[] args) throws Exception {
      IOException failure = new IOException();
      try (OrcFile file =
          Support.openWith(
              TYPES,
              buffers -> {
                throw failure;
              })) {
        file.describe();
        check(false, "a failed read");
      } catch (IOException e) {
        check(e == failure, "a storage's own exception");
      }
      try {
        Type.parseSchema("a strng");
        check(false, "a wrong type");
      } catch (OrcSieveException e) {
        check(e.getMessage().contains("strng"), "an exception from native code");
      }

      // Batches of 5 rows start inside their buffers, and in the middle of bitmaps' bytes.
      ListSource lists = path -> "1\n2\n3\n5\n8\n13\n21\n34\n".getBytes("UTF-8");
      ScanOptions options =
          ALL.withFilter(Predicate.sql("VALUE_EXIST_IN_FILE(id, 'ids')", lists))
              .withSetting("batch_rows", 5);
      List<Object> ids = new ArrayList<>();
      ByteArrayOutputStream copy = new ByteArrayOutputStream();
      try (OrcFile file = OrcFile.open(new Support.Memory(TYPES));
          Scan scan = file.scan(options);
          OrcWriter writer = OrcWriter.create(copy, scan.schema(), new WriterOptions())) {
        for (Batch batch; (batch = scan.next()) != null; ) {
          List<List<Object>> rows = Support.rows(batch);
          rows.forEach(row -> ids.add(row.get(0)));
          for (int i = 0; i < rows.get(0).size(); i++) {
            readByAddress(batch.column(i));
          }
          long array = unsafe("allocateMemory", ARROW_ARRAY_BYTES);
          long schema = unsafe("allocateMemory", ARROW_SCHEMA_BYTES);
          batch.exportTo(array, schema);
          batch.close();
          // The export outlives the batch: read array->children[0]->buffers[1][0].
          long buffers = unsafe("getLong", unsafe("getLong", unsafe("getLong", array + 48)) + 40);
          check(
              unsafe("getInt", unsafe("getLong", buffers + 8)) == (Integer) rows.get(0).get(0),
              "an export");
          writer.write(array, schema);
        }
        writer.finish();
      }
      check(ids.equals(asList(1, 2, 3, 5, 8, 13, 21, 34)), "the listed rows");

      // The scan is freed with its file open.
      Disk disk = new Disk(Paths.get(args[0]));
      Files.write(disk.folder.resolve("copy.orc"), copy.toByteArray());
      try (Table table = Table.open(disk, asList(Disk.TOP + "/copy.orc"), ALL);
          Scan scan = table.scan(ALL.withMaskColumns("id"));
          Batch probe = scan.next()) {
        check(probe.rowCount() == ids.size(), "the rows that were written");
      }
      check(disk.closes == 2, "the files of a host");

      runOutOfHeap();

      long freed;
      try (OrcFile file = OrcFile.open(Support.small("people"));
          Scan scan = file.scan(ALL);
          Batch batch = scan.next()) {
        freed = batch.column(0).valuesAddress();
      }
      System.out.println(LAST_STEP);
      unsafe("getByte", freed);
    }

    /** Leaves the Java heap too little room for a summary that native code makes. */
    private static void runOutOfHeap() {
      RowBuffer keys = new RowBuffer(Type.parseSchema("key binary"));
      keys.setBytes(0, new byte[300_000], 0, 300_000).endRow();
      List<byte[]> ballast = new ArrayList<>(1000);
      try (Sampler sampler = new Sampler(keys.schema(), SamplerOptions.partitionBy("key"))) {
        sampler.update(keys);
        try {
          while (true) {
            ballast.add(new byte[100_000]);
          }
        } catch (OutOfMemoryError full) {
          ballast.remove(0);
        }
        sampler.finish();
        check(false, "a full heap");
      } catch (OutOfMemoryError e) {
        check(e.getMessage().contains("orcsieve"), "an error from native code");
      }
      check(keys.rowCount() == 1 && !ballast.isEmpty(), "what keeps the heap full");
    }

    /** Touches both ends of each buffer, by the lengths that engines are told to expect. */
    private static void readByAddress(Column column) throws ReflectiveOperationException {
      int size = column.size();
      touch(column.validityAddress(), (size + 7) / 8);
      touch(column.offsetsAddress(), 4 * (size + 1));
      touch(column.valuesAddress(), valueBytes(column, size));
      for (int i = 0; i < column.type().children().size(); i++) {
        readByAddress(column.child(i));
      }
    }

    private static int valueBytes(Column column, int size) {
      switch (column.type().kind()) {
        case BOOLEAN:
          return (size + 7) / 8;
        case STRING:
        case BINARY:
          return size == 0 ? 0 : column.offset(size - 1) + column.length(size - 1);
        case TINYINT:
        case UNION:
          return size;
        case SMALLINT:
          return 2 * size;
        case INT:
        case FLOAT:
        case DATE:
          return 4 * size;
        case DECIMAL:
          return 16 * size;
        default:
          return 8 * size;
      }
    }

    private static void touch(long address, int bytes) throws ReflectiveOperationException {
      if (address != 0 && bytes > 0) {
        unsafe("getByte", address);
        unsafe("getByte", address + bytes - 1);
      }
    }

    /** A method of {@code sun.misc.Unsafe}, which javac hides under {@code --release}. */
    private static long unsafe(String method, long argument) throws ReflectiveOperationException {
      Class<?> type = Class.forName("sun.misc.Unsafe");
      Field instance = type.getDeclaredField("theUnsafe");
      instance.setAccessible(true);
      return ((Number) type.getMethod(method, long.class).invoke(instance.get(null), argument))
          .longValue();
    }

    private static void check(boolean holds, String what) {
      if (!holds) {
        throw new AssertionError(what);
      }
    }
  }
}
