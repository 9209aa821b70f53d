package io.orcsieve;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.ThreadFactory;

/**
 * An ORC file whose tail has been read. It can start any number of scans, from any threads, and
 * they may outlive it.
 *
 * <pre>{@code
 * ScanOptions options = new ScanOptions().withFilter(Predicate.sql("ip = '97.134.18.247'"));
 * try (OrcFile file = OrcFile.open(Paths.get("flows.orc")); Scan scan = file.scan(options)) {
 *   for (Batch next; (next = scan.next()) != null; ) {
 *     try (Batch batch = next) {
 *       for (int row = 0; row < batch.rowCount(); row++) {
 *         System.out.println(batch.column(0).get(row)); // Prints 6200
 *       }
 *     }
 *   }
 * }
 * }</pre>
 */
public final class OrcFile implements AutoCloseable {
  private final Handle handle;
  private final HostFiles host;

  private OrcFile(String name, long sizeBytes, Storage storage, int concurrency)
      throws IOException {
    OrcSieve.load();
    host = HostFiles.of(storage);
    int isCheap = storage != null && storage.hasCheapRequests() ? 1 : 0;
    long address = Native.fileOpen(Wire.utf8(name), sizeBytes, host, isCheap, concurrency);
    handle = new Handle(this, "file", address);
  }

  /** Opens a file on the local disk, which native code reads itself. */
  public static OrcFile open(Path path) throws IOException {
    return new OrcFile(path.toFile().getPath(), 0, null, 1);
  }

  /** Opens a file of any storage. One of zero bytes has no columns and no rows. */
  public static OrcFile open(Storage storage) throws IOException {
    return new OrcFile(storage.name(), storage.sizeBytes(), storage, 1);
  }

  /**
   * Opens a file of slow storage, whose scans work on several stripes at once, within their memory
   * cap. Each has up to {@code concurrency} calls to {@code storage} under way, on threads from
   * {@code threads}, also between calls to {@link Scan#next}. It decodes on one thread at a time.
   *
   * <p>A scan that fails for such a call throws what the storage last threw. Closing a scan waits
   * for its calls. The threads end once the file and its scans are closed.
   */
  public static OrcFile open(Storage storage, int concurrency, ThreadFactory threads)
      throws IOException {
    if (concurrency < 1) {
      throw new IllegalArgumentException("the concurrency must be positive, not " + concurrency);
    }
    if (concurrency == 1 || storage.hasCheapRequests()) {
      return open(storage);
    }
    OrcFile file = new OrcFile(storage.name(), storage.sizeBytes(), storage, concurrency);
    try {
      Relay.start(file.handle.call(Native::fileInbox), file.host, threads);
      return file;
    } catch (RuntimeException | Error noThread) {
      file.close();
      throw noThread;
    }
  }

  /** The rows in the file. */
  public long rowCount() {
    return handle.call(Native::fileRows);
  }

  /** The file's own columns. */
  public Type schema() {
    return schema(new ScanOptions());
  }

  /**
   * What a scan with {@code options} binds its filter and columns to: the given schema or the
   * file's own, with the timestamps asked for.
   */
  public Type schema(ScanOptions options) {
    byte[] settings = options.writeSettings().toBytes();
    return new Type(Wire.input(handle.call(file -> Native.fileSchema(file, settings))));
  }

  /** The stripes and the sizes of the columns. This reads every stripe's footer. */
  public FileLayout describe() throws IOException {
    ByteBuffer input = Wire.input(handle.call(file -> Native.fileDescribe(file, host)));
    return new FileLayout(input);
  }

  /**
   * Starts a scan, which reads nothing but its filter's lists until it is asked for rows. Unknown
   * names and ill-typed filters fail here. The files of Hive ACID tables, and encrypted columns,
   * fail at the first {@link Scan#next}.
   */
  public Scan scan(ScanOptions options) throws IOException {
    return scanRowGroups(null, options);
  }

  /** Scans only these {@link FileTask#rowGroups row groups}, or with null all. */
  public Scan scanRowGroups(long[] rowGroups, ScanOptions options) throws IOException {
    byte[] part = new Wire().optional(rowGroups, Wire::numbers).toBytes();
    long scan =
        handle.call(
            file -> options.bind((wire, lists) -> Native.scanOpen(file, part, wire, lists)));
    return new Scan(scan, host);
  }

  /** Frees the tail once no scan needs it. It leaves a {@link Storage} open. */
  @Override
  public void close() {
    handle.close();
  }
}
