package io.orcsieve;

import io.orcsieve.FileSystem.Entry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * An exact index from the keys of some columns to the files and row groups that hold them, in the
 * folder {@code _orcsieve} of a table. A {@link Table} uses it unasked. The whole filter still
 * runs, and a file that is new or may have changed is scanned.
 *
 * <p>Any number of threads and processes may use and update it at once, and any may be killed.
 *
 * <pre>{@code
 * Index.of(Paths.get("flows")).update(new IndexOptions().withColumns("ip"));
 *
 * ScanOptions options = new ScanOptions().withFilter(Predicate.sql("ip = '203.0.113.9'"));
 * try (Table table = Table.open(Paths.get("flows"), options)) {
 *   System.out.println(table.matchingTasks(options).tasks().size()); // Prints 0
 * }
 * }</pre>
 */
public final class Index {
  /** Null for the local disk. */
  private final FileSystem fileSystem;

  private final String folder;

  private Index(FileSystem fileSystem, String folder) {
    this.fileSystem = fileSystem;
    this.folder = Objects.requireNonNull(folder);
  }

  /** That of the table in {@code folder}, whether or not it exists yet. Nothing is read. */
  public static Index of(Path folder) {
    return new Index(null, folder.toFile().getPath());
  }

  /** As {@link #of(Path)}, on {@code fileSystem}. */
  public static Index of(FileSystem fileSystem, String folder) {
    return new Index(Objects.requireNonNull(fileSystem), folder);
  }

  /**
   * Reads the files that are new or have changed, takes out the keys of those that are gone, builds
   * damaged parts again and merges segments. A file that is not valid ORC is {@link
   * IndexReport#skipped skipped}. A new column that no file has, or whose type cannot be indexed,
   * is an error.
   */
  public IndexReport update(IndexOptions options) throws IOException {
    return new IndexReport(call(options.write(request("update"))));
  }

  /** The names of the indexed columns. It costs one listing. */
  public List<String> columns() throws IOException {
    return Wire.list(call(request("columns")), Wire::text);
  }

  /** The indexed columns, what each covers and its size. */
  public IndexStatus status() throws IOException {
    return new IndexStatus(call(request("status")));
  }

  /** Deletes the index of {@code columns}, or with none all of it. */
  public void remove(String... columns) throws IOException {
    call(request("remove").list(Arrays.asList(columns), Wire::string));
  }

  /**
   * As {@link Table#matchingTasks}, for a planner that lists {@code files} itself. The filter is
   * bound to {@code schema} as in {@link Scan#open}. A file is looked up only if its path starts
   * with the table's, and it has the {@link Entry#withTag tag} or {@link Entry#withChangeTime time}
   * that was indexed.
   */
  public MatchingTasks narrow(Type schema, List<Entry> files, ScanOptions options)
      throws IOException {
    OrcSieve.load();
    Wire start = schema.writeSchema(new Wire().string(folder));
    byte[] plan = start.list(files, (to, file) -> file.write(to)).toBytes();
    try (HostFiles host = HostFiles.holdingExceptions(fileSystem)) {
      return new MatchingTasks(
          options.bind((wire, lists) -> Native.indexNarrow(plan, wire, lists, host)));
    }
  }

  /**
   * The first of three steps that spread an {@link #update} over a cluster: for each column, the
   * files to {@link #add}. Afterwards {@link #tidy} each column.
   */
  public Map<String, List<Entry>> pending(IndexOptions options) throws IOException {
    ByteBuffer input = call(options.write(request("pending")));
    Map<String, List<Entry>> pending = new LinkedHashMap<>();
    for (int left = Wire.count(input); left > 0; left--) {
      pending.put(Wire.text(input), Wire.list(input, Entry::read));
    }
    return pending;
  }

  /**
   * Indexes {@code column} of the files at {@code paths}, as they are now. Until the column is
   * tidied, the new segments may be private to their owner.
   */
  public IndexReport add(String column, List<String> paths, IndexOptions options)
      throws IOException {
    Wire request = request("add").string(column).list(paths, Wire::string);
    return new IndexReport(call(options.write(request)));
  }

  /** Takes the keys of files that are gone out of one column's index, and merges its segments. */
  public IndexReport tidy(String column, IndexOptions options) throws IOException {
    return new IndexReport(call(options.write(request("tidy").string(column))));
  }

  private Wire request(String method) {
    return new Wire().string(folder).string(method);
  }

  private ByteBuffer call(Wire request) throws IOException {
    OrcSieve.load();
    try (HostFiles host = HostFiles.holdingExceptions(fileSystem)) {
      return Wire.input(Native.indexCall(request.toBytes(), host));
    }
  }
}
