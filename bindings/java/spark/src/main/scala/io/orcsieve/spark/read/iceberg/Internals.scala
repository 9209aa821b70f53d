package io.orcsieve.spark.read.iceberg

import java.lang.reflect.{AccessibleObject, InvocationTargetException}

import org.apache.iceberg._
import org.apache.iceberg.data.DeleteFilter
import org.apache.iceberg.deletes.DeleteCounter
import org.apache.iceberg.io.{CloseableIterator, InputFile}
import org.apache.iceberg.mapping.NameMapping
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.connector.read.{InputPartition, PartitionReader}

/** One of Iceberg's readers of a task's files, asked about one file at a time. It gives rows or batches. */
private final class Internals[T](val reader: PartitionReader[T]) {
  import Internals._

  /** The columns that the query reads. */
  def schema: Schema = members.schema.get(reader).asInstanceOf[Schema]

  /** The ids of the columns in files that were imported, if the table has any. */
  def nameMapping: Option[NameMapping] = Option(call[NameMapping](members.nameMapping.invoke(reader)))

  /** From the table's `FileIO`, and decrypted. */
  def inputFile(task: FileScanTask): InputFile = call(members.inputFile.invoke(reader, task.file.location))

  /** Partition values and metadata columns by field id, as Catalyst holds them. */
  def constants(task: FileScanTask, columns: Schema): java.util.Map[Integer, AnyRef] =
    call(members.constants.invoke(reader, task, columns))

  /** It loads delete files only when it is given rows, through the executor's cache. */
  def deletes(task: FileScanTask): DeleteFilter[InternalRow] = call {
    val counter = members.counter.invoke(reader)
    members.deletes.newInstance(reader, task.file.location, task.deletes, counter, java.lang.Boolean.TRUE)
  }

  def read(task: FileScanTask): CloseableIterator[T] = call(members.open.invoke(reader, task))

  /** Has a reader that has read nothing give `columns`. */
  def project(columns: Schema): Unit = members.schema.set(reader, columns)
}

/**
 * All that is used of the classes that Iceberg keeps to its own package. Iceberg 1.10 to 1.12 have
 * the same members here, on every line of Spark, though not in their constructors or partitions.
 */
private object Internals {

  private final class Members {
    private def named(name: String) =
      Class.forName(s"org.apache.iceberg.spark.source.$name", false, classOf[Schema].getClassLoader)

    private def opened[M <: AccessibleObject](member: M): M = {
      member.setAccessible(true)
      member
    }

    private val reader = named("BaseReader")
    private def method(name: String, arguments: Class[_]*) = opened(reader.getDeclaredMethod(name, arguments: _*))

    val taskGroup = opened(named("SparkInputPartition").getDeclaredMethod("taskGroup"))
    val schema = opened(reader.getDeclaredField("expectedSchema"))
    val nameMapping = method("nameMapping")
    val counter = method("counter")
    val inputFile = method("getInputFile", classOf[String])
    val constants = method("constantsMap", classOf[ContentScanTask[_]], classOf[Schema])
    val open = method("open", classOf[ScanTask])

    val deletes: java.lang.reflect.Constructor[_] = opened(
      named("BaseReader$SparkDeleteFilter")
        .getDeclaredConstructor(reader, classOf[String], classOf[java.util.List[_]], classOf[DeleteCounter], classOf[Boolean]))
  }

  private lazy val members =
    try new Members
    catch {
      case missing: ReflectiveOperationException => throw new LinkageError(s"this release of Iceberg differs: $missing")
    }

  private def call[T](invoke: => Any): T =
    try invoke.asInstanceOf[T]
    catch { case failure: InvocationTargetException => throw failure.getCause }

  def tasksOf(partition: InputPartition): Seq[ScanTask] =
    call[ScanTaskGroup[ScanTask]](members.taskGroup.invoke(partition)).tasks.toArray(new Array[ScanTask](0)).toVector

  /** Whether `partitions` read data files, and some of them ORC. Iceberg's metadata tables have other tasks. */
  def readsOrcFiles(partitions: Seq[InputPartition]): Boolean = {
    val tasks = partitions.flatMap(tasksOf)
    tasks.forall(task => task.isFileScanTask && !task.isDataTask) &&
    tasks.exists(_.asFileScanTask.file.format == FileFormat.ORC)
  }
}
