package io.orcsieve.spark.read

import io.orcsieve.IndexUse
import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

/** What the SQL tab shows of a native scan. */
private[read] final class ScanMetrics(val all: Map[String, SQLMetric]) extends Serializable {

  /** Adds a finished scan's `figures`. The split's stripes take about `ownedBytes` of the file. */
  def addNative(figures: String => Long, ownedBytes: Long): Unit = {
    all("nativeSplits").add(1)
    all("nativeBytesRead").add(figures("bytes_read"))
    all("nativeBytesSkipped").add(math.max(0, ownedBytes - figures("bytes_read")))
    all("stripesSkipped").add(figures("stripes_pruned") + figures("stripes_without_match"))
    all("rowGroupsRead").add(figures("row_groups_read"))
    all("rowGroupsSkipped").add(figures("row_groups_total") - figures("row_groups_read"))
    all("rowsMasked").add(figures("rows_masked"))
    notePeak(figures("peak_memory_bytes"))
  }

  /** Adds the `figures` of a scan that another has replaced. */
  def addAttempt(figures: String => Long): Unit = all("nativeBytesRead").add(figures("bytes_read"))

  def notePeak(bytes: Long): Unit = {
    val peak = all("peakNativeMemory")
    peak.set(math.max(peak.value, bytes))
  }

  /** For the driver. */
  def addIndex(use: IndexUse): Unit = {
    all("indexFilesPruned").add(use.filesPruned)
    all("indexRowGroupsPruned").add(use.rowGroupsPruned)
    all("indexBytesRead").add(use.bytesRead)
  }

  /** The SQL tab learns only of the tasks' figures by itself. */
  def postIndex(spark: SparkContext): Unit = {
    val used = all.collect { case (name, metric) if name.startsWith("index") && metric.value > 0 => metric }
    val execution = spark.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    if (used.nonEmpty) SQLMetrics.postDriverMetricUpdates(spark, execution, used.toVector)
  }

  def addStock(): Unit = all("stockSplits").add(1)

  /** Spark's reader goes on with a split of which the native one has done a part. */
  def addTakeover(): Unit = all("takenOverSplits").add(1)
}

private[read] object ScanMetrics {
  def create(spark: SparkContext): ScanMetrics = new ScanMetrics(
    Map(
      "nativeSplits" -> SQLMetrics.createMetric(spark, "splits read natively"),
      "stockSplits" -> SQLMetrics.createMetric(spark, "splits left to Spark's reader"),
      "takenOverSplits" -> SQLMetrics.createMetric(spark, "splits that Spark's reader took over midway"),
      "nativeBytesRead" -> SQLMetrics.createSizeMetric(spark, "bytes read natively"),
      "nativeBytesSkipped" -> SQLMetrics.createSizeMetric(spark, "bytes skipped"),
      "indexFilesPruned" -> SQLMetrics.createMetric(spark, "files ruled out by the index"),
      "indexRowGroupsPruned" -> SQLMetrics.createMetric(spark, "row groups ruled out by the index"),
      "indexBytesRead" -> SQLMetrics.createSizeMetric(spark, "index bytes read"),
      "stripesSkipped" -> SQLMetrics.createMetric(spark, "stripes skipped"),
      "rowGroupsRead" -> SQLMetrics.createMetric(spark, "row groups read"),
      "rowGroupsSkipped" -> SQLMetrics.createMetric(spark, "row groups skipped"),
      "rowsMasked" -> SQLMetrics.createMetric(spark, "rows offered to Catalyst predicates"),
      "peakNativeMemory" -> SQLMetrics.createSizeMetric(spark, "peak native memory")
    ))
}
