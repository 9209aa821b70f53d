package io.orcsieve.spark.read

import scala.collection.mutable

import io.orcsieve.spark.Support
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule

/** Fixes the version of each list that a query uses. */
private[spark] final class PinLists(spark: SparkSession) extends Rule[LogicalPlan] {

  /** Subqueries have been here on their own, and are pinned again so that all have one version. */
  override def apply(plan: LogicalPlan): LogicalPlan = {
    val versions = mutable.Map.empty[String, Option[ListVersion]]
    val calls = mutable.Buffer.empty[IsMember]
    val pinned = Support.orElse(plan) {
      plan.transformUpWithSubqueries { case node =>
        node.transformExpressionsUp { case IsMember(value, list: Listed) =>
          val version = versions.getOrElseUpdate(list.path, list.pinned(spark).version)
          calls += IsMember(value, list.copy(version = version))
          calls.last
        }
      }
    }
    // A bad entry fails the query here, whether or not a row ever meets the list.
    calls.foreach(_.set)
    pinned
  }
}

private[read] object PinLists {

  /** Whether every list in `expressions` has been as it is since before `nanos`. */
  def areOlderThan(nanos: Long, expressions: Seq[Expression], spark: SparkSession): Boolean = {
    val lists = expressions.flatMap(_.collect { case IsMember(_, list: Listed) => list })
    lists.distinct.flatMap(_.pinned(spark).version).forall(_.readAtNanos - nanos < 0)
  }
}
