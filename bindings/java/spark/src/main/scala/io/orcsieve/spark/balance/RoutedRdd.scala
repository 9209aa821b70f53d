package io.orcsieve.spark.balance

import java.util.ArrayList

import scala.collection.AbstractIterator

import io.orcsieve.{Plan, Router}
import org.apache.spark.{Partition, TaskContext}
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.{OrcSieveRdd, RDD}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeProjection, UnsafeRow}

/** The map side of the shuffle: each row with the number of its task. `hashed` are a row's key, then its hash. */
private[balance] final class RoutedRdd(
    input: RDD[InternalRow],
    columns: KeyColumns,
    plan: Broadcast[Array[Byte]],
    hashed: Seq[Expression],
    isIndeterminate: Boolean)
    extends OrcSieveRdd[Product2[Int, InternalRow]](input, isIndeterminate) {

  override protected def getPartitions: Array[Partition] = input.partitions

  override def compute(split: Partition, task: TaskContext): Iterator[Product2[Int, InternalRow]] = {
    val router = new Router(Plan.fromBytes(plan.value), split.index)
    task.addTaskCompletionListener[Unit](_ => router.close())
    new RoutedRows(input.iterator(split, task), router, columns, UnsafeProjection.create(hashed))
  }
}

/** Routes `rows` a batch at a time. */
private final class RoutedRows(rows: Iterator[InternalRow], router: Router, columns: KeyColumns, project: UnsafeProjection)
    extends AbstractIterator[Product2[Int, InternalRow]] {
  private[this] val MaxBatchBytes = 1 << 20
  private[this] val keys = columns.newBuffer()
  private[this] val batch = new ArrayList[InternalRow]
  private[this] var tasks = new Array[Int](0)
  private[this] var position = 0

  override def hasNext: Boolean = position < batch.size || rows.hasNext

  override def next(): Product2[Int, InternalRow] = {
    if (position == batch.size) routeBatch()
    val routed = (tasks(position), batch.get(position))
    position += 1
    routed
  }

  private def routeBatch(): Unit = {
    keys.clear()
    batch.clear()
    position = 0
    var bytes = 0L
    while (batch.size < KeyColumns.BatchRows && bytes < MaxBatchBytes && rows.hasNext) {
      val row = rows.next().asInstanceOf[UnsafeRow].copy()
      batch.add(row)
      bytes += row.getSizeInBytes
      columns.addHashed(keys, project(row))
    }
    tasks = router.route(keys)
  }
}
