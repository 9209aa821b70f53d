package io.orcsieve.spark.read

import io.orcsieve.spark.{Shim, Support}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan}
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * Spark's file scan with the native reader. Listing, pruning, splits and buckets remain Spark's,
 * and an index only takes splits away. Its canonical form is that of `stock`, so that exchanges and
 * subqueries are shared as usual.
 */
private[spark] final class NativeScanExec(@transient val stock: FileSourceScanExec)
    extends Shim.FileScan(stock)
    with Sievable {

  private val nativeMetrics = ScanMetrics.create(stock.relation.sparkSession.sparkContext)

  @transient private[read] val taskSplits = new TaskSplits
  @transient private[read] val taskMatches = new TaskMatches

  @transient private val reader: FileSourceScanExec = {
    val format = new OrcSieveFileFormat(Some(this))
    stock.copy(relation = stock.relation.copy(fileFormat = format)(stock.relation.sparkSession))
  }

  /** Those of `_metadata` follow them. */
  override protected def readColumns: Seq[Attribute] =
    output.take(requiredSchema.length + relation.partitionSchema.length)

  private[read] def scanMetrics: ScanMetrics = nativeMetrics

  override val nodeName: String = reader.nodeName
  override lazy val metrics: Map[String, SQLMetric] = reader.metrics ++ nativeMetrics.all
  override lazy val inputRDD: RDD[InternalRow] = narrowed(new AnnouncingRdd(reader.inputRDD, taskSplits))

  /** `all` without what the table's index rules out. */
  private def narrowed(all: RDD[InternalRow]): RDD[InternalRow] = Support.orElse(all) {
    if (!new Settings(relation.sparkSession, relation.options).usesIndex) all
    else {
      val filter = new IndexFilter(conjuncts, relation.dataSchema, requiredSchema)
      val matches = new IndexLookup(relation, filter, nativeMetrics).matches(NarrowedRdd.splitsOf(all).flatten)
      nativeMetrics.postIndex(all.sparkContext)
      if (matches.isEmpty) all else NarrowedRdd(all, matches, bucketedScan, taskMatches)
    }
  }

  override lazy val metadata: Map[String, String] =
    reader.metadata + ("SieveFilters" -> shown.mkString("[", ", ", "]"))

  /** Spark discards a replacement that equals the node it replaces. */
  override def canEqual(other: Any): Boolean = other.isInstanceOf[NativeScanExec]
  override def equals(other: Any): Boolean = canEqual(other) && super.equals(other)

  // Spark's own versions of these three expect the constructor to take the node's fields.
  override protected def jsonFields: List[Nothing] = Nil
  override def clone(): SparkPlan = makeCopy(productIterator.map(_.asInstanceOf[AnyRef]).toArray)

  override def makeCopy(arguments: Array[AnyRef]): SparkPlan = {
    val copied = new NativeScanExec(stock.makeCopy(arguments).asInstanceOf[FileSourceScanExec])
    copied.shown = shown
    copied.isLeftToSpark = isLeftToSpark
    copied.copyTagsFrom(this)
    copied
  }
}
