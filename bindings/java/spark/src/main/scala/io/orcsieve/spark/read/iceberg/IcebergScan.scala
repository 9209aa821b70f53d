package io.orcsieve.spark.read.iceberg

import io.orcsieve.spark.Support
import io.orcsieve.spark.read.{FileColumns, ScanMetrics, Settings, Sievable}
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.connector.expressions.NamedReference
import org.apache.spark.sql.connector.expressions.filter.Predicate
import org.apache.spark.sql.connector.metric.{CustomMetric, CustomTaskMetric}
import org.apache.spark.sql.connector.read._
import org.apache.spark.sql.execution.datasources.v2.{BatchScanExec, DataSourceV2ScanRelation}
import org.apache.spark.sql.types.StructType

/**
 * The Iceberg scan of `node` with the native reader. Snapshots, pruning, splits and deletes remain
 * Iceberg's. No class of Iceberg's is named here, since most sessions have none.
 */
private[read] final class IcebergScan(node: BatchScanExec) extends SupportsRuntimeV2Filtering with Sievable {
  private val stock = node.scan.asInstanceOf[SupportsRuntimeV2Filtering]
  private val memoryBytes = IcebergScan.settingsOf(node).taskMemoryBytes
  private val metrics = ScanMetrics.create(node.session.sparkContext)
  @volatile private var isPruned = false

  override protected def readColumns: Seq[Attribute] = node.output

  override def readSchema(): StructType = stock.readSchema()
  override def filterAttributes(): Array[NamedReference] = stock.filterAttributes()
  override def reportDriverMetrics(): Array[CustomTaskMetric] = stock.reportDriverMetrics()
  override def description(): String = s"${stock.description()} SieveFilters: ${shown.mkString("[", ", ", "]")}"

  override def filter(predicates: Array[Predicate]): Unit = {
    isPruned = true
    stock.filter(predicates)
  }

  override def supportedCustomMetrics(): Array[CustomMetric] =
    stock.supportedCustomMetrics() ++ SummedMetric.declared(metrics)

  /**
   * Rows or batches as Iceberg chose, so that its reader can take any file. Saying so keeps Spark
   * from asking for the readers before the operators above have made their offers.
   */
  override def columnarSupportMode(): Scan.ColumnarSupportMode =
    if (node.supportsColumnar) Scan.ColumnarSupportMode.SUPPORTED else Scan.ColumnarSupportMode.UNSUPPORTED

  override def toBatch: Batch = new NativeBatch(stock.toBatch, this)

  /** Planning them again may ask where each file's blocks are, so it is done only after pruning. */
  private[iceberg] def partitions(batch: Batch): Array[InputPartition] =
    if (isPruned) batch.planInputPartitions() else node.inputPartitions.toArray

  private[iceberg] def readers(batch: Batch): PartitionReaderFactory =
    if (isLeftToSpark) batch.createReaderFactory()
    else new IcebergReaders(batch.createReaderFactory(), IcebergJob(conjuncts.toList, memoryBytes, metrics))
}

/** Equal when Iceberg's are, so that exchanges and subqueries are shared as usual. */
private final class NativeBatch(private val stock: Batch, scan: IcebergScan) extends Batch {
  override def planInputPartitions(): Array[InputPartition] = scan.partitions(stock)
  override def createReaderFactory(): PartitionReaderFactory = scan.readers(stock)
  override def hashCode: Int = stock.hashCode

  override def equals(other: Any): Boolean = other match {
    case batch: NativeBatch => stock == batch.stock
    case _ => false
  }
}

private[read] object IcebergScan {

  /** The scans of queries. One for a rewrite, which must see every row of a file, is of another class. */
  private val QueryScans =
    Set("SparkBatchQueryScan", "SparkIncrementalAppendScan").map("org.apache.iceberg.spark.source." + _)

  def isEligible(node: BatchScanExec): Boolean =
    QueryScans(node.scan.getClass.getName) && node.scan.isInstanceOf[SupportsRuntimeV2Filtering] &&
      settingsOf(node).isEnabled && node.output.forall(column => FileColumns.supports(column.dataType)) &&
      Support.orElse(false)(Internals.readsOrcFiles(node.inputPartitions))

  private def settingsOf(node: BatchScanExec): Settings = {
    val options = Map.newBuilder[String, String]
    for (plan <- node.logicalLink; table <- plan.collectFirst { case table: DataSourceV2ScanRelation => table }) {
      table.relation.options.forEach((name, value) => options += name -> value)
    }
    new Settings(node.session, options.result())
  }
}
