package io.orcsieve.spark.read

import java.io.Closeable

import scala.util.control.NonFatal

import io.orcsieve.{Batch, OrcSieveException}
import org.apache.spark.TaskContext
import org.apache.spark.sql.vectorized.ColumnarBatch

/** The native scan of one split. Each batch overwrites the last. */
private[read] final class SplitScan(file: OpenFile, plan: SplitPlan, place: ScanPlace, metrics: ScanMetrics)
    extends Iterator[ColumnarBatch]
    with Closeable {

  private var scan = file.scan(plan.options)
  private var isWidened = false

  /** The outcome of a step that was taken ahead: a failure, or a batch, which is null at the end. */
  private var early: Option[Either[Throwable, Batch]] = None

  private var pending: Option[ColumnarBatch] = None
  private var isOpen = true
  private var stopped: Option[Handover] = None

  /** The scan counts a batch as returned before it has been checked and copied, which can fail too. */
  private var isTaking = false
  private var rowAfterLastCopy = 0L

  private var peak = 0L

  /** How much of what the scan has read is in the task's input size. */
  private var inputBytes = 0L

  /** The most memory that it has held, as of its last step. */
  def peakBytes: Long = peak

  /** Once there are no more batches: where Spark's reader must take over, if it must. */
  def handover: Option[Handover] = stopped

  /** Takes the first step on any thread, and keeps its outcome for the task's. */
  def stepAhead(): Unit = {
    early = Some(
      try Right(nextChecked())
      catch { case failure: Throwable => Left(failure) })
    peak = scan.metrics().get("peak_memory_bytes").longValue
  }

  override def hasNext: Boolean = {
    while (pending.isEmpty && isOpen) {
      try step()
      catch {
        case SplitScan.Failure(cause) if isOpen =>
          val row = if (isTaking || !isUnchanged) rowAfterLastCopy else scan.rowReached
          if (!SplitScan.isLimit(cause) || !widen(row)) {
            stopped = Some(Handover(row, file.rows, file.sizeBytes, cause))
            close()
          }
      }
    }
    pending.nonEmpty
  }

  override def next(): ColumnarBatch = {
    val batch = if (hasNext) pending.get else Iterator.empty.next()
    pending = None
    batch
  }

  private def nextChecked(): Batch = {
    val batch = scan.next()
    isTaking = true
    try file.checkUnchanged()
    catch {
      case failure: Throwable =>
        Option(batch).foreach(_.close())
        throw failure
    }
    isTaking = false
    batch
  }

  private def isUnchanged: Boolean =
    try {
      file.checkUnchanged()
      true
    } catch { case SplitScan.Failure(_) => false }

  private def step(): Unit = {
    val outcome = early.getOrElse(Right(nextChecked()))
    early = None
    (outcome, plan.probes) match {
      case (Left(failure), _) => throw failure
      case (Right(null), _) => close()
      case (Right(probe), Some((vectors, mask))) if probe.isProbe => scan.submitMask(mask.keep(vectors.take(probe)))
      case (Right(batch), _) =>
        isTaking = true
        pending = Some(plan.output.take(batch))
        isTaking = false
        rowAfterLastCopy = scan.rowReached
        if (file.isRemote) tally()
    }
  }

  /** Brings the peak and the task's input size up to date, and gives all the scan's figures. */
  private def tally(): String => Long = {
    val all = scan.metrics()
    val figures = (name: String) => all.get(name).longValue
    peak = figures("peak_memory_bytes")
    if (file.isRemote) InputSize.add(figures("bytes_read") - inputBytes)
    inputBytes = figures("bytes_read")
    figures
  }

  /** Goes on from `row` with all the task's memory, if the scan has had only a part. */
  private def widen(row: Long): Boolean = !isWidened && place.widen().exists { memoryBytes =>
    isWidened = true
    try {
      val attempt = tally()
      val wider = file.scanFrom(row, plan.options.withSetting("memory_bytes", memoryBytes))
      scan.close()
      scan = wider
      inputBytes = 0
      metrics.addAttempt(attempt)
      true
    } catch { case SplitScan.Failure(_) => false }
  }

  override def close(): Unit = if (isOpen) {
    try {
      val figures = tally()
      val bytesPerRow = file.sizeBytes.toDouble / math.max(file.rows, 1)
      metrics.addNative(figures, (figures("rows_total") * bytesPerRow).toLong)
    } finally discard()
  }

  /** Closes a scan without counting it. For any thread. */
  def discard(): Unit = if (isOpen) {
    isOpen = false
    for (outcome <- early; batch <- outcome.toOption if batch != null) batch.close()
    // The scan waits for its reads, which closing the file ends.
    file.close()
    scan.close()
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

  def isLimit(error: Throwable): Boolean = error match {
    case native: OrcSieveException => native.kind == OrcSieveException.Kind.LIMIT_EXCEEDED
    case _ => false
  }
}

/**
 * Ends the scan of a task that was killed. It is no exception, because `ignoreCorruptFiles` would
 * take that as leave to drop the rest of the file's rows.
 */
private[read] final class ScanAborted extends Error("the task was killed")

private[spark] object ScanAborted {

  /** A scan that finds no rows returns to Spark, which would check this, only at its end. */
  def ifCancelled(): Unit = if (Option(TaskContext.get()).exists(_.isInterrupted())) throw new ScanAborted
}
