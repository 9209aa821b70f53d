package io.orcsieve.spark.read.iceberg

import io.orcsieve.spark.read.ScanMetrics
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomSumMetric, CustomTaskMetric}
import org.apache.spark.sql.execution.metric.SQLMetric

/** One of [[ScanMetrics]], as a connector's scan shows it. The SQL tab makes a nameless one to add up the tasks. */
private[spark] final class SummedMetric(override val name: String, override val description: String)
    extends CustomSumMetric {
  def this() = this("", "")
}

private[iceberg] object SummedMetric {

  /** These scans use no index, and peaks do not add up. */
  private def summed(metrics: ScanMetrics): Array[(String, SQLMetric)] =
    metrics.all.toArray.filterNot { case (name, _) => name.startsWith("index") || name.startsWith("peak") }

  def declared(metrics: ScanMetrics): Array[CustomMetric] = summed(metrics).map { case (name, metric) =>
    new SummedMetric(name, metric.name.getOrElse(name).replace("Spark's", "Iceberg's"))
  }

  /** A task's figures. They follow `metrics`. */
  def current(metrics: ScanMetrics): Array[CustomTaskMetric] = summed(metrics).map { case (key, metric) =>
    new CustomTaskMetric {
      override def name(): String = key
      override def value(): Long = math.max(0, metric.value)
    }
  }
}
