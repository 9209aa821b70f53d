package io.orcsieve.spark.read

import scala.collection.mutable

import io.orcsieve.{ColumnPath, Predicate => Native}
import org.apache.spark.sql.catalyst.util.TypeUtils
import org.apache.spark.sql.types.DataType

/** Catalyst's values from `low` to `high`, with both. It has at least one of them. */
private[read] final case class Interval(low: Option[Any], high: Option[Any])

/** The values in any of some intervals, of which all or none have a lower bound. */
private[read] final class IntervalSet(intervals: Seq[Interval], dataType: DataType) extends Membership {
  private val order: Ordering[Any] = TypeUtils.getInterpretedOrdering(dataType)

  /** Ascending, and none overlaps the next. */
  private val merged: Array[Interval] = {
    val done = mutable.ArrayBuffer.empty[Interval]
    for (next <- intervals.filter(interval => reaches(interval, interval.low)).sortBy(_.low)(Ordering.Option(order))) {
      if (done.isEmpty || !reaches(done.last, next.low)) done += next
      else {
        val high = for (earlier <- done.last.high; later <- next.high) yield order.max(earlier, later)
        done(done.size - 1) = Interval(done.last.low, high)
      }
    }
    done.toArray
  }

  private def reaches(interval: Interval, start: Option[Any]): Boolean =
    start.forall(value => interval.high.forall(order.lteq(value, _)))

  override def contains(value: Any): Boolean = {
    var started = 0
    var end = merged.length
    while (started < end) {
      val middle = (started + end) >>> 1
      if (merged(middle).low.forall(order.lteq(_, value))) started = middle + 1 else end = middle
    }
    started > 0 && reaches(merged(started - 1), Some(value))
  }

  /** A predicate that is true at least for the members. */
  def around(column: ColumnPath): Native =
    if (merged.isEmpty) Native.constant(false)
    else {
      val runs = merged.grouped((merged.length - 1) / IntervalSet.MaxNative + 1).toVector.map { run =>
        val low = run.head.low.map(value => column.greaterOrEqual(FileFilter.toNative(value, dataType)))
        val high = run.last.high.map(value => column.lessOrEqual(FileFilter.toNative(value, dataType)))
        Native.and(low.toList ++ high.toList: _*)
      }
      Native.or(runs: _*)
    }
}

private object IntervalSet {

  /** The native reader tests a row against each interval in turn, so more are joined with their neighbours. */
  val MaxNative = 16
}
