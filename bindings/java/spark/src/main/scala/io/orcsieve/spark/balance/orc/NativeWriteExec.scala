package io.orcsieve.spark.balance.orc

import io.orcsieve.{HeapColumns, Packer, ParcelLayout, Plan, Type}
import io.orcsieve.spark.balance.{BalancedShuffleExec, Batches}
import io.orcsieve.spark.read.{NativeMemory, Settings}
import org.apache.spark.{Partition, SparkEnv, TaskContext}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.{OrcSieveRdd, RDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.catalog.BucketSpec
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeSet, UnsafeRow}
import org.apache.spark.sql.connector.write.WriterCommitMessage
import org.apache.spark.sql.execution.{RDDScanExec, SparkPlan}
import org.apache.spark.sql.execution.datasources.{FileFormat, WriteFilesExec, WriteFilesSpec}
import org.apache.spark.sql.types.{StructField, StructType}

/**
 * Writes the rows of a balanced shuffle, which travel as batches and are sorted and encoded natively.
 *
 * Spark's own write task still names, counts and commits the files. It is given one row for each file, with only the
 * values of its folder, and a writer that answers that row with the whole file: see [[TaskFiles]].
 *
 * @param folderPositions
 *   where the partition columns are among the query's
 */
private[balance] final class NativeWriteExec(
    input: SparkPlan,
    format: FileFormat,
    partitioning: Seq[Attribute],
    buckets: Option[BucketSpec],
    writeOptions: Map[String, String],
    static: Map[String, String])(val columns: WrittenColumns, folderPositions: Seq[Int])
    extends WriteFilesExec(input, format, partitioning, buckets, writeOptions, static) {

  def shuffle: BalancedShuffleExec = child.asInstanceOf[BalancedShuffleExec]

  override def nodeName: String = "WriteFilesNatively"
  override def producedAttributes: AttributeSet = AttributeSet(partitionColumns)
  override protected def otherCopyArgs: Seq[AnyRef] = Seq(columns, folderPositions)

  override protected def withNewChildInternal(newChild: SparkPlan): WriteFilesExec =
    new NativeWriteExec(newChild, fileFormat, partitionColumns, bucketSpec, options, staticPartitions)(columns, folderPositions)

  override protected def doExecuteWrite(spec: WriteFilesSpec): RDD[WriterCommitMessage] = {
    val job = spec.description
    val schema = StructType(job.dataColumns.map(column => StructField(column.name, column.dataType)))
    val positions = job.partitionColumns.map(folder => job.allColumns.indexWhere(_.exprId == folder.exprId))
    if (positions != folderPositions || schema.size != columns.stored.size) {
      throw new IllegalStateException(s"orcsieve: the write has other columns than its plan: ${job.allColumns}")
    }
    val options = OrcSettings.of(job.serializableHadoopConf.value, FileTypes.describe(schema)) match {
      case Right(translated) => translated
      case Left(reason) => throw new IllegalStateException(s"orcsieve: the write's settings have changed: $reason")
    }
    val (layout, memory) = (columns.layout(schema), new TaskMemory(new Settings(session, Map.empty).taskMemoryBytes))
    val folders = columns.folders.map(column => Folder(column.dataType, Some(column).filter(_.foldable).map(_.eval())))
    val maxFileRows = if (job.maxRecordsPerFile > 0) job.maxRecordsPerFile else Long.MaxValue
    val files = shuffle.exchange(parcels(layout, memory), fields = 0).mapPartitions { arrived =>
      TaskFiles.open(arrived, layout, folders, maxFileRows, options, memory.bytes)
    }
    val rows = RDDScanExec(job.partitionColumns, files, "files")
    WriteFilesExec(rows, fileFormat, partitionColumns, bucketSpec, this.options, staticPartitions)
      .executeWrite(WriteFilesSpec(TaskFiles.describe(job), spec.committer, _ => None))
  }

  private def parcels(layout: ParcelLayout, memory: TaskMemory): RDD[Product2[Int, InternalRow]] = {
    val routing = Routes(
      sparkContext.broadcast(shuffle.plan.toBytes),
      shuffle.routing.request.columns(shuffle.keys).schema,
      columns.positionsOf(columns.keys),
      columns.positionsOf(columns.hashed))
    new PackedRdd(Batches.of(shuffle.children.head, columns.all), layout, routing, memory, shuffle.routing.isIndeterminate)
  }
}

/** The native memory of one task, which only its executor knows unless it is set. */
private final class TaskMemory(setting: Option[Long]) extends Serializable {
  def bytes: Long = setting.getOrElse(NativeMemory.defaultBytes(SparkEnv.get.conf))
}

/** A plan, the columns that it was sampled with, and where a batch has those and the hashed ones. */
private final case class Routes(plan: Broadcast[Array[Byte]], keySchema: Type, keys: Array[Int], hashed: Array[Int])

/** The map side of the shuffle: each parcel with the number of its task. To Spark, a parcel is the bytes of a row. */
private final class PackedRdd(
    batches: RDD[HeapColumns],
    layout: ParcelLayout,
    routes: Routes,
    memory: TaskMemory,
    isIndeterminate: Boolean)
    extends OrcSieveRdd[Product2[Int, InternalRow]](batches, isIndeterminate) {

  override protected def getPartitions: Array[Partition] = batches.partitions

  override def compute(split: Partition, task: TaskContext): Iterator[Product2[Int, InternalRow]] = {
    val plan = Plan.fromBytes(routes.plan.value)
    // The task's scan may hold native memory too.
    val packer = new Packer(layout, plan, routes.keySchema, routes.keys, routes.hashed, split.index.toLong, memory.bytes / 4)
    task.addTaskCompletionListener[Unit](_ => packer.close())
    def held: Iterator[Array[Byte]] = Iterator.continually(packer.nextParcel()).takeWhile(_ != null)
    val parcels = batches.iterator(split, task).flatMap(batch => if (packer.add(batch)) held else Iterator.empty) ++ held
    parcels.map { parcel =>
      val row = new UnsafeRow(0)
      row.pointTo(parcel, parcel.length)
      (Packer.taskOf(parcel), row)
    }
  }
}
