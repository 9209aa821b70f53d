package io.orcsieve.spark.balance

import io.orcsieve.{Plan, PlanOptions, SamplerOptions, Summary}
import org.apache.hadoop.conf.Configuration
import org.apache.spark.internal.Logging
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Ascending, NullsFirst, SortOrder}
import org.apache.spark.sql.types.StructField

/** How many tasks there are to be. */
private[balance] sealed trait TaskSize extends Product with Serializable
private[balance] final case class Tasks(count: Int) extends TaskSize
private[balance] final case class FileBytes(bytes: Long) extends TaskSize

/** What was asked for, besides the keys' expressions. `names` are those of the keys. */
private[balance] final case class Request(
    names: List[String],
    partitionColumns: Int,
    size: TaskSize,
    tolerance: Option[Double] = None,
    planFile: Option[String] = None)
    extends Logging {

  def columns(keys: Seq[SortOrder]): KeyColumns = {
    val sortColumns = names.zip(keys).drop(partitionColumns).map { case (name, key) =>
      val direction = if (key.direction == Ascending) "asc" else "desc"
      s"$name $direction nulls ${if (key.nullOrdering == NullsFirst) "first" else "last"}"
    }
    val options =
      SamplerOptions.partitionBy(names.take(partitionColumns): _*).withSortColumns(sortColumns: _*)
    val fields = names.zip(keys).map { case (name, key) => StructField(name, key.dataType) }
    new KeyColumns(fields, partitionColumns, options)
  }

  /** Fails as the job would, and so before it starts. */
  def validate(keys: Seq[SortOrder]): Unit = {
    Plan.build(columns(keys).emptySummary(), planOptions(bytesPerRow = 1))
    ()
  }

  def savedPlan(keys: Seq[SortOrder], hadoop: => Configuration): Option[Plan] =
    planFile.flatMap(path => new PlanFile(path, hadoop).read(columns(keys)))

  /** Runs a job that summarises each partition of `keys` and merges the summaries on executors. */
  def newPlan(
      columns: KeyColumns,
      keys: RDD[InternalRow],
      bytesPerRow: => Double,
      hadoop: => Configuration): Plan = {
    val merge = Request.merge _
    val summary = Summary.fromBytes(
      keys
        .mapPartitions(rows => Iterator(columns.summarize(rows).toBytes))
        .treeAggregate(columns.emptySummary().toBytes, merge, merge, 2, finalAggregateOnExecutor = true))
    val isEmpty = summary.weight == 0
    val plan = Plan.build(summary, planOptions(if (isEmpty) 1 else bytesPerRow))
    logInfo(s"orcsieve: planned ${summary.weight} rows as ${plan.tasks} tasks and ${plan.files} files")
    // The plan for no rows would give one task all the rows of every later job.
    if (!isEmpty) planFile.foreach(new PlanFile(_, hadoop).write(plan))
    plan
  }

  private def planOptions(bytesPerRow: => Double): PlanOptions = {
    val options = size match {
      case Tasks(count) => PlanOptions.tasks(count)
      case FileBytes(bytes) => PlanOptions.targetWeight(math.ceil(bytes / bytesPerRow).toLong)
    }
    tolerance.fold(options)(options.withTolerance)
  }
}

private[balance] object Request {

  /** Summaries travel in their stored form, which needs no registering with Kryo. */
  def merge(left: Array[Byte], right: Array[Byte]): Array[Byte] =
    Summary.fromBytes(left).merge(Summary.fromBytes(right)).toBytes
}
