package io.orcsieve.spark.read

import io.orcsieve.spark.Support
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.columnar.InMemoryRelation
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat

/**
 * Adds the extra filter to a query's ORC tables. It is a rule of the optimizer because anything
 * earlier would change the plans by which Spark finds its [[Caches]]. The optimizer repeats it, so
 * it marks each table and cache that it has dealt with.
 */
private[spark] final class PrepareReads(spark: SparkSession) extends Rule[LogicalPlan] {

  override def apply(plan: LogicalPlan): LogicalPlan =
    Support.orElse(RefuseExtraFilters(spark).apply(plan)) {
      val filters = new ExtraFilters(spark)
      filters.refuseStatistics(plan)
      plan.transformUp(asStockFormat).transformUp {
        case OrcTable(table) if table.filter(spark).nonEmpty => filters.filtered(table, table.withoutFilter)
        case cache: InMemoryRelation => new Caches(spark, filters).checked(cache)
      }
    }

  /** The optimizer prunes nested columns only for formats that it knows. */
  private val asStockFormat: PartialFunction[LogicalPlan, LogicalPlan] = { case table: LogicalRelation =>
    table.relation match {
      case files: HadoopFsRelation if files.fileFormat.isInstanceOf[OrcSieveFileFormat] =>
        table.copy(relation = files.copy(fileFormat = new OrcFileFormat)(files.sparkSession))
      case _ => table
    }
  }
}
