package io.orcsieve.spark.read

import java.io.Closeable

import io.orcsieve.spark.Warnings
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.types.StructType

/** What all splits of a scan have in common. `conjuncts` are bound to `wanted`, then `partitions`. */
private[read] final case class ReadJob(
    table: StructType,
    wanted: StructType,
    partitions: StructType,
    conjuncts: Seq[Conjunct],
    caseSensitive: Boolean,
    onePassRatio: Option[Double],
    memoryBytes: Option[Long],
    matches: TaskMatches,
    metrics: ScanMetrics) {
  def result: StructType = StructType(wanted.fields ++ partitions.fields)
}

/**
 * Reads a task's splits. What fails natively goes to `stock`, from the row reached, so that Spark's
 * reader gives the rows or the error.
 */
private[read] final class SplitReader(
    job: ReadJob,
    hadoop: SharedConfiguration,
    splits: TaskSplits,
    returnsBatches: Boolean,
    stock: StockReader)
    extends (PartitionedFile => Iterator[InternalRow])
    with Serializable {

  /** Made for the first row, because generating code for a wide table takes a while. */
  @transient private lazy val toUnsafe = UnsafeProjection.create(job.result)

  @transient private lazy val scans = new SplitScans(job, hadoop.value)

  override def apply(split: PartitionedFile): Iterator[InternalRow] = {
    val native =
      try splits.lookAheadOf(split).fold(scans.startInTurn(split))(_.open(split, scans))
      catch {
        case SplitScan.Failure(cause) =>
          warn(split, cause)
          None
      }
    // A scan that supports batches passes them through an iterator of rows, as Spark's readers do.
    native.fold(stock.read(split))(new Results(_, split)).asInstanceOf[Iterator[InternalRow]]
  }

  private def warn(split: PartitionedFile, cause: Throwable): Unit = SplitReader.warn("Spark", split.toPath.toString, cause)

  /** Spark closes a split's iterator when it ends, and when its task does. Its own reader closes itself. */
  private final class Results(scan: SplitScan, split: PartitionedFile) extends Iterator[AnyRef] with Closeable {
    private var rows = java.util.Collections.emptyIterator[InternalRow]()

    private lazy val rest: Iterator[AnyRef] = scan.handover.fold[Iterator[AnyRef]](Iterator.empty) { handover =>
      warn(split, handover.cause)
      stock.readRest(split, handover, hadoop.value)
    }

    override def hasNext: Boolean = rows.hasNext || scan.hasNext || rest.hasNext

    override def next(): AnyRef =
      if (rows.hasNext) toUnsafe(rows.next())
      else if (!scan.hasNext) rest.next()
      else if (returnsBatches) scan.next()
      else {
        rows = scan.next().rowIterator()
        next()
      }

    override def close(): Unit = scan.close()
  }
}

private[read] object SplitReader {

  /** Says why the file at `path` goes to the reader of `engine`. */
  def warn(engine: String, path: String, cause: Throwable): Unit = {
    val (topic, reason) = cause match {
      case _ if SplitScan.isLimit(cause) =>
        ("limit", s"${cause.getMessage}; the cap on memory is ${NativeMemory.Setting}")
      case _: Unsupported => (cause.getMessage, cause.getMessage)
      case _ => (cause.getClass.getName, Option(cause.getMessage).getOrElse(cause.toString))
    }
    Warnings.once(topic, s"$engine's reader reads $path, and any other such file: $reason")
  }
}
