package io.orcsieve.spark.balance

import scala.collection.mutable.ArrayBuffer

import com.fasterxml.jackson.databind.ObjectMapper
import io.orcsieve.Plan

/**
 * A write's `maxRecordsPerFile`. The writer fills files to the limit, so tasks that are just over a
 * multiple of it would each end in a sliver: a file of under half the limit.
 *
 * @param isPartitioned
 *   whether each key of a task has files of its own
 */
private[balance] final case class FileLimit(rows: Long, isPartitioned: Boolean) {
  import FileLimit._

  /** Whether a task that is planned to have `taskRows` may reach the limit. */
  def mayCut(taskRows: Long): Boolean = taskRows + error(taskRows) > rows

  /**
   * Of the plans that leave about the fewest slivers, the nearest to `asked`.
   *
   * @param build
   *   makes the plan for a number of tasks
   */
  def improve(asked: Plan, size: TaskSize, build: Int => Plan): Plan = {
    val hardlyAny = asked.taskWeights.sum / rows / FilesPerSliver
    if (!mayCut(asked.taskWeights.max) || slivers(asked) <= hardlyAny) asked
    else {
      val plans = asked +: otherTaskCounts(asked, size).map(build)
      val counts = plans.map(slivers)
      plans(counts.indexWhere(_ <= counts.min + hardlyAny))
    }
  }

  /** Slivers come and go once as the mean task moves by one file, so these span that, nearest first. */
  private def otherTaskCounts(asked: Plan, size: TaskSize): Seq[Int] = {
    val total = asked.taskWeights.sum.toDouble
    val moves = (1 to Steps).map(_.toDouble * rows / Steps)
    // Neither the number of tasks nor the size of a file may pass what was asked for.
    val means = size match {
      case Tasks(_) => moves.map(total / asked.tasks + _)
      case FileBytes(_) => moves.map(total / asked.tasks - _).filter(_ > 0.75 * rows)
    }
    means.map(mean => math.ceil(total / mean).min(MaxTasks).toInt).distinct.filter(_ != asked.tasks)
  }

  private def slivers(plan: Plan): Int =
    if (isPartitioned) partsOfLargeKeys(plan).count { case (part, isWhole) => mayEndInSliver(part, isWhole) }
    else plan.taskWeights.count(mayEndInSliver(_, isExact = false))

  /** The rows that each task has of each key that is over the limit, and whether they are all of it. */
  private def partsOfLargeKeys(plan: Plan): Iterable[(Long, Boolean)] = {
    val parts = ArrayBuffer.empty[(Long, Boolean)]
    new ObjectMapper().readTree(plan.toJson).get("tasks").forEach { task =>
      task.get("keys").forEach { key =>
        val (part, share) = (key.get("rows").asLong, key.get("share").asDouble)
        if (part > rows * share) parts += part -> (share == 1)
      }
    }
    parts
  }

  private def mayEndInSliver(planned: Long, isExact: Boolean): Boolean = {
    val margin = if (isExact) 0 else error(planned)
    val lastFile = (planned - 1) % rows + 1
    lastFile - margin < rows / 2 || lastFile + margin > rows
  }
}

private[balance] object FileLimit {
  private val Steps = 16
  private val MaxTasks = 100000.0

  /** One sliver among this many full files is not worth another number of tasks. */
  private val FilesPerSliver = 50

  /** How far a task may be from its plan: three standard errors of the hash, and some for a sample. */
  private def error(planned: Long): Long = (3 * math.sqrt(planned.toDouble) + 0.02 * planned).toLong
}
