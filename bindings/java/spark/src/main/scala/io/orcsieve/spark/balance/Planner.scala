package io.orcsieve.spark.balance

import java.io.IOException

import scala.reflect.ClassTag

import io.orcsieve.{HeapColumns, Plan, Router, Summary}
import org.apache.hadoop.conf.Configuration
import org.apache.spark.internal.Logging
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow

/** Runs the jobs that count a request's keys, and gives the plan for them. */
private[balance] final class Planner(request: Request, columns: KeyColumns, measure: => Double, hadoop: => Configuration)
    extends Logging {
  import Planner._

  private lazy val bytesPerRow = measure

  /** Counts all the `keys`. */
  def fromAll(keys: RDD[HeapColumns]): Plan = {
    val summary = summarize(columns, keys)
    // The plan for no rows says nothing of a later job's.
    if (summary.weight == 0) request.plan(summary, bytesPerRow = 1) else saving(request.plan(summary, bytesPerRow))
  }

  /**
   * `saved` if it still fits, and otherwise a new plan, which takes its place.
   *
   * @param sample
   *   a random one of every `stride(saved)` of the `keys`. Some partitions, or the first rows of each,
   *   would be cheaper, but would miss a new hot key of an input that is clustered.
   */
  def fromSaved(saved: Plan, sample: RDD[InternalRow], keys: => RDD[HeapColumns]): Plan = {
    val (summary, loads) = rehearse(columns, saved, sample)
    val fresh = Some(summary).filter(_.weight > 0).map(request.plan(_, bytesPerRow))
    fresh.filter(summary.weight / stride(saved) >= FewestRowsPerTask * _.tasks) match {
      case None => fromAll(keys)
      case Some(plan) if fits(saved, loads.max, plan) => saved
      case Some(plan) => saving(plan)
    }
  }

  /** Whether `saved`, whose heaviest task would now get `heaviest` rows, is about as good as `fresh`. */
  private def fits(saved: Plan, heaviest: Long, fresh: Plan): Boolean = {
    val mostTasks = request.size match {
      case Tasks(count) => count.toDouble
      case FileBytes(_) => fresh.tasks * Leeway
    }
    // The next job takes the size of its sample from the saved weight.
    val growth = fresh.taskWeights.sum.toDouble / saved.taskWeights.sum
    heaviest <= fresh.taskWeights.max * Leeway && saved.tasks <= mostTasks && growth > 0.5 && growth < 2 &&
    !request.fileLimit.exists(_.mayCut(heaviest))
  }

  private def saving(plan: Plan): Plan = {
    logInfo(s"orcsieve: planned ${plan.taskWeights.sum} rows as ${plan.tasks} tasks and ${plan.files} files")
    for (file <- request.planFile.map(new PlanFile(_, hadoop))) {
      val isRenewal = file.exists
      try file.write(plan)
      catch {
        // A job may be given a plan that it can only read.
        case error: IOException if isRenewal => logWarning(s"orcsieve: cannot renew the saved plan: $error")
      }
    }
    plan
  }
}

private[balance] object Planner {

  /** A sample of this size gives a task's weight with a standard error of 1.3%. */
  private val SampledRowsPerTask = 6000L

  /** With fewer, the error passes 2.2%, and every row is counted. */
  private val FewestRowsPerTask = 2000L

  /** How much worse than a new plan a saved one may be. Most of this is the error of the sample. */
  private val Leeway = 1.05

  /** One row of this many is sampled to check `saved`. */
  def stride(saved: Plan): Long = math.max(4, saved.taskWeights.sum / saved.tasks / SampledRowsPerTask)

  private def summarize(columns: KeyColumns, keys: RDD[HeapColumns]): Summary = {
    val summaries = keys.mapPartitions(batches => Iterator(columns.summarize(batches).toBytes))
    Summary.fromBytes(mergeOnExecutors(summaries, columns.emptySummary().toBytes)(Request.merge))
  }

  /** The summary of the rows that `sample` stands for, and how many of them `saved` would give each task. */
  private def rehearse(columns: KeyColumns, saved: Plan, sample: RDD[InternalRow]): (Summary, Array[Long]) = {
    val (rowsEach, tasks) = (stride(saved), saved.tasks)
    val plan = sample.sparkContext.broadcast(saved.toBytes)
    val parts = sample.mapPartitionsWithIndex { (partition, rows) =>
      val loads = new Array[Long](tasks)
      val router = new Router(Plan.fromBytes(plan.value), partition.toLong)
      try {
        val summary = columns.summarizeSample(rows, rowsEach, router.route(_).foreach(task => loads(task) += rowsEach))
        Iterator((summary.toBytes, loads))
      } finally router.close()
    }
    val (summary, loads) = mergeOnExecutors(parts, (columns.emptySummary().toBytes, new Array[Long](tasks))) {
      case ((left, leftLoads), (right, rightLoads)) =>
        (Request.merge(left, right), Array.tabulate(tasks)(task => leftLoads(task) + rightLoads(task)))
    }
    (Summary.fromBytes(summary), loads)
  }

  private def mergeOnExecutors[T: ClassTag](parts: RDD[T], empty: T)(merge: (T, T) => T): T =
    parts.treeAggregate(empty, merge, merge, 2, finalAggregateOnExecutor = true)
}
