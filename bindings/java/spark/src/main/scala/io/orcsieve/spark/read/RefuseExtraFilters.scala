package io.orcsieve.spark.read

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.columnar.InMemoryRelation

/**
 * For a Spark in which the extra filter cannot be applied: fails a query that it may be meant for.
 *
 * That Spark may have another release of Scala. So this, and all that it calls, has no function
 * literal or by-name argument, whose classes need their own release, and hardly uses collections.
 */
private[spark] final class RefuseExtraFilters(spark: SparkSession) extends Rule[LogicalPlan] {

  override def apply(plan: LogicalPlan): LogicalPlan = {
    plan.foreach(new Check)
    plan
  }

  private final class Check extends (LogicalPlan => Unit) {
    override def apply(node: LogicalPlan): Unit = node match {
      case OrcTable(table) => RefuseExtraFilters.refuse(table.filter(spark))
      case _: InMemoryRelation => RefuseExtraFilters.refuse(Settings.extraFilter(spark, None))
      case _ =>
    }
  }
}

private[spark] object RefuseExtraFilters extends (SparkSession => Rule[LogicalPlan]) {

  override def apply(spark: SparkSession): Rule[LogicalPlan] = new RefuseExtraFilters(spark)

  def refuse(filter: Option[String]): Unit = if (filter.isDefined) {
    throw new UnsupportedOperationException(
      s"${Settings.ExtraFilter} cannot be applied: this orcsieve jar is not for this build of Spark")
  }
}
