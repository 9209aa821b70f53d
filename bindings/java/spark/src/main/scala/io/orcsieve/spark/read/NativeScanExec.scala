package io.orcsieve.spark.read

import scala.util.Try

import io.orcsieve.spark.{Shim, Support}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan, ScalarSubquery => PlannedSubquery}
import org.apache.spark.sql.execution.metric.SQLMetric

/**
 * Spark's file scan with the native reader. Listing, pruning, splits and buckets remain Spark's,
 * and an index only takes splits away. Its canonical form is that of `stock`, so that exchanges and
 * subqueries are shared as usual.
 */
private[spark] final class NativeScanExec(@transient val stock: FileSourceScanExec)
    extends Shim.FileScan(stock) {

  /** What EXPLAIN shows of the conditions that the operators above will offer. */
  @transient private[read] var shown: Seq[Expression] = Nil
  @transient private var offered: Seq[() => Conjunct] = Nil

  /** Whether Spark's reader is to read every split. The scan still counts them. */
  @transient private[read] var isLeftToSpark = false

  private val nativeMetrics = ScanMetrics.create(stock.relation.sparkSession.sparkContext)

  @transient private[read] val taskSplits = new TaskSplits
  @transient private[read] val taskMatches = new TaskMatches

  @transient private val reader: FileSourceScanExec = {
    val format = new OrcSieveFileFormat(Some(this))
    stock.copy(relation = stock.relation.copy(fileFormat = format)(stock.relation.sparkSession))
  }

  /** The columns that a reader returns. Those of `_metadata` follow them. */
  private def readColumns = output.take(requiredSchema.length + relation.partitionSchema.length)

  private[read] def canTest(condition: Expression): Boolean =
    !isLeftToSpark && condition.references.subsetOf(AttributeSet(readColumns)) && !condition.exists {
      case _: Attribute | _: PlannedSubquery => false
      case other => Lineage.isTied(other)
    }

  private[read] def accept(conjunct: () => Conjunct): Unit = offered :+= conjunct

  /** What was offered, bound to the reader's columns, with the results of its subqueries. */
  private[read] def conjuncts: Seq[Conjunct] = offered.map(_.apply()).flatMap { conjunct =>
    val resolved = Try(conjunct.condition.transform { case subquery: PlannedSubquery =>
      Literal(subquery.eval(), subquery.dataType)
    })
    resolved.toOption.map(known =>
      conjunct.copy(condition = BindReferences.bindReference(known, readColumns)))
  }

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
