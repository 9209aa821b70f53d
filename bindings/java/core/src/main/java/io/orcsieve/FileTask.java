package io.orcsieve;

import io.orcsieve.FileSystem.Entry;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One file for {@link Scan#open} to read, and which of its rows and columns are the table's. A
 * {@link Table} plans tasks, and so can any catalog. Each {@code with} method returns a changed
 * copy.
 *
 * <p>Rows are numbered from 0 at the start of the file, whatever part of it a task reads.
 *
 * <pre>{@code
 * RowBuffer site = new RowBuffer(Type.parseSchema("site string"));
 * site.setString(0, "north").endRow();
 * long sizeBytes = Files.size(Paths.get("flows.orc"));
 * FileTask task = new FileTask(io.orcsieve.FileSystem.Entry.file("flows.orc", sizeBytes))
 *     .withConstants(site)
 *     .withRowsLeftOut(0, 1);
 *
 * Type schema = Type.parseSchema("record_id bigint, site string");
 * try (Scan scan = Scan.open(schema, Arrays.asList(task), new ScanOptions());
 *     Batch first = scan.next()) {
 *   System.out.println(first.column(0).get(0) + " " + first.column(1).get(0)); // Prints 2 north
 * }
 * }</pre>
 */
public final class FileTask implements Serializable {
  private static final long serialVersionUID = 1;

  /** How the top-level columns of a scan's schema find a file's. */
  public enum SchemaMatch {
    /** By name, except in files whose columns are all {@code _col0}, {@code _col1} and so on. */
    NAME,
    /** By position, without counting the constants. */
    POSITION,
    /** By the {@link Type#attributes attribute} {@code iceberg.id}, fields of structs too. */
    FIELD_ID
  }

  /** The task in the native library's form. */
  private final byte[] stored;

  /** Every row of {@code file}. Columns match as the scan's options say: by default, by name. */
  public FileTask(Entry file) {
    if (file.isFolder()) {
      throw OrcSieveException.invalid(file + ": a task reads a file, not a folder");
    }
    OrcSieve.load();
    stored = Native.taskCreate(file.write(new Wire()).toBytes());
  }

  FileTask(byte[] stored) {
    this.stored = stored;
  }

  /** Reads what {@link #toBytes} gave. Damaged bytes, and another release's, are an error. */
  public static FileTask fromBytes(byte[] bytes) {
    FileTask task = new FileTask(bytes.clone());
    task.describe();
    return task;
  }

  /** The task, to send to another process of the same release. It is not a format to keep. */
  public byte[] toBytes() {
    return stored.clone();
  }

  /**
   * Reads only the stripes that start at or after {@code start} and before {@code end}, so that
   * ranges which tile a file return each row once.
   */
  public FileTask withSplit(long start, long end) {
    return changed(new Wire().string("split").number(start).number(end));
  }

  /**
   * Gives some columns one value in all rows, such as a partition's, in place of any earlier
   * constants. They win over the file's columns of those names. {@code row} must be one row, and
   * the scan's schema must have its columns, with the same types.
   */
  public FileTask withConstants(Rows row) {
    OrcSieve.load();
    byte[] changed = row.withParts(parts -> Native.taskWithConstants(stored, parts));
    return new FileTask(changed);
  }

  /** Says how the columns of the scan's schema find the file's. */
  public FileTask withSchemaMatch(SchemaMatch match) {
    return changed(new Wire().string("schema_match").string(match.name()));
  }

  /**
   * Reads only these row groups. They are numbered from 0 through the whole file, and a stripe
   * without a row index is one. A number that the file lacks fails the scan.
   */
  public FileTask withRowGroups(long... numbers) {
    return changed(new Wire().string("row_groups").numbers(numbers));
  }

  /**
   * Leaves out the rows at these positions, such as deleted ones, in place of any earlier
   * positions. No filter or mask sees them.
   */
  public FileTask withRowsLeftOut(long... positions) {
    return changed(new Wire().string("rows_left_out").numbers(positions));
  }

  /** Leaves out the rows before this position, to resume where {@link Scan#rowReached} says. */
  public FileTask withFirstRow(long position) {
    return changed(new Wire().string("first_row").number(position));
  }

  private FileTask changed(Wire change) {
    OrcSieve.load();
    return new FileTask(Native.taskChange(stored, change.toBytes()));
  }

  /** The file's path, size and version. */
  public Entry file() {
    return describe().file;
  }

  /** The start of the byte range in which the stripes to read start. */
  public long splitStart() {
    return describe().splitStart;
  }

  /** The end of that range, which is at most the file's size. */
  public long splitEnd() {
    return describe().splitEnd;
  }

  /** The only row groups to read, ascending, or null for all. */
  public long[] rowGroups() {
    return describe().rowGroups;
  }

  /** Each constant column's value, as {@link Column#get} gives it. */
  public Map<String, Object> constants() {
    Map<String, Object> constants = new LinkedHashMap<>();
    Type schema = describe().constantColumns;
    if (schema != null) {
      try (Batch row = new Batch(Native.taskConstants(stored), schema, null)) {
        List<String> names = schema.names();
        for (int i = 0; i < names.size(); i++) {
          constants.put(names.get(i), row.column(i).get(0));
        }
      }
    }
    return constants;
  }

  private Description describe() {
    OrcSieve.load();
    return new Description(Wire.input(Native.taskDescribe(stored)));
  }

  private static final class Description {
    final Entry file;
    final long splitStart;
    final long splitEnd;
    final long[] rowGroups;
    final Type constantColumns;

    Description(ByteBuffer input) {
      file = Entry.read(input);
      splitStart = input.getLong();
      splitEnd = input.getLong();
      rowGroups = Wire.count(input) > 0 ? Wire.numbers(input) : null;
      constantColumns = input.hasRemaining() ? new Type(input) : null;
    }
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof FileTask && Arrays.equals(stored, ((FileTask) other).stored);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(stored);
  }

  @Override
  public String toString() {
    Description task = describe();
    return task.file + " from byte " + task.splitStart + " to " + task.splitEnd;
  }
}
