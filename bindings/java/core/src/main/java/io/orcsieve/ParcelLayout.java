package io.orcsieve;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * What the columns are for in a write through a {@link Packer} and an {@link Unpacker}. Columns are
 * given by position. Not promised: it is public only for orcsieve's connectors.
 */
public final class ParcelLayout implements Serializable {
  private static final long serialVersionUID = 1;

  /** One column of the order within a folder. */
  public static final class Order implements Serializable {
    private static final long serialVersionUID = 1;

    private final int column;
    private final boolean isDescending;
    private final boolean nullsFirst;

    /** The column must be a carried one. */
    public Order(int column, boolean isDescending, boolean nullsFirst) {
      this.column = column;
      this.isDescending = isDescending;
      this.nullsFirst = nullsFirst;
    }
  }

  private final Type schema;
  private final int stored;
  private final int carried;
  private final long[] folders;
  private final ArrayList<Order> order;

  /**
   * A layout for batches of {@code schema}.
   *
   * @param stored how many of the columns, from the first on, go into the files
   * @param carried how many are shuffled: the stored ones, and any that only order them
   * @param folders those that name a row's folder
   */
  public ParcelLayout(Type schema, int stored, int carried, int[] folders, List<Order> order) {
    this.schema = schema;
    this.stored = stored;
    this.carried = carried;
    this.folders = widen(folders);
    this.order = new ArrayList<>(order);
  }

  Wire forPacker(int[] keys, int[] hashed) {
    Wire wire = schema.writeSchema(new Wire()).number(carried);
    return wire.numbers(widen(keys)).numbers(widen(hashed)).numbers(folders);
  }

  Wire forUnpacker() {
    Wire wire = schema.writeSchema(new Wire()).number(stored).number(carried).numbers(folders);
    return wire.list(
        order,
        (to, key) ->
            to.number(key.column).number(key.isDescending ? 1 : 0).number(key.nullsFirst ? 1 : 0));
  }

  private static long[] widen(int[] numbers) {
    return Arrays.stream(numbers).asLongStream().toArray();
  }
}
