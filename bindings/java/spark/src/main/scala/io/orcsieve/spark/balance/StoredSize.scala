package io.orcsieve.spark.balance

import java.io.ByteArrayOutputStream
import java.nio.ByteBuffer
import java.util.zip.DeflaterOutputStream

import scala.collection.mutable.ArrayBuffer

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.types.DataType

/**
 * Estimates what rows take in a columnar file, by compressing some of them column by column.
 * Spark's own statistics will not do: they ignore filters, and multiply the sides of a join.
 */
private[balance] object StoredSize {
  private val MaxRows = 10000
  private val MaxBytes = 8 << 20

  /** The count of the first few of `rows`, and the compressed bytes of their `columns`. */
  def measure(rows: Iterator[InternalRow], columns: Array[Int], types: Array[DataType]): (Long, Long) = {
    val first = ArrayBuffer.empty[UnsafeRow]
    var heldBytes = 0L
    while (first.size < MaxRows && heldBytes < MaxBytes && rows.hasNext) {
      first += rows.next().asInstanceOf[UnsafeRow].copy()
      heldBytes += first.last.getSizeInBytes
    }
    val bytes = if (first.isEmpty) 0L else columns.map(column => compressedBytes(first, column, types(column))).sum
    (first.size.toLong, bytes)
  }

  private def compressedBytes(rows: Iterable[UnsafeRow], column: Int, dataType: DataType): Long = {
    val isInline = UnsafeRow.isFixedLength(dataType)
    val compressed = new ByteArrayOutputStream
    val output = new DeflaterOutputStream(compressed)
    for (row <- rows) {
      if (row.isNullAt(column)) output.write(0)
      else if (isInline) output.write(ByteBuffer.allocate(8).putLong(row.getLong(column)).array)
      else output.write(row.getBinary(column))
    }
    output.close()
    compressed.size.toLong
  }
}
