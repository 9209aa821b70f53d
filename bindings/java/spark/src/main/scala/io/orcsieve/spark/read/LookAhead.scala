package io.orcsieve.spark.read

import java.io.Closeable
import java.util.concurrent._
import java.util.concurrent.TimeUnit.MILLISECONDS

import scala.collection.mutable

import org.apache.spark.TaskContext
import org.apache.spark.sql.execution.datasources.PartitionedFile

/**
 * Overlaps the waits of a task's remote `splits`. Each of the next few is scanned on a thread of its
 * own up to its first batch or probe, with a part of the task's memory. The task goes on from there
 * when it reaches that split, and only then sees any failure.
 */
private[read] final class LookAhead(splits: IndexedSeq[PartitionedFile], task: TaskContext) extends Closeable {
  import LookAhead._

  /** How many splits the task has asked for. */
  private var reached = 0

  /** The scans of the splits from `reached` on. */
  private val started = mutable.Queue.empty[Ahead]

  /** What those scans need the task's thread for. */
  private val chores = new LinkedBlockingQueue[Runnable]

  private var last = Option.empty[SplitScan]

  /** The part of the memory that would have been enough for the last few splits. */
  private var enoughBytes = 0L

  /** Twice the largest part that has proved too small. */
  private var leastBytes = 0L

  /** What `scans.start` gives or throws for `split`. The scan before it must have ended. */
  def open(split: PartitionedFile, scans: SplitScans): Option[SplitScan] =
    if (!splits.lift(reached).exists(_ eq split)) scans.startInTurn(split)
    else {
      for (scan <- last) enoughBytes = math.max(enoughBytes / 2, PeaksPerPart * scan.peakBytes + scans.setBytes)
      last = None
      startMore(scans)
      reached += 1
      last = if (started.isEmpty) scans.startInTurn(split) else takeFirst(scans)
      last
    }

  /** The first split is read alone, and the reach grows from there, so that a LIMIT opens few files. */
  private def startMore(scans: SplitScans): Unit = {
    val reach = math.min(MaxSplits, GrowthPerSplit * reached)
    val unstarted = splits.slice(reached + started.size, reached + reach).takeWhile(isRemote)
    val totals = unstarted.scanLeft(started.map(_.memoryBytes).sum)(_ + partFor(_, scans)).tail
    val fitting = unstarted.take(totals.count(_ <= scans.memoryBytes))
    // With nothing to overlap, a split is better off with all the memory.
    if (started.size + fitting.size > 1) {
      for (split <- fitting) started += new Ahead(split, partFor(split, scans), scans)
    }
  }

  /** With less than its own length, a split whose every byte is wanted would take many round trips. */
  private def partFor(split: PartitionedFile, scans: SplitScans): Long =
    Seq(scans.memoryBytes / MaxSplits, split.length, enoughBytes, leastBytes).max

  private def takeFirst(scans: SplitScans): Option[SplitScan] = {
    doChoresUntil(started.head.result)
    scans.notePeak(started.map(_.peakBytes).sum)
    val first = started.dequeue()
    try resultOf(first.result)
    catch {
      case cause: Throwable if SplitScan.isLimit(cause) =>
        first.widen()
        scans.startInTurn(first.split)
    }
  }

  private def doChoresUntil(result: Future[_]): Unit =
    while (!result.isDone || !chores.isEmpty) {
      ScanAborted.ifCancelled()
      Option(chores.poll(TickMillis, MILLISECONDS)).foreach(_.run())
    }

  /** Does not wait: each thread frees its own scan as soon as it notices. */
  override def close(): Unit = started.foreach(_.drop())

  private final class Ahead(val split: PartitionedFile, val memoryBytes: Long, scans: SplitScans)
      extends ScanPlace {
    val result = new CompletableFuture[Option[SplitScan]]
    @volatile private var isDropped = false
    @volatile var peakBytes = 0L

    new TaskThreads("orcsieve-ahead").newThread(() => run()).start()

    private def run(): Unit = {
      try {
        val scan = scans.start(split, this)
        scan.foreach(_.stepAhead())
        peakBytes = scan.fold(0L)(_.peakBytes)
        result.complete(scan)
      } catch { case failure: Throwable => result.completeExceptionally(failure) }
      chores.put(WakeUp)
    }

    def drop(): Unit = {
      isDropped = true
      result.thenAccept(_.foreach(_.discard()))
    }

    override def check(): Unit = if (isDropped || task.isInterrupted()) throw new ScanAborted

    override def onTaskThread[T](work: => T): T = {
      val chore = new FutureTask[T](() => work)
      chores.put(chore)
      while (!chore.isDone) {
        try chore.get(TickMillis, MILLISECONDS)
        catch { case _: TimeoutException | _: ExecutionException => check() }
      }
      resultOf(chore)
    }

    /** The splits that were started are started again later, with larger parts. */
    override def widen(): Option[Long] = {
      leastBytes = math.max(leastBytes, 2 * memoryBytes)
      started.foreach(_.drop())
      started.foreach(ahead => doChoresUntil(ahead.result))
      started.clear()
      Some(scans.memoryBytes)
    }
  }
}

private object LookAhead {
  private val MaxSplits = 16
  private val GrowthPerSplit = 4

  /** A scan fetches at most a quarter of its cap at once. */
  private val PeaksPerPart = 4

  /** Spark may kill a task without interrupting its thread. */
  private val TickMillis = 20L

  private val WakeUp: Runnable = () => ()

  private def isRemote(split: PartitionedFile): Boolean = split.toPath.toUri.getScheme != "file"

  private def resultOf[T](done: Future[T]): T =
    try done.get()
    catch { case failure: ExecutionException => throw failure.getCause }
}
