package io.orcsieve.spark.read

import java.time.Instant
import java.util.{Arrays, Collections, TimeZone}
import java.util.concurrent.{Future, FutureTask}

import scala.collection.mutable
import scala.util.control.NonFatal

import io.orcsieve.{Index, MatchingTasks, ScanOptions, Table, Type}
import io.orcsieve.FileSystem.Entry
import io.orcsieve.hadoop.HadoopFileSystem
import io.orcsieve.spark.{Support, Warnings}
import org.apache.hadoop.fs.Path
import org.apache.spark.SparkContext
import org.apache.spark.sql.execution.datasources.{HadoopFsRelation, PartitionedFile}

/** The only row groups of one version of a file that can match. */
private[read] final class Matches(val file: Entry, val rowGroups: Array[Long]) extends Serializable

/** Asks the indexes around a scan's files, on the driver. What cannot be looked up is scanned. */
private[read] final class IndexLookup(relation: HadoopFsRelation, filter: IndexFilter, metrics: ScanMetrics) {
  import IndexLookup._

  private val spark = relation.sparkSession
  private lazy val conf = spark.sessionState.newHadoopConfWithOptions(relation.options)
  private lazy val storage = new HadoopFileSystem(conf)

  /** By path, for those files of `splits` of which an index rules out anything. */
  def matches(splits: => Seq[PartitionedFile]): Map[String, Matches] =
    if (!filter.limitsAnyColumn) Map.empty
    else {
      val byPath = splits.map(split => split.toPath -> split).toMap
      val files = byPath.toVector.map { case (path, split) =>
        Entry.file(path.toString, split.fileSize).withChangeTime(Instant.ofEpochMilli(split.modificationTime))
      }
      tableFolders(byPath.keySet).foldLeft(Map.empty[String, Matches]) { (known, folder) =>
        val prefix = folder.toString.stripSuffix("/") + "/"
        known ++ ask(folder.toString, files.filter(file => file.path.startsWith(prefix) && !known.contains(file.path)))
      }
    }

  /** The folders that were named, and those above the files' partitions. */
  private def tableFolders(files: Set[Path]): Seq[Path] = {
    val named = relation.location.rootPaths.filterNot(files).filterNot(isPartition)
    val above = files.map(_.getParent).map(abovePartitions).toVector
    Seq(named, above).filter(_.size <= MaxFolders).flatten.distinct
  }

  /** `cached` are the files as Spark has listed them, perhaps long ago and always without their tags. */
  private def ask(folder: String, cached: Seq[Entry]): Map[String, Matches] =
    try {
      val index = Index.of(new RememberedIndex(storage), folder)
      val columns = if (cached.isEmpty) Nil else indexedColumns(index)
      val found = for {
        options <- if (filter.limitsAnyOf(columns)) filter.schemaOptions(conf) else None
        predicate <- filter.predicate(columns)
      } yield {
        val listing = inBackground(storage.files(folder, Arrays.asList(cached.map(_.path): _*)))
        val schema = schemaOf(withSettings(options))
        def narrow(files: java.util.List[Entry]) = index.narrow(schema, files, withSettings(options).withFilter(predicate))
        // This answer is thrown away. It fetches what the real one needs while the listing is under way.
        if (!folder.startsWith("file:")) narrow(Arrays.asList(cached: _*))
        val current = listing.get()
        matchesOf(current, narrow(new java.util.ArrayList(current.values)))
      }
      found.getOrElse(Map.empty)
    } catch {
      case NonFatal(cause) =>
        Warnings.once(s"index $folder", s"the index of $folder is passed over, so its files are scanned: $cause")
        Map.empty
    }

  /** Nothing says that there is an index, and not everyone may look for one. */
  private def indexedColumns(index: Index): Seq[String] =
    try {
      Support.loadLibrary()
      index.columns().toArray(new Array[String](0)).toVector
    } catch { case NonFatal(_) | _: LinkageError => Nil }

  private def withSettings(options: ScanOptions): ScanOptions = options
    .withSetting("case_sensitive", spark.sessionState.conf.caseSensitiveAnalysis)
    .withSetting("timestamp_unit", "us")
    .withSetting("like_apache_orc", true)
    .withSetting("time_zone", if (filter.testsTimestamps) executorZone(spark.sparkContext) else "UTC")

  private def matchesOf(current: java.util.Map[String, Entry], left: MatchingTasks): Map[String, Matches] = {
    metrics.addIndex(left.indexUse)
    left.indexUse.warning.ifPresent(warning => Warnings.once(warning, warning))

    val found = mutable.Map.empty[String, Matches]
    current.forEach((path, file) => found(path) = new Matches(file, Array.emptyLongArray))
    left.tasks.forEach { task =>
      val path = task.file.path
      Option(task.rowGroups) match {
        case Some(rowGroups) => found(path) = new Matches(current.get(path), rowGroups)
        case None => found -= path
      }
    }
    found.toMap
  }
}

private object IndexLookup {

  /** Each takes a request. Files that are named from more are not of one table. */
  private val MaxFolders = 8

  private def isPartition(folder: Path): Boolean = folder.getName.indexOf('=') > 0

  private def abovePartitions(folder: Path): Path =
    if (isPartition(folder)) abovePartitions(folder.getParent) else folder

  /** With the unit and zone of timestamps that `options` ask for. */
  private def schemaOf(options: ScanOptions): Type = {
    val noFiles = Table.open(Collections.emptyList[String], options)
    try noFiles.schema
    finally noFiles.close()
  }

  private def inBackground[T](work: => T): Future[T] = {
    val result = new FutureTask[T](() => work)
    new TaskThreads("orcsieve-listing").newThread(result).start()
    result
  }

  /** Spark takes an ORC timestamp to be on the clock of the JVM that reads it, whatever the session's is. */
  private def executorZone(spark: SparkContext): String =
    if (spark.isLocal) TimeZone.getDefault.getID
    else Derived.from(spark, classOf[TimeZone])(spark.parallelize(Seq(0), 1).map(_ => TimeZone.getDefault.getID).first())
}
