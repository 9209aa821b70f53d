package io.orcsieve.spark.read

import java.util.{ArrayList, HashSet}

import scala.collection.mutable

import io.orcsieve.{ColumnPath, Predicate, RowBuffer, Type}
import org.apache.spark.sql.types.{DataType, Decimal, StringType}
import org.apache.spark.unsafe.types.UTF8String

/** A set that Catalyst's values are tested against. Many threads may use one at once. */
private[spark] trait Membership {

  /** Whether `value`, which is not null, belongs. */
  def contains(value: Any): Boolean
}

/** Values of one type, from a list or a join, for Catalyst and for the native reader. */
private[read] final class ValueSet(dataType: DataType) extends Membership {
  private val values = new ArrayList[Any]
  private val predicates = mutable.Map.empty[String, Predicate]

  /** Made on first use, since a join's keys are often needed only natively. */
  private lazy val index = new HashSet[Any](values)

  /** Keeps `value`, which must not change afterwards. All are added before any use. */
  def add(value: Any): Unit = values.add(key(value))

  def size: Int = values.size

  override def contains(value: Any): Boolean = index.contains(key(value))

  /** A form whose `equals` is SQL's. Adding zero makes -0.0 positive. */
  private def key(value: Any): Any = value match {
    case bytes: Array[Byte] => UTF8String.fromBytes(bytes)
    case number: Float => number.toDouble + 0.0
    case number: Double => number + 0.0
    case _ => value
  }

  /** `column IN (these)`. The values cross to native code once for all scans. */
  def predicate(column: ColumnPath): Predicate = synchronized {
    predicates.getOrElseUpdate(column.toString, column.in(rows()))
  }

  private def rows(): RowBuffer = {
    val buffer = new RowBuffer(Type.parseSchema("value " + FileColumns.leafText(dataType)))
    val each = values.iterator
    while (each.hasNext) {
      each.next() match {
        case text: UTF8String =>
          val bytes = text.getBytes
          buffer.setBytes(0, bytes, 0, bytes.length)
        case decimal: Decimal => buffer.setDecimal(0, decimal.toJavaBigDecimal)
        case number: Double => buffer.setDouble(0, number)
        case flag: Boolean => buffer.setBoolean(0, flag)
        case whole => buffer.setLong(0, whole.asInstanceOf[Number].longValue)
      }
      buffer.endRow()
    }
    buffer
  }
}

private[read] object ValueSet {

  /** Whether values of `dataType` compare natively as they do in Spark. A collation does not. */
  def isComparable(dataType: DataType): Boolean = dataType match {
    case _: StringType => StringType == dataType
    case _ => FileColumns.kindOf(dataType).nonEmpty && FileColumns.children(dataType).isEmpty
  }
}
