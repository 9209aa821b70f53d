package io.orcsieve.spark.balance.orc

import java.io.ByteArrayOutputStream

import io.orcsieve.{OrcSieveException, OrcWriter, Type, WriterOptions}
import org.apache.orc.TypeDescription
import org.apache.orc.TypeDescription.Category
import org.apache.spark.sql.execution.datasources.orc.OrcUtils
import org.apache.spark.sql.types._

/** The types that the native writer takes, and what Spark's own writer stores them as. */
private[orc] object FileTypes {

  /** A part of `dataType` that it does not take, if there is one. */
  def unsupportedIn(dataType: DataType): Option[DataType] = dataType match {
    case _: CharType | _: VarcharType => Some(dataType)
    case decimal: DecimalType => Some(decimal).filter(_.scale < 0)
    case BooleanType | _: NumericType | _: StringType | BinaryType => None
    case DateType | TimestampType | TimestampNTZType | _: YearMonthIntervalType | _: DayTimeIntervalType => None
    case ArrayType(item, _) => unsupportedIn(item)
    case MapType(key, value, _) => unsupportedIn(key).orElse(unsupportedIn(value))
    case struct: StructType if struct.nonEmpty => struct.flatMap(field => unsupportedIn(field.dataType)).headOption
    case _ => Some(dataType)
  }

  /** Whether values sort natively as in Spark. A collated string does not equal `StringType`. */
  def canOrder(dataType: DataType): Boolean = dataType match {
    case _: ArrayType | _: MapType | _: StructType => false
    case _: StringType => dataType == StringType
    case _ => true
  }

  /** Whether the value that names a folder can be told from its native key. */
  def canNameFolder(dataType: DataType): Boolean =
    canOrder(dataType) && !Seq(FloatType, DoubleType, BinaryType).contains(dataType)

  def describe(schema: StructType): TypeDescription = OrcUtils.orcTypeDescription(schema)

  /** With the attributes by which Spark knows its own types again. */
  def toNative(schema: StructType): Type = {
    val described = describe(schema)
    withAttributes(Type.parseSchema(text(described)), described)
  }

  /** The native writer's reason to refuse `options` for `schema`, if it has one. */
  def tryWriter(schema: StructType, options: WriterOptions): Either[String, Unit] =
    try Right(OrcWriter.create(new ByteArrayOutputStream, toNative(schema), options).close())
    catch { case refusal: OrcSieveException => Left(refusal.getMessage) }

  def children(described: TypeDescription): Seq[TypeDescription] =
    Option(described.getChildren).toSeq.flatMap(all => (0 until all.size).map(all.get))

  /** Java's own text does not quote every name. */
  private def text(described: TypeDescription): String = {
    val inner = children(described).map(text)
    described.getCategory match {
      case Category.STRUCT =>
        val fields = inner.indices.map(at => s"${Type.quote(described.getFieldNames.get(at))}:${inner(at)}")
        fields.mkString("struct<", ",", ">")
      case Category.LIST | Category.MAP => inner.mkString(described.getCategory.getName + "<", ",", ">")
      case _ => described.toString
    }
  }

  private def withAttributes(plain: Type, described: TypeDescription): Type = {
    var result = plain
    described.getAttributeNames.forEach(name => result = result.withAttribute(name, described.getAttributeValue(name)))
    for ((child, at) <- children(described).zipWithIndex) {
      result = result.withChild(at, withAttributes(plain.children.get(at), child))
    }
    result
  }
}
