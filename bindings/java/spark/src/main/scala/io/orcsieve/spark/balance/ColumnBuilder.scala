package io.orcsieve.spark.balance

import java.util.Arrays

import io.orcsieve.HeapColumns
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters
import org.apache.spark.sql.catalyst.util.ArrayData
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET

/** Collects Spark's values of one type in Arrow's layout. Its arrays serve one batch after another. */
private[balance] sealed abstract class ColumnBuilder(children: Array[ColumnBuilder]) {
  private[this] var nullRows = new Array[Int](16)
  private[this] var nullCount = 0
  protected[this] var rows = 0

  final def size: Int = rows

  /** Adds the field of a row, or the item of an array, at `ordinal`. */
  final def add(from: SpecializedGetters, ordinal: Int): Unit =
    if (from.isNullAt(ordinal)) addNull()
    else {
      addValue(from, ordinal)
      rows += 1
    }

  final def addAll(items: ArrayData): Unit = {
    val count = items.numElements()
    var item = 0
    while (item < count) {
      add(items, item)
      item += 1
    }
  }

  final def addNull(): Unit = {
    if (nullCount == nullRows.length) nullRows = Arrays.copyOf(nullRows, 2 * nullCount)
    nullRows(nullCount) = rows
    nullCount += 1
    addFiller()
    rows += 1
  }

  /** Lists its arrays in `batch`, and starts again. They hold until the next value is added. */
  final def moveTo(batch: HeapColumns): Unit = {
    batch.add(rows, if (nullCount == 0) null else validity, offsets, values)
    children.foreach(_.moveTo(batch))
    rows = 0
    nullCount = 0
  }

  private def validity: Array[Byte] = {
    val bits = Array.fill[Byte]((rows + 7) / 8)(-1)
    for (at <- 0 until nullCount; row = nullRows(at)) bits(row / 8) = (bits(row / 8) & ~(1 << row % 8)).toByte
    bits
  }

  protected def addValue(from: SpecializedGetters, ordinal: Int): Unit

  /** Takes up the place of a null. */
  protected def addFiller(): Unit
  protected def offsets: Array[Int] = null
  protected def values: Array[Byte] = null
}

private[balance] object ColumnBuilder {

  /** For the type of a key, or one that [[orc.FileTypes]] takes. */
  def of(dataType: DataType): ColumnBuilder = dataType match {
    case BooleanType => new Booleans
    case ByteType => new Fixed(1, (from, at, to, offset) => Platform.putByte(to, offset, from.getByte(at)))
    case ShortType => new Fixed(2, (from, at, to, offset) => Platform.putShort(to, offset, from.getShort(at)))
    case IntegerType | DateType | _: YearMonthIntervalType =>
      new Fixed(4, (from, at, to, offset) => Platform.putInt(to, offset, from.getInt(at)))
    case FloatType => new Fixed(4, (from, at, to, offset) => Platform.putFloat(to, offset, from.getFloat(at)))
    case DoubleType => new Fixed(8, (from, at, to, offset) => Platform.putDouble(to, offset, from.getDouble(at)))
    case decimal: DecimalType => new Fixed(16, copyDecimal(decimal))
    case _: StringType => new Strings
    case BinaryType => new Binaries
    case ArrayType(item, _) => new Lists(of(item))
    case MapType(key, value, _) => new Maps(of(key), of(value))
    case struct: StructType => new Structs(struct.fields.map(field => of(field.dataType)))
    case _ => new Fixed(8, (from, at, to, offset) => Platform.putLong(to, offset, from.getLong(at)))
  }

  /** Copies one value to an offset of `Platform`'s. A Scala function would box its numbers. */
  private trait Copy {
    def apply(from: SpecializedGetters, ordinal: Int, to: Array[Byte], offset: Long): Unit
  }

  private def copyDecimal(decimal: DecimalType): Copy = (from, at, to, offset) => {
    val value = from.getDecimal(at, decimal.precision, decimal.scale)
    if (decimal.precision <= Decimal.MAX_LONG_DIGITS && value.scale == decimal.scale) {
      Platform.putLong(to, offset, value.toUnscaledLong)
      Platform.putLong(to, offset + 8, value.toUnscaledLong >> 63)
    } else {
      val digits = value.toJavaBigDecimal.setScale(decimal.scale, java.math.RoundingMode.HALF_UP).unscaledValue
      Platform.putLong(to, offset, digits.longValue)
      Platform.putLong(to, offset + 8, digits.shiftRight(64).longValue)
    }
  }

  private def withRoom(bytes: Array[Byte], needed: Long): Array[Byte] =
    if (needed <= bytes.length) bytes else Arrays.copyOf(bytes, Math.toIntExact(math.max(needed, 3L * bytes.length / 2)))

  private final class Fixed(width: Int, copy: Copy) extends ColumnBuilder(Array.empty) {
    private[this] var bytes = new Array[Byte](64 * width)

    override protected def addValue(from: SpecializedGetters, ordinal: Int): Unit = {
      addFiller()
      copy(from, ordinal, bytes, BYTE_ARRAY_OFFSET + rows.toLong * width)
    }

    override protected def addFiller(): Unit =
      if ((rows + 1L) * width > bytes.length) bytes = withRoom(bytes, (rows + 1L) * width)

    override protected def values: Array[Byte] = bytes
  }

  private final class Booleans extends ColumnBuilder(Array.empty) {
    private[this] var bits = new Array[Byte](64)

    override protected def addValue(from: SpecializedGetters, ordinal: Int): Unit = {
      addFiller()
      if (from.getBoolean(ordinal)) bits(rows / 8) = (bits(rows / 8) | 1 << rows % 8).toByte
    }

    override protected def addFiller(): Unit = if (rows % 8 == 0) {
      bits = withRoom(bits, rows / 8 + 1L)
      bits(rows / 8) = 0
    }

    override protected def values: Array[Byte] = bits
  }

  /** A column in which each row has a run of bytes or of items. */
  private abstract class Runs(children: Array[ColumnBuilder]) extends ColumnBuilder(children) {
    private[this] var ends = new Array[Int](64)

    /** Ends the row after `count` more, and gives where they start. */
    protected final def addRun(count: Int): Int = {
      if (rows + 1 == ends.length) ends = Arrays.copyOf(ends, 2 * ends.length)
      ends(rows + 1) = Math.addExact(ends(rows), count)
      ends(rows)
    }

    override protected final def addFiller(): Unit = { val _ = addRun(0) }
    override protected final def offsets: Array[Int] = ends
  }

  private final class Strings extends Runs(Array.empty) {
    private[this] var bytes = new Array[Byte](1024)

    override protected def addValue(from: SpecializedGetters, ordinal: Int): Unit = {
      val text = from.getUTF8String(ordinal)
      val start = addRun(text.numBytes).toLong
      if (start + text.numBytes > bytes.length) bytes = withRoom(bytes, start + text.numBytes)
      text.writeToMemory(bytes, BYTE_ARRAY_OFFSET + start)
    }

    override protected def values: Array[Byte] = bytes
  }

  private final class Binaries extends Runs(Array.empty) {
    private[this] var bytes = new Array[Byte](1024)

    override protected def addValue(from: SpecializedGetters, ordinal: Int): Unit = {
      val value = from.getBinary(ordinal)
      val start = addRun(value.length)
      bytes = withRoom(bytes, start.toLong + value.length)
      System.arraycopy(value, 0, bytes, start, value.length)
    }

    override protected def values: Array[Byte] = bytes
  }

  private final class Lists(items: ColumnBuilder) extends Runs(Array(items)) {
    override protected def addValue(from: SpecializedGetters, ordinal: Int): Unit = {
      val array = from.getArray(ordinal)
      addRun(array.numElements())
      items.addAll(array)
    }
  }

  private final class Maps(keys: ColumnBuilder, items: ColumnBuilder) extends Runs(Array(keys, items)) {
    override protected def addValue(from: SpecializedGetters, ordinal: Int): Unit = {
      val map = from.getMap(ordinal)
      addRun(map.numElements())
      keys.addAll(map.keyArray())
      items.addAll(map.valueArray())
    }
  }

  private final class Structs(fields: Array[ColumnBuilder]) extends ColumnBuilder(fields) {
    override protected def addValue(from: SpecializedGetters, ordinal: Int): Unit = {
      val struct = from.getStruct(ordinal, fields.length)
      var field = 0
      while (field < fields.length) {
        fields(field).add(struct, field)
        field += 1
      }
    }

    override protected def addFiller(): Unit = fields.foreach(_.addNull())
  }
}
