package io.orcsieve.spark.balance

import scala.util.Try

import io.orcsieve.spark.Support
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.{V1WriteCommand, WriteFiles}

/**
 * Balances inserts if the session asks for it, and turns each [[Balance]] into a shuffle and a sort.
 *
 * It runs after Spark has simplified the query, so that the sample is a copy of the final input, and
 * before Spark plans writes and pushes columns into scans, so that the copy reads only the keys.
 */
private[balance] final class PlanBalance(spark: SparkSession) extends Rule[LogicalPlan] {
  import PlanBalance._

  override def apply(plan: LogicalPlan): LogicalPlan = {
    val merged = GlobalOrder.merge(plan)
    val expanded = expand(Support.orElse(merged) {
      merged.transformDown { case insert: V2WriteCommand => ConnectorInsert.prepare(insert) }
    })
    Support.orElse(expanded)(prepareWrites(expanded))
  }

  private def prepareWrites(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case write: V1WriteCommand if !write.query.isInstanceOf[WriteFiles] => prepare(write)
  }

  private def expand(plan: LogicalPlan): LogicalPlan = plan.transformUp { case balance: Balance =>
    val (partitionKeys, sortKeys) = balance.keys.splitAt(balance.request.partitionColumns)
    val order = partitionKeys.map(key => key.copy(child = FinalSort.blankAsNull(key.child))) ++ sortKeys
    Sort(balance.taskOrder.getOrElse(order), global = false, shuffle(balance))
  }

  private def shuffle(balance: Balance): BalancedShuffle = {
    val (keys, request, input) = (balance.keys, balance.request, balance.child)
    // The copies must not count toward the user's metrics, or shuffle for nothing.
    val copy = input.transformUp {
      case observed: CollectMetrics => observed.child
      case inner: BalancedShuffle => inner.input
    }
    def select(columns: Seq[Expression], rows: LogicalPlan) =
      ColumnPruning(Project(columns.map(Alias(_, "sampled")()), rows))
    val saved = request.savedPlan(keys, spark.sessionState.newHadoopConf())
    val allKeys = select(keys.map(_.child), copy)
    // A copy with all the columns shares the input's own shuffles.
    val allColumns = if (request.size.isInstanceOf[FileBytes]) Seq(select(input.output, copy)) else Nil
    val someKeys = saved.map(plan => select(keys.map(_.child), oneRowOf(Planner.stride(plan), copy)))
    val samples = (allKeys +: allColumns) ++ someKeys
    val hash = RowHash.of(input, keys.map(_.child))
    BalancedShuffle(keys, hash.values, Routing(request, saved, hash.isIndeterminate), input +: samples)
  }

  private def prepare(write: V1WriteCommand): LogicalPlan = {
    val dynamic = write.partitionColumns.filterNot { column =>
      write.staticPartitions.keys.exists(conf.resolver(_, column.name))
    }
    val balanced =
      if (isBalanced(write)) {
        if (dynamic.isEmpty || write.bucketSpec.nonEmpty) None
        else orderEachFolder(write.query, dynamic).orElse(Some(write.query))
      } else if ((dynamic.nonEmpty || isOrdered(write.query)) && EveryInsert.isOn) balanceInsert(write, dynamic)
      else None
    val sorted = balanced.flatMap(FinalSort.take(_, AttributeSet(dynamic))).fold[LogicalPlan](write) {
      case (rows, order) => FinalSort.forWriter(write, dynamic, rows, order)
    }
    fileLimit(write, dynamic).fold(sorted)(limit => sorted.mapChildren(withFileLimit(_, limit)))
  }

  /**
   * If `query` ends with a hint that serves an `ORDER BY`, the same with the `dynamic` partition
   * columns in front of its key. The files of each folder are still in order, and they are far fewer.
   */
  private def orderEachFolder(query: LogicalPlan, dynamic: Seq[Attribute]): Option[LogicalPlan] =
    FinalSort.ending(query) match {
      case sort: Sort if !sort.global =>
        for {
          shuffle <- Some(sort.child).collect { case last: BalancedShuffle if last.routing.request.servesOrder => last }
          unshuffled = FinalSort.withEnding(query, sort.copy(global = true, child = shuffle.input))
          balance <- GlobalOrder.take(unshuffled).map { case (rows, order) =>
            byFolder(dynamic, order, shuffle.routing.request, rows)
          }
          if balance.refusal.isEmpty
        } yield expand(balance)
      case _ => None
    }

  private def balanceInsert(write: V1WriteCommand, dynamic: Seq[Attribute]): Option[LogicalPlan] = {
    val ordered = GlobalOrder.take(write.query)
    val (rows, order) = ordered.orElse(FinalSort.take(write.query, AttributeSet(dynamic))).getOrElse((write.query, Nil))
    val balance = byFolder(dynamic, order, EveryInsert.request(servesOrder = ordered.isDefined), rows)
    val obstacle = write.bucketSpec
      .map(_ => "the table is bucketed")
      .orElse(if (ordered.isDefined) None else EveryInsert.ownDistribution(write.query))
      .orElse(balance.refusal)
    obstacle.foreach(EveryInsert.leaveAlone)
    if (obstacle.isEmpty) Some(expand(balance)) else None
  }

  /** As Spark's writer finds it. That is left to refuse an option that is no number. */
  private def fileLimit(write: V1WriteCommand, dynamic: Seq[Attribute]): Option[FileLimit] = {
    val option = CaseInsensitiveMap(write.options).get("maxRecordsPerFile")
    val rows = option.fold(conf.maxRecordsPerFile)(text => Try(text.toLong).getOrElse(0L))
    if (rows > 0) Some(FileLimit(rows, isPartitioned = dynamic.nonEmpty)) else None
  }
}

private[spark] object PlanBalance {

  def register(extensions: SparkSessionExtensions): Unit = {
    extensions.injectResolutionRule(_ => BalanceHint)
    extensions.injectPreCBORule(new PlanBalance(_))
    extensions.injectPlannerStrategy(_ => BalancedShuffleStrategy)
  }

  private def isBalanced(plan: LogicalPlan): Boolean = plan.exists(_.isInstanceOf[BalancedShuffle])

  private def isOrdered(query: LogicalPlan): Boolean = GlobalOrder.take(query).isDefined

  /** Balances `rows` by the `dynamic` partition columns and then by `order`, with the options of `request`. */
  private def byFolder(dynamic: Seq[Attribute], order: Seq[SortOrder], request: Request, rows: LogicalPlan) = {
    val leading = order.takeWhile(key => request.servesOrder && dynamic.exists(key.child.semanticEquals))
    val keys = FinalSort.distinct(leading ++ dynamic.map(SortOrder(_, Ascending)) ++ order)
    Balance(keys, request.copy(names = Request.names(keys), partitionColumns = dynamic.size), rows)
  }

  /** A random row of every `stride`, drawn before the last step computes its columns. */
  private def oneRowOf(stride: Long, rows: LogicalPlan): LogicalPlan = rows match {
    case Project(list, child) if list.forall(_.deterministic) => Project(list, oneRowOf(stride, child))
    case _ => Sample(0, 1.0 / stride, withReplacement = false, seed = 0, rows)
  }

  /** Tells the shuffle that makes the tasks of `query`, if there is one, of `limit`. */
  private def withFileLimit(query: LogicalPlan, limit: FileLimit): LogicalPlan = query match {
    case shuffle: BalancedShuffle =>
      val request = shuffle.routing.request.copy(fileLimit = Some(limit))
      shuffle.copy(routing = shuffle.routing.copy(request = request))
    case sort: Sort if sort.global => query
    case _: Project | _: Filter | _: Sort | _: CollectMetrics | _: WithCTE =>
      query.withNewChildren(query.children.init :+ withFileLimit(query.children.last, limit))
    case _ => query
  }
}
