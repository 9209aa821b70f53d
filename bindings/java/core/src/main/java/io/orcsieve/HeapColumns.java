package io.orcsieve;

import java.util.ArrayList;
import java.util.List;

/**
 * Lists one batch of columns that lie on the heap in Arrow's layout, for a {@link Packer} or a
 * sampler. It only refers to their arrays. Not promised: it is public only for orcsieve's
 * connectors.
 */
public final class HeapColumns {
  private final List<Integer> lengths = new ArrayList<>();
  private final List<Object> buffers = new ArrayList<>();

  /** Makes an empty list. */
  public HeapColumns() {}

  /**
   * Adds a column, whose children must follow: a struct's fields, an array's items, or a map's keys
   * and then its values. The arrays may be longer than it needs.
   *
   * @param validity a bit for each row, or null if no row is null
   * @param offsets null, but for strings, binaries, arrays and maps
   * @param values null for a nested column
   */
  public void add(int length, byte[] validity, int[] offsets, byte[] values) {
    lengths.add(length);
    buffers.add(validity);
    buffers.add(offsets);
    buffers.add(values);
  }

  /** Shows {@code sampler} these columns, which must be those of its {@code keySchema}. */
  public void sample(Sampler sampler, Type keySchema, int partitionColumns) {
    // Once as the columns are here, and once as the sampler wants them.
    Wire schemas = keySchema.writeSchema(keySchema.writeSchema(new Wire()));
    byte[] message = schemas.number(partitionColumns).toBytes();
    sampler.handle.call(
        address -> {
          Native.samplerUpdateColumns(address, message, lengths(), buffers());
          return null;
        });
  }

  int[] lengths() {
    return lengths.stream().mapToInt(Integer::intValue).toArray();
  }

  Object[] buffers() {
    return buffers.toArray();
  }
}
