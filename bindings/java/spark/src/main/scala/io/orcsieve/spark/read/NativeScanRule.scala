package io.orcsieve.spark.read

import io.orcsieve.spark.Support
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftSemi}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec

/**
 * Swaps Spark's and Iceberg's ORC scans for native ones, and has the filters, broadcast joins and sieves above them
 * tell the scan what will be dropped. Those still do all their own work.
 *
 * They tell it when the plan is prepared to run, and not now, because later rules replace
 * subqueries and broadcasts with shared ones. A stale copy would run again, perhaps to another result.
 */
private[spark] final class NativeScanRule(spark: SparkSession) extends ColumnarRule {

  override def preColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = Support.orElse(plan) {
      Planning.record(plan, spark)
      PlaceSieves(plan).transformUp(swap)
    }
  }

  private val swap: PartialFunction[SparkPlan, SparkPlan] = {
    case scan: FileSourceScanExec if Sievable.isEligible(scan) => new NativeScanExec(scan)
    case batch: BatchScanExec if Sievable.isEligible(batch) => batch.copy(scan = new iceberg.IcebergScan(batch))
    // Spark prunes by such a conjunct. Dropping every row that fails it would go further, and
    // change what the non-deterministic one sees.
    case filter @ FilterExec(condition, Sievable(scan)) if Offers.followsNondeterminism(condition) =>
      scan.isLeftToSpark = true
      filter
    case filter: FilterExec if filter.getClass == classOf[FilterExec] =>
      if (show(Offers.of(filter))) new OfferingFilterExec(filter.condition, filter.child) else filter
    case join: BroadcastHashJoinExec =>
      if (show(Offers.of(join))) new JoinKeysExec(Literal.TrueLiteral, join) else join
    case sieve: SieveExec =>
      show(Offers.of(sieve))
      sieve
  }

  private def show(offers: Seq[(Sievable, Conjunct)]): Boolean = {
    for ((scan, conjunct) <- offers) scan.shown :+= conjunct.condition
    offers.nonEmpty
  }
}

/** What an operator will drop, in terms of the scan that its rows come from. */
private[read] object Offers extends PredicateHelper {

  def followsNondeterminism(condition: Expression): Boolean =
    splitConjunctivePredicates(condition).dropWhile(_.deterministic).exists(_.deterministic)

  def of(filter: FilterExec): Seq[(Sievable, Conjunct)] = {
    val all =
      splitConjunctivePredicates(filter.condition).takeWhile(_.deterministic).map(trace(filter.child, _))
    // A conjunct that stays with Spark may guard a later one that is costly.
    val unguarded = all.takeWhile(_.nonEmpty).size
    for ((traced, at) <- all.zipWithIndex; (scan, condition) <- traced)
      yield scan -> Conjunct(condition, mayMask = at < unguarded)
  }

  /** Only inner and semi joins drop the streamed rows that have no partner. */
  def of(join: BroadcastHashJoinExec): Seq[(Sievable, Conjunct)] = {
    val drops = join.joinType.isInstanceOf[InnerLike] || join.joinType == LeftSemi
    val streamed = join.children(Lineage.streamed(join.buildSide))
    if (drops) offers(streamed, PartnerCondition.ofKeys(join, number = 0)) else Nil
  }

  def of(sieve: SieveExec): Seq[(Sievable, Conjunct)] =
    offers(sieve.child, splitConjunctivePredicates(sieve.condition))

  private def offers(plan: SparkPlan, tests: Seq[Expression]): Seq[(Sievable, Conjunct)] =
    for (test <- tests; (scan, condition) <- trace(plan, test)) yield scan -> Conjunct(condition, mayMask = true)

  private def trace(plan: SparkPlan, condition: Expression): Seq[(Sievable, Expression)] =
    Lineage.scans(plan, condition).collect { case (Sievable(scan), test) if scan.canTest(test) => scan -> test }
}

private[spark] final class OfferingFilterExec(test: Expression, input: SparkPlan)
    extends FilterExec(test, input) {
  override def nodeName: String = "Filter"

  override protected def withNewChildInternal(newChild: SparkPlan): FilterExec =
    new OfferingFilterExec(condition, newChild)

  override protected def doPrepare(): Unit =
    Support.orElse(())(for ((scan, conjunct) <- Offers.of(this)) scan.accept(() => conjunct))
}

/** Stands above a broadcast join, which cannot be subclassed, and passes every row. */
private[spark] final class JoinKeysExec(always: Expression, input: SparkPlan)
    extends FilterExec(always, input) {
  override def nodeName: String = "SieveByJoinKeys"

  override protected def withNewChildInternal(newChild: SparkPlan): FilterExec =
    new JoinKeysExec(condition, newChild)

  override protected def doPrepare(): Unit = Support.orElse(()) {
    for (join <- joinIn(child); (scan, conjunct) <- Offers.of(join)) scan.accept { () =>
      val built = join.children(1 - Lineage.streamed(join.buildSide))
      conjunct.copy(condition = Joined.filled(conjunct.condition, Seq(Some(built.executeBroadcast[AnyRef]()))))
    }
  }

  private def joinIn(plan: SparkPlan): Option[BroadcastHashJoinExec] = plan match {
    case join: BroadcastHashJoinExec => Some(join)
    case _: InputAdapter | _: WholeStageCodegenExec => joinIn(plan.children.head)
    case _ => None
  }
}
