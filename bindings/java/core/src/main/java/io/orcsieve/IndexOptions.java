package io.orcsieve;

import java.io.Serializable;
import java.util.Arrays;

/** How an {@link Index} is built. Each {@code with} method returns a changed copy. */
public final class IndexOptions implements Serializable {
  private static final long serialVersionUID = 1;

  private final String[] columns;
  private final Integer threads;
  private final Long memoryBytes;
  private final boolean verifies;

  /** Keeps the columns that are indexed, and works on the calling thread in 512 MB. */
  public IndexOptions() {
    this(new String[0], null, null, false);
  }

  private IndexOptions(String[] columns, Integer threads, Long memoryBytes, boolean verifies) {
    this.columns = columns;
    this.threads = threads;
    this.memoryBytes = memoryBytes;
    this.verifies = verifies;
  }

  /** Indexes these columns besides those that are already. {@code a.b} is a struct's field. */
  public IndexOptions withColumns(String... names) {
    return new IndexOptions(names.clone(), threads, memoryBytes, verifies);
  }

  /** How many threads read and sort. On a {@link FileSystem} it is always the caller's alone. */
  public IndexOptions withThreads(int threads) {
    return new IndexOptions(columns, threads, memoryBytes, verifies);
  }

  /** Caps the native memory, at 16 MiB or more. What does not fit goes to temporary files. */
  public IndexOptions withMemoryBytes(long memoryBytes) {
    return new IndexOptions(columns, threads, memoryBytes, verifies);
  }

  /** Reads all of the index, and not only its footers, so that any damaged part is built again. */
  public IndexOptions withVerification(boolean verifies) {
    return new IndexOptions(columns, threads, memoryBytes, verifies);
  }

  Wire write(Wire wire) {
    wire.list(Arrays.asList(columns), Wire::string)
        .optional(threads, (to, count) -> to.number(count));
    return wire.optional(memoryBytes, Wire::number).number(verifies ? 1 : 0);
  }
}
