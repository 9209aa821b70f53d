package io.orcsieve;

import io.orcsieve.FileSystem.Entry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * The ORC files under some paths, with one schema. Hive's {@code key=value} folders are columns,
 * after those of the files. A table holds no file open, and can start any number of scans, from any
 * threads.
 *
 * <pre>{@code
 * ScanOptions options = new ScanOptions().withColumns("day");
 * try (Table table = Table.open(Paths.get("flows"), options); // flows/day=2023-11-14/part-0.orc
 *     Scan scan = table.scan(options);
 *     Batch first = scan.next()) {
 *   System.out.println(first.column(0).get(0)); // Prints 2023-11-14
 * }
 * }</pre>
 */
public final class Table implements AutoCloseable {
  /** One file, as it was listed. */
  public static final class File {
    private final Entry entry;

    private File(Entry entry) {
      this.entry = entry;
    }

    /** The file as its file system listed it. */
    public Entry entry() {
      return entry;
    }

    /** Where a file of the local disk is, starting with the table's folder. */
    public Path path() {
      return Paths.get(entry.path());
    }

    /** Its length. */
    public long sizeBytes() {
      return entry.sizeBytes();
    }

    /** Text that changes when the file is written again; empty if its file system gave none. */
    public String version() {
      return entry.version() == null ? "" : entry.version();
    }
  }

  private final Handle handle;

  /** Null for the local disk. */
  private final FileSystem fileSystem;

  private final Type schema;
  private final List<String> partitionColumns = new ArrayList<>();
  private final List<File> files = new ArrayList<>();

  /** With {@code folderAround}, the one path is a part of the table there. */
  private Table(FileSystem fileSystem, List<String> paths, String folderAround, ScanOptions options)
      throws IOException {
    OrcSieve.load();
    this.fileSystem = fileSystem;
    byte[] place =
        new Wire().list(paths, Wire::string).optional(folderAround, Wire::string).toBytes();
    try (HostFiles host = HostFiles.holdingExceptions(fileSystem)) {
      long table = options.bind((wire, lists) -> Native.tableOpen(place, wire, lists, host));
      handle = new Handle(this, "table", table);
    }
    ByteBuffer input = Wire.input(handle.call(Native::tableDescribe));
    schema = new Type(input);
    for (int left = Wire.count(input); left > 0; left--) {
      partitionColumns.add(Wire.text(input));
    }
    for (int left = Wire.count(input); left > 0; left--) {
      files.add(new File(Entry.read(input)));
    }
  }

  /**
   * Lists the files. The schema, timestamp unit, time zone and case sensitivity of {@code options}
   * hold for every scan of the table.
   *
   * <p>Without a schema, every file's tail is read and their columns are merged. With one, no file
   * is opened, and partition folders in which the filter of {@code options} cannot be true are left
   * out. Rows are filtered only by the filter that a scan is given. Partition columns that the
   * schema lacks are added to it, and need not prune. So {@code struct<>} gives a listing with only
   * those.
   */
  public static Table open(Path folder, ScanOptions options) throws IOException {
    return open(folder, folder, options);
  }

  /**
   * Opens only {@code part}, a file or folder inside {@code folder}, with the partition values that
   * it has there. Give it the whole table's schema, so that every part has the same columns.
   */
  public static Table open(Path folder, Path part, ScanOptions options) throws IOException {
    List<String> paths = Collections.singletonList(part.toFile().getPath());
    return new Table(null, paths, folder.toFile().getPath(), options);
  }

  /**
   * As {@link #open(Path, ScanOptions)}, for any number of files, folders and globs of the local
   * disk. A path that finds nothing is an error.
   */
  public static Table open(List<String> paths, ScanOptions options) throws IOException {
    return new Table(null, paths, null, options);
  }

  /** As {@link #open(List, ScanOptions)}, on {@code fileSystem}. */
  public static Table open(FileSystem fileSystem, List<String> paths, ScanOptions options)
      throws IOException {
    return new Table(Objects.requireNonNull(fileSystem), paths, null, options);
  }

  /** The files' columns and then the partition columns. */
  public Type schema() {
    handle.checkOpen();
    return schema;
  }

  /** The names of the schema's last columns, which come from the names of folders. */
  public List<String> partitionColumns() {
    handle.checkOpen();
    return Collections.unmodifiableList(partitionColumns);
  }

  /** The files, in the order of the paths and by name under each, without hidden and empty ones. */
  public List<File> files() {
    handle.checkOpen();
    return Collections.unmodifiableList(files);
  }

  /**
   * A task for each of the {@link #files}, with its partition values as constants, for {@link
   * Scan#open} in this process or another.
   */
  public List<FileTask> tasks() {
    return handle.call(
        table -> {
          List<FileTask> tasks = new ArrayList<>(files.size());
          for (int number = 0; number < files.size(); number++) {
            tasks.add(new FileTask(Native.tableTask(table, number)));
          }
          return tasks;
        });
  }

  /**
   * The {@link #tasks} that the table's {@link Index} does not rule out for the filter of {@code
   * options}, each with only the row groups that can match. Their scans still need that filter.
   */
  public MatchingTasks matchingTasks(ScanOptions options) throws IOException {
    try (HostFiles host = HostFiles.holdingExceptions(fileSystem)) {
      return new MatchingTasks(
          handle.call(
              table ->
                  options.bind(
                      (wire, lists) -> Native.tableMatchingTasks(table, wire, lists, host))));
    }
  }

  /**
   * Asks the table's {@link Index}, and scans the files in their order; a split applies to each. A
   * file that has changed since it was listed is an error.
   */
  public Scan scan(ScanOptions options) throws IOException {
    try (HostFiles host = HostFiles.holdingExceptions(fileSystem)) {
      long scan =
          handle.call(
              table -> options.bind((wire, lists) -> Native.tableScan(table, wire, lists, host)));
      return new Scan(scan, HostFiles.of(fileSystem));
    }
  }

  /** Frees the listing once no scan needs it. */
  @Override
  public void close() {
    handle.close();
  }
}
