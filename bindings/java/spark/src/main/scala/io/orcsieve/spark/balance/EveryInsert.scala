package io.orcsieve.spark.balance

import org.apache.spark.internal.Logging
import org.apache.spark.sql.catalyst.SQLConfHelper
import org.apache.spark.sql.catalyst.plans.logical._

/** The settings that balance inserts which have no hint. */
private[balance] object EveryInsert extends SQLConfHelper with Logging {
  private val Inserts = "spark.orcsieve.balance.inserts"
  private val TargetFileSize = "spark.orcsieve.balance.targetFileSize"

  def isOn: Boolean = conf.getConfString(Inserts, "false").trim match {
    case text if text.equalsIgnoreCase("true") => true
    case text if text.equalsIgnoreCase("false") => false
    case text => throw new IllegalArgumentException(s"$Inserts must be true or false, not '$text'")
  }

  /** What the settings ask for. It names no keys yet. */
  def request(servesOrder: Boolean): Request = {
    val text = conf.getConfString(TargetFileSize, "128m")
    val size = BalanceHint.fileBytes(text).getOrElse {
      throw new IllegalArgumentException(s"$TargetFileSize must be a size such as 128m, not '$text'")
    }
    Request(Nil, 0, size, servesOrder = servesOrder)
  }

  /** The user's own say in which task writes which rows, if the query ends with one. */
  def ownDistribution(plan: LogicalPlan): Option[String] = plan match {
    case _: RepartitionOperation | _: RebalancePartitions =>
      Some("it has a DISTRIBUTE BY, CLUSTER BY, repartition, rebalance or coalesce of its own")
    case sort: Sort if sort.global => Some("a step that is not deterministic follows its ORDER BY")
    case _: Project | _: Filter | _: Sort | _: CollectMetrics | _: WithCTE => ownDistribution(plan.children.last)
    case _ => None
  }

  def leaveAlone(reason: String): Unit = logWarning(s"orcsieve: not balancing this insert: $reason")
}
