package io.orcsieve.spark.balance

import io.orcsieve.HeapColumns
import io.orcsieve.spark.read.HeapVector
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BindReferences, BoundReference, Expression, UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.vectorized.{ColumnarArray, ColumnarBatch}

/** The `columns` of Spark's rows or batches, as native code takes them. A batch holds until the next is asked for. */
private[balance] object Batches {
  private val MaxRows = 8192
  private val MaxBytes = 1 << 20

  def of(source: SparkPlan, columns: Seq[Expression]): RDD[HeapColumns] = {
    val bound = BindReferences.bindReferences(columns, source.output)
    if (source.supportsColumnar && ordinalsOf(bound).nonEmpty) source.executeColumnar().mapPartitions(fromBatches(_, bound))
    else ofRows(source.execute(), bound)
  }

  /** `columns` must be bound. */
  def ofRows(rows: RDD[InternalRow], columns: Seq[Expression]): RDD[HeapColumns] =
    rows.mapPartitionsWithIndex((partition, rows) => fromRows(rows, columns, partition))

  private def fromRows(rows: Iterator[InternalRow], columns: Seq[Expression], partition: Int): Iterator[HeapColumns] = {
    val builders = columns.map(column => ColumnBuilder.of(column.dataType)).toArray
    val (source, ordinals) = ordinalsOf(columns) match {
      case Some(ordinals) => (rows, ordinals)
      case None =>
        val project = UnsafeProjection.create(columns)
        project.initialize(partition)
        (rows.map(project), columns.indices.toArray)
    }
    new Iterator[HeapColumns] {
      override def hasNext: Boolean = source.hasNext

      override def next(): HeapColumns = {
        var bytes = 0L
        while (builders(0).size < MaxRows && bytes < MaxBytes && source.hasNext) {
          val row = source.next()
          var column = 0
          while (column < builders.length) {
            builders(column).add(row, ordinals(column))
            column += 1
          }
          bytes += sizeOf(row)
        }
        val batch = new HeapColumns
        builders.foreach(_.moveTo(batch))
        batch
      }
    }
  }

  /** The native scan's vectors are in Arrow's layout already. `columns` must all be the batches' own. */
  private def fromBatches(batches: Iterator[ColumnarBatch], columns: Seq[Expression]): Iterator[HeapColumns] = {
    val builders = columns.map(column => ColumnBuilder.of(column.dataType))
    val ordinals = ordinalsOf(columns).get
    batches.filter(_.numRows > 0).map { theirs =>
      val batch = new HeapColumns
      for ((builder, ordinal) <- builders.zip(ordinals)) theirs.column(ordinal) match {
        case ours: HeapVector if ours.size == theirs.numRows => ours.listIn(batch)
        case other =>
          builder.addAll(new ColumnarArray(other, 0, theirs.numRows))
          builder.moveTo(batch)
      }
      batch
    }
  }

  private def ordinalsOf(columns: Seq[Expression]): Option[Array[Int]] =
    Some(columns.collect { case column: BoundReference => column.ordinal }.toArray).filter(_.length == columns.size)

  /** Operators give `UnsafeRow`s. For any other, a guess keeps batches small. */
  private def sizeOf(row: InternalRow): Int = row match {
    case unsafe: UnsafeRow => unsafe.getSizeInBytes
    case _ => 4096
  }
}
