package io.orcsieve.spark.balance

import org.apache.spark.sql.catalyst.expressions.{AttributeSet, SortOrder}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.connector.write.{RequiresDistributionAndOrdering, Write}
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, DistributionAndOrderingUtils, V2Writes}

/**
 * Puts a [[Balance]] in the place of the shuffle that a DataSource V2 table, such as Iceberg's, asks for.
 *
 * Spark adds that shuffle when it builds the connector's write, which is after the last rule that can
 * still copy the input for a sample. So the write is built here, and Spark then leaves the insert alone.
 */
private[balance] object ConnectorInsert {

  /** `rows` that are in no order yet, the `order` that the query wants, and what is asked of the balance. */
  private final case class Input(rows: LogicalPlan, order: Seq[SortOrder], request: Request)

  def prepare(insert: V2WriteCommand): LogicalPlan = (insert.table, partsOf(insert)) match {
    case (target: DataSourceV2Relation, Some((options, None)))
        if (lastHint(insert.query).nonEmpty || EveryInsert.isOn) && !hasOwnLayout(options, target) =>
      val built = V2Writes(insert).asInstanceOf[V2WriteCommand]
      partsOf(built).flatMap(_._2) match {
        case Some(write: RequiresDistributionAndOrdering) => built.withNewQuery(distribute(insert.query, write, target))
        case _ =>
          if (target.table.partitioning.nonEmpty && lastHint(insert.query).isEmpty) {
            EveryInsert.leaveAlone("its table's connector chooses the distribution")
          }
          built
      }
    case _ => insert
  }

  /** The options of an insert, and its write once that is built. A `DELETE` or an `UPDATE` is no insert. */
  private def partsOf(command: V2WriteCommand): Option[(Map[String, String], Option[Write])] = command match {
    case append: AppendData => Some((append.writeOptions, append.write))
    case overwrite: OverwriteByExpression => Some((overwrite.writeOptions, overwrite.write))
    case overwrite: OverwritePartitionsDynamic => Some((overwrite.writeOptions, overwrite.write))
    case _ => None
  }

  /** With these options of Iceberg's the caller lays out the files, not the table. Its compaction is such a caller. */
  private def hasOwnLayout(options: Map[String, String], target: DataSourceV2Relation): Boolean = {
    def option(name: String) = CaseInsensitiveMap(options).get(name).orElse(Option(target.options.get(name)))
    option("output-spec-id").nonEmpty || option("use-table-distribution-and-ordering").exists(!_.equalsIgnoreCase("true"))
  }

  private def distribute(query: LogicalPlan, write: RequiresDistributionAndOrdering, target: DataSourceV2Relation) = {
    def bySpark(rows: LogicalPlan) = DistributionAndOrderingUtils.prepareQuery(write, rows, TableLayout.functions(target))
    TableLayout.of(target, write, query.output).flatMap(balanced(query, _)) match {
      case Right(rows) => rows
      case Left(reason) =>
        EveryInsert.leaveAlone(reason)
        // Spark's shuffle would undo the hint's.
        bySpark(if (TableLayout.asksForShuffle(write)) withoutHint(query) else query)
    }
  }

  private def balanced(query: LogicalPlan, layout: TableLayout): Either[String, LogicalPlan] = lastHint(query) match {
    case Some(_) if layout.keys.isEmpty => Right(query)
    case Some(hint) => arrange(hinted(query, hint, layout), layout).map(Project(query.output, _))
    case None if layout.keys.isEmpty && GlobalOrder.take(query).isEmpty => Right(query)
    case None => unhinted(query).flatMap(arrange(_, layout)).map(Project(query.output, _))
  }

  /** The hint whose tasks are those of `plan`. */
  private def lastHint(plan: LogicalPlan): Option[Balance] = plan match {
    case hint: Balance => Some(hint)
    case sort: Sort if sort.global => None
    case _: Project | _: Filter | _: Sort | _: CollectMetrics | _: WithCTE => lastHint(plan.children.last)
    case _ => None
  }

  /** The hint stays if a later step, such as `spark_partition_id()`, shows its tasks. */
  private def withoutHint(query: LogicalPlan): LogicalPlan = GlobalOrder.withoutBalance(query).fold(query)(_.child)

  /** A column of the hint that the table is partitioned by stands for its transform. Any other orders the files. */
  private def hinted(query: LogicalPlan, hint: Balance, layout: TableLayout): Input = {
    val sorted = query.transformUp { case step if step eq hint => Sort(hint.keys, global = false, hint) }
    val (rows, order) = FinalSort.take(sorted, AttributeSet(layout.partitions)).getOrElse((query, Nil))
    val input = withoutHint(rows)
    // One file cannot hold the plans of two balances.
    Input(input, order, if (input eq rows) hint.request.copy(planFile = None) else hint.request)
  }

  private def unhinted(query: LogicalPlan): Either[String, Input] = GlobalOrder.take(query) match {
    case Some((rows, order)) => Right(Input(rows, order, EveryInsert.request(servesOrder = true)))
    case None =>
      val (rows, order) = FinalSort.take(query, AttributeSet.empty).getOrElse((query, Nil))
      EveryInsert.ownDistribution(query).toLeft(Input(rows, order, EveryInsert.request(servesOrder = false)))
  }

  /** The table's keys come first, and the query's order breaks their ties. */
  private def arrange(input: Input, layout: TableLayout): Either[String, Balance] = {
    // The writer's order keeps each partition's rows together, though it need not start with the partition's values.
    val taskOrder = FinalSort.distinct((if (layout.order.nonEmpty) layout.order else layout.keys) ++ input.order)
    def by(keys: Seq[SortOrder]) = {
      val request = input.request.copy(names = Request.names(keys), partitionColumns = layout.partitions.size, servesTable = true)
      val balance = Balance(keys, request, input.rows, Some(taskOrder))
      balance.refusal.toLeft(balance)
    }
    val byAll = by(FinalSort.distinct(layout.keys ++ input.order))
    // A `SORT BY` holds within tasks however they are cut, so its values need not be fit for keys.
    if (byAll.isLeft && !input.request.servesOrder) by(layout.keys) else byAll
  }
}
