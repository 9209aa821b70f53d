package io.orcsieve.spark.index

import java.util.{ArrayList, Arrays}

import scala.collection.mutable

import io.orcsieve.{Index, IndexOptions, IndexReport}
import io.orcsieve.FileSystem.Entry
import io.orcsieve.hadoop.HadoopFileSystem
import io.orcsieve.spark.{Support, Warnings}
import io.orcsieve.spark.read.{NativeMemory, ScanAborted, Settings, SharedConfiguration}
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.{Row, SparkSession}
import org.apache.spark.sql.types.StructType

/** Brings a table's index up to date, with a task for each group of files. */
private[spark] object BuildIndex {

  /** What [[run]] says of each indexed column. */
  val Result: StructType = new StructType()
    .add("column", "string", nullable = false)
    .add("files", "long", nullable = false)
    .add("files_read", "long", nullable = false)
    .add("files_covered", "long", nullable = false)
    .add("rows_covered", "long", nullable = false)
    .add("size_bytes", "long", nullable = false)

  private val MinMemoryBytes = 16L << 20

  /** Each group makes a segment, and the more there are, the more must be merged. */
  private val MaxGroupBytes = 16L << 30

  /** What opening a file costs, as Spark reckons it. */
  private val OpeningBytes = 4L << 20

  /** Merging may come upon a damaged segment, whose files must then be read again. */
  private val MaxRounds = 3

  def run(spark: SparkSession, path: String, columns: Array[String]): java.util.List[Row] = {
    Support.loadLibrary()
    val (context, conf) = (spark.sparkContext, spark.sessionState.newHadoopConf())
    val folder = new Path(path).getFileSystem(conf).makeQualified(new Path(path)).toString
    val memoryBytes = new Settings(spark, Map.empty).taskMemoryBytes.getOrElse(NativeMemory.defaultBytes(context.getConf))
    val options = new IndexOptions().withMemoryBytes(math.max(memoryBytes, MinMemoryBytes))
    val index = Index.of(new HadoopFileSystem(conf), folder)
    val worker = new Worker(SharedConfiguration(context, conf), folder, options)
    val filesRead = mutable.Map.empty[String, Long].withDefaultValue(0)

    /** Gives whether it found damage. */
    def round(): Boolean = {
      val (names, groups) = (mutable.Buffer.empty[String], mutable.Buffer.empty[(String, Seq[String])])
      index.pending(options.withColumns(columns: _*)).forEach { (column, files) =>
        names += column
        groups ++= grouped(files, context.defaultParallelism).map(column -> _)
      }
      val added = context.parallelize(groups.toVector, math.max(1, groups.size)).map(worker.add).collect()
      for (((column, _), report) <- groups.zip(added)) {
        filesRead(column) += report.filesAdded
        report.skipped.forEach(file => Warnings.once(s"skipped $folder", s"not every file is indexed: ${file.cause}"))
      }
      // One at a time: a builder that takes keys out deletes the unfinished segments of all others.
      val tidied = names.map(column => context.parallelize(Seq(column), 1).map(worker.tidy).first())
      tidied.exists(!_.damage.isEmpty)
    }
    (1 to MaxRounds).forall(_ => round())

    val (status, rows) = (index.status(), new ArrayList[Row])
    status.columns.forEach { column =>
      val read = filesRead.collect { case (name, files) if name.equalsIgnoreCase(column.name) => files }.sum
      rows.add(Row(column.name, status.files, read, column.filesCovered, column.rowsCovered, column.sizeBytes))
    }
    rows
  }

  /** The paths of `files`, in groups of about equal work: at least one for each of the `slots`. */
  private def grouped(files: java.util.List[Entry], slots: Int): Seq[Seq[String]] = {
    val all = files.toArray(new Array[Entry](0)).toVector
    val starts = all.scanLeft(0L)(_ + _.sizeBytes + OpeningBytes)
    val groupBytes = math.min(starts.last / slots + 1, MaxGroupBytes)
    all.zip(starts).groupBy(_._2 / groupBytes).toVector.sortBy(_._1).map(_._2.map(_._1.path))
  }

  /** The steps that run in tasks. */
  private final class Worker(hadoop: SharedConfiguration, folder: String, options: IndexOptions) extends Serializable {
    private def index = {
      Support.loadLibrary()
      Index.of(new HadoopFileSystem(hadoop.value, () => ScanAborted.ifCancelled()), folder)
    }

    def add(group: (String, Seq[String])): IndexReport = index.add(group._1, Arrays.asList(group._2: _*), options)

    def tidy(column: String): IndexReport = index.tidy(column, options)
  }
}
