package io.orcsieve.spark.read

import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FileSourceScanExec, ProjectExec, SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.types.StructType

/**
 * Has `ORDER BY ... LIMIT` find its first keys in a pass over that column alone, and then read only
 * the rows that sort no later. A filter would run in both passes, so a query with one is left as it is.
 */
private[read] object FirstRows {

  /** More rows than this lie in most row groups. */
  private val MaxLimit = 1000

  /** The rows must be this many times as wide as the key, since the first pass may rule nothing out. */
  private val MinWidthRatio = 8

  def sieved(first: TakeOrderedAndProjectExec): SparkPlan = {
    val order = first.sortOrder.head
    Lineage.scans(first.child, order.child) match {
      case Seq((scan: FileSourceScanExec, key: Attribute))
          if first.limit <= MaxLimit && onlyProjects(first.child) && pays(scan, key) =>
        val keyOrder = SortOrder(key, order.direction, order.nullOrdering, Nil)
        val keys = TakeOrderedAndProjectExec(first.limit, Seq(keyOrder), Seq(key), scanOf(key, scan))
        val putsNullsLast = order.nullOrdering == NullsLast
        val leads = IsMember(order.child, Joined(0, ListValues.Leading(order.direction == Descending, putsNullsLast)))
        val condition = if (putsNullsLast) leads else Or(IsNull(order.child), leads)
        first.withNewChildren(Seq(SieveExec(condition, feedsShuffle = false, first.child, Seq(keys))))
      case _ => first
    }
  }

  private def onlyProjects(plan: SparkPlan): Boolean = plan match {
    case project: ProjectExec => onlyProjects(project.child)
    case _ => plan.isInstanceOf[FileSourceScanExec]
  }

  private def pays(scan: FileSourceScanExec, key: Attribute): Boolean = {
    val files = scan.relation
    val options = new FileSourceOptions(files.options)
    // The two passes could skip different rows.
    def skipsBadFiles = options.ignoreCorruptFiles || options.ignoreMissingFiles
    // Each file is opened twice.
    def hasLargeFiles = files.sizeInBytes / math.max(1, files.inputFiles.length) >= scan.conf.filesOpenCostInBytes
    Sievable.isEligible(scan) && ValueSet.isComparable(key.dataType) && placeOf(key, scan) >= 0 &&
    scan.requiredSchema.defaultSize >= MinWidthRatio * key.dataType.defaultSize &&
    scan.subqueries.isEmpty && !skipsBadFiles && hasLargeFiles
  }

  /** Among the columns that `scan` reads of its files, or -1. */
  private def placeOf(key: Attribute, scan: FileSourceScanExec): Int =
    scan.output.take(scan.requiredSchema.length).indexWhere(_.exprId == key.exprId)

  /** A reader always gives the partition columns too. */
  private def scanOf(key: Attribute, scan: FileSourceScanExec): SparkPlan = {
    val at = placeOf(key, scan)
    val partitions = scan.output.drop(scan.requiredSchema.length).take(scan.relation.partitionSchema.length)
    scan.copy(output = scan.output(at) +: partitions, requiredSchema = StructType(Seq(scan.requiredSchema(at))))
  }
}
