package io.orcsieve;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * One stored file, read by byte range. Unless it was opened with a concurrency, it is called only
 * on the thread that called the library. Whatever it throws comes back out of that call as it is.
 * The library closes it only if a {@link FileSystem} opened it.
 *
 * <pre>{@code
 * byte[] bytes = Files.readAllBytes(Paths.get("flows.orc"));
 * Storage memory = new Storage() {
 *   public String name() { return "memory:flows.orc"; }
 *
 *   public long sizeBytes() { return bytes.length; }
 *
 *   public void readRanges(long[] offsets, ByteBuffer[] buffers) {
 *     for (int i = 0; i < offsets.length; i++) {
 *       buffers[i].put(bytes, (int) offsets[i], buffers[i].remaining());
 *     }
 *   }
 * };
 * try (OrcFile file = OrcFile.open(memory)) {
 *   System.out.println(file.rowCount()); // Prints 20000
 * }
 * }</pre>
 */
public interface Storage {
  /** The path or URL, for messages. */
  String name();

  /** The length of the file. */
  long sizeBytes() throws IOException;

  /**
   * Fills each of {@code buffers}, until none has bytes remaining, from the same place in {@code
   * offsets}. The ranges lie within the file and may be fetched concurrently.
   *
   * <p>The buffers are direct, and their memory is lent for this call only. Nothing may touch them,
   * or a slice of them, once it has returned or thrown: wait for every read that was started.
   */
  void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException;

  /**
   * Whether a request is nearly free. Then the library makes many small ones, for the fewest bytes,
   * and otherwise few calls of many ranges.
   */
  default boolean hasCheapRequests() {
    return false;
  }
}
