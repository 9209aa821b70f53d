package io.orcsieve.spark.read

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec
import org.apache.spark.sql.execution.exchange.Exchange
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec}

/** Derives what a row with the columns `own` must meet to have a partner in `list`, its sieve's list `number`. */
private[read] final class PartnerCondition(own: AttributeSet, list: SparkPlan, number: Int) extends PredicateHelper {

  def of(join: BaseJoinExec): Option[Expression] = join match {
    case hashed: BroadcastHashJoinExec => PartnerCondition.ofKeys(hashed, number).reduceOption(And)
    case _ =>
      val keys = join.leftKeys.zip(join.rightKeys).map { case (left, right) => EqualTo(left, right) }
      ofAll(keys ++ join.condition.toList.flatMap(splitConjunctivePredicates))
  }

  private def ofAll(conjuncts: Seq[Expression]): Option[Expression] =
    (conjuncts.flatMap(ofOne) ++ ranges(conjuncts)).reduceOption(And)

  private def ofOne(conjunct: Expression): Option[Expression] = conjunct match {
    case Own(test) => Some(test)
    case _: Or =>
      val choices = splitDisjunctivePredicates(conjunct).map(choice => ofAll(splitConjunctivePredicates(choice)))
      FileFilter.all(choices).map(_.reduce(Or))
    case EqualTo(Key(key), Other(value)) => Some(member(key, ListValues.Equal(value)))
    case EqualTo(Other(value), Key(key)) => Some(member(key, ListValues.Equal(value)))
    case StartsWith(Key(key), Other(prefix)) => Some(member(key, ListValues.Prefixes(prefix, escape = None)))
    case Like(Key(key), Other(pattern), escape) => Some(member(key, ListValues.Prefixes(pattern, Some(escape))))
    case InNetwork(Own(address), Other(network)) => Some(member(address, ListValues.Networks(network)))
    case _ => None
  }

  /** For each key that `conjuncts` bound, the test of its first lower and first upper bound together. */
  private def ranges(conjuncts: Seq[Expression]): Seq[Expression] = {
    val ascending = conjuncts.collect {
      case test @ (_: LessThan | _: LessThanOrEqual) => test.children.head -> test.children.last
      case test @ (_: GreaterThan | _: GreaterThanOrEqual) => test.children.last -> test.children.head
    }
    val lows = ascending.collect { case (Other(low), Key(key)) => key -> low }
    val highs = ascending.collect { case (Key(key), Other(high)) => key -> high }
    for (key <- (lows ++ highs).map(_._1).distinct) yield {
      def first(bounds: Seq[(Expression, Expression)]) = bounds.find(_._1 == key).map(_._2)
      member(key, ListValues.Between(first(lows), first(highs)))
    }
  }

  private def member(key: Expression, values: ListValues): Expression = IsMember(key, Joined(number, values))

  private def isOver(columns: AttributeSet, value: Expression) =
    value.references.nonEmpty && value.references.subsetOf(columns) && Lineage.isRepeatable(value)

  private object Own {
    def unapply(value: Expression): Option[Expression] = Some(value).filter(isOver(own, _))
  }

  private object Key {
    def unapply(value: Expression): Option[Expression] =
      Own.unapply(value).filter(key => ValueSet.isComparable(key.dataType))
  }

  /** A value of the list, bound to the rows of its last exchange. Those have all its values, and perhaps more. */
  private object Other {
    def unapply(value: Expression): Option[Expression] =
      if (isOver(list.outputSet, value) && ValueSet.isComparable(value.dataType)) bound(list, value) else None

    private def bound(plan: SparkPlan, value: Expression): Option[Expression] = plan match {
      case _: Exchange | _: ExchangeQueryStageExec => Some(BindReferences.bindReference(value, plan.output))
      case _ if plan.children.size != 1 => None
      case _ => Lineage.inputs(plan, value).headOption.flatMap { case (_, lower) => bound(plan.children.head, lower) }
    }
  }
}

private[read] object PartnerCondition {

  /** The tests of a streamed row's keys against the table that `join` has built. */
  def ofKeys(join: BroadcastHashJoinExec, number: Int): Seq[Expression] = {
    val keys = if (Lineage.streamed(join.buildSide) == 0) join.leftKeys else join.rightKeys
    for {
      (key, index) <- keys.zipWithIndex
      if keys.forall(_.deterministic) && ValueSet.isComparable(key.dataType)
    } yield IsMember(key, Joined(number, ListValues.HashKeys(keys.map(_.dataType), index)))
  }
}
