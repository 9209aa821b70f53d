package io.orcsieve.spark.read

import java.math.{BigDecimal => JavaDecimal, BigInteger}
import java.nio.ByteBuffer
import java.util.Arrays

import io.orcsieve.{Column, HeapColumns}
import io.orcsieve.Type.Kind
import org.apache.spark.sql.types.{DataType, Decimal}
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnarMap, ColumnVector}
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.Platform.{BYTE_ARRAY_OFFSET, INT_ARRAY_OFFSET}
import org.apache.spark.unsafe.types.UTF8String

/**
 * A native column as Spark reads it. Each Arrow buffer is copied whole into an array that the next
 * batch reuses. Spark's strings would otherwise point into native memory, and some operators read
 * them on threads that outlive the task, which would crash the executor.
 */
private[spark] final class HeapVector(valueType: DataType) extends ColumnVector(valueType) {
  private[this] val children = FileColumns.children(valueType).map(new HeapVector(_)).toArray
  private[this] var validity = new Array[Byte](0)
  private[this] var offsets = new Array[Int](0)
  private[this] var values = new Array[Byte](0)
  private[this] var nullCount = 0
  private[this] var rows = 0

  /** Takes the values of `column`, whose batch may then be closed. */
  def load(column: Column): Unit = {
    rows = column.size
    nullCount = column.nullCount
    if (nullCount > 0) validity = copy(column.validityAddress, (rows + 7) / 8, validity)
    if (column.offsetsAddress != 0) {
      if (offsets.length <= rows) offsets = new Array[Int](rows + 1)
      Platform.copyMemory(null, column.offsetsAddress, offsets, INT_ARRAY_OFFSET.toLong, 4L * rows + 4)
    }
    if (column.valuesAddress != 0) {
      values = copy(column.valuesAddress, Math.toIntExact(valueBytes(column)), values)
    }
    for (at <- children.indices) children(at).load(column.child(at))
  }

  def size: Int = rows

  /** Lists its arrays in `batch`. They hold until the next load. */
  def listIn(batch: HeapColumns): Unit = {
    val hasValues = children.isEmpty
    batch.add(rows, if (nullCount > 0) validity else null, if (offsets.isEmpty) null else offsets, if (hasValues) values else null)
    children.foreach(_.listIn(batch))
  }

  private def valueBytes(column: Column): Long = column.`type`.kind match {
    case Kind.BOOLEAN => (rows + 7L) / 8
    case Kind.STRING | Kind.BINARY => offsets(rows).toLong
    case Kind.DECIMAL => 16L * rows
    case _ => valueType.defaultSize.toLong * rows
  }

  private def copy(address: Long, length: Int, old: Array[Byte]): Array[Byte] = {
    val target = if (old.length >= length) old else new Array[Byte](math.max(length, length + length / 8))
    Platform.copyMemory(null, address, target, BYTE_ARRAY_OFFSET.toLong, length.toLong)
    target
  }

  private def bit(bits: Array[Byte], row: Int): Boolean = (bits(row >>> 3) >> (row & 7) & 1) != 0
  private def length(row: Int): Int = offsets(row + 1) - offsets(row)

  override def close(): Unit = ()
  override def hasNull: Boolean = nullCount > 0
  override def numNulls: Int = nullCount
  override def isNullAt(row: Int): Boolean = nullCount > 0 && !bit(validity, row)
  override def getBoolean(row: Int): Boolean = bit(values, row)
  override def getByte(row: Int): Byte = values(row)
  override def getShort(row: Int): Short = Platform.getShort(values, BYTE_ARRAY_OFFSET + 2L * row)
  override def getInt(row: Int): Int = Platform.getInt(values, BYTE_ARRAY_OFFSET + 4L * row)
  override def getLong(row: Int): Long = Platform.getLong(values, BYTE_ARRAY_OFFSET + 8L * row)
  override def getFloat(row: Int): Float = Platform.getFloat(values, BYTE_ARRAY_OFFSET + 4L * row)
  override def getDouble(row: Int): Double = Platform.getDouble(values, BYTE_ARRAY_OFFSET + 8L * row)

  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal =
    if (isNullAt(row)) null
    else if (precision <= Decimal.MAX_LONG_DIGITS) Decimal.createUnsafe(getLong(2 * row), precision, scale)
    else {
      val digits = ByteBuffer.allocate(16).putLong(getLong(2 * row + 1)).putLong(getLong(2 * row)).array
      Decimal(new JavaDecimal(new BigInteger(digits), scale), precision, scale)
    }

  override def getUTF8String(row: Int): UTF8String =
    if (isNullAt(row)) null else UTF8String.fromBytes(values, offsets(row), length(row))

  override def getBinary(row: Int): Array[Byte] =
    if (isNullAt(row)) null else Arrays.copyOfRange(values, offsets(row), offsets(row + 1))

  override def getArray(row: Int): ColumnarArray =
    if (isNullAt(row)) null else new ColumnarArray(children(0), offsets(row), length(row))

  override def getMap(row: Int): ColumnarMap =
    if (isNullAt(row)) null else new ColumnarMap(children(0), children(1), offsets(row), length(row))

  override def getChild(ordinal: Int): ColumnVector = children(ordinal)
}
