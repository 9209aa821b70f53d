package io.orcsieve.spark.read.iceberg

import java.io.Closeable
import java.util.Arrays

import io.orcsieve.spark.read.{FileColumns, SplitReader, SplitScan, TailVector}
import org.apache.iceberg.{FileFormat, FileScanTask, MetadataColumns, Schema}
import org.apache.iceberg.data.DeleteFilter
import org.apache.iceberg.io.CloseableIterable
import org.apache.spark.OrcSieveTasks
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.connector.metric.CustomTaskMetric
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader, PartitionReaderFactory}
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

/** Iceberg's readers, with the native one for ORC files. */
private final class IcebergReaders(stock: PartitionReaderFactory, job: IcebergJob) extends PartitionReaderFactory {
  override def supportColumnarReads(partition: InputPartition): Boolean = stock.supportColumnarReads(partition)

  override def createReader(partition: InputPartition): PartitionReader[InternalRow] =
    new RowReader(job, partition, () => stock.createReader(partition))

  override def createColumnarReader(partition: InputPartition): PartitionReader[ColumnarBatch] =
    new BatchReader(job, partition, () => stock.createColumnarReader(partition))
}

/**
 * Reads a task's splits in turn. What is not ORC or fails natively goes to Iceberg's reader, from the
 * row reached, so that it gives the rows or the error.
 */
private abstract class IcebergReader[T](job: IcebergJob, partition: InputPartition, newStock: () => PartitionReader[T])
    extends PartitionReader[T] {

  private val stock = new Internals(newStock())
  private val splits = new IcebergSplits(job, stock)
  private val figures = SummedMetric.current(job.metrics)
  private val tasks = Internals.tasksOf(partition).iterator.map(_.asFileScanTask)

  private var opened = List.empty[Closeable]
  private var results: Iterator[T] = Iterator.empty
  private var current: T = _

  /** The results of `split` that `deletes` leaves. */
  protected def resultsOf(split: IcebergSplit, deletes: DeleteFilter[InternalRow]): Iterator[T]

  /** What `result` has from the position `firstRow` on. Its column number `position` tells. */
  protected def from(firstRow: Long, result: T, position: Int): Option[T]

  /** How many columns the query reads. */
  protected val width: Int = stock.schema.columns.size

  override def next(): Boolean = {
    while (!results.hasNext && tasks.hasNext) {
      closeSplit()
      results = read(tasks.next())
    }
    val hasResult = results.hasNext
    if (hasResult) current = results.next()
    hasResult
  }

  override def get(): T = current

  private def read(task: FileScanTask): Iterator[T] =
    if (task.file.format != FileFormat.ORC) byStock(task, stock)
    else {
      val deletes = stock.deletes(task)
      start(task, deletes).fold(byStock(task, stock)) { split =>
        opened ::= split.scan
        OrcSieveTasks.setInputFile(task.file.location, task.start, task.length)
        resultsOf(split, deletes) ++ rest(task, split)
      }
    }

  private def start(task: FileScanTask, deletes: DeleteFilter[InternalRow]): Option[IcebergSplit] =
    try Some(splits.start(task, deletes))
    catch {
      case SplitScan.Failure(cause) =>
        SplitReader.warn("Iceberg", task.file.location, cause)
        None
    }

  private def rest(task: FileScanTask, split: IcebergSplit): Iterator[T] =
    split.scan.handover.fold[Iterator[T]](Iterator.empty) { handover =>
      SplitReader.warn("Iceberg", task.file.location, handover.cause)
      if (handover.row > 0) job.metrics.addTakeover()
      val columns = IcebergColumns.fieldsOf(stock.schema.asStruct)
      val withPosition = if (columns.exists(IcebergColumns.isPosition)) columns else columns :+ MetadataColumns.ROW_POSITION
      val position = withPosition.indexWhere(IcebergColumns.isPosition)
      val numbering = new Internals(newStock())
      opened ::= numbering.reader
      numbering.project(new Schema(Arrays.asList(withPosition: _*)))
      byStock(task, numbering).flatMap(from(handover.row, _, position).iterator)
    }

  private def byStock(task: FileScanTask, reader: Internals[T]): Iterator[T] = {
    job.metrics.addStock()
    val all = reader.read(task)
    opened ::= all
    asScala(all)
  }

  /** Scala 2.12 and 2.13 keep their converters in different packages. */
  protected def asScala[A](values: java.util.Iterator[A]): Iterator[A] = new Iterator[A] {
    override def hasNext: Boolean = values.hasNext
    override def next(): A = values.next()
  }

  override def currentMetricsValues(): Array[CustomTaskMetric] = stock.reader.currentMetricsValues() ++ figures

  private def closeSplit(): Unit = {
    val all = opened
    opened = Nil
    all.foreach(_.close())
  }

  override def close(): Unit =
    try closeSplit()
    finally {
      splits.close()
      stock.reader.close()
    }
}

/** For a scan without deletes, of which Iceberg too would give batches. */
private final class BatchReader(job: IcebergJob, partition: InputPartition, newStock: () => PartitionReader[ColumnarBatch])
    extends IcebergReader(job, partition, newStock) {

  override protected def resultsOf(split: IcebergSplit, deletes: DeleteFilter[InternalRow]): Iterator[ColumnarBatch] = {
    require(!deletes.hasPosDeletes && !deletes.hasEqDeletes, "Iceberg reads an ORC file with deletes in batches")
    split.batches
  }

  override protected def from(firstRow: Long, batch: ColumnarBatch, position: Int): Option[ColumnarBatch] =
    (0 until batch.numRows).find(batch.column(position).getLong(_) >= firstRow).map { first =>
      new ColumnarBatch(Array.tabulate[ColumnVector](width)(at => new TailVector(batch.column(at), first)), batch.numRows - first)
    }
}

/** As in Iceberg's rows, the columns that only the deletes need follow the query's. */
private final class RowReader(job: IcebergJob, partition: InputPartition, newStock: () => PartitionReader[InternalRow])
    extends IcebergReader(job, partition, newStock) {

  override protected def resultsOf(split: IcebergSplit, deletes: DeleteFilter[InternalRow]): Iterator[InternalRow] =
    // Filtering loads the delete files, so it waits for a match.
    if (!split.batches.hasNext) Iterator.empty
    else {
      val types = split.columns.wantedTypes
      val views = split.batches.flatMap(batch => asScala(batch.rowIterator()))
      // UDFs and equality deletes read by `get`, which in a batch lacks some types and takes a nested null for a zero.
      val needsCopy = deletes.hasEqDeletes || types.exists(column => FileColumns.children(column.dataType).nonEmpty)
      val rows = if (needsCopy) views.map(UnsafeProjection.create(types)) else views
      asScala(deletes.filter(once(rows)).iterator)
    }

  private def once(rows: Iterator[InternalRow]): CloseableIterable[InternalRow] = {
    val all: java.lang.Iterable[InternalRow] = () =>
      new java.util.Iterator[InternalRow] {
        override def hasNext: Boolean = rows.hasNext
        override def next(): InternalRow = rows.next()
      }
    CloseableIterable.withNoopClose(all)
  }

  override protected def from(firstRow: Long, row: InternalRow, position: Int): Option[InternalRow] =
    Some(row).filter(_.getLong(position) >= firstRow)
}
