package io.orcsieve;

/** Rows that native code can take in one call: a scan's {@link Batch}, or a {@link RowBuffer}. */
public abstract class Rows {
  Rows() {}

  /** The columns. */
  public abstract Type schema();

  /** How many rows there are. */
  public abstract int rowCount();

  /** A call on the rows in the form that rows.rs reads. */
  interface Call<T, E extends Exception> {
    T with(Object[] parts) throws E;
  }

  abstract <T, E extends Exception> T withParts(Call<T, E> call) throws E;

  /** A native call on an object and some rows. */
  interface Use<T> {
    T with(long address, Object[] parts);
  }

  final <T> T lend(Handle user, Use<T> use) {
    return user.call(address -> withParts(parts -> use.with(address, parts)));
  }
}
