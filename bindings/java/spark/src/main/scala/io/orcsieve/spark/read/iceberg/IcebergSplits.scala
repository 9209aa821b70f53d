package io.orcsieve.spark.read.iceberg

import java.io.Closeable
import java.util.concurrent.Executors
import java.util.stream.LongStream

import io.orcsieve.{OrcFile, Storage}
import io.orcsieve.hadoop.{Connections, HadoopStorage}
import io.orcsieve.spark.Support
import io.orcsieve.spark.read._
import org.apache.iceberg.FileScanTask
import org.apache.iceberg.data.DeleteFilter
import org.apache.iceberg.hadoop.HadoopInputFile
import org.apache.iceberg.io.InputFile
import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.expressions.BoundReference
import org.apache.spark.sql.vectorized.ColumnarBatch

/** What all tasks of a scan have in common. `conjuncts` are bound to the columns that the query reads. */
private final case class IcebergJob(conjuncts: Seq[Conjunct], memoryBytes: Option[Long], metrics: ScanMetrics)

/** The native scan of one split of a data file. Its rows have yet to pass the deletes. */
private final class IcebergSplit(val scan: SplitScan, val columns: IcebergColumns) {

  /** The wanted columns, with the position where it was asked for. */
  val batches: Iterator[ColumnarBatch] = columns.position.fold[Iterator[ColumnarBatch]](scan) { position =>
    scan.map { batch =>
      val last = batch.numCols - 1
      new ColumnarBatch(Array.tabulate(last)(at => batch.column(if (at == position) last else at)), batch.numRows)
    }
  }
}

/** Starts the native scans of one task, which share its connections. */
private final class IcebergSplits(job: IcebergJob, stock: Internals[_]) extends Closeable {
  private val threads = new TaskThreads("orcsieve-storage")
  private val connections = new Connections(TaskSlots.count(SparkEnv.get.conf), threads)
  private val requests = Executors.newFixedThreadPool(FileIoStorage.Requests, threads)
  private val place = new InTurn(job.memoryBytes.getOrElse(NativeMemory.defaultBytes(SparkEnv.get.conf)))

  /** Reads the query's columns, and after them those that `deletes` needs. */
  def start(task: FileScanTask, deletes: DeleteFilter[_]): IcebergSplit = {
    IcebergColumns.check(deletes.requiredSchema)
    Support.loadLibrary()
    val storage = storageOf(stock.inputFile(task))
    OpenFile.using(storage, threads)(file => Some(startOpened(task, deletes, storage, file))).get
  }

  /** As Iceberg's reader does, this reads a file of Hadoop's through its `FileSystem`. */
  private def storageOf(input: InputFile): Storage with Closeable = input match {
    case file: HadoopInputFile =>
      val storage = new HadoopStorage(file.getPath, file.getConf, () => place.check(), connections)
      storage.deferChecks()
      storage
    case _ => new FileIoStorage(input, requests)
  }

  private def startOpened(task: FileScanTask, deletes: DeleteFilter[_], storage: Storage with Closeable, file: OrcFile) = {
    val wanted = deletes.requiredSchema
    val columns = new IcebergColumns(file.schema(), wanted, stock.constants(task, wanted), stock.nameMapping)
    val unfiltered = SplitPlan
      .baseOptions("UTC", place.memoryBytes)
      .withSchema(columns.schemaText)
      .withSplit(task.start, task.start + task.length)
    // Iceberg stores proleptic days in files that name the hybrid calendar.
    if (new OldTimes(columns.wantedTypes, columns, file, unfiltered).mayPrecedeReform) {
      throw new Unsupported("it may have dates before 1583")
    }
    val options = if (columns.position.isEmpty) unfiltered else unfiltered.withPositionColumn(columns.positionName)
    // A row's position is known only once it has passed.
    val testable = job.conjuncts.filterNot(_.condition.exists {
      case column: BoundReference => columns.position.contains(column.ordinal)
      case _ => false
    })
    // A mask may call a UDF, which must not see a deleted row. Only those deleted by position can be left out first.
    val conjuncts = if (deletes.hasEqDeletes) testable.map(_.copy(mayMask = false)) else testable
    val plan = SplitPlan.of(columns.result, conjuncts, columns, columns.constants, file.rowCount(), options)
    val leftOut = if (plan.probes.nonEmpty && deletes.hasPosDeletes) deletedPositions(deletes) else Array.emptyLongArray
    new IcebergSplit(new SplitScan(new OpenFile(storage, file, None, leftOut), plan, place, job.metrics), columns)
  }

  private def deletedPositions(deletes: DeleteFilter[_]): Array[Long] = {
    val positions = LongStream.builder
    deletes.deletedRowPositions.forEach(positions)
    positions.build.toArray
  }

  override def close(): Unit = requests.shutdown()
}
