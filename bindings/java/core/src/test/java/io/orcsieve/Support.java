package io.orcsieve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.function.Executable;

final class Support {
  static final Path ROOT = Paths.get(System.getProperty("orcsieve.root")).normalize();
  static final Path FLOWS = ROOT.resolve("tests/data/flows-sample.orc");
  static final Path TYPES = ROOT.resolve("tests/fixtures/types.zlib.orc");
  static final ScanOptions ALL = new ScanOptions();

  private Support() {}

  static Path small(String name) {
    return ROOT.resolve("tests/data/cli/" + name + ".orc");
  }

  /** Ids from 0 in a column {@code record_id}, in row groups of 100 and stripes of 1,000. */
  static Path writeIds(Path path, int count) throws IOException {
    RowBuffer rows = new RowBuffer(Type.parseSchema("record_id bigint"));
    for (int id = 0; id < count; id++) {
      rows.setLong(0, id).endRow();
    }
    WriterOptions options =
        new WriterOptions().withSetting("row_group_rows", 100).withSetting("stripe_rows", 1000);
    try (OrcWriter writer = OrcWriter.create(path, rows.schema(), options)) {
      writer.write(rows);
      writer.finish();
    }
    return path;
  }

  /** This platform's library among the compiled classes. */
  static Path library() throws URISyntaxException {
    String name = OrcSieve.resource(System.getProperty("os.name"), System.getProperty("os.arch"));
    return Paths.get(OrcSieve.class.getResource(name).toURI());
  }

  /** Skips a test that lacks something, but fails it in CI. */
  static void require(boolean isPresent, String remedy) {
    assertTrue(isPresent || System.getenv("CI") == null, remedy);
    if (!isPresent) {
      System.out.println("skipped: " + remedy);
    }
    assumeTrue(isPresent, remedy);
  }

  static void compile(Path target, Stream<Path> sources) {
    Stream<String> options =
        Stream.of(
            "--release",
            "8",
            "-Xlint:all,-options,-path",
            "-Werror",
            "-proc:none",
            "-d",
            target.toString());
    String[] arguments = Stream.concat(options, sources.map(Path::toString)).toArray(String[]::new);
    assertEquals(0, ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments));
  }

  /** A file in memory, which counts what it is asked for. */
  static class Memory implements Storage {
    final byte[] bytes;
    final Set<Thread> threads = new HashSet<>();
    long bytesRead;
    int mostRanges;

    Memory(Path path) throws IOException {
      this(Files.readAllBytes(path));
    }

    Memory(byte[] bytes) {
      this.bytes = bytes;
    }

    @Override
    public String name() {
      return "memory:/é😀.orc";
    }

    @Override
    public long sizeBytes() {
      return bytes.length;
    }

    @Override
    public void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException {
      threads.add(Thread.currentThread());
      mostRanges = Math.max(mostRanges, offsets.length);
      for (int i = 0; i < offsets.length; i++) {
        bytesRead += buffers[i].remaining();
        buffers[i].put(bytes, (int) offsets[i], buffers[i].remaining());
      }
    }
  }

  /** A file whose reads, after its tail's, start with {@code first}. */
  static OrcFile openWith(Path path, BeforeRead first) throws IOException {
    AtomicBoolean isOpen = new AtomicBoolean();
    OrcFile file =
        OrcFile.open(
            new Memory(path) {
              @Override
              public void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException {
                if (isOpen.get()) {
                  first.run(buffers);
                }
                super.readRanges(offsets, buffers);
              }
            });
    isOpen.set(true);
    return file;
  }

  interface BeforeRead {
    void run(ByteBuffer[] buffers) throws IOException;
  }

  static List<List<Object>> rows(Path path, ScanOptions options) throws IOException {
    try (OrcFile file = OrcFile.open(path);
        Scan scan = file.scan(options)) {
      return rows(scan);
    }
  }

  static List<List<Object>> rows(Scan scan) throws IOException {
    List<List<Object>> rows = new ArrayList<>();
    for (Batch next; (next = scan.next()) != null; ) {
      try (Batch batch = next) {
        rows.addAll(rows(batch));
      }
    }
    return rows;
  }

  /** Binary values become buffers, which compare by content. */
  static List<List<Object>> rows(Batch batch) {
    List<List<Object>> rows = new ArrayList<>();
    for (int row = 0; row < batch.rowCount(); row++) {
      List<Object> values = new ArrayList<>();
      for (int column = 0; column < batch.schema().children().size(); column++) {
        Object value = batch.column(column).get(row);
        values.add(value instanceof byte[] ? ByteBuffer.wrap((byte[]) value) : value);
      }
      rows.add(values);
    }
    return rows;
  }

  static List<Object> firstColumn(List<List<Object>> rows) {
    return rows.stream().map(row -> row.get(0)).collect(Collectors.toList());
  }

  static void assertFails(OrcSieveException.Kind kind, String message, Executable call) {
    OrcSieveException error = assertThrows(OrcSieveException.class, call);
    assertEquals(kind, error.kind(), error.getMessage());
    assertTrue(error.getMessage().contains(message), error.getMessage());
  }

  static void assertInvalid(String message, Executable call) {
    assertFails(OrcSieveException.Kind.INVALID_ARGUMENT, message, call);
  }

  static <T> T shipped(T value, Class<T> type) throws IOException, ClassNotFoundException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream output = new ObjectOutputStream(bytes)) {
      output.writeObject(value);
    }
    return type.cast(
        new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray())).readObject());
  }

  /** Runs a program, and gives what it wrote to both of its outputs. */
  static String run(Object... command) throws IOException, InterruptedException {
    String[] words = Arrays.stream(command).map(Object::toString).toArray(String[]::new);
    Process process = new ProcessBuilder(words).redirectErrorStream(true).start();
    String output;
    try (BufferedReader lines =
        new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
      output = lines.lines().collect(Collectors.joining("\n"));
    }
    assertEquals(0, process.waitFor(), output);
    return output;
  }

  /** Runs another JVM, and fails if its JNI checks complain, which they do only in print. */
  static String java(Path moreClasses, Object... arguments)
      throws IOException, InterruptedException {
    String output = run(javaCommand(moreClasses, arguments).toArray());
    assertFalse(output.toLowerCase(Locale.ROOT).contains("warning"), output);
    return output;
  }

  static Stream<Object> javaCommand(Path moreClasses, Object... arguments) {
    Stream<Object> start =
        Stream.of(
            Paths.get(System.getProperty("java.home"), "bin", "java"),
            "-XX:+IgnoreUnrecognizedVMOptions",
            "--enable-native-access=ALL-UNNAMED",
            "-Xcheck:jni",
            "-XX:TieredStopAtLevel=1",
            "-Dorcsieve.root=" + ROOT,
            "-cp",
            moreClasses + File.pathSeparator + System.getProperty("java.class.path"));
    return Stream.concat(start, Arrays.stream(arguments));
  }
}
