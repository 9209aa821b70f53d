package io.orcsieve.spark.read

import io.orcsieve.spark.Support
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat

/**
 * What the name `orcsieve` stands for in a Spark that this jar is not for. It inherits nearly every
 * method, as their signatures differ between releases of Scala and of Spark.
 */
private[spark] final class StockFormat extends OrcFileFormat {

  override def shortName(): String = if (Support.isKnownSpark) "orcsieve-unused" else "orcsieve"

  /** Spark asks this as it plans a read, also in a session without the extension. */
  override def isSplitable(spark: SparkSession, options: Map[String, String], path: Path): Boolean = {
    RefuseExtraFilters.refuse(Settings.extraFilter(spark, OrcTable.filterIn(options)))
    super.isSplitable(spark, options, path)
  }
}
