package io.orcsieve;

import java.io.Serializable;
import java.util.TreeMap;

/** How an {@link OrcWriter} lays its file out. {@link #withSetting} returns a changed copy. */
public final class WriterOptions implements Serializable {
  private static final long serialVersionUID = 1;

  private final TreeMap<String, String> settings;

  /** Zstandard, row groups of 10,000 rows, stripes of 64 MiB, and no bloom filters. */
  public WriterOptions() {
    this(new TreeMap<>());
  }

  private WriterOptions(TreeMap<String, String> settings) {
    this.settings = settings;
  }

  /**
   * Sets an option to the text of {@code value}. A wrong name or value fails when the writer is
   * made.
   *
   * <ul>
   *   <li>{@code compression}: {@code none}, {@code zlib}, {@code snappy}, {@code lz4}, {@code
   *       zstd} or {@code brotli}
   *   <li>{@code compression_level}: the codec's level
   *   <li>{@code chunk_bytes}: the most bytes in a compression chunk before compression
   *   <li>{@code row_group_rows}: the rows in a row group, the unit that a scan can skip
   *   <li>{@code stripe_bytes}, {@code stripe_rows}: a stripe ends at either
   *   <li>{@code bloom_columns}: the columns that get bloom filters, with commas between them
   *   <li>{@code bloom_fpp}: how often a bloom filter admits an absent value
   * </ul>
   */
  public WriterOptions withSetting(String name, Object value) {
    return new WriterOptions(Wire.with(settings, name, value));
  }

  Wire write(Wire wire) {
    return wire.settings(settings);
  }
}
