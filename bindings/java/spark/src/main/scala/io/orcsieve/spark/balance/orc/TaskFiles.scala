package io.orcsieve.spark.balance.orc

import java.io.{FilterOutputStream, OutputStream}
import java.math.{BigDecimal => JavaDecimal, BigInteger}
import java.util.Collections

import io.orcsieve.{ParcelLayout, Unpacker, WriterOptions}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.hadoop.mapreduce.TaskAttemptContext
import org.apache.orc.OrcConf
import org.apache.spark.{OrcSieveTasks, SPARK_VERSION_SHORT, TaskContext}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{GenericInternalRow, UnsafeRow}
import org.apache.spark.sql.catalyst.util.RebaseDateTime
import org.apache.spark.sql.execution.datasources._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String
import org.apache.spark.util.SerializableConfiguration

/** A partition column, with its value if that is the same in all rows. */
private[orc] final case class Folder(dataType: DataType, constant: Option[Any]) {

  /** Spark's form of a value that the unpacker gives. */
  def valueOf(key: AnyRef): Any = (key, dataType) match {
    case (text: Array[Byte], _) => UTF8String.fromBytes(text)
    case (number: BigInteger, BooleanType) => number.signum != 0
    case (number: BigInteger, ByteType) => number.byteValue
    case (number: BigInteger, ShortType) => number.shortValue
    case (number: BigInteger, IntegerType | DateType | _: YearMonthIntervalType) => number.intValue
    case (nanos: BigInteger, TimestampType) => nanos.divide(BigInteger.valueOf(1000)).longValue
    case (digits: BigInteger, decimal: DecimalType) =>
      Decimal(new JavaDecimal(digits, decimal.scale), decimal.precision, decimal.scale)
    case (number: BigInteger, _) => number.longValue
    case _ => null
  }
}

/** The files of one task: a row for each, with the values of its folder. Each must be written before the next comes. */
private[orc] final class TaskFiles(parcels: Iterator[InternalRow], unpacker: Unpacker, folders: Seq[Folder])
    extends Iterator[InternalRow] {
  private var rowsInLastFile = 0L

  override def hasNext: Boolean = {
    for (row <- parcels) {
      val parcel = row.asInstanceOf[UnsafeRow]
      // Spark's deserialiser reads each row to the start of one array.
      unpacker.add(parcel.getBaseObject.asInstanceOf[Array[Byte]], parcel.getSizeInBytes)
    }
    unpacker.nextFolder() != null
  }

  override def next(): InternalRow = {
    val keys = unpacker.nextFolder().iterator
    new GenericInternalRow(folders.map(folder => folder.constant.getOrElse(folder.valueOf(keys.next()))).toArray[Any])
  }

  /** Creates the file as Java's ORC writer does. */
  private def write(path: Path, context: TaskAttemptContext): Unit = {
    val (conf, task) = (context.getConfiguration, TaskContext.get())
    val files = LocalDisk.insteadOf(path.getFileSystem(conf))
    val created = files.create(path, false, 256 << 10, files.getDefaultReplication(path), OrcConf.BLOCK_SIZE.getLong(conf))
    try rowsInLastFile = unpacker.writeFile(new TaskFiles.Killable(created, task), TaskFiles.SparksRebase)
    finally created.close()
  }
}

private[orc] object TaskFiles {

  /** How the writer and the counter, which Spark makes, find the files of the task on their thread. */
  private val Current = new ThreadLocal[TaskFiles]

  def open(
      parcels: Iterator[InternalRow],
      layout: ParcelLayout,
      folders: Seq[Folder],
      maxFileRows: Long,
      options: WriterOptions,
      memoryBytes: Long): TaskFiles = {
    val metadata = Collections.singletonMap("org.apache.spark.version", SPARK_VERSION_SHORT)
    val unpacker = new Unpacker(layout, maxFileRows, options, metadata, memoryBytes, OrcSieveTasks.spillFolder)
    TaskContext.get().addTaskCompletionListener[Unit] { task =>
      Current.remove()
      try OrcSieveTasks.countSpill(task, unpacker.spilledBytes)
      finally unpacker.close()
    }
    Current.set(new TaskFiles(parcels, unpacker, folders))
    Current.get
  }

  /** `job` for rows that stand for files. With one record a file, Spark starts a new file for each. */
  def describe(job: WriteJobDescription): WriteJobDescription =
    new WriteJobDescription(
      uuid = job.uuid,
      serializableHadoopConf = new SerializableConfiguration(new WithoutSources(job.serializableHadoopConf.value)),
      outputWriterFactory = new Writers(job.outputWriterFactory),
      allColumns = job.partitionColumns,
      dataColumns = Nil,
      partitionColumns = job.partitionColumns,
      bucketSpec = None,
      path = job.path,
      customPartitionLocations = job.customPartitionLocations,
      maxRecordsPerFile = 1,
      timeZoneId = job.timeZoneId,
      statsTrackers = job.statsTrackers.map(new RowCounter(_)))

  /** Every task would unzip where each setting came from, which takes longer than to write a small file. */
  private final class WithoutSources(settings: Configuration) extends Configuration(false) {
    settings.forEach(setting => { val _ = getProps.put(setting.getKey, setting.getValue) })
  }

  private final class Writers(stock: OutputWriterFactory) extends OutputWriterFactory {
    override def getFileExtension(context: TaskAttemptContext): String = stock.getFileExtension(context)

    override def newInstance(name: String, schema: StructType, context: TaskAttemptContext): OutputWriter =
      new OutputWriter {
        private val files = Current.get
        private var isBegun = false

        override def path(): String = name

        override def write(row: InternalRow): Unit = {
          isBegun = true
          files.write(new Path(name), context)
        }

        /** A table without partitions gets a file even if it has no rows. */
        override def close(): Unit = if (!isBegun && !files.hasNext) write(InternalRow.empty)
      }
  }

  /** Tells `stock` of each row in a file, where Spark tells of the one that stands for it. */
  private final class RowCounter(stock: WriteJobStatsTracker) extends WriteJobStatsTracker {
    override def processStats(stats: Seq[WriteTaskStats], jobCommitTime: Long): Unit =
      stock.processStats(stats, jobCommitTime)

    override def newTaskInstance(): WriteTaskStatsTracker = new WriteTaskStatsTracker {
      private val task = stock.newTaskInstance()

      override def newPartition(values: InternalRow): Unit = task.newPartition(values)
      override def newFile(path: String): Unit = task.newFile(path)
      override def closeFile(path: String): Unit = task.closeFile(path)
      override def getFinalStats(taskCommitTime: Long): WriteTaskStats = task.getFinalStats(taskCommitTime)

      override def newRow(path: String, row: InternalRow): Unit = {
        var left = Current.get.rowsInLastFile
        while (left > 0) {
          task.newRow(path, row)
          left -= 1
        }
      }
    }
  }

  /** Lets a task that is killed stop in the middle of a file. */
  private final class Killable(stream: OutputStream, task: TaskContext) extends FilterOutputStream(stream) {
    override def write(bytes: Array[Byte], start: Int, length: Int): Unit = {
      OrcSieveTasks.stopIfKilled(task)
      stream.write(bytes, start, length)
    }
  }

  private object SparksRebase extends Unpacker.Rebase {
    override def days(proleptic: Int): Int = RebaseDateTime.rebaseGregorianToJulianDays(proleptic)
    override def micros(proleptic: Long): Long = RebaseDateTime.rebaseGregorianToJulianMicros(proleptic)
  }
}
