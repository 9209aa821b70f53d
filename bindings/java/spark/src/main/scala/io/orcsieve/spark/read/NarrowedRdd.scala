package io.orcsieve.spark.read

import java.util.concurrent.ConcurrentHashMap

import scala.collection.mutable

import io.orcsieve.hadoop.HadoopStorage
import org.apache.spark.{NarrowDependency, Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.{FilePartition, PartitionedFile}

/**
 * Tells a scan's reader which row groups the index has left. Each task deserializes a copy of its
 * own, which its reader and its [[NarrowedRdd]] share.
 */
private[read] final class TaskMatches extends Serializable {
  @transient private lazy val byPath = new ConcurrentHashMap[String, Matches]

  def announce(matches: Map[String, Matches]): Unit = for ((path, found) <- matches) byPath.put(path, found)

  /** Nothing if all of `split` must be read, as when `opened` is not the version that was looked up. */
  def rowGroups(split: PartitionedFile, opened: HadoopStorage): Option[Array[Long]] =
    Option(byPath.get(split.toPath.toString)).filter(found => opened.isVersion(found.file)).map(_.rowGroups)
}

private final class NarrowedPartition(val files: FilePartition, val matches: Map[String, Matches]) extends Partition {
  override def index: Int = files.index
}

/** For each partition, the number of the first of `scan` that it is left of. */
private final class Origins(scan: RDD[InternalRow], numbers: Array[Int]) extends NarrowDependency(scan) {
  override def getParents(partition: Int): Seq[Int] = Seq(numbers(partition))
}

/** A file scan with fewer partitions, or fewer splits in them. */
private[read] final class NarrowedRdd private (
    origins: Origins,
    @transient private val narrowed: Array[Partition],
    task: TaskMatches)
    extends RDD[InternalRow](origins.rdd.sparkContext, Seq(origins)) {

  override protected def getPartitions: Array[Partition] = narrowed

  override protected def getPreferredLocations(partition: Partition): Seq[String] =
    firstParent[InternalRow].preferredLocations(partition.asInstanceOf[NarrowedPartition].files)

  override def compute(partition: Partition, context: TaskContext): Iterator[InternalRow] = {
    val narrowed = partition.asInstanceOf[NarrowedPartition]
    task.announce(narrowed.matches)
    firstParent[InternalRow].iterator(narrowed.files, context)
  }
}

private[read] object NarrowedRdd {

  /** About what a split of Spark's usual size holds of a wide table. */
  private val RowGroupsPerSplit = 64

  def splitsOf(scan: RDD[InternalRow]): Seq[Seq[PartitionedFile]] =
    scan.partitions.toVector.map(_.asInstanceOf[FilePartition].files.toVector)

  /** `scan` without the splits that `matches` rule out. A bucketed scan must keep all its partitions. */
  def apply(
      scan: RDD[InternalRow],
      matches: Map[String, Matches],
      isBucketed: Boolean,
      task: TaskMatches): RDD[InternalRow] = {
    val all = splitsOf(scan)
    val kept = mutable.Map.empty[(String, Long), PartitionedFile]
    for ((path, splits) <- all.flatten.groupBy(_.toPath.toString)) {
      val left = matches.get(path).fold(splits)(found => joined(splits, found.rowGroups.length))
      for (split <- left) kept((path, split.start)) = split
    }
    val remaining = all.map(_.flatMap(split => kept.get((split.toPath.toString, split.start))))
    val origins = remaining.indices.filter(isBucketed || remaining(_).nonEmpty)
    val paths = kept.keySet.map(_._1).toVector
    val size = origins.size.toLong
    val tasks = if (isBucketed || !paths.forall(matches.contains)) size else size.min(taskCount(paths.map(matches), scan))
    val groups = (0L until tasks).map(at => origins.slice((at * size / tasks).toInt, ((at + 1) * size / tasks).toInt))
    val partitions = groups.map(_.flatMap(remaining)).zipWithIndex.map { case (splits, index) =>
      val own = for (path <- splits.map(_.toPath.toString); found <- matches.get(path)) yield path -> found
      new NarrowedPartition(FilePartition(index, splits.toArray), own.toMap): Partition
    }
    new NarrowedRdd(new Origins(scan, groups.map(_.head).toArray), partitions.toArray, task)
  }

  /** A task fetches its files together, so few matches take one wave of tasks. To open a file counts as a row group. */
  private def taskCount(files: Seq[Matches], scan: RDD[InternalRow]): Long =
    math.max(scan.sparkContext.defaultParallelism.toLong, files.map(_.rowGroups.length + 1L).sum / RowGroupsPerSplit)

  /**
   * The `splits` of one file, joined into as few as its matches need. Only the file's tail says in
   * which of them a row group lies, and a task reads that anyway.
   */
  private def joined(splits: Seq[PartitionedFile], rowGroups: Int): Seq[PartitionedFile] = {
    val needed = (rowGroups + RowGroupsPerSplit - 1) / RowGroupsPerSplit
    val sorted = splits.sortBy(_.start)
    // A file that a query names twice has each split twice.
    val tiles = sorted.zip(sorted.tail).forall { case (split, next) => split.start + split.length == next.start }
    if (needed == 0) Nil
    else if (!tiles) splits
    else
      sorted.grouped((sorted.size + needed - 1) / needed).toVector.map { run =>
        run.head.copy(length = run.map(_.length).sum)
      }
  }
}
