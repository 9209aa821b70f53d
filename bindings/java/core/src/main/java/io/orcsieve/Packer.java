package io.orcsieve;

/**
 * The map side of a write whose shuffle is an engine's: it routes batches, and cuts them into
 * parcels of rows for one task. Not promised: it is public only for orcsieve's connectors.
 */
public final class Packer implements AutoCloseable {
  private final Handle handle;

  /**
   * A packer for the rows of one source, as for a {@link Router}.
   *
   * @param keySchema the columns that the plan was sampled with
   * @param keys where those are in the layout's schema
   * @param hashed the columns that choose among the tasks of a hot key
   */
  public Packer(
      ParcelLayout layout,
      Plan plan,
      Type keySchema,
      int[] keys,
      int[] hashed,
      long source,
      long memoryBytes) {
    OrcSieve.load();
    Wire message = keySchema.writeSchema(layout.forPacker(keys, hashed).bytes(plan.bytes));
    byte[] bytes = message.number(source).number(memoryBytes).toBytes();
    handle = new Handle(this, "packer", Native.packerCreate(bytes));
  }

  /**
   * Copies a batch, and gives whether the packer is now full. Take all parcels then, and after the
   * last batch.
   */
  public boolean add(HeapColumns batch) {
    return handle.call(packer -> Native.packerAdd(packer, batch.lengths(), batch.buffers()));
  }

  /** The next parcel, whose length is a multiple of 8, or null once all have been given. */
  public byte[] nextParcel() {
    return handle.call(Native::packerNext);
  }

  /** The task that a parcel is for. */
  public static int taskOf(byte[] parcel) {
    return Wire.input(parcel).getInt(parcel.length - Integer.BYTES);
  }

  @Override
  public void close() {
    handle.close();
  }
}
