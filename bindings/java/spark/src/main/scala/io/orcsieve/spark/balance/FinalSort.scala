package io.orcsieve.spark.balance

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.datasources.V1WriteCommand
import org.apache.spark.sql.types.{DoubleType, FloatType, StringType}

/** The sort within tasks that ends a query, and how it outlasts the writer's own. */
private[balance] object FinalSort {

  /**
   * `plan` without that sort, and the sort's order. The plan gains a column for each key that it lacks.
   *
   * @param partitioning
   *   the columns that the writer sorts by anyway
   * @param isNeeded
   *   whether a later step depends on the order, so that the sort must also stay
   */
  def take(
      plan: LogicalPlan,
      partitioning: AttributeSet,
      isNeeded: Boolean = false): Option[(LogicalPlan, Seq[SortOrder])] = {
    val isNeededBelow = isNeeded || !plan.expressions.forall(_.deterministic)
    plan match {
      case sort: Sort if !sort.global =>
        val (partitionKeys, sortKeys) = sort.order.splitAt(sort.child match {
          case shuffle: BalancedShuffle => shuffle.routing.request.partitionColumns
          case balance: Balance => balance.request.partitionColumns
          case _ => 0
        })
        val order = partitionKeys.filterNot(_.references.subsetOf(partitioning)) ++ sortKeys
        Some(project(sort.output, if (isNeeded) sort else sort.child, order))
      case Project(list, child) =>
        val sources = AttributeSet(list.filter(partitioning.contains).flatMap(_.references))
        take(child, sources, isNeededBelow).map { case (rows, order) => project(list, rows, order) }
      case _: Filter | _: CollectMetrics | _: WithCTE =>
        take(plan.children.last, partitioning, isNeededBelow).map { case (rows, order) =>
          (plan.withNewChildren(plan.children.init :+ rows), order)
        }
      case _ => None
    }
  }

  /** The step that gives the rows of `plan` their tasks and their order, on which no later step depends. */
  def ending(plan: LogicalPlan): LogicalPlan = if (passesRows(plan)) ending(plan.children.last) else plan

  /** `plan` with `step` in the place of its [[ending]]. */
  def withEnding(plan: LogicalPlan, step: LogicalPlan): LogicalPlan =
    if (passesRows(plan)) plan.withNewChildren(plan.children.init :+ withEnding(plan.children.last, step)) else step

  private def passesRows(plan: LogicalPlan): Boolean = plan match {
    case _: Project | _: Filter | _: CollectMetrics | _: WithCTE => plan.expressions.forall(_.deterministic)
    case _ => false
  }

  /**
   * `write` of `rows`, sorted by the `dynamic` partition columns and then by `order`. Spark sees that
   * this order serves its writer. Otherwise it would sort by the partition columns alone.
   */
  def forWriter(
      write: V1WriteCommand,
      dynamic: Seq[Attribute],
      rows: LogicalPlan,
      order: Seq[SortOrder]): LogicalPlan = {
    val folders = AttributeMap(dynamic.flatMap(column => folder(column).map(column -> Alias(_, column.name)())))
    val rename: PartialFunction[Expression, Expression] = {
      case column: Attribute if folders.contains(column) => column.withExprId(folders(column).exprId)
    }
    // Spark makes null of empty strings once more, and looks for an order by the result.
    val partitionKeys =
      dynamic.map(column => SortOrder(column, Ascending, Seq(blankAsNull(column)).filter(_ != column)))
    val converted = Project(rows.output.map(column => folders.getOrElse(column, column)), rows)
    val sorted = Sort(distinct(partitionKeys ++ order), global = false, converted).transformExpressions(rename)
    val query = Project(write.query.output, sorted).transformExpressions(rename)
    write.withNewChildren(Seq(query)).transformExpressions(rename)
  }

  /** The empty string shares its folder with null, so it is the same key. */
  def blankAsNull(key: Expression): Expression = if (key.dataType == StringType) Empty2Null(key) else key

  def distinct(order: Seq[SortOrder]): Seq[SortOrder] =
    order.foldLeft(Vector.empty[SortOrder]) { (kept, key) =>
      if (kept.exists(_.child.semanticEquals(key.child))) kept else kept :+ key
    }

  /** The one value for all those of a key. The writer starts a file whenever the bytes change. */
  private def folder(column: Attribute): Option[Expression] = column.dataType match {
    case FloatType | DoubleType => Some(NormalizeNaNAndZero(column))
    case _ => Some(blankAsNull(column)).filter(_ != column)
  }

  /** Makes `list` of `rows`, with any keys of `order` that it lacks, and gives the order by those columns. */
  private def project(list: Seq[NamedExpression], rows: LogicalPlan, order: Seq[SortOrder]) = {
    val columns = order.map(_.child).map { key =>
      val listed = list.find {
        case Alias(source, _) => source.semanticEquals(key)
        case column => column.semanticEquals(key)
      }
      listed.getOrElse[NamedExpression](key match {
        case column: Attribute => column
        case _ => Alias(key, key.sql)()
      })
    }
    val keys = order.zip(columns).map { case (key, column) => key.copy(child = column.toAttribute) }
    (Project(list ++ columns.distinct.filterNot(list.contains), rows), keys)
  }
}
