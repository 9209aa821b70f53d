package io.orcsieve.spark.read

import scala.util.Try

import io.orcsieve.spark.Support
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.hadoop.mapreduce.Job
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.{InternalRow, StructFilters}
import org.apache.spark.sql.catalyst.expressions.BoundReference
import org.apache.spark.sql.execution.datasources.{FileFormat, OutputWriterFactory, PartitionedFile}
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.sources.{DataSourceRegister, Filter}
import org.apache.spark.sql.types.{DataType, StructType}

/**
 * The format `orcsieve`: Spark's ORC with another reader. It does not extend `OrcFileFormat`, all
 * of whose instances are equal. Without a `scan`, the session lacks the extension, and only the
 * simple filters that Spark gives any format are known.
 *
 * Spark makes one of these whenever it looks up any format, so making one must never fail. The JVM
 * must verify this class even under another release of Scala, which `Option.orNull` would prevent.
 */
private[spark] final class OrcSieveFileFormat(private val scan: Option[NativeScanExec])
    extends FileFormat
    with DataSourceRegister {

  def this() = this(None)

  private def orc = new OrcFileFormat

  /** In an unknown Spark, [[StockFormat]] has the name. */
  override def shortName(): String = if (Support.isKnownSpark) "orcsieve" else "orcsieve-unused"
  override def toString: String = shortName()
  override def hashCode: Int = shortName().hashCode

  override def equals(other: Any): Boolean = other match {
    case format: OrcSieveFileFormat => scan.fold(format.scan.isEmpty)(node => format.scan.exists(_ eq node))
    case _ => false
  }

  override def inferSchema(
      spark: SparkSession,
      options: Map[String, String],
      files: Seq[FileStatus]): Option[StructType] =
    orc.inferSchema(spark, options, files)

  override def prepareWrite(
      spark: SparkSession,
      job: Job,
      options: Map[String, String],
      schema: StructType): OutputWriterFactory = orc.prepareWrite(spark, job, options, schema)

  override def supportBatch(spark: SparkSession, schema: StructType): Boolean =
    orc.supportBatch(spark, schema)
  override def supportDataType(dataType: DataType): Boolean = orc.supportDataType(dataType)
  override def isSplitable(spark: SparkSession, options: Map[String, String], path: Path): Boolean =
    orc.isSplitable(spark, options, path)

  override def buildReaderWithPartitionValues(
      spark: SparkSession,
      table: StructType,
      partitions: StructType,
      wanted: StructType,
      filters: Seq[Filter],
      options: Map[String, String],
      hadoop: Configuration): PartitionedFile => Iterator[InternalRow] = {
    // Spark's reader keeps its filters in the configuration, so each reader has a copy.
    def stockWith(pushed: Seq[Filter]) = {
      val quick = new QuickConfiguration(hadoop)
      orc.buildReaderWithPartitionValues(spark, table, partitions, wanted, pushed, options, quick)
    }
    val usual = stockWith(filters)
    val settings = new Settings(spark, options)
    if (scan.isEmpty && settings.extraFilter.nonEmpty) {
      throw new IllegalArgumentException(
        s"${Settings.ExtraFilter} needs spark.sql.extensions=io.orcsieve.spark.OrcSieveExtensions")
    }
    val metrics = scan.fold(ScanMetrics.create(spark.sparkContext))(_.scanMetrics)
    val onlyStock = (split: PartitionedFile) => {
      metrics.addStock()
      usual(split)
    }
    if (scan.fold(!settings.isEnabled)(_.isLeftToSpark)) onlyStock
    else
      Support.orElse(onlyStock) {
        val conf = spark.sessionState.conf
        val job = ReadJob(
          table,
          wanted,
          partitions,
          scan.fold(simpleConjuncts(filters, wanted))(_.conjuncts).toList,
          conf.caseSensitiveAnalysis,
          settings.onePassRatio,
          settings.taskMemoryBytes,
          scan.fold(new TaskMatches)(_.taskMatches),
          metrics)
        val returnsBatches = conf.orcVectorizedReaderEnabled && options(FileFormat.OPTION_RETURNING_BATCH).toBoolean
        val stock = new StockReader(usual, if (filters.isEmpty) usual else stockWith(Nil), metrics)
        val splits = scan.fold(new TaskSplits)(_.taskSplits)
        new SplitReader(job, SharedConfiguration(spark.sparkContext, hadoop), splits, returnsBatches, stock)
      }
  }

  private def simpleConjuncts(filters: Seq[Filter], wanted: StructType): Seq[Conjunct] = {
    // Spark writes a struct's field as `a.b`, and quotes a column of that name.
    def column(name: String) = Some(wanted.fieldNames.indexOf(name))
      .filter(at => at >= 0 && name.matches("\\w+") && ValueSet.isComparable(wanted(at).dataType))
      .map(at => BoundReference(at, wanted(at).dataType, nullable = true))
    filters
      .flatMap(filter => Try(StructFilters.filterToExpression(filter, column)).getOrElse(None))
      .map(Conjunct(_, mayMask = false))
  }
}
