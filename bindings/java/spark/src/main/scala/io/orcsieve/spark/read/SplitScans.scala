package io.orcsieve.spark.read

import java.util.TimeZone

import io.orcsieve.OrcFile
import io.orcsieve.hadoop.{Connections, HadoopStorage}
import io.orcsieve.spark.Support
import org.apache.hadoop.conf.Configuration
import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.expressions.{BoundReference, GenericInternalRow, JoinedRow}
import org.apache.spark.sql.execution.datasources.PartitionedFile

/** Starts the native scans of one task, which share its memory and connections. */
private[read] final class SplitScans(job: ReadJob, conf: Configuration) {
  private val threads = new TaskThreads("orcsieve-storage")
  private val connections = new Connections(TaskSlots.count(SparkEnv.get.conf), threads)

  val memoryBytes: Long = job.memoryBytes.getOrElse(NativeMemory.defaultBytes(SparkEnv.get.conf))

  /** Roughly what each scan takes, outside its cap, to index the lists and join keys. */
  lazy val setBytes: Long = {
    val sets = job.conjuncts.flatMap(_.condition.collect { case member: IsMember => member.set }).flatten
    sets.collect { case set: ValueSet => set.size * SplitScans.BytesPerMember }.sum
  }

  def notePeak(bytes: Long): Unit = job.metrics.notePeak(bytes)

  def startInTurn(split: PartitionedFile): Option[SplitScan] = start(split, new InTurn(memoryBytes))

  /** Gives nothing if the settings ask for one pass over this file. For any thread. */
  def start(split: PartitionedFile, place: ScanPlace): Option[SplitScan] = {
    for (column <- job.wanted.find(column => !FileColumns.supports(column.dataType))) {
      throw new Unsupported(s"${column.name} is of type ${column.dataType.typeName}")
    }
    Support.loadLibrary()
    val storage = new HadoopStorage(split.toPath, conf, () => place.check(), connections)
    storage.deferChecks()
    OpenFile.using(storage, threads)(startOpened(split, place, storage, _))
  }

  private def startOpened(
      split: PartitionedFile,
      place: ScanPlace,
      storage: HadoopStorage,
      file: OrcFile): Option[SplitScan] = {
    val (schema, rows) = (file.schema(), file.rowCount())
    val columns = new FileColumns(schema, job.table, job.wanted, job.caseSensitive, conf)
    if (needsOnePass(columns, file)) None
    else {
      // Spark takes an ORC timestamp to be on the JVM's clock, whatever the session's zone is.
      val unfiltered = SplitPlan
        .baseOptions(TimeZone.getDefault.getID, place.memoryBytes)
        .withSchema(columns.schemaText)
        // As in Spark, a file without columns has no rows either.
        .withSplit(split.start, split.start + (if (schema.names.isEmpty) 0 else split.length))
      new OldTimes(job.wanted, columns, file, unfiltered).refuseAny(split.toPath, conf)
      val constants = new JoinedRow(new GenericInternalRow(job.wanted.length), split.partitionValues)
      val plan = place.onTaskThread(SplitPlan.of(job.result, job.conjuncts, columns, constants, rows, unfiltered))
      Some(new SplitScan(new OpenFile(storage, file, job.matches.rowGroups(split, storage)), plan, place, job.metrics))
    }
  }

  private def needsOnePass(columns: FileColumns, file: OrcFile): Boolean =
    job.onePassRatio.exists { ratio =>
      val tested = job.conjuncts.flatMap(_.condition.collect { case column: BoundReference =>
        column.ordinal
      })
      val (filtered, others) = job.wanted.indices.filter(columns.isStored).partition(tested.contains)
      lazy val layout = file.describe()
      def bytes(ordinals: Seq[Int]) = ordinals.map(at => layout.columnBytes(columns.position(at))).sum
      filtered.nonEmpty && others.nonEmpty && bytes(filtered) > ratio * bytes(others)
    }
}

private object SplitScans {
  private val BytesPerMember = 48L
}
