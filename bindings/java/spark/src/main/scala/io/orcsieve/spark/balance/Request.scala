package io.orcsieve.spark.balance

import io.orcsieve.{Plan, PlanOptions, SamplerOptions, Summary}
import org.apache.hadoop.conf.Configuration
import org.apache.spark.sql.catalyst.expressions.{Ascending, NullsFirst, SortOrder}
import org.apache.spark.sql.types.StructField

/** How many tasks there are to be. */
private[balance] sealed trait TaskSize extends Product with Serializable
private[balance] final case class Tasks(count: Int) extends TaskSize
private[balance] final case class FileBytes(bytes: Long) extends TaskSize

/**
 * What was asked for, besides the keys' expressions.
 *
 * @param names
 *   those of the keys
 * @param servesOrder
 *   whether the keys come from an `ORDER BY`
 * @param servesTable
 *   whether they come from the table that is written
 */
private[balance] final case class Request(
    names: List[String],
    partitionColumns: Int,
    size: TaskSize,
    tolerance: Option[Double] = None,
    planFile: Option[String] = None,
    servesOrder: Boolean = false,
    servesTable: Boolean = false,
    fileLimit: Option[FileLimit] = None) {

  def columns(keys: Seq[SortOrder]): KeyColumns = {
    val ordered = names.zip(keys).map {
      case (name, key) if key.direction == Ascending && key.nullOrdering == NullsFirst => name
      case (name, key) =>
        val direction = if (key.direction == Ascending) "asc" else "desc"
        s"$name $direction nulls ${if (key.nullOrdering == NullsFirst) "first" else "last"}"
    }
    val (fileColumns, sortColumns) = ordered.splitAt(partitionColumns)
    val options = SamplerOptions.partitionBy(fileColumns: _*).withSortColumns(sortColumns: _*)
    val fields = names.zip(keys).map { case (name, key) => StructField(name, key.dataType) }
    new KeyColumns(fields, partitionColumns, options)
  }

  /** Fails as the job would, and so before it starts. */
  def validate(keys: Seq[SortOrder]): Unit = {
    plan(columns(keys).emptySummary(), bytesPerRow = 1)
    ()
  }

  /** The file of a hint that serves an order or a table may hold a plan for the hint's own key. That is renewed, not refused. */
  def savedPlan(keys: Seq[SortOrder], hadoop: => Configuration): Option[Plan] =
    planFile.flatMap(path => new PlanFile(path, hadoop).read(columns(keys), refusesOthers = !servesOrder && !servesTable))

  def plan(summary: Summary, bytesPerRow: => Double): Plan = {
    def build(options: PlanOptions, otherwise: Option[Double]) =
      Plan.build(summary, tolerance.orElse(otherwise).fold(options)(options.withTolerance))
    val options = size match {
      case Tasks(count) => PlanOptions.tasks(count)
      case FileBytes(bytes) => PlanOptions.targetWeight(math.ceil(bytes / bytesPerRow).toLong)
    }
    val asked = build(options, None)
    fileLimit.fold(asked)(_.improve(asked, size, (count, wider) => build(PlanOptions.tasks(count), wider)))
  }
}

private[balance] object Request {

  /** A name for each of `keys`, which are columns or their transforms. A column and its cast to the table's type have one name. */
  def names(keys: Seq[SortOrder]): List[String] =
    keys.map(_.references.head.name).foldLeft(List.empty[String]) { (taken, name) =>
      taken :+ Iterator.iterate(name)(_ + "_").dropWhile(next => taken.exists(next.equalsIgnoreCase)).next()
    }

  /** Summaries travel in their stored form, which needs no registering with Kryo. */
  def merge(left: Array[Byte], right: Array[Byte]): Array[Byte] =
    Summary.fromBytes(left).merge(Summary.fromBytes(right)).toBytes
}
