package io.orcsieve.spark.read

import java.io.Closeable
import java.util.{Arrays, TimeZone}

import scala.util.control.NonFatal

import io.orcsieve.{Batch, OrcFile, Predicate, Scan, ScanOptions}
import io.orcsieve.hadoop.HadoopStorage
import io.orcsieve.spark.Support
import org.apache.hadoop.conf.Configuration
import org.apache.spark.{SparkEnv, TaskContext}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression, GenericInternalRow, JoinedRow}
import org.apache.spark.sql.execution.datasources.PartitionedFile
import org.apache.spark.sql.execution.vectorized.{ColumnVectorUtils, ConstantColumnVector}
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

/** The native scan of one split. Each batch overwrites the last. */
private[read] final class SplitScan private (
    scan: Scan,
    storage: HadoopStorage,
    output: Vectors,
    probes: Option[(Vectors, ProbeMask)],
    fileRows: Long,
    metrics: ScanMetrics)
    extends Iterator[ColumnarBatch]
    with Closeable {

  private var pending: Option[ColumnarBatch] = None
  private var isOpen = true
  private var stopped: Option[Handover] = None

  /** The scan counts a batch as returned before it has been copied, which can fail too. */
  private var isCopying = false
  private var rowAfterLastCopy = 0L

  /** Once there are no more batches: where Spark's reader must take over, if it must. */
  def handover: Option[Handover] = stopped

  override def hasNext: Boolean = {
    try while (pending.isEmpty && isOpen) step()
    catch {
      case SplitScan.Failure(cause) if isOpen =>
        val row = if (isCopying) rowAfterLastCopy else scan.rowReached
        stopped = Some(Handover(row, fileRows, storage.sizeBytes, cause))
        close()
    }
    pending.nonEmpty
  }

  override def next(): ColumnarBatch = {
    val batch = if (hasNext) pending.get else Iterator.empty.next()
    pending = None
    batch
  }

  private def step(): Unit = (scan.next(), probes) match {
    case (null, _) => close()
    case (probe, Some((vectors, mask))) if probe.isProbe => scan.submitMask(mask.keep(vectors.take(probe)))
    case (batch, _) =>
      isCopying = true
      pending = Some(output.take(batch))
      isCopying = false
      rowAfterLastCopy = scan.rowReached
  }

  override def close(): Unit = if (isOpen) {
    isOpen = false
    try {
      val figures = scan.metrics()
      val bytesPerRow = storage.sizeBytes.toDouble / math.max(fileRows, 1)
      metrics.addNative(figures.get(_).longValue, (figures.get("rows_total").longValue * bytesPerRow).toLong)
    } finally {
      scan.close()
      storage.close()
    }
  }
}

private[read] object SplitScan {

  /** A failure that Spark's reader may not share. If the task has been killed, that is thrown instead. */
  object Failure {
    def unapply(error: Throwable): Option[Throwable] = {
      ScanAborted.ifCancelled()
      error match {
        case NonFatal(_) | _: LinkageError | _: OutOfMemoryError | _: StackOverflowError => Some(error)
        case _ => None
      }
    }
  }

  /** Gives nothing if the settings ask for one pass over this file. */
  def start(job: ReadJob, split: PartitionedFile, conf: Configuration): Option[SplitScan] = {
    for (column <- job.wanted.find(column => !FileColumns.supports(column.dataType))) {
      throw new Unsupported(s"${column.name} is of type ${column.dataType.typeName}")
    }
    Support.loadLibrary()
    val storage = new HadoopStorage(split.toPath, conf, () => ScanAborted.ifCancelled())
    var (file, scan, started) = (Option.empty[OrcFile], Option.empty[Scan], Option.empty[SplitScan])
    try {
      file = Some(OrcFile.open(storage))
      val (schema, rows) = (file.get.schema(), file.get.rowCount())
      val columns = new FileColumns(schema, job.table, job.wanted, job.caseSensitive, conf)
      if (!needsOnePass(job, columns, file.get)) {
        val constants = new JoinedRow(new GenericInternalRow(job.wanted.length), split.partitionValues)
        val result = job.result.zipWithIndex.map { case (field, at) =>
          BoundReference(at, field.dataType, true)
        }
        val filter = new FileFilter(job.conjuncts, result, columns, constants, rows)
        val unfiltered = baseOptions(job)
          .withSchema(columns.schemaText)
          // As in Spark, a file without columns has no rows either.
          .withSplit(split.start, split.start + (if (schema.names.isEmpty) 0 else split.length))
        new OldTimes(job.wanted, columns, file.get, unfiltered).refuseAny(split.toPath, conf)
        var options = unfiltered.withFilter(Predicate.and(filter.predicates: _*))
        if (filter.mask.nonEmpty) options = options.withMaskColumns(Arrays.asList(filter.maskPaths: _*))
        scan = Some(file.get.scan(options))
        def vectors(inputs: Seq[Expression]) = new Vectors(inputs, columns, constants)
        val probes = filter.mask.map(vectors(filter.maskInputs) -> _)
        started = Some(new SplitScan(scan.get, storage, vectors(result), probes, rows, job.metrics))
      }
      started
    } finally {
      file.foreach(_.close())
      if (started.isEmpty) {
        scan.foreach(_.close())
        storage.close()
      }
    }
  }

  private def baseOptions(job: ReadJob) = new ScanOptions()
    .withSetting("case_sensitive", true)
    .withSetting("timestamp_unit", "us")
    .withSetting("like_apache_orc", true)
    // Spark takes an ORC timestamp to be on the JVM's clock, whatever the session's zone is.
    .withSetting("time_zone", TimeZone.getDefault.getID)
    .withSetting("memory_bytes", job.memoryBytes.getOrElse(NativeMemory.defaultBytes(SparkEnv.get.conf)))

  private def needsOnePass(job: ReadJob, columns: FileColumns, file: OrcFile): Boolean =
    job.onePassRatio.exists { ratio =>
      val tested = job.conjuncts.flatMap(_.condition.collect { case column: BoundReference =>
        column.ordinal
      })
      val (filtered, others) = job.wanted.indices.filter(columns.isStored).partition(tested.contains)
      lazy val layout = file.describe()
      def bytes(ordinals: Seq[Int]) = ordinals.map(at => layout.columnBytes(columns.position(at))).sum
      filtered.nonEmpty && others.nonEmpty && bytes(filtered) > ratio * bytes(others)
    }
}

/**
 * Ends the scan of a task that was killed. It is no exception, because `ignoreCorruptFiles` would
 * take that as leave to drop the rest of the file's rows.
 */
private[read] final class ScanAborted extends Error("the task was killed")

private[read] object ScanAborted {

  /** A scan that finds no rows returns to Spark, which would check this, only at its end. */
  def ifCancelled(): Unit = if (Option(TaskContext.get()).exists(_.isInterrupted())) throw new ScanAborted
}

/** A batch of `inputs`. The scan gives those that the file stores; `constants` has the others. */
private[read] final class Vectors(inputs: Seq[Expression], columns: FileColumns, constants: InternalRow) {
  private val vectors = inputs.map(vectorOf).toArray
  private val stored = vectors.collect { case vector: HeapVector => vector }
  private val batch = new ColumnarBatch(vectors)

  private def vectorOf(input: Expression): ColumnVector = input match {
    case BoundReference(ordinal, dataType, _) if !columns.isStored(ordinal) =>
      val vector = new ConstantColumnVector(Int.MaxValue, dataType)
      ColumnVectorUtils.populate(vector, constants, ordinal)
      vector
    case _ => new HeapVector(input.dataType)
  }

  /** Closes `native`. */
  def take(native: Batch): ColumnarBatch =
    try {
      for (at <- stored.indices) stored(at).load(native.column(at))
      batch.setNumRows(native.rowCount)
      batch
    } finally native.close()
}
