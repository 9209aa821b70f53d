package io.orcsieve.trino;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import io.airlift.slice.Slice;
import io.airlift.slice.SliceUtf8;
import io.airlift.slice.Slices;
import io.orcsieve.Column;
import io.trino.spi.block.ArrayBlock;
import io.trino.spi.block.Block;
import io.trino.spi.block.ByteArrayBlock;
import io.trino.spi.block.Fixed12Block;
import io.trino.spi.block.Int128ArrayBlock;
import io.trino.spi.block.IntArrayBlock;
import io.trino.spi.block.LongArrayBlock;
import io.trino.spi.block.RowBlock;
import io.trino.spi.block.ShortArrayBlock;
import io.trino.spi.block.VariableWidthBlock;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.BigintType;
import io.trino.spi.type.BooleanType;
import io.trino.spi.type.CharType;
import io.trino.spi.type.DateTimeEncoding;
import io.trino.spi.type.DateType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.DoubleType;
import io.trino.spi.type.IntegerType;
import io.trino.spi.type.MapType;
import io.trino.spi.type.RealType;
import io.trino.spi.type.RowType;
import io.trino.spi.type.SmallintType;
import io.trino.spi.type.TimeZoneKey;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.TinyintType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarbinaryType;
import io.trino.spi.type.VarcharType;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Optional;

/** Copies the library's columns into Trino's blocks. Their batch must stay open meanwhile. */
final class Blocks {
  /** Is told of the values on which readers disagree, and may throw. */
  interface Doubts {
    /** 15 October 1582, before which calendars differ. */
    int FIRST_PLAIN_DAY = -141_427;

    /** 3 January 1970: from then on, no zone's clock shows an instant before 1970. */
    long FIRST_PLAIN_MICROS = 2 * 86_400_000_000L;

    default void oldDay() {}

    default void oldTime(long micros, boolean hasFraction, boolean isInstant) {}

    /** A wall clock's time has been rounded up to this whole second. */
    default void roundedUp(long micros) {}
  }

  static final Blocks PLAIN = new Blocks(new Doubts() {});

  private static final BigInteger THOUSAND = BigInteger.valueOf(1000);

  private final Doubts doubts;

  Blocks(Doubts doubts) {
    this.doubts = doubts;
  }

  /** The values of a {@code bigint} column. */
  static long[] longs(Column column) {
    return values(column, 8).toArray(JAVA_LONG);
  }

  /** Throws an unchecked exception for a value that {@code type} cannot hold. */
  Block copy(Column column, Type type) {
    return copy(column, type, Optional.empty());
  }

  private Block copy(Column column, Type type, Optional<long[]> parentValidity) {
    int size = column.size();
    if (size == 0) {
      return type.createBlockBuilder(null, 0).build();
    }
    Optional<long[]> valid = validity(column, parentValidity);
    return switch (type) {
      case BooleanType _ -> new ByteArrayBlock(size, valid, booleans(column));
      case TinyintType _ -> new ByteArrayBlock(size, valid, values(column, 1).toArray(JAVA_BYTE));
      case SmallintType _ ->
          new ShortArrayBlock(size, valid, values(column, 2).toArray(JAVA_SHORT));
      case DateType _ -> days(column, valid);
      case IntegerType _, RealType _ ->
          new IntArrayBlock(size, valid, values(column, 4).toArray(JAVA_INT));
      case BigintType _, DoubleType _ -> new LongArrayBlock(size, valid, longs(column));
      case DecimalType decimal -> decimals(column, decimal, valid);
      case TimestampType time -> timestamps(column, time.getPrecision(), false, valid);
      case TimestampWithTimeZoneType time -> timestamps(column, time.getPrecision(), true, valid);
      case CharType text -> unpadded(bytes(column, text.getLength(), valid));
      case VarcharType text -> bytes(column, text.getLength().orElse(Integer.MAX_VALUE), valid);
      case VarbinaryType _ -> bytes(column, Integer.MAX_VALUE, valid);
      case ArrayType array ->
          ArrayBlock.fromElementBlock(
              size, valid, offsets(column), copy(column.child(0), array.getElementType()));
      case MapType map ->
          map.createBlockFromKeyValue(
              valid,
              offsets(column),
              copy(column.child(0), map.getKeyType()),
              copy(column.child(1), map.getValueType()));
      case RowType row -> {
        Block[] fields = new Block[row.getFields().size()];
        Arrays.setAll(fields, i -> copy(column.child(i), row.getFields().get(i).getType(), valid));
        yield RowBlock.fromNotNullSuppressedFieldBlocks(size, valid, fields);
      }
      default -> throw new IllegalStateException("no ORC type is read as " + type);
    };
  }

  /** The lengths are those that {@link Column} documents for its addresses. */
  @SuppressWarnings("restricted")
  private static MemorySegment memory(long address, long sizeBytes) {
    return MemorySegment.ofAddress(address).reinterpret(sizeBytes);
  }

  private static MemorySegment values(Column column, int widthBytes) {
    return memory(column.valuesAddress(), (long) column.size() * widthBytes);
  }

  private static int[] offsets(Column column) {
    return memory(column.offsetsAddress(), (column.size() + 1L) * Integer.BYTES).toArray(JAVA_INT);
  }

  private static long[] bits(long address, int count) {
    long[] words = new long[Math.ceilDiv(count, Long.SIZE)];
    MemorySegment.ofArray(words).copyFrom(memory(address, Math.ceilDiv(count, Byte.SIZE)));
    words[words.length - 1] &= -1L >>> -count;
    return words;
  }

  /** In Trino, unlike Arrow, the fields of a null row must be null. */
  private static Optional<long[]> validity(Column column, Optional<long[]> parent) {
    if (column.nullCount() == 0) {
      return parent;
    }
    long[] own = bits(column.validityAddress(), column.size());
    parent.ifPresent(words -> Arrays.setAll(own, at -> own[at] & words[at]));
    return Optional.of(own);
  }

  private static boolean isValid(Optional<long[]> valid, int row) {
    return valid.isEmpty() || (valid.get()[row >>> 6] >>> row & 1) != 0;
  }

  private static byte[] booleans(Column column) {
    long[] words = bits(column.valuesAddress(), column.size());
    byte[] values = new byte[column.size()];
    for (int row = 0; row < values.length; row++) {
      values[row] = (byte) (words[row >>> 6] >>> row & 1);
    }
    return values;
  }

  private static Block decimals(Column column, DecimalType type, Optional<long[]> valid) {
    int size = column.size();
    MemorySegment halves = values(column, 16);
    long[] values = new long[type.isShort() ? size : 2 * size];
    if (type.isShort()) {
      for (int row = 0; row < size; row++) {
        values[row] = halves.getAtIndex(JAVA_LONG, 2L * row);
      }
      return new LongArrayBlock(size, valid, values);
    }
    // Trino puts the high half first.
    for (int at = 0; at < values.length; at++) {
      values[at] = halves.getAtIndex(JAVA_LONG, at ^ 1);
    }
    return new Int128ArrayBlock(size, valid, values);
  }

  /** Only a file's own char columns come without padding, and Trino's operators assume none. */
  private static Block unpadded(VariableWidthBlock block) {
    for (int row = 0; row < block.getPositionCount(); row++) {
      int length = block.isNull(row) ? 0 : block.getSliceLength(row);
      if (length > 0
          && block.getRawSlice().getByte(block.getRawSliceOffset(row) + length - 1) == ' ') {
        throw new IllegalArgumentException("it ends in a space");
      }
    }
    return block;
  }

  private static VariableWidthBlock bytes(Column column, int maxLetters, Optional<long[]> valid) {
    int[] offsets = offsets(column);
    int first = offsets[0];
    for (int at = 0; first != 0 && at < offsets.length; at++) {
      offsets[at] -= first;
    }
    int size = column.size();
    Slice bytes =
        Slices.wrappedBuffer(
            memory(column.valuesAddress() + first, offsets[size]).toArray(JAVA_BYTE));
    // Cutting a value short would make it pass filters that the scan has already failed it on.
    for (int row = 0; offsets[size] > maxLetters && row < size; row++) {
      int length = offsets[row + 1] - offsets[row];
      if (length > maxLetters
          && isValid(valid, row)
          && SliceUtf8.countCodePoints(bytes, offsets[row], length) > maxLetters) {
        throw new IllegalArgumentException("it is too long");
      }
    }
    return new VariableWidthBlock(size, bytes, offsets, valid);
  }

  private Block days(Column column, Optional<long[]> valid) {
    int[] days = values(column, 4).toArray(JAVA_INT);
    for (int row = 0; row < days.length; row++) {
      if (days[row] < Doubts.FIRST_PLAIN_DAY && isValid(valid, row)) {
        doubts.oldDay();
      }
    }
    return new IntArrayBlock(days.length, valid, days);
  }

  /**
   * Nanoseconds come in 128 bits from files, and in 64 from the names of partition folders. They
   * are rounded half up to a precision of 3, 6 or 9.
   */
  private Block timestamps(Column column, int precision, boolean hasZone, Optional<long[]> valid) {
    int size = column.size();
    MemorySegment wide =
        column.type().kind() == io.orcsieve.Type.Kind.DECIMAL ? values(column, 16) : null;
    boolean isShort = precision <= (hasZone ? 3 : 6);
    long[] shortValues = new long[isShort ? size : 0];
    int[] longValues = new int[isShort ? 0 : size * 3];
    for (int row = 0; row < size; row++) {
      if (!isValid(valid, row)) {
        continue;
      }
      long low = wide == null ? column.getLong(row) : wide.getAtIndex(JAVA_LONG, 2L * row);
      long micros = Math.floorDiv(low, 1000);
      int nanos = Math.floorMod(low, 1000);
      if (wide != null && wide.getAtIndex(JAVA_LONG, 2L * row + 1) != low >> 63) {
        BigInteger all = column.getDecimal(row).unscaledValue();
        nanos = all.mod(THOUSAND).intValue();
        micros = all.subtract(BigInteger.valueOf(nanos)).divide(THOUSAND).longValueExact();
      }
      if (micros < Doubts.FIRST_PLAIN_MICROS) {
        doubts.oldTime(micros, nanos != 0 || micros % 1_000_000 != 0, hasZone);
      }
      if (precision < 9) {
        long rounded =
            precision == 3 ? Math.floorDiv(micros + 500, 1000) * 1000 : micros + nanos / 500;
        if (rounded > micros && rounded % 1_000_000 == 0 && !hasZone) {
          doubts.roundedUp(rounded);
        }
        micros = rounded;
        nanos = 0;
      }
      long first = micros;
      int picos = nanos * 1000;
      if (hasZone) {
        first =
            DateTimeEncoding.packDateTimeWithZone(Math.floorDiv(micros, 1000), TimeZoneKey.UTC_KEY);
        picos += Math.floorMod(micros, 1000) * 1_000_000;
      }
      if (isShort) {
        shortValues[row] = first;
      } else {
        Fixed12Block.encodeFixed12(first, picos, longValues, row);
      }
    }
    return isShort
        ? new LongArrayBlock(size, valid, shortValues)
        : new Fixed12Block(size, valid, longValues);
  }
}
