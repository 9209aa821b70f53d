package io.orcsieve;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * A running scan. Rows come in file order. {@link #cancel}, {@link #metrics} and {@link #close} may
 * be called from any thread while another is in {@link #next}.
 *
 * <p>This one has a filter written in Java:
 *
 * <pre>{@code
 * ScanOptions options = new ScanOptions().withMaskColumns("ip");
 * try (OrcFile file = OrcFile.open(Paths.get("flows.orc")); Scan scan = file.scan(options)) {
 *   for (Batch next; (next = scan.next()) != null; ) {
 *     try (Batch batch = next) {
 *       if (batch.isProbe()) {
 *         BitSet keep = new BitSet();
 *         for (int row = 0; row < batch.rowCount(); row++) {
 *           keep.set(row, batch.column(0).getString(row).startsWith("97.134."));
 *         }
 *         scan.submitMask(keep);
 *       }
 *     }
 *   }
 *   System.out.println(scan.metrics().get("rows_out")); // Prints 3
 * }
 * }</pre>
 */
public final class Scan implements AutoCloseable {
  private final Handle handle;

  /** Null on the local disk. */
  private final HostFiles host;

  private final Type schema;
  private final Type probeSchema;

  /** Lets native code tell that a batch was lost on its way here, as on a full heap. */
  private volatile long batchesTaken;

  Scan(long address, HostFiles host) {
    this.host = host;
    handle = new Handle(this, "scan", address);
    ByteBuffer input = Wire.input(handle.call(Native::scanSchemas));
    schema = new Type(input);
    probeSchema = input.hasRemaining() ? new Type(input) : null;
  }

  /**
   * Starts a scan of {@code tasks} on the local disk, in their order. {@link FileTask} has an
   * example.
   *
   * <p>Filters and columns are bound to {@code schema}, with its units and zones of time, in place
   * of any schema in {@code options}. A column that a file lacks is null, a narrower one is
   * widened, and any other difference of type is an error. For a table's tasks, give {@link
   * Table#schema} and the settings that the table was opened with.
   */
  public static Scan open(Type schema, List<FileTask> tasks, ScanOptions options)
      throws IOException {
    return ofTasks(null, schema, tasks, options);
  }

  /** As {@link #open(Type, List, ScanOptions)}, with each file opened when the scan gets to it. */
  public static Scan open(
      FileSystem fileSystem, Type schema, List<FileTask> tasks, ScanOptions options)
      throws IOException {
    return ofTasks(HostFiles.of(Objects.requireNonNull(fileSystem)), schema, tasks, options);
  }

  private static Scan ofTasks(
      HostFiles host, Type schema, List<FileTask> tasks, ScanOptions options) throws IOException {
    OrcSieve.load();
    byte[] plan =
        schema
            .writeSchema(new Wire())
            .list(tasks, (to, task) -> to.bytes(task.toBytes()))
            .toBytes();
    long scan = options.bind((wire, lists) -> Native.scanTasks(plan, wire, lists, host != null));
    return new Scan(scan, host);
  }

  /** The columns of the result. */
  public Type schema() {
    handle.checkOpen();
    return schema;
  }

  /** The columns of probes, or null if the scan has no mask columns. */
  public Type probeSchema() {
    handle.checkOpen();
    return probeSchema;
  }

  /** Which part of the filter runs at which stage, as lines of text for a person. */
  public String explain() {
    return Wire.text(call(Native::scanExplain));
  }

  /** What the table's {@link Index} did for a scan that a {@link Table} started. */
  public IndexUse indexUse() {
    return new IndexUse(Wire.input(call(Native::scanIndexUse)));
  }

  /**
   * The next batch, which the caller closes, or null at the end. With mask columns it may be {@link
   * Batch#isProbe a probe}. A scan that has failed keeps failing.
   */
  public Batch next() throws IOException {
    Object[] parts = call(scan -> Native.scanStep(scan, host, batchesTaken));
    if (parts == null) {
      return null;
    }
    Batch batch = new Batch(parts, schema, probeSchema);
    batchesTaken++;
    return batch;
  }

  /**
   * Answers the last probe with the rows of it to keep. A bit past its last row is an error that
   * leaves the probe open.
   */
  public void submitMask(BitSet keep) throws IOException {
    byte[] bits = keep.toByteArray();
    try {
      handle.run(scan -> Native.scanSubmitMask(scan, bits, host));
    } finally {
      closeFilesIfFreed();
    }
  }

  /**
   * The figures so far: {@code bytes_read}, {@code requests}, {@code peak_memory_bytes}, {@code
   * bytes_total}, {@code bytes_done}, {@code rows_total}, {@code rows_probed}, {@code rows_masked},
   * {@code rows_out}, {@code files_total}, {@code files_pruned}, {@code stripes_total}, {@code
   * stripes_pruned}, {@code stripes_without_match}, {@code row_groups_total}, {@code
   * row_groups_pruned_by_statistics}, {@code row_groups_pruned_by_bloom}, {@code
   * row_groups_without_match} and {@code row_groups_read}. Later releases may add more.
   */
  public Map<String, Long> metrics() {
    ByteBuffer input = Wire.input(call(Native::scanMetrics));
    Map<String, Long> metrics = new LinkedHashMap<>();
    for (int left = Wire.count(input); left > 0; left--) {
      metrics.put(Wire.text(input), input.getLong());
    }
    return metrics;
  }

  /**
   * The number of the task or file that {@link #rowReached} is in, from 0 in the order of the scan.
   */
  public int taskReached() {
    return Wire.count(reached());
  }

  /**
   * Where to resume, after a failure too: every row before this one, counted from 0 at the start of
   * its file, has been returned or ruled out, and no later one has been returned. It is the task's
   * first row until the scan returns a row or fails in a stripe, even in a split that starts later.
   *
   * <p>The rest of the result is a scan of the tasks from {@link #taskReached} on, the first of
   * them {@link FileTask#withFirstRow from this row}, or from its earlier first row if that is
   * later.
   */
  public long rowReached() {
    return reached().getLong(Long.BYTES);
  }

  private ByteBuffer reached() {
    return Wire.input(call(scan -> Native.scanReached(scan, batchesTaken)));
  }

  /** Makes the scan fail as cancelled before its next read or batch. Once closed, does nothing. */
  public void cancel() {
    handle.ifOpen(Native::scanCancel);
  }

  /** Cancels the scan, and frees it as soon as no call is running. Its batches stay usable. */
  @Override
  public void close() {
    cancel();
    handle.close();
    closeFilesIfFreed();
  }

  private <T, E extends Exception> T call(Handle.Call<T, E> call) throws E {
    try {
      return handle.call(call);
    } finally {
      closeFilesIfFreed();
    }
  }

  /** A scan that is closed during a call is freed at the end of that call. */
  private void closeFilesIfFreed() {
    if (host != null && handle.isFreed()) {
      host.close();
    }
  }
}
