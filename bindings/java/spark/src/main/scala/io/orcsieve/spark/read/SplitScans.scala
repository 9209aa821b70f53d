package io.orcsieve.spark.read

import java.util.{Arrays, TimeZone}

import io.orcsieve.{OrcFile, Predicate, ScanOptions}
import io.orcsieve.hadoop.{Connections, HadoopStorage}
import io.orcsieve.spark.Support
import org.apache.hadoop.conf.Configuration
import org.apache.spark.SparkEnv
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression, GenericInternalRow, JoinedRow}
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
    var (file, started) = (Option.empty[OrcFile], Option.empty[SplitScan])
    try {
      file = Some(OrcFile.open(storage, SplitScans.StripesAtOnce, threads))
      started = startOpened(split, place, storage, file.get)
      started
    } finally {
      if (started.isEmpty) {
        file.foreach(_.close())
        storage.close()
      }
    }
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
      val unfiltered = baseOptions(place)
        .withSchema(columns.schemaText)
        // As in Spark, a file without columns has no rows either.
        .withSplit(split.start, split.start + (if (schema.names.isEmpty) 0 else split.length))
      new OldTimes(job.wanted, columns, file, unfiltered).refuseAny(split.toPath, conf)
      val plan = place.onTaskThread(planFor(split, columns, rows, unfiltered))
      Some(new SplitScan(new OpenFile(storage, file, job.matches.rowGroups(split, storage)), plan, place, job.metrics))
    }
  }

  private def planFor(split: PartitionedFile, columns: FileColumns, rows: Long, unfiltered: ScanOptions) = {
    val constants = new JoinedRow(new GenericInternalRow(job.wanted.length), split.partitionValues)
    val result = job.result.zipWithIndex.map { case (field, at) => BoundReference(at, field.dataType, true) }
    val filter = new FileFilter(job.conjuncts, result, columns, constants, rows)
    var options = unfiltered.withFilter(Predicate.and(filter.predicates: _*))
    if (filter.mask.nonEmpty) options = options.withMaskColumns(Arrays.asList(filter.maskPaths: _*))
    def vectors(inputs: Seq[Expression]) = new Vectors(inputs, columns, constants)
    SplitPlan(options, vectors(result), filter.mask.map(vectors(filter.maskInputs) -> _))
  }

  private def baseOptions(place: ScanPlace) = new ScanOptions()
    .withSetting("case_sensitive", true)
    .withSetting("timestamp_unit", "us")
    .withSetting("like_apache_orc", true)
    // Spark takes an ORC timestamp to be on the JVM's clock, whatever the session's zone is.
    .withSetting("time_zone", TimeZone.getDefault.getID)
    .withSetting("memory_bytes", place.memoryBytes)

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

  /** Of a remote split, and as far as its memory allows. */
  private val StripesAtOnce = 8
}
