package io.orcsieve.spark.read

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildSide}
import org.apache.spark.sql.catalyst.plans.{ExistenceJoin, InnerLike}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec, BroadcastNestedLoopJoinExec}
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.types.BooleanType

/** Follows a condition on an operator's rows down to the rows that they are made of. */
private[read] object Lineage {

  /**
   * The scans below `plan` that may drop any of the rows that fail `condition`, with that in their
   * terms. It stops at an exchange, whose output other parts of the query may share.
   */
  def scans(plan: SparkPlan, condition: Expression): Seq[(SparkPlan, Expression)] = plan match {
    case _: FileSourceScanExec | _: BatchScanExec => Seq(plan -> condition)
    case _ if needsWholeGroups(plan) => Nil
    case _ => inputs(plan, condition).flatMap { case (at, lower) => scans(plan.children(at), lower) }
  }

  /** What these compute from part of a group could fail the query, as a division by zero does. */
  private def needsWholeGroups(plan: SparkPlan): Boolean = plan match {
    case aggregate: BaseAggregateExec => aggregate.requiredChildDistributionExpressions.nonEmpty
    case _ => plan.isInstanceOf[WindowExec]
  }

  /**
   * `value` in terms of each child, by its number, that decides it. Taking away that child's rows
   * with one value takes away only those of `plan` with that value.
   */
  def inputs(plan: SparkPlan, value: Expression): Seq[(Int, Expression)] = {
    def from(at: Int) = Seq(at -> value).filter(_ => value.references.subsetOf(plan.children(at).outputSet))
    plan match {
      case _ if !plan.expressions.forall(_.deterministic) => Nil
      case ProjectExec(columns, _) => before(columns, value).map(0 -> _).toList
      case union: UnionExec =>
        for ((child, at) <- union.children.zipWithIndex) yield {
          val columns = AttributeMap(union.output.zip(child.output))
          at -> value.transformUp { case column: Attribute => columns.getOrElse(column, column) }
        }
      case aggregate: BaseAggregateExec =>
        val keys = aggregate.groupingExpressions
        val ofKeys = before(aggregate.resultExpressions, value).filter(isOfGroup(keys.map(_.toAttribute), _))
        ofKeys.flatMap(before(keys, _)).map(0 -> _).toList
      case window: WindowExec if isOfGroup(window.partitionSpec, value) => from(0)
      case limit: WindowGroupLimitExec if isOfGroup(limit.partitionSpec, value) => from(0)
      case join: BroadcastHashJoinExec => from(streamed(join.buildSide))
      case join: BroadcastNestedLoopJoinExec if join.joinType.isInstanceOf[InnerLike] => from(streamed(join.buildSide))
      case join: BaseJoinExec if join.joinType.isInstanceOf[ExistenceJoin] => from(0)
      case _: FilterExec | _: SieveExec | _: SortExec => from(0)
      case _: ColumnarToRowExec | _: InputAdapter | _: WholeStageCodegenExec => from(0)
      case _ => Nil
    }
  }

  /** The number of a broadcast join's other child. */
  def streamed(built: BuildSide): Int = if (built == BuildLeft) 1 else 0

  /** Whether `value` can be computed apart from its operator, and more than once for a row. */
  def isRepeatable(value: Expression): Boolean = value.deterministic && !value.exists {
    case _: Attribute => false
    case other => isTied(other)
  }

  /** Whether `part` of an expression has to stay where it is. */
  def isTied(part: Expression): Boolean = part match {
    // A Dataset's lambda cannot be marked as non-deterministic, so it must see each row once.
    case call: objects.Invoke => call.targetObject.isInstanceOf[Literal] && call.dataType == BooleanType
    case _ => part.isInstanceOf[PlanExpression[_]] || part.isInstanceOf[Unevaluable]
  }

  /** `value` in terms of what `columns` are computed from. */
  private def before(columns: Seq[NamedExpression], value: Expression): Option[Expression] = {
    val aliases = AttributeMap(columns.collect { case alias: Alias => alias.toAttribute -> alias.child })
    if (!value.references.forall(aliases.get(_).forall(isCheap))) None
    else Some(value.transformUp { case column: Attribute => aliases.getOrElse(column, column) })
  }

  private def isCheap(value: Expression): Boolean = value match {
    case _: Attribute | _: Literal | _: GetStructField | _: Cast => value.children.forall(isCheap)
    case _ => false
  }

  /** Whether `value` is the same for a whole group. Floats and collated strings can differ within one. */
  private def isOfGroup(keys: Seq[Expression], value: Expression): Boolean = {
    val exact = keys.collect {
      case key: Attribute if ValueSet.isComparable(key.dataType) && !FileFilter.isFloat(key.dataType) => key
    }
    exact.nonEmpty && value.references.subsetOf(AttributeSet(exact))
  }
}
