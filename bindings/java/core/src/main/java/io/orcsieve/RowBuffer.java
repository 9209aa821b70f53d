package io.orcsieve;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.orcsieve.Type.Kind;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;

/**
 * Collects an engine's rows one at a time on the Java heap, so that a few thousand cross to native
 * code at once. Set a row's values and call {@link #endRow}; a column that was not set is null.
 * After use, {@link #clear} it and fill it again. It grows as needed, and is not thread-safe.
 *
 * <pre>{@code
 * RowBuffer keys = new RowBuffer(Type.parseSchema("event_name string, event_dt date"));
 * keys.setString(0, "LOGIN").setLong(1, 17920).endRow();
 * System.out.println(keys.rowCount()); // Prints 1
 * }</pre>
 */
public final class RowBuffer extends Rows {
  private static final int FIRST_CAPACITY = 64;
  private static final int MAX_ARRAY_LENGTH = Integer.MAX_VALUE - 8;

  private final Type schema;
  private final byte[] schemaMessage;
  private final Values[] columns;
  private int rows;
  private int capacity = FIRST_CAPACITY;
  private final Extra hashes = new Extra("hash");
  private final Extra weights = new Extra("weight");

  /** A number that every row has, or none. */
  private static final class Extra {
    final String name;
    long[] numbers = new long[0];
    int count;
    boolean isUsed;

    Extra(String name) {
      this.name = name;
    }

    void set(int row, int capacity, long number) {
      if (row >= numbers.length) {
        numbers = Arrays.copyOf(numbers, capacity);
      }
      numbers[row] = number;
      count += count == row ? 1 : 0;
      isUsed = true;
    }

    long[] forRows(int rows) {
      if (isUsed && count < rows) {
        throw OrcSieveException.invalid("row " + count + " has no " + name + ", and others do");
      }
      return isUsed ? numbers : null;
    }

    void clear() {
      count = 0;
      isUsed = false;
    }
  }

  /** One column. A string's number is its length, and a decimal has two. */
  private static final class Values {
    final Type type;
    final Kind kind;
    final boolean isWhole;
    final boolean isBytes;
    byte[] present = new byte[FIRST_CAPACITY];
    long[] numbers;
    byte[] bytes = new byte[0];
    int usedBytes;

    Values(Type type) {
      this.type = type;
      kind = type.kind();
      isBytes = kind == Kind.STRING || kind == Kind.BINARY;
      isWhole = !isBytes && kind != Kind.BOOLEAN && kind != Kind.FLOAT && kind != Kind.DOUBLE;
      numbers = new long[FIRST_CAPACITY * (kind == Kind.DECIMAL ? 2 : 1)];
    }

    /** Makes room for a row's bytes, in place of any that it had, and gives their position. */
    int reserve(int row, int length) {
      int start = present[row] != 0 ? usedBytes - (int) numbers[row] : usedBytes;
      if (length > bytes.length - start) {
        bytes = Arrays.copyOf(bytes, grown(bytes.length, (long) start + length));
      }
      usedBytes = start + length;
      set(row, length);
      return start;
    }

    void set(int row, long number) {
      numbers[row] = number;
      present[row] = 1;
    }

    void setWide(int row, long high, long low) {
      numbers[2 * row] = low;
      numbers[2 * row + 1] = high;
      present[row] = 1;
    }
  }

  /** A buffer for the columns of {@code schema}, none of which may be nested. */
  public RowBuffer(Type schema) {
    this.schema = schema;
    schemaMessage = schema.writeSchema(new Wire()).toBytes();
    columns = schema.children().stream().map(Values::new).toArray(Values[]::new);
    for (int i = 0; i < columns.length; i++) {
      check(columns[i].kind.compareTo(Kind.ARRAY) < 0, i, "single values");
    }
  }

  @Override
  public Type schema() {
    return schema;
  }

  /** How many rows have been ended. */
  @Override
  public int rowCount() {
    return rows;
  }

  /** Sets a value to null, which it also is until it is set. */
  public RowBuffer setNull(int column) {
    Values values = columns[column];
    if (values.isBytes) {
      values.reserve(rows, 0);
    }
    values.present[rows] = 0;
    return this;
  }

  /** Sets a boolean. */
  public RowBuffer setBoolean(int column, boolean value) {
    check(columns[column].kind == Kind.BOOLEAN, column, "a boolean");
    columns[column].set(rows, value ? 1 : 0);
    return this;
  }

  /**
   * Sets an integer of any width, a date's days, a timestamp in its type's unit, or a decimal's
   * unscaled digits. A value too wide for its type fails when the rows are used.
   */
  public RowBuffer setLong(int column, long value) {
    Values values = columns[column];
    check(values.isWhole, column, "a long");
    if (values.kind == Kind.DECIMAL) {
      values.setWide(rows, value >> 63, value);
    } else {
      values.set(rows, value);
    }
    return this;
  }

  /** Sets a double, or the nearest float, which for a finite number must be finite. */
  public RowBuffer setDouble(int column, double value) {
    Values values = columns[column];
    check(values.kind == Kind.DOUBLE || values.kind == Kind.FLOAT, column, "a double");
    boolean overflows = Double.isFinite(value) && Float.isInfinite((float) value);
    check(values.kind == Kind.DOUBLE || !overflows, column, "a number that large");
    values.set(rows, Double.doubleToRawLongBits(value));
    return this;
  }

  /** Sets a decimal, which must fit the column's precision and scale without rounding. */
  public RowBuffer setDecimal(int column, BigDecimal value) {
    Values values = columns[column];
    check(values.kind == Kind.DECIMAL, column, "a decimal");
    int scale = values.type.scale();
    BigDecimal fitted = value.scale() == scale ? value : value.stripTrailingZeros();
    long wholeDigits = fitted.signum() == 0 ? 0 : (long) fitted.precision() - fitted.scale();
    boolean fits = fitted.scale() <= scale && wholeDigits <= values.type.precision() - scale;
    check(fits, column, "a decimal of that many digits");
    BigInteger unscaled = fitted.setScale(scale).unscaledValue();
    values.setWide(rows, unscaled.shiftRight(64).longValue(), unscaled.longValue());
    return this;
  }

  /**
   * Sets a binary value, or a string from its UTF-8 bytes. In a string, bytes that are not UTF-8
   * count as U+FFFD, except that an {@link OrcWriter} and a {@link FileTask} refuse them.
   */
  public RowBuffer setBytes(int column, byte[] source, int offset, int length) {
    Values values = columns[column];
    check(values.isBytes, column, "bytes");
    if (offset < 0 || length < 0 || length > source.length - offset) {
      throw new IndexOutOfBoundsException(length + " bytes at " + offset + " of " + source.length);
    }
    int start = values.reserve(rows, length);
    System.arraycopy(source, offset, values.bytes, start, length);
    return this;
  }

  /** Sets a string to the bytes that {@link String#getBytes} gives for UTF-8. */
  public RowBuffer setString(int column, String value) {
    byte[] utf8 = value.getBytes(UTF_8);
    return setBytes(column, utf8, 0, utf8.length);
  }

  /**
   * Gives the router a hash of this row's whole content, so that the buffer needs only the key
   * columns. It must be the same on every attempt. Set it for all rows or for none.
   */
  public RowBuffer setHash(long hash) {
    hashes.set(rows, capacity, hash);
    return this;
  }

  /**
   * Gives the sampler this row's size, or the number of rows that it stands for. Set it for all
   * rows or for none.
   */
  public RowBuffer setWeight(long weight) {
    if (weight < 0) {
      throw OrcSieveException.invalid("a weight cannot be negative");
    }
    weights.set(rows, capacity, weight);
    return this;
  }

  /** Adds the row that was being set, and starts another. */
  public void endRow() {
    if (rows + 1 == capacity) {
      grow();
    }
    rows++;
  }

  /** Forgets all rows, and keeps the memory. */
  public void clear() {
    for (Values values : columns) {
      Arrays.fill(values.present, 0, rows + 1, (byte) 0);
      values.usedBytes = 0;
    }
    hashes.clear();
    weights.clear();
    rows = 0;
  }

  private void grow() {
    capacity = grown(0, 4L * capacity) / 2;
    for (Values values : columns) {
      values.present = Arrays.copyOf(values.present, capacity);
      values.numbers = Arrays.copyOf(values.numbers, 2 * values.numbers.length);
    }
  }

  private static int grown(int length, long needed) {
    if (needed > MAX_ARRAY_LENGTH) {
      throw new OrcSieveException(
          OrcSieveException.Kind.LIMIT_EXCEEDED, "the row buffer is full; use smaller batches");
    }
    return (int) Math.min(MAX_ARRAY_LENGTH, Math.max(needed, 2L * length));
  }

  private void check(boolean fits, int column, String what) {
    if (!fits) {
      String name = Type.quote(schema.names().get(column));
      throw OrcSieveException.invalid(
          "column " + name + " is " + columns[column].type + " and cannot take " + what);
    }
  }

  @Override
  <T, E extends Exception> T withParts(Call<T, E> call) throws E {
    Object[] parts = new Object[3 + 3 * columns.length];
    parts[0] = new Wire().number(0).number(rows).raw(schemaMessage).toBytes();
    parts[1] = hashes.forRows(rows);
    parts[2] = weights.forRows(rows);
    for (int i = 0; i < columns.length; i++) {
      parts[3 + 3 * i] = columns[i].present;
      parts[4 + 3 * i] = columns[i].numbers;
      parts[5 + 3 * i] = columns[i].bytes;
    }
    return call.with(parts);
  }

  Object[] copyOfParts() {
    return withParts(parts -> Arrays.stream(parts).map(RowBuffer::copyOfPart).toArray());
  }

  private static Object copyOfPart(Object part) {
    return part instanceof long[]
        ? ((long[]) part).clone()
        : part instanceof byte[] ? ((byte[]) part).clone() : null;
  }
}
