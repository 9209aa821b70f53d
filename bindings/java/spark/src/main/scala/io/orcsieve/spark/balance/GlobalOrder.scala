package io.orcsieve.spark.balance

import org.apache.spark.internal.Logging
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._

/**
 * Makes one shuffle of a [[Balance]] and an `ORDER BY` beside it. A greater key never gets a lower
 * task, so sorted tasks are a sorted whole.
 */
private[balance] object GlobalOrder extends Logging {

  def merge(plan: LogicalPlan): LogicalPlan =
    if (!plan.exists(_.isInstanceOf[Balance])) plan
    else serveSorts(plan.transformUp { case balance: Balance => liftSort(balance) }, isLimited = false)

  /** `plan` without the `ORDER BY` that ends it, if one does, and that order. See [[FinalSort.take]]. */
  def take(plan: LogicalPlan): Option[(LogicalPlan, Seq[SortOrder])] = FinalSort.ending(plan) match {
    case sort: Sort if sort.global =>
      FinalSort.take(FinalSort.withEnding(plan, sort.copy(global = false)), AttributeSet.empty)
    case _ => None
  }

  /** A sort below `balance` moves above it if it keeps the order of the hint. Any other would be undone, and goes. */
  private def liftSort(balance: Balance): LogicalPlan = take(balance.child).fold[LogicalPlan](balance) {
    case (rows, order) =>
      val (partitionKeys, sortKeys) = balance.keys.splitAt(balance.request.partitionColumns)
      val (leading, rest) = FinalSort.distinct(order ++ balance.keys).splitAt(partitionKeys.size)
      val agrees = leading.forall(key => partitionKeys.exists(_.child.semanticEquals(key.child))) &&
        sortKeys.corresponds(rest.take(sortKeys.size))(_.semanticEquals(_))
      if (agrees) Project(balance.output, Sort(order, global = true, balance.copy(child = rows)))
      else balance.copy(child = Project(balance.output, rows))
  }

  /** @param isLimited whether only some rows are wanted, which Spark finds with no shuffle, or by its own sort */
  private def serveSorts(plan: LogicalPlan, isLimited: Boolean): LogicalPlan = plan match {
    case sort: Sort if sort.global =>
      withoutBalance(sort.child) match {
        case Some(hint) =>
          val plain = sort.copy(child = serveSorts(hint.child, isLimited = false))
          if (isLimited) plain else serve(plain, hint)
        case None => sort.mapChildren(serveSorts(_, isLimited = false))
      }
    case _: GlobalLimit | _: LocalLimit | _: Offset | _: Tail => plan.mapChildren(serveSorts(_, isLimited = true))
    case _: Project | _: Filter | _: CollectMetrics => plan.mapChildren(serveSorts(_, isLimited))
    case _ => plan.mapChildren(serveSorts(_, isLimited = false))
  }

  /**
   * The hint's keys only break ties. No key is a partition column, so the empty string stays apart
   * from null.
   */
  private def serve(sort: Sort, hint: Balance): LogicalPlan = {
    val order = FinalSort.distinct(sort.order.filterNot(_.child.foldable) ++ hint.keys)
    take(sort.copy(order = order)).filter(_ => order.nonEmpty).fold[LogicalPlan](sort) { case (rows, keys) =>
      val request = hint.request.copy(names = Request.names(keys), partitionColumns = 0, servesOrder = true)
      BalanceHint.refusal(request, keys) match {
        case None => Project(sort.output, Balance(keys, request, rows))
        case Some(cause) =>
          logWarning(s"orcsieve: leaving this ORDER BY to Spark, without ${BalanceHint.Name}: $cause")
          sort
      }
    }
  }

  /** The balance that ends `plan`, moved to the top, with those of its keys that are still there. */
  def withoutBalance(plan: LogicalPlan): Option[Balance] = plan match {
    case balance: Balance => Some(balance)
    case _ if plan.expressions.exists(_.exists(showsTask)) => None
    case sort: Sort => withoutBalance(sort.child)
    case Project(list, child) =>
      withoutBalance(child).map { hint =>
        val keys = hint.keys.flatMap(key => carried(key.child, list).map(column => key.copy(child = column)))
        hint.copy(keys = keys, child = Project(list, hint.child))
      }
    case _: Filter | _: CollectMetrics | _: WithCTE =>
      withoutBalance(plan.children.last).map { hint =>
        hint.copy(child = plan.withNewChildren(plan.children.init :+ hint.child))
      }
    case _ => None
  }

  private def carried(key: Expression, list: Seq[NamedExpression]): Option[Expression] =
    if (key.references.subsetOf(AttributeSet(list.map(_.toAttribute)))) Some(key)
    else list.collectFirst { case alias: Alias if alias.child.semanticEquals(key) => alias.toAttribute }

  private def showsTask(expression: Expression): Boolean =
    expression.isInstanceOf[SparkPartitionID] || expression.isInstanceOf[MonotonicallyIncreasingID]
}
