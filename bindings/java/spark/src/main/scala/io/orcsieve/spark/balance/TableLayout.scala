package io.orcsieve.spark.balance

import org.apache.spark.sql.AnalysisException
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical.{LocalRelation, Sort}
import org.apache.spark.sql.connector.catalog.FunctionCatalog
import org.apache.spark.sql.connector.distributions.{ClusteredDistribution, Distribution, Distributions, OrderedDistribution}
import org.apache.spark.sql.connector.expressions.{Expression, Expressions, SortDirection, SortOrder => ConnectorOrder}
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, DistributionAndOrderingUtils}

/**
 * How a DataSource V2 table wants its rows, in terms of a query's columns.
 *
 * @param partitions
 *   the values that no file mixes, such as the day of a timestamp
 * @param ranges
 *   the order in which the rows of a partition are best divided among tasks
 * @param order
 *   the order that the writer relies on in each task
 */
private[balance] final case class TableLayout(partitions: Seq[SortOrder], ranges: Seq[SortOrder], order: Seq[SortOrder]) {
  def keys: Seq[SortOrder] = FinalSort.distinct(partitions ++ ranges ++ order)
}

private[balance] object TableLayout {

  /** The layout for a `write` of `columns` to `target`, or why a balance cannot give it. */
  def of(
      target: DataSourceV2Relation,
      write: RequiresDistributionAndOrdering,
      columns: Seq[Attribute]): Either[String, TableLayout] = {
    val (partitions, ranges) = write.requiredDistribution match {
      case clustered: ClusteredDistribution => (ascending(clustered.clustering.toList), Nil)
      case ordered: OrderedDistribution => (ascending(target.table.partitioning.toList), ordered.ordering.toList)
      case _ => (ascending(target.table.partitioning.toList), Nil)
    }
    def resolved(keys: Seq[ConnectorOrder]) = FinalSort.distinct(resolve(keys, columns, target))
    if (asksForShuffle(write) && (write.distributionStrictlyRequired || write.requiredNumPartitions > 0)) {
      Left("its table's connector insists on its own distribution")
    } else {
      try Right(TableLayout(resolved(partitions), resolved(ranges), resolved(write.requiredOrdering.toList)))
      catch { case error: AnalysisException => Left(s"its table's partitions cannot be computed: ${error.getMessage}") }
    }
  }

  def asksForShuffle(write: RequiresDistributionAndOrdering): Boolean = write.requiredDistribution match {
    case clustered: ClusteredDistribution => clustered.clustering.nonEmpty
    case ordered: OrderedDistribution => ordered.ordering.nonEmpty
    case _ => false
  }

  /** Where Spark finds the transforms of `target`. */
  def functions(target: DataSourceV2Relation): Option[FunctionCatalog] =
    target.catalog.collect { case catalog: FunctionCatalog => catalog }

  private def ascending(values: Seq[Expression]) = values.map(Expressions.sort(_, SortDirection.ASCENDING))

  /** Has Spark plan a sort by `keys`, which binds their transforms and casts just as for its own shuffle. */
  private def resolve(keys: Seq[ConnectorOrder], columns: Seq[Attribute], target: DataSourceV2Relation): Seq[SortOrder] = {
    val sorting = new RequiresDistributionAndOrdering {
      override def requiredDistribution: Distribution = Distributions.unspecified
      override def requiredOrdering: Array[ConnectorOrder] = keys.toArray
    }
    DistributionAndOrderingUtils.prepareQuery(sorting, LocalRelation(columns), functions(target)) match {
      // Each mention of a struct's field has an alias of its own, which would hide that two keys are one.
      case sort: Sort => sort.order.map(key => key.copy(child = key.child.transformUp { case alias: Alias => alias.child }))
      case _ => Nil
    }
  }
}
