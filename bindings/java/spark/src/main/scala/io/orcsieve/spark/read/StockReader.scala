package io.orcsieve.spark.read

import java.io.IOException

import org.apache.hadoop.conf.Configuration
import org.apache.orc.{OrcFile => JavaOrc}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.types.Decimal
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnarBatch, ColumnarMap, ColumnVector}
import org.apache.spark.unsafe.types.UTF8String

/** Where a native scan gave up: the first `row` that it has not dealt with, in a file of this size. */
private[read] final case class Handover(row: Long, fileRows: Long, fileBytes: Long, cause: Throwable)

/**
 * Spark's reader, for a whole split or for the rest of one. It gives rows or batches.
 *
 * @param usual
 *   reads with the query's filters, and so skips row groups without saying which
 * @param everyRow
 *   reads without them, so that its rows can be counted
 */
private[read] final class StockReader(
    usual: PartitionedFile => Iterator[InternalRow],
    everyRow: PartitionedFile => Iterator[InternalRow],
    metrics: ScanMetrics)
    extends Serializable {

  def read(split: PartitionedFile): Iterator[AnyRef] = {
    metrics.addStock()
    usual(split)
  }

  def readRest(split: PartitionedFile, handover: Handover, conf: Configuration): Iterator[AnyRef] =
    if (handover.row == 0) read(split)
    else {
      metrics.addStock()
      val end = split.start + split.length
      def part(from: Long, until: Long) = split.copy(start = from, length = until - from)
      val stripes = stripesOf(split, handover, conf).filter(stripe => split.start <= stripe.offset && stripe.offset < end)
      if (stripes.exists(_.firstRow < handover.row)) metrics.addTakeover()
      stripes.find(_.endRow > handover.row) match {
        case None => Iterator.empty
        case Some(stripe) if stripe.firstRow >= handover.row => usual(part(stripe.offset, end))
        // A reader takes the stripes that start in its range.
        case Some(stripe) =>
          val begun = after(handover.row - stripe.firstRow, everyRow(part(stripe.offset, stripe.offset + 1)))
          begun ++ usual(part(stripe.offset + 1, end))
      }
    }

  /** By Java ORC, since the native reader has just failed on this file. */
  private def stripesOf(split: PartitionedFile, handover: Handover, conf: Configuration): Seq[StripeRows] = {
    val fileBytes = split.toPath.getFileSystem(conf).getFileStatus(split.toPath).getLen
    val reader = JavaOrc.createReader(split.toPath, JavaOrc.readerOptions(conf))
    try {
      if (fileBytes != handover.fileBytes || reader.getNumberOfRows != handover.fileRows) {
        throw new IOException(s"${split.toPath}: the file changed during the scan", handover.cause)
      }
      val stripes = Vector.newBuilder[StripeRows]
      var firstRow = 0L
      reader.getStripes.forEach { stripe =>
        stripes += StripeRows(stripe.getOffset, firstRow, firstRow + stripe.getNumberOfRows)
        firstRow += stripe.getNumberOfRows
      }
      stripes.result()
    } finally reader.close()
  }

  /** What follows the first `skipped` rows of `results`. */
  private def after(skipped: Long, results: Iterator[AnyRef]): Iterator[AnyRef] = {
    var left = skipped
    var straddling = Option.empty[AnyRef]
    while (left > 0 && results.hasNext) results.next() match {
      case batch: ColumnarBatch =>
        if (batch.numRows > left) straddling = Some(tail(batch, left.toInt))
        left -= batch.numRows
      case _ => left -= 1
    }
    straddling.iterator ++ results
  }

  private def tail(batch: ColumnarBatch, firstRow: Int): ColumnarBatch = {
    val columns = Array.tabulate[ColumnVector](batch.numCols)(at => new TailVector(batch.column(at), firstRow))
    new ColumnarBatch(columns, batch.numRows - firstRow)
  }
}

private final case class StripeRows(offset: Long, firstRow: Long, endRow: Long)

/** The rows of `whole` from `firstRow` on. Its count of nulls is an upper bound. */
private[read] final class TailVector(whole: ColumnVector, firstRow: Int) extends ColumnVector(whole.dataType) {
  override def close(): Unit = ()
  override def hasNull: Boolean = whole.hasNull
  override def numNulls: Int = whole.numNulls
  override def isNullAt(row: Int): Boolean = whole.isNullAt(firstRow + row)
  override def getBoolean(row: Int): Boolean = whole.getBoolean(firstRow + row)
  override def getByte(row: Int): Byte = whole.getByte(firstRow + row)
  override def getShort(row: Int): Short = whole.getShort(firstRow + row)
  override def getInt(row: Int): Int = whole.getInt(firstRow + row)
  override def getLong(row: Int): Long = whole.getLong(firstRow + row)
  override def getFloat(row: Int): Float = whole.getFloat(firstRow + row)
  override def getDouble(row: Int): Double = whole.getDouble(firstRow + row)
  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal =
    whole.getDecimal(firstRow + row, precision, scale)
  override def getUTF8String(row: Int): UTF8String = whole.getUTF8String(firstRow + row)
  override def getBinary(row: Int): Array[Byte] = whole.getBinary(firstRow + row)
  override def getArray(row: Int): ColumnarArray = whole.getArray(firstRow + row)
  override def getMap(row: Int): ColumnarMap = whole.getMap(firstRow + row)
  override def getChild(ordinal: Int): ColumnVector = new TailVector(whole.getChild(ordinal), firstRow)
}
