package io.orcsieve.spark.read

import java.util.Arrays

import io.orcsieve.ListFile
import io.orcsieve.spark.Support
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Cast, EvalMode}
import org.apache.spark.sql.types.{BinaryType, DataType, Decimal, DecimalType, StringType}
import org.apache.spark.unsafe.types.UTF8String

/** The sets of the SQL functions. The native library parses each list, once in each JVM. */
private[read] object ListSets {

  /** The entries as values of `dataType`. Timestamps without an offset are in `zone`. */
  def values(name: String, bytes: Array[Byte], dataType: DataType, zone: String): Membership =
    Derived.from(bytes, (dataType, zone))(valueSet(listFile(name, bytes), dataType, zone))

  /** The entries as address ranges. */
  def ranges(name: String, bytes: Array[Byte]): Membership =
    Derived.from(bytes, classOf[RangeSet])(new RangeSet(listFile(name, bytes).ranges()))

  /** The ranges that a query spells out. */
  def statedRanges(texts: Seq[String]): Membership = {
    Support.loadLibrary()
    new RangeSet(ListFile.ranges(Arrays.asList(texts: _*)))
  }

  private def listFile(name: String, bytes: Array[Byte]): ListFile = {
    Support.loadLibrary()
    new ListFile(name, bytes)
  }

  private def valueSet(list: ListFile, dataType: DataType, zone: String): ValueSet = {
    val set = new ValueSet(dataType)
    if (dataType.isInstanceOf[StringType] || dataType == BinaryType) {
      list.texts().forEach(text => set.add(UTF8String.fromString(text)))
    } else {
      val cast = Cast(BoundReference(0, StringType, nullable = false), dataType, Some(zone), EvalMode.TRY)
      def read(entry: String): Any = cast.eval(InternalRow(UTF8String.fromString(entry))) match {
        case decimal: Decimal if isRounded(entry, decimal, dataType) => null
        case value => value
      }
      list.values[Any](s"a value of type ${dataType.catalogString}", read(_)).forEach(set.add(_))
    }
    set
  }

  /** By the cast, or by a spreadsheet, which saves a long whole number as 4.04E+14. */
  private def isRounded(entry: String, value: Decimal, dataType: DataType): Boolean = dataType match {
    case whole: DecimalType if whole.scale == 0 && entry.exists(_.toUpper == 'E') => true
    case _ => new java.math.BigDecimal(entry).compareTo(value.toJavaBigDecimal) != 0
  }
}
