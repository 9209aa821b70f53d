package io.orcsieve;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** What building an {@link Index} did. A file counts once for each column. */
public final class IndexReport implements Serializable {
  private static final long serialVersionUID = 1;

  /** A file that could not be indexed, and that every scan reads. */
  public static final class SkippedFile implements Serializable {
    private static final long serialVersionUID = 1;

    private final String path;
    private final String column;
    private final String cause;

    private SkippedFile(ByteBuffer input) {
      path = Wire.text(input);
      column = Wire.text(input);
      cause = Wire.text(input);
    }

    /** Its path or URL. */
    public String path() {
      return path;
    }

    /** The column that it is not covered for. */
    public String column() {
      return column;
    }

    /** Why. The text names the file. */
    public String cause() {
      return cause;
    }
  }

  private final long filesAdded;
  private final long rowsAdded;
  private final long filesDropped;
  private final long segmentsRewritten;
  private final String[] damage;
  private final SkippedFile[] skipped;

  IndexReport(ByteBuffer input) {
    filesAdded = input.getLong();
    rowsAdded = input.getLong();
    filesDropped = input.getLong();
    segmentsRewritten = input.getLong();
    damage = Wire.<String>list(input, Wire::text).toArray(new String[0]);
    skipped = Wire.list(input, SkippedFile::new).toArray(new SkippedFile[0]);
  }

  /** The files that were read. */
  public long filesAdded() {
    return filesAdded;
  }

  /** The rows in those. */
  public long rowsAdded() {
    return rowsAdded;
  }

  /** The files whose keys were taken out: they are gone, have changed or were covered twice. */
  public long filesDropped() {
    return filesDropped;
  }

  /** The segments that were merged or written again. */
  public long segmentsRewritten() {
    return segmentsRewritten;
  }

  /** Why each damaged segment was deleted. */
  public List<String> damage() {
    return Collections.unmodifiableList(Arrays.asList(damage));
  }

  /** The files that were left out. */
  public List<SkippedFile> skipped() {
    return Collections.unmodifiableList(Arrays.asList(skipped));
  }
}
