package io.orcsieve.spark.read

import io.orcsieve.spark.Support
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.plans.{InnerLike, LeftSemi}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.joins.BroadcastHashJoinExec

/**
 * Swaps Spark's ORC scans for native ones, and has the filters and broadcast joins above them tell
 * the scan what they will drop. Those still do all their own work.
 *
 * They tell it when the plan is prepared to run, and not now, because later rules replace
 * subqueries and broadcasts with shared ones. A stale copy would run again, perhaps to another result.
 */
private[spark] final class NativeScanRule(spark: SparkSession) extends ColumnarRule {

  override def preColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = Support.orElse(plan) {
      Planning.record(plan, spark)
      plan.transformUp(swap)
    }
  }

  private val swap: PartialFunction[SparkPlan, SparkPlan] = {
    case scan: FileSourceScanExec if isEligible(scan) => new NativeScanExec(scan)
    // Spark prunes by such a conjunct. Dropping every row that fails it would go further, and
    // change what the non-deterministic one sees.
    case filter @ FilterExec(condition, scan: NativeScanExec) if Offers.followsNondeterminism(condition) =>
      scan.isLeftToSpark = true
      filter
    case filter: FilterExec if filter.getClass == classOf[FilterExec] =>
      if (show(Offers.of(filter))) new OfferingFilterExec(filter.condition, filter.child) else filter
    case join: BroadcastHashJoinExec =>
      if (show(Offers.of(join))) new JoinKeysExec(Literal.TrueLiteral, join) else join
  }

  private def show(offers: Seq[(NativeScanExec, Conjunct)]): Boolean = {
    for ((scan, conjunct) <- offers) scan.shown :+= conjunct.condition
    offers.nonEmpty
  }

  private def isEligible(scan: FileSourceScanExec): Boolean =
    scan.getClass == classOf[FileSourceScanExec] &&
      scan.relation.fileFormat.getClass == classOf[OrcFileFormat] &&
      new Settings(scan.relation.sparkSession, scan.relation.options).isEnabled
}

/** A condition that every row must meet. One that `mayMask` may also run as a Catalyst predicate. */
private[read] final case class Conjunct(condition: Expression, mayMask: Boolean)

/** What an operator will drop, in terms of the scan that its rows come from. */
private[read] object Offers extends PredicateHelper {

  def followsNondeterminism(condition: Expression): Boolean =
    splitConjunctivePredicates(condition).dropWhile(_.deterministic).exists(_.deterministic)

  def of(filter: FilterExec): Seq[(NativeScanExec, Conjunct)] = {
    val all =
      splitConjunctivePredicates(filter.condition).takeWhile(_.deterministic).map(trace(filter.child, _))
    // A conjunct that stays with Spark may guard a later one that is costly.
    val unguarded = all.takeWhile(_.nonEmpty).size
    for ((traced, at) <- all.zipWithIndex; (scan, condition) <- traced)
      yield scan -> Conjunct(condition, mayMask = at < unguarded)
  }

  /** Only inner and semi joins drop the streamed rows that have no partner. */
  def of(join: BroadcastHashJoinExec): Seq[(NativeScanExec, Conjunct)] = {
    val keys = if (join.buildSide == BuildLeft) join.rightKeys else join.leftKeys
    val drops = join.joinType.isInstanceOf[InnerLike] || join.joinType == LeftSemi
    for {
      (key, index) <- keys.zipWithIndex
      if drops && keys.forall(_.deterministic) && ValueSet.isComparable(key.dataType)
      (scan, condition) <- trace(streamed(join), IsMember(key, JoinKeys(keys.map(_.dataType), index, None)))
    } yield scan -> Conjunct(condition, mayMask = true)
  }

  private def streamed(join: BroadcastHashJoinExec) =
    if (join.buildSide == BuildLeft) join.right else join.left

  /**
   * Follows `condition` down through operators that treat each row alone and never make its values
   * null. It stops at an exchange, whose output other parts of the query may share.
   */
  private def trace(plan: SparkPlan, condition: Expression): Option[(NativeScanExec, Expression)] =
    plan match {
      case scan: NativeScanExec => Some(scan -> condition).filter(_ => scan.canTest(condition))
      case _ if !plan.expressions.forall(_.deterministic) => None
      case ProjectExec(columns, child) =>
        val aliases = AttributeMap(columns.collect { case alias: Alias => alias.toAttribute -> alias.child })
        if (!condition.references.forall(aliases.get(_).forall(isCheap))) None
        else trace(child, condition.transformUp { case column: Attribute => aliases.getOrElse(column, column) })
      case join: BroadcastHashJoinExec if condition.references.subsetOf(streamed(join).outputSet) =>
        trace(streamed(join), condition)
      case _: FilterExec | _: ColumnarToRowExec | _: InputAdapter | _: WholeStageCodegenExec =>
        trace(plan.children.head, condition)
      case _ => None
    }

  private def isCheap(value: Expression): Boolean = value match {
    case _: Attribute | _: GetStructField | _: Cast => value.children.forall(isCheap)
    case _ => false
  }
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
      val built = if (join.buildSide == BuildLeft) join.left else join.right
      conjunct.copy(condition = conjunct.condition.transform { case IsMember(key, keys: JoinKeys) =>
        IsMember(key, keys.copy(table = Some(built.executeBroadcast[AnyRef]())))
      })
    }
  }

  private def joinIn(plan: SparkPlan): Option[BroadcastHashJoinExec] = plan match {
    case join: BroadcastHashJoinExec => Some(join)
    case _: InputAdapter | _: WholeStageCodegenExec => joinIn(plan.children.head)
    case _ => None
  }
}
