package io.orcsieve.trino;

import io.orcsieve.FileLayout;
import io.orcsieve.FileSystem.Entry;
import io.orcsieve.FileTask;
import io.orcsieve.OrcFile;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import io.orcsieve.Type;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInputFile;
import io.trino.filesystem.local.LocalInputFile;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Where the folder catalog's files are: on a disk that the library reads itself, or in Trino's. */
sealed interface Store {
  /** The paths of those directly inside, without a slash at the end. */
  List<String> folders(String parent) throws IOException;

  /** Empty if there is no such file. */
  Optional<String> readText(String path) throws IOException;

  Table table(String folder, ScanOptions options, boolean readsTails) throws IOException;

  Scan scan(Type schema, FileTask task, ScanOptions options) throws IOException;

  FileStorage storage(Entry file);

  /** Ascending offsets inside the file, at which a split may begin. */
  long[] cuts(Entry file) throws IOException;

  record Disk() implements Store {
    @Override
    public List<String> folders(String parent) throws IOException {
      try (Stream<Path> children = Files.list(Path.of(parent))) {
        return children.filter(Files::isDirectory).map(Path::toString).toList();
      } catch (UncheckedIOException e) {
        throw e.getCause();
      }
    }

    @Override
    public Optional<String> readText(String path) throws IOException {
      Path file = Path.of(path);
      return Files.exists(file) ? Optional.of(Files.readString(file)) : Optional.empty();
    }

    @Override
    public Table table(String folder, ScanOptions options, boolean readsTails) throws IOException {
      return Table.open(Path.of(folder), options);
    }

    @Override
    public Scan scan(Type schema, FileTask task, ScanOptions options) throws IOException {
      return Scan.open(schema, List.of(task), options);
    }

    @Override
    public FileStorage storage(Entry file) {
      TrinoInputFile input = new LocalInputFile(new File(file.path()));
      return new FileStorage(input, file.sizeBytes(), Runnable::run);
    }

    @Override
    public long[] cuts(Entry file) throws IOException {
      try (OrcFile orc = OrcFile.open(Path.of(file.path()))) {
        return orc.describe().stripes().stream()
            .skip(1)
            .mapToLong(FileLayout.Stripe::offset)
            .toArray();
      }
    }
  }

  record OfTrino(TrinoFileSystem fileSystem, Executor executor) implements Store {
    private static final long CUT_BYTES = 1 << 20;

    @Override
    public List<String> folders(String parent) throws IOException {
      return fileSystem.listDirectories(Location.of(parent + "/")).stream()
          .map(folder -> folder.toString().replaceFirst("/$", ""))
          .toList();
    }

    @Override
    public Optional<String> readText(String path) throws IOException {
      try (InputStream text = fileSystem.newInputFile(Location.of(path)).newStream()) {
        return Optional.of(new String(text.readAllBytes(), StandardCharsets.UTF_8));
      } catch (FileNotFoundException _) {
        return Optional.empty();
      }
    }

    @Override
    public Table table(String folder, ScanOptions options, boolean readsTails) throws IOException {
      TrinoFiles files = new TrinoFiles(fileSystem, folder, executor);
      return Table.open(readsTails ? files.readingTailsAhead() : files, List.of(folder), options);
    }

    @Override
    public Scan scan(Type schema, FileTask task, ScanOptions options) throws IOException {
      TrinoFiles files = new TrinoFiles(fileSystem, task.file().path(), executor);
      return Scan.open(files, schema, List.of(task), options);
    }

    @Override
    public FileStorage storage(Entry file) {
      TrinoInputFile input = fileSystem.newInputFile(Location.of(file.path()), file.sizeBytes());
      return new FileStorage(input, file.sizeBytes(), executor);
    }

    /**
     * Finding the stripes would take the coordinator a request for each, and any offset will do.
     */
    @Override
    public long[] cuts(Entry file) {
      return LongStream.iterate(CUT_BYTES, at -> at < file.sizeBytes(), at -> at + CUT_BYTES)
          .toArray();
    }
  }
}
