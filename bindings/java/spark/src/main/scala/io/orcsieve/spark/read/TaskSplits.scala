package io.orcsieve.spark.read

import java.util.IdentityHashMap

import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.datasources.{FilePartition, PartitionedFile}

/**
 * Tells a scan's reader which splits will follow, since Spark gives it only one at a time. Each task
 * deserializes a copy of its own, which its reader and its [[AnnouncingRdd]] share.
 */
private[read] final class TaskSplits extends Serializable {
  @transient private lazy val lookAheads = new IdentityHashMap[PartitionedFile, LookAhead]

  def announce(splits: IndexedSeq[PartitionedFile], task: TaskContext): Unit = synchronized {
    val lookAhead = new LookAhead(splits, task)
    task.addTaskCompletionListener[Unit](_ => lookAhead.close())
    splits.foreach(lookAheads.put(_, lookAhead))
  }

  def lookAheadOf(split: PartitionedFile): Option[LookAhead] = synchronized(Option(lookAheads.remove(split)))
}

/** Spark's file `scan`, unchanged but that each partition's splits are announced first. */
private[read] final class AnnouncingRdd(scan: RDD[InternalRow], splits: TaskSplits) extends RDD[InternalRow](scan) {

  override protected def getPartitions: Array[Partition] = scan.partitions

  override protected def getPreferredLocations(partition: Partition): Seq[String] =
    scan.preferredLocations(partition)

  override def compute(partition: Partition, task: TaskContext): Iterator[InternalRow] = {
    partition match {
      case files: FilePartition if files.files.length > 1 => splits.announce(files.files.toVector, task)
      case _ =>
    }
    firstParent[InternalRow].iterator(partition, task)
  }
}
