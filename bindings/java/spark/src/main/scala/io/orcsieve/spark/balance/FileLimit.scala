package io.orcsieve.spark.balance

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
   *   makes the plan for a number of tasks, and for a tolerance unless the user gave one
   */
  def improve(asked: Plan, size: TaskSize, build: (Int, Option[Double]) => Plan): Plan = {
    val heaviest = asked.taskWeights.max
    val hardlyAny = asked.taskWeights.sum / rows / FilesPerSliver
    def cost(plan: Plan) = hotParts(plan, hotRows = math.max(rows, heaviest)).map(shortfall).sum
    if (!mayCut(heaviest) || cost(asked) <= hardlyAny) asked
    else {
      val counts = otherTaskCounts(asked, size)
      val plans = asked +: (counts.map(build(_, None)) ++ (asked.tasks +: counts).map(build(_, Some(WideTolerance))))
      val costs = plans.map(cost)
      plans(costs.indexWhere(_ <= costs.min + hardlyAny))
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

  /** The rows that each task has of each key of over `hotRows`. Without partitions, the whole is one key. */
  private def hotParts(plan: Plan, hotRows: Long): Seq[Long] =
    if (!isPartitioned) plan.taskWeights.toList
    else {
      val parts = List.newBuilder[Long]
      new ObjectMapper().readTree(plan.toJson).get("tasks").forEach { task =>
        task.get("keys").forEach { key =>
          val part = key.get("rows").asLong
          if (math.round(part / key.get("share").asDouble) > hotRows) parts += part
        }
      }
      parts.result()
    }

  /** How small the last file of `planned` rows may be: 0 for half the limit or more, and 1 for nearly empty. */
  private def shortfall(planned: Long): Double = {
    val lastFile = (planned - 1) % rows + 1
    if (lastFile + error(planned) > rows) 1 else (1 - 2.0 * (lastFile - error(planned)) / rows).max(0).min(1)
  }
}

private[balance] object FileLimit {
  private val Steps = 16
  private val MaxTasks = 100000.0

  /** With this much room a hot key can often end where a task does, and not a few rows into the next. */
  private val WideTolerance = 0.08

  /** One sliver among this many full files is not worth another number of tasks. */
  private val FilesPerSliver = 50

  /** How far a task may be from its plan: three standard errors of the hash, and some for a sample. */
  private def error(planned: Long): Long = (3 * math.sqrt(planned.toDouble) + 0.02 * planned).toLong
}
