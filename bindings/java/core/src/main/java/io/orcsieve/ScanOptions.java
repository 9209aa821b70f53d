package io.orcsieve;

import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;

/** What a scan reads, and with what means. Each {@code with} method returns a changed copy. */
public final class ScanOptions implements Serializable {
  private static final long serialVersionUID = 1;

  private final TreeMap<String, String> settings;
  private final ColumnPath[] columns;
  private final ColumnPath[] maskColumns;
  private final Predicate filter;

  /** Every row and column. */
  public ScanOptions() {
    this(new TreeMap<>(), null, null, null);
  }

  private ScanOptions(
      TreeMap<String, String> settings,
      ColumnPath[] columns,
      ColumnPath[] maskColumns,
      Predicate filter) {
    this.settings = settings;
    this.columns = columns;
    this.maskColumns = maskColumns;
    this.filter = filter;
  }

  /** Keeps only the rows for which {@code filter} is true, in place of any earlier filter. */
  public ScanOptions withFilter(Predicate filter) {
    return new ScanOptions(settings, columns, maskColumns, Objects.requireNonNull(filter));
  }

  /** Returns these columns, in this order. With none, batches only count rows. */
  public ScanOptions withColumns(String... names) {
    return withColumns(paths(names));
  }

  /** Returns these columns. A struct's field comes as a column of its own. */
  public ScanOptions withColumns(List<ColumnPath> paths) {
    return new ScanOptions(settings, paths.toArray(new ColumnPath[0]), maskColumns, filter);
  }

  /**
   * Lets the caller filter too: {@link Scan#next} offers these columns of the rows that passed the
   * filter, before any others are fetched.
   */
  public ScanOptions withMaskColumns(String... names) {
    return withMaskColumns(paths(names));
  }

  /** Mask columns that may be fields of structs. */
  public ScanOptions withMaskColumns(List<ColumnPath> paths) {
    return new ScanOptions(settings, columns, paths.toArray(new ColumnPath[0]), filter);
  }

  /**
   * Reads the file as {@code schema}, text for {@link Type#parseSchema}, matching columns by name.
   * One that the file lacks is null, a narrower one is widened, and any other difference of type is
   * an error.
   */
  public ScanOptions withSchema(String schema) {
    return withSetting("schema", schema).withSetting("schema_match", "name");
  }

  /** Like {@link #withSchema}, but matches the top-level columns by position. */
  public ScanOptions withSchemaByPosition(String schema) {
    return withSetting("schema", schema).withSetting("schema_match", "position");
  }

  /**
   * Reads only the stripes that start at or after {@code start} and before {@code end}, so that
   * ranges which tile a file return each row once.
   */
  public ScanOptions withSplit(long start, long end) {
    return withSetting("split_start", start).withSetting("split_end", end);
  }

  /** Whether a {@link Table} uses its {@link Index}, as it does by default. */
  public ScanOptions withIndex(boolean usesIndex) {
    return withSetting("index", usesIndex);
  }

  /** Adds a column to the result, after the others, with the path of each row's file. */
  public ScanOptions withFileColumn(String name) {
    return withSetting("file_column", name);
  }

  /** Adds a last column to the result, a {@code bigint} with each row's number in its file. */
  public ScanOptions withPositionColumn(String name) {
    return withSetting("position_column", name);
  }

  /**
   * Sets an option to the text of {@code value}. A wrong name or value fails when the options are
   * used.
   *
   * <ul>
   *   <li>{@code batch_rows}: the most rows in a batch
   *   <li>{@code limit}: the most rows in all
   *   <li>{@code case_sensitive}: {@code true}, or by default {@code false}
   *   <li>{@code timestamp_unit}: {@code auto}, {@code s}, {@code ms}, {@code us}, {@code ns}, or
   *       {@code exact} for seconds as {@code decimal(38,9)}
   *   <li>{@code time_zone}: the zone that wall-clock timestamps are in, which makes them instants
   *   <li>{@code memory_bytes}: caps the scan's native memory, returned batches aside
   *   <li>{@code io_policy}: {@code local} or {@code remote}, in place of {@link
   *       Storage#hasCheapRequests}
   *   <li>{@code max_gap_bytes}, {@code max_waste_ratio}: how far apart ranges may be to be read as
   *       one, and the share of bytes that this may add
   *   <li>{@code threads}: native threads that decode a local path; a {@link Storage} or {@link
   *       FileSystem} is always scanned on the calling thread alone
   * </ul>
   */
  public ScanOptions withSetting(String name, Object value) {
    return new ScanOptions(Wire.with(settings, name, value), columns, maskColumns, filter);
  }

  private static List<ColumnPath> paths(String[] names) {
    return Arrays.asList(Arrays.stream(names).map(ColumnPath::of).toArray(ColumnPath[]::new));
  }

  Wire writeSettings() {
    return new Wire().settings(settings);
  }

  <T> T bind(Predicate.Binder<T> binder) throws IOException {
    Wire wire = writeSettings();
    for (ColumnPath[] paths : Arrays.asList(columns, maskColumns)) {
      wire.number(paths == null ? 0 : 1);
      if (paths != null) {
        wire.list(Arrays.asList(paths), (to, path) -> path.write(to));
      }
    }
    wire.number(filter == null ? 0 : 1);
    return filter == null ? binder.bind(wire.toBytes(), null) : filter.bind(wire, binder);
  }
}
