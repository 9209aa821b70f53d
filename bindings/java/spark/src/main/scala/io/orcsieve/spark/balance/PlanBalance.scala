package io.orcsieve.spark.balance

import io.orcsieve.spark.Support
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.ColumnPruning
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.datasources.{V1WriteCommand, WriteFiles}
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

/**
 * Balances inserts if the session asks for it, and turns each [[Balance]] into a shuffle and a sort.
 *
 * It runs after Spark has simplified the query, so that the sample is a copy of the final input, and
 * before Spark plans writes and pushes columns into scans, so that the copy reads only the keys.
 */
private[balance] final class PlanBalance(spark: SparkSession) extends Rule[LogicalPlan] {
  import PlanBalance._

  override def apply(plan: LogicalPlan): LogicalPlan = {
    val expanded = expand(plan)
    Support.orElse(expanded)(prepareWrites(expanded))
  }

  private def prepareWrites(plan: LogicalPlan): LogicalPlan = plan.transformDown {
    case write: V1WriteCommand if !write.query.isInstanceOf[WriteFiles] => prepare(write)
    case write: V2WriteCommand if isPartitioned(write) && !isBalanced(write) && balancesInserts =>
      leaveAlone("its table's connector chooses the distribution")
      write
  }

  private def expand(plan: LogicalPlan): LogicalPlan = plan.transformUp { case balance: Balance =>
    val (partitionKeys, sortKeys) = balance.keys.splitAt(balance.request.partitionColumns)
    val order = partitionKeys.map(key => key.copy(child = FinalSort.blankAsNull(key.child))) ++ sortKeys
    Sort(order, global = false, shuffle(balance))
  }

  private def shuffle(balance: Balance): BalancedShuffle = {
    val (keys, request, input) = (balance.keys, balance.request, balance.child)
    // The copies must not count toward the user's metrics, or shuffle for nothing.
    val copy = input.transformUp {
      case observed: CollectMetrics => observed.child
      case inner: BalancedShuffle => inner.input
    }
    def select(columns: Seq[Expression]) = ColumnPruning(Project(columns.map(Alias(_, "sampled")()), copy))
    val saved = request.savedPlan(keys, spark.sessionState.newHadoopConf())
    val samples = (saved, request.size) match {
      case (Some(_), _) => Nil
      case (_, Tasks(_)) => Seq(select(keys.map(_.child)))
      // A copy with all the columns shares the input's own shuffles.
      case _ => Seq(select(keys.map(_.child)), select(input.output))
    }
    val hash = RowHash.of(input, keys.map(_.child))
    BalancedShuffle(keys, hash.values, Routing(request, saved, hash.isIndeterminate), input +: samples)
  }

  private def prepare(write: V1WriteCommand): LogicalPlan = {
    val dynamic = write.partitionColumns.filterNot { column =>
      write.staticPartitions.keys.exists(conf.resolver(_, column.name))
    }
    val balanced =
      if (dynamic.isEmpty) None
      else if (isBalanced(write)) Some(write.query).filter(_ => write.bucketSpec.isEmpty)
      else if (balancesInserts) balanceInsert(write, dynamic)
      else None
    balanced.flatMap(FinalSort.take(_, AttributeSet(dynamic))).fold[LogicalPlan](write) { case (rows, order) =>
      FinalSort.forWriter(write, dynamic, rows, order)
    }
  }

  private def balanceInsert(write: V1WriteCommand, dynamic: Seq[Attribute]): Option[LogicalPlan] = {
    val text = conf.getConfString(TargetFileSize, "128m")
    val size = BalanceHint.fileBytes(text).getOrElse {
      throw new IllegalArgumentException(s"$TargetFileSize must be a size such as 128m, not '$text'")
    }
    val (rows, order) = FinalSort.take(write.query, AttributeSet(dynamic)).getOrElse((write.query, Nil))
    val keys = FinalSort.distinct(dynamic.map(SortOrder(_, Ascending)) ++ order)
    // A column and its cast to the table's type have one name.
    val names = keys.map(_.references.head.name).foldLeft(List.empty[String]) { (taken, name) =>
      taken :+ Iterator.iterate(name)(_ + "_").dropWhile(next => taken.exists(next.equalsIgnoreCase)).next()
    }
    val request = Request(names, dynamic.size, size)
    val obstacle = write.bucketSpec.map(_ => "the table is bucketed").orElse(ownDistribution(write.query)).orElse {
      try BalanceHint.refusal(request, keys)
      catch { case error: LinkageError => Some(error.toString) }
    }
    obstacle.foreach(leaveAlone)
    if (obstacle.isEmpty) Some(expand(Balance(keys, request, rows))) else None
  }

  private def balancesInserts: Boolean = conf.getConfString(Inserts, "false").trim match {
    case text if text.equalsIgnoreCase("true") => true
    case text if text.equalsIgnoreCase("false") => false
    case text => throw new IllegalArgumentException(s"$Inserts must be true or false, not '$text'")
  }

  private def leaveAlone(reason: String): Unit = logWarning(s"orcsieve: not balancing this insert: $reason")
}

private[spark] object PlanBalance {
  private val Inserts = "spark.orcsieve.balance.inserts"
  private val TargetFileSize = "spark.orcsieve.balance.targetFileSize"

  def register(extensions: SparkSessionExtensions): Unit = {
    extensions.injectResolutionRule(_ => BalanceHint)
    extensions.injectPreCBORule(new PlanBalance(_))
    extensions.injectPlannerStrategy(_ => BalancedShuffleStrategy)
  }

  private def isBalanced(plan: LogicalPlan): Boolean = plan.exists(_.isInstanceOf[BalancedShuffle])

  private def isPartitioned(write: V2WriteCommand): Boolean = write.table match {
    case relation: DataSourceV2Relation => relation.table.partitioning.nonEmpty
    case _ => false
  }

  /** The user's own say in which task writes which rows, if the query ends with one. */
  private def ownDistribution(plan: LogicalPlan): Option[String] = plan match {
    case _: RepartitionOperation | _: RebalancePartitions =>
      Some("it has a DISTRIBUTE BY, CLUSTER BY, repartition, rebalance or coalesce of its own")
    case sort: Sort if sort.global => Some("it has an ORDER BY of its own")
    case _: Project | _: Filter | _: Sort | _: CollectMetrics | _: WithCTE => ownDistribution(plan.children.last)
    case _ => None
  }
}
