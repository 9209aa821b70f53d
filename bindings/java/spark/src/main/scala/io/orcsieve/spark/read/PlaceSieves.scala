package io.orcsieve.spark.read

import io.orcsieve.spark.Support
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{FilterExec, SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.execution.joins.BaseJoinExec

/**
 * Adds [[SieveExec]]s to a plan that has its exchanges. It works from the top, so that a side of a
 * join and the copy of it are changed alike, and Spark still finds them equal.
 */
private[spark] object PlaceSieves extends Rule[SparkPlan] {

  override def apply(plan: SparkPlan): SparkPlan = Support.orElse(plan) {
    if (plan.exists(_.isInstanceOf[SieveExec]) || !plan.exists(Sievable.isEligible)) plan
    else {
      val joins = new JoinSieves(plan)
      val sharesExchanges = plan.conf.exchangeReuseEnabled
      plan.transformDown {
        case node if node.logicalLink.exists(_.isStreaming) => node
        case join: BaseJoinExec if sharesExchanges => joins.below(join)
        case filter: FilterExec if sharesExchanges => joins.below(filter)
        case first: TakeOrderedAndProjectExec => FirstRows.sieved(first)
      }
    }
  }
}
