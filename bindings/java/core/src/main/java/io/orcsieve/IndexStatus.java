package io.orcsieve;

import java.nio.ByteBuffer;
import java.util.List;

/** A table, and how much of it its {@link Index} covers. */
public final class IndexStatus {
  /** The index of one column. */
  public static final class IndexedColumn {
    private final String name;
    private final long filesCovered;
    private final long rowsCovered;
    private final long filesOutdated;
    private final long segments;
    private final long sizeBytes;
    private final List<String> faults;

    private IndexedColumn(ByteBuffer input) {
      name = Wire.text(input);
      filesCovered = input.getLong();
      rowsCovered = input.getLong();
      filesOutdated = input.getLong();
      segments = input.getLong();
      sizeBytes = input.getLong();
      faults = Wire.list(input, Wire::text);
    }

    /** The column's name. */
    public String name() {
      return name;
    }

    /** The files that it covers as they are now. A scan reads all others. */
    public long filesCovered() {
      return filesCovered;
    }

    /** The rows in those. */
    public long rowsCovered() {
      return rowsCovered;
    }

    /** The files whose keys it still holds although they are gone or have changed. */
    public long filesOutdated() {
      return filesOutdated;
    }

    /** How many segments it has. */
    public long segments() {
      return segments;
    }

    /** Their size. */
    public long sizeBytes() {
      return sizeBytes;
    }

    /** Why each segment that is passed over cannot be read. */
    public List<String> faults() {
      return faults;
    }
  }

  private final long files;
  private final long sizeBytes;
  private final List<IndexedColumn> columns;

  IndexStatus(ByteBuffer input) {
    files = input.getLong();
    sizeBytes = input.getLong();
    columns = Wire.list(input, IndexedColumn::new);
  }

  /** The table's files. */
  public long files() {
    return files;
  }

  /** Their size. */
  public long sizeBytes() {
    return sizeBytes;
  }

  /** The indexed columns, by name. There are none without an index. */
  public List<IndexedColumn> columns() {
    return columns;
  }
}
