package io.orcsieve.spark.read

import java.util.Locale

import io.orcsieve.{ColumnPath, Type}
import io.orcsieve.Type.Kind
import org.apache.hadoop.conf.Configuration
import org.apache.orc.OrcConf
import org.apache.spark.sql.types._

/** Why a file is left to the reader of Spark or Iceberg. */
private[read] final class Unsupported(reason: String) extends RuntimeException(reason)

/** Where the columns that conjuncts are bound to are stored. */
private[read] trait StoredColumns {

  /** Whether a wanted column is stored. Partition columns follow those, and are not. */
  def isStored(ordinal: Int): Boolean

  /** A stored column, or with more ordinals a field inside it. */
  def path(ordinals: Seq[Int]): ColumnPath

  /** The type whose values Spark's own ORC files store as these files store those of `dataType`. */
  def storedAs(dataType: DataType): DataType = dataType
}

/** A wanted column or field, under the file's name for it. */
private[read] final case class StoredField(name: String, typeText: String, children: Seq[StoredField])

private[read] object StoredField {
  def struct(name: String, fields: Seq[StoredField]): StoredField =
    StoredField(name, structText(fields), fields)

  /** An array or a map. */
  def collection(name: String, dataType: DataType, parts: Seq[StoredField]): StoredField =
    StoredField(name, parts.map(_.typeText).mkString(dataType.typeName + "<", ",", ">"), parts)

  def leaf(name: String, dataType: DataType): StoredField = StoredField(name, FileColumns.leafText(dataType), Nil)

  def structText(fields: Seq[StoredField]): String =
    fields.map(field => s"${Type.quote(field.name)}:${field.typeText}").mkString("struct<", ",", ">")

  /** `column`, or the field inside it that `ordinals` lead to. */
  def path(column: StoredField, ordinals: Seq[Int]): ColumnPath =
    ColumnPath.of(ordinals.scanLeft(column)(_.children(_)).map(_.name): _*)
}

/**
 * Finds the columns that a query needs in one file, by the rules of Spark's reader. Where that
 * would convert values in a way of its own, or fail, this throws [[Unsupported]].
 */
private[read] final class FileColumns(
    file: Type,
    table: StructType,
    wanted: StructType,
    caseSensitive: Boolean,
    conf: Configuration)
    extends StoredColumns {
  import FileColumns._

  if (OrcConf.PROLEPTIC_GREGORIAN.getBoolean(conf) || OrcConf.PROLEPTIC_GREGORIAN_DEFAULT.getBoolean(conf)) {
    throw new Unsupported("orc.proleptic.gregorian or its default is set")
  }

  private val names = namesOf(file)

  /** Where each wanted column is in the file. */
  private val positions: Array[Option[Int]] =
    if (isByPosition) wanted.fields.map(field => Some(table.fieldIndex(field.name)).filter(_ < names.length))
    else wanted.fields.map(field => find(names, field.name))

  private val nodes: Array[Option[StoredField]] = wanted.fields.zip(positions).map { case (field, position) =>
    if (position.isEmpty && field.metadata.contains("EXISTS_DEFAULT")) {
      throw new Unsupported(s"it lacks the column ${field.name}, which has a default")
    }
    position.map(at => nodeFor(names(at), Some(file.children.get(at)), field.dataType))
  }

  override def isStored(ordinal: Int): Boolean = ordinal < nodes.length && nodes(ordinal).nonEmpty

  /** Where a stored column is in the file's own schema. */
  def position(ordinal: Int): Int = positions(ordinal).get

  override def path(ordinals: Seq[Int]): ColumnPath = StoredField.path(nodes(ordinals.head).get, ordinals.tail)

  /** The stored columns as the native reader's schema, to be matched by exact name. */
  def schemaText: String = StoredField.structText(nodes.toList.flatten)

  private def isByPosition: Boolean = {
    val isForced = OrcConf.FORCE_POSITIONAL_EVOLUTION.getBoolean(conf)
    val byPosition = isForced || names.forall(_.startsWith("_col"))
    // In these cases Spark and the ORC library under it each apply a rule of their own.
    def isInDoubt =
      names.length > table.length ||
        OrcConf.FORCE_POSITIONAL_EVOLUTION_LEVEL.getLong(conf) != 1 ||
        names.distinct.length < names.length ||
        !isForced && !names.forall(HiveName.matcher(_).matches)
    if (byPosition && isInDoubt) throw new Unsupported("its columns cannot be matched by position")
    byPosition
  }

  private def find(among: Array[String], name: String): Option[Int] = {
    def isMatch(stored: String) = if (caseSensitive) stored == name else stored.equalsIgnoreCase(name)
    val first = among.indexWhere(isMatch)
    if (among.lastIndexWhere(isMatch) != first) throw new Unsupported(s"it has two columns called $name")
    if (first < 0) None else Some(first)
  }

  /** Nothing is `stored` for a struct's field that the file lacks. */
  private def nodeFor(name: String, stored: Option[Type], dataType: DataType): StoredField = {
    for (found <- stored if !canRead(found, dataType)) {
      throw new Unsupported(s"$name is $found and is read as ${dataType.catalogString}")
    }
    dataType match {
      case struct: StructType =>
        val storedNames = stored.fold(Array.empty[String])(namesOf)
        val fields = struct.fields.toVector.map { field =>
          find(storedNames, field.name) match {
            case Some(at) => nodeFor(storedNames(at), stored.map(_.children.get(at)), field.dataType)
            case None => nodeFor(field.name, None, field.dataType)
          }
        }
        StoredField.struct(name, fields)
      case _: ArrayType | _: MapType =>
        val parts = children(dataType).zipWithIndex.map { case (part, at) =>
          nodeFor(name, stored.map(_.children.get(at)), part)
        }
        StoredField.collection(name, dataType, parts)
      case _ => StoredField.leaf(name, dataType)
    }
  }
}

private[read] object FileColumns {
  private val HiveName = java.util.regex.Pattern.compile("_col\\d+")
  private val Integers = Seq(Kind.TINYINT, Kind.SMALLINT, Kind.INT, Kind.BIGINT)

  /** Whether the native reader reads `dataType` and all inside it. */
  def supports(dataType: DataType): Boolean = kindOf(dataType).nonEmpty && children(dataType).forall(supports)

  /** How Spark stores `dataType` in ORC, if the native reader reads it. */
  def kindOf(dataType: DataType): Option[Kind] = dataType match {
    case _: CharType | _: VarcharType => None
    case _: StringType => Some(Kind.STRING)
    case decimal: DecimalType if decimal.scale >= 0 => Some(Kind.DECIMAL)
    case BooleanType => Some(Kind.BOOLEAN)
    case ByteType => Some(Kind.TINYINT)
    case ShortType => Some(Kind.SMALLINT)
    case IntegerType | _: YearMonthIntervalType => Some(Kind.INT)
    case LongType | TimestampNTZType | _: DayTimeIntervalType => Some(Kind.BIGINT)
    case FloatType => Some(Kind.FLOAT)
    case DoubleType => Some(Kind.DOUBLE)
    case BinaryType => Some(Kind.BINARY)
    case DateType => Some(Kind.DATE)
    case TimestampType => Some(Kind.TIMESTAMP)
    case _: ArrayType => Some(Kind.ARRAY)
    case _: MapType => Some(Kind.MAP)
    case _: StructType => Some(Kind.STRUCT)
    case _ => None
  }

  /** A struct's fields, an array's item, or a map's key and value. */
  def children(dataType: DataType): Seq[DataType] = dataType match {
    case struct: StructType => struct.fields.toVector.map(_.dataType)
    case array: ArrayType => Seq(array.elementType)
    case map: MapType => Seq(map.keyType, map.valueType)
    case _ => Nil
  }

  /** A supported type without children, as the native reader is asked for it. */
  def leafText(dataType: DataType): String = kindOf(dataType).get match {
    case Kind.DECIMAL => dataType.catalogString
    // Spark's strings may hold any bytes, and the native reader's must be UTF-8.
    case Kind.STRING => "binary"
    case kind => kind.name.toLowerCase(Locale.ROOT)
  }

  def namesOf(struct: Type): Array[String] = struct.names.toArray(new Array[String](0))

  private def canRead(stored: Type, wanted: DataType): Boolean = wanted match {
    case _ if Integers.contains(stored.kind) =>
      kindOf(wanted).exists(kind => Integers.indexOf(stored.kind) <= Integers.indexOf(kind))
    case decimal: DecimalType if stored.kind == Kind.DECIMAL =>
      stored.scale <= decimal.scale && stored.precision - stored.scale <= decimal.precision - decimal.scale
    // Spark's wall clock in nanoseconds, which it refuses to read as an instant.
    case TimestampType if stored.attributes.getOrDefault("spark.sql.catalyst.type", "").startsWith("timestamp_ntz") => false
    case _ => kindOf(wanted).contains(stored.kind) && stored.timeZone == null
  }
}
