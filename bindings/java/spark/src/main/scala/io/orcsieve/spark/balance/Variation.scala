package io.orcsieve.spark.balance

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, Count, Max, Min, Sum}
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.execution.LogicalRDD
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.types._

/**
 * What may differ when a task of a query is run again, besides the order of its rows.
 *
 * @param rows
 *   whether it may have other rows
 * @param columns
 *   those in which the same row may have another value
 * @param trustsUdfs
 *   whether a UDF that says it is deterministic is believed
 */
private[balance] final case class Variation(rows: Boolean, columns: AttributeSet, trustsUdfs: Boolean) {

  def affects(expression: Expression): Boolean =
    !expression.deterministic || expression.references.exists(columns.contains) || expression.exists(varies)

  /** Spark calls these deterministic, though most depend on the order in which a shuffle delivers rows. */
  private def varies(expression: Expression): Boolean = expression match {
    case aggregate: AggregateExpression =>
      aggregate.aggregateFunction match {
        case _: Count | _: Min | _: Max | _: Sum =>
          Variation.holds(aggregate.dataType)(part => part == FloatType || part == DoubleType) ||
            Variation.isCollated(aggregate.dataType)
        case _ => true
      }
    case window: WindowExpression => !window.windowFunction.isInstanceOf[RankLike]
    // It draws a new initialisation vector for each call.
    case call: StaticInvoke => call.functionName == "aesEncrypt"
    case _: UserDefinedExpression => !trustsUdfs
    // The driver computes it once.
    case scalar: ScalarSubquery if scalar.children.isEmpty => false
    case subquery: SubqueryExpression =>
      val inner = Variation.of(subquery.plan, trustsUdfs)
      inner.rows || subquery.plan.output.exists(inner.affects)
    case _ => false
  }

  /** After a step in which `expressions` choose the rows, or their tasks. */
  private def choosingBy(expressions: Seq[Expression]) = copy(rows = rows || expressions.exists(affects))

  private def plus(varying: Iterable[Attribute]) = copy(columns = columns ++ AttributeSet(varying))

  private def computing(named: Seq[NamedExpression]) = plus(named.filter(affects).map(_.toAttribute))

  /** After a step that makes `output` of each of `sources`, by position. */
  private def renaming(output: Seq[Attribute], sources: Seq[Seq[Expression]]) = {
    val varying = sources.flatMap(output.zip(_)).collect { case (to, from) if affects(from) => to }
    copy(columns = AttributeSet(varying))
  }
}

private[balance] object Variation {

  def of(plan: LogicalPlan, trustsUdfs: Boolean): Variation = {
    val inputs = (plan match {
      case shuffle: BalancedShuffle => Seq(shuffle.input)
      case _ => plan.children
    }).map(of(_, trustsUdfs))
    val input = Variation(inputs.exists(_.rows), AttributeSet.fromAttributeSets(inputs.map(_.columns)), trustsUdfs)
    val unknown = input.copy(rows = true)
    plan match {
      case project: Project => input.computing(project.projectList)
      case group: Aggregate =>
        // A group of 'a' and 'A' is spelled as its first row is.
        val spelled = group.groupingExpressions.filter(key => isCollated(key.dataType)).flatMap(_.references)
        input.choosingBy(group.groupingExpressions).plus(spelled).computing(group.aggregateExpressions)
      case window: Window => input.choosingBy(window.partitionSpec).computing(window.windowExpressions)
      case generate: Generate =>
        if (input.affects(generate.generator)) unknown.plus(generate.generatorOutput) else input
      case union: Union => input.renaming(union.output, union.children.map(_.output))
      case expand: Expand => input.renaming(expand.output, expand.projections)
      // A lost block of a cache is computed again.
      case cache: InMemoryRelation =>
        source(cache).fold(unknown)(query => of(query, trustsUdfs).renaming(cache.output, Seq(query.output)))
      // How an RDD makes its rows is hidden.
      case hidden: LogicalRDD => if (hidden.rdd.isCheckpointed) input else unknown
      // Spark inlines every common table expression that is deterministic.
      case _: CTERelationRef => unknown
      case _: LeafNode | _: CollectMetrics | _: WithCTE | _: CTERelationDef => input
      case coalesce: Repartition if !coalesce.shuffle => input
      // Round robin deals rows in the order of their bytes.
      case _: Repartition => input.choosingBy(plan.output)
      case shuffle: RepartitionByExpression if shuffle.partitionExpressions.isEmpty =>
        input.choosingBy(plan.output)
      case shuffle: RebalancePartitions if shuffle.partitionExpressions.isEmpty =>
        input.choosingBy(plan.output)
      case shuffle: BalancedShuffle => if (shuffle.routing.isIndeterminate) unknown else input
      case _: Filter | _: Join | _: Sort | _: RepartitionByExpression | _: RebalancePartitions =>
        input.choosingBy(plan.expressions)
      // Limits, samples, and steps that hand rows in any order to a user's code.
      case _ => unknown
    }
  }

  private def source(cache: InMemoryRelation): Option[LogicalPlan] = {
    val physical = cache.cachedPlan match {
      case adaptive: AdaptiveSparkPlanExec => adaptive.inputPlan
      case other => other
    }
    physical.find(_.logicalLink.isDefined).flatMap(_.logicalLink).filter(_.output.size == cache.output.size)
  }

  private def isCollated(dataType: DataType): Boolean =
    holds(dataType)(part => part.isInstanceOf[StringType] && part != StringType)

  private def holds(dataType: DataType)(test: DataType => Boolean): Boolean = dataType match {
    case map: MapType => holds(map.keyType)(test) || holds(map.valueType)(test)
    case array: ArrayType => holds(array.elementType)(test)
    case struct: StructType => struct.exists(field => holds(field.dataType)(test))
    case _ => test(dataType)
  }
}
