package io.orcsieve.spark.balance

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnaryExpression, XXH64}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.util.{ArrayData, MapData}
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** A hash of a value that holds maps, at any depth, which is the same for any order of their entries. */
private[balance] final case class UnorderedHash(child: Expression) extends UnaryExpression {
  override def dataType: DataType = LongType

  override def prettyName: String = "unordered_hash"

  @transient private lazy val valueType = child.dataType

  def hash(value: Any): Long = UnorderedHash.hash(value, valueType, 0)

  override protected def nullSafeEval(value: Any): Any = hash(value)

  override protected def doGenCode(context: CodegenContext, result: ExprCode): ExprCode = {
    val self = context.addReferenceObj("unorderedHash", this)
    defineCodeGen(context, result, value => s"$self.hash($value)")
  }

  override protected def withNewChildInternal(newChild: Expression): UnorderedHash = copy(child = newChild)
}

private[balance] object UnorderedHash {

  /** A user-defined type is left out, since equal values of it may be stored differently. */
  def accepts(dataType: DataType): Boolean = dataType match {
    case map: MapType => accepts(map.keyType) && accepts(map.valueType)
    case array: ArrayType => accepts(array.elementType)
    case struct: StructType => struct.forall(field => accepts(field.dataType))
    case NullType | CalendarIntervalType | _: DayTimeIntervalType | _: YearMonthIntervalType => true
    case other => RowHash.isPlain(other) || other.typeName == "variant"
  }

  private def hash(value: Any, dataType: DataType, seed: Long): Long = (value, dataType) match {
    case (null, _) => XXH64.hashInt(0, seed)
    case (map: MapData, MapType(keyType, valueType, _)) =>
      val (keys, values) = (map.keyArray(), map.valueArray())
      val sum = (0 until map.numElements()).foldLeft(0L) { (sum, at) =>
        sum + hash(item(values, at, valueType), valueType, hash(item(keys, at, keyType), keyType, 0))
      }
      XXH64.hashLong(sum, seed)
    case (array: ArrayData, ArrayType(itemType, _)) =>
      (0 until array.numElements()).foldLeft(XXH64.hashInt(array.numElements(), seed)) { (before, at) =>
        hash(item(array, at, itemType), itemType, before)
      }
    case (row: InternalRow, StructType(fields)) =>
      fields.indices.foldLeft(seed) { (before, at) =>
        val fieldType = fields(at).dataType
        hash(if (row.isNullAt(at)) null else row.get(at, fieldType), fieldType, before)
      }
    case _ => hashScalar(value, seed)
  }

  private def item(array: ArrayData, at: Int, itemType: DataType): Any =
    if (array.isNullAt(at)) null else array.get(at, itemType)

  private def hashScalar(value: Any, seed: Long): Long = value match {
    case text: UTF8String => XXH64.hashUTF8String(text, seed)
    case bytes: Array[Byte] => XXH64.hashUnsafeBytes(bytes, Platform.BYTE_ARRAY_OFFSET.toLong, bytes.length, seed)
    // Adding zero makes 0.0 of -0.0, and all NaNs give the same bits.
    case real: Double => XXH64.hashLong(java.lang.Double.doubleToLongBits(real + 0.0), seed)
    case real: Float => hashScalar(real.toDouble, seed)
    case whole: Number => XXH64.hashLong(whole.longValue, seed)
    case decimal: Decimal => hashScalar(decimal.toJavaBigDecimal.stripTrailingZeros.toString, seed)
    // Booleans, calendar intervals and variants. A variant's text has its fields in order.
    case other => hashScalar(UTF8String.fromString(other.toString), seed)
  }
}
