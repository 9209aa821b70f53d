package io.orcsieve.spark.read.iceberg

import io.orcsieve.{ColumnPath, Type}
import io.orcsieve.Type.Kind
import io.orcsieve.spark.read.{FileColumns, StoredColumns, StoredField, Unsupported}
import org.apache.iceberg.{MetadataColumns, Schema}
import org.apache.iceberg.mapping.{MappingUtil, NameMapping}
import org.apache.iceberg.spark.SparkSchemaUtil
import org.apache.iceberg.types.{Type => IcebergType}
import org.apache.iceberg.types.Type.TypeID
import org.apache.iceberg.types.Types.{DecimalType, NestedField, TimestampType => IcebergTimestamp}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow
import org.apache.spark.sql.types.{DataType, LongType, StructType, TimestampNTZType, TimestampType}

/**
 * Finds the `wanted` columns in one file by field id, as Iceberg's reader does. Where that would
 * convert values in a way of its own, or fail, this throws [[Unsupported]].
 */
private final class IcebergColumns(
    file: Type,
    wanted: Schema,
    constantsById: java.util.Map[Integer, AnyRef],
    nameMapping: Option[NameMapping])
    extends StoredColumns {
  import IcebergColumns._

  private val columns = fieldsOf(wanted.asStruct)

  /** Only a file without any id takes them from its names. */
  private val mapping = if (hasIds(file)) None else Some(nameMapping.getOrElse(MappingUtil.create(wanted)))

  // The ORC library under Iceberg's reader matches these by position, whatever ids they have.
  if (FileColumns.namesOf(file).forall(_.matches("_col\\d+"))) throw new Unsupported("its columns have no names")

  private val stored: Seq[Option[StoredField]] = {
    val byId = membersOf(Found(file, Vector.empty))
    columns.map { column =>
      if (constantsById.containsKey(column.fieldId) || isPosition(column) || column.fieldId == PartitionId) None
      else find(column, byId).map(found => storedField(found.name, column.`type`, Some(found)))
    }
  }

  /** Where `_pos` is among the wanted columns. */
  val position: Option[Int] = Some(columns.indexWhere(isPosition)).filter(_ >= 0)

  /** The name under which the native reader is to add each row's position. */
  val positionName: String = unusedName("position", file)

  val wantedTypes: StructType = SparkSchemaUtil.convert(wanted)

  /** What the native scan gives: the wanted columns, with a null for `_pos`, and then the position. */
  val result: StructType = if (position.isEmpty) wantedTypes else wantedTypes.add(positionName, LongType)

  val constants: InternalRow = new GenericInternalRow(columns.map(column => constantsById.get(column.fieldId)).toArray[Any])

  /** The stored columns as the native reader's schema, to be matched by exact name. */
  def schemaText: String = StoredField.structText(stored.flatten)

  override def isStored(ordinal: Int): Boolean = ordinal == columns.length || stored(ordinal).nonEmpty
  override def path(ordinals: Seq[Int]): ColumnPath = StoredField.path(stored(ordinals.head).get, ordinals.tail)

  /** Read in UTC, a wall clock gives the count that Catalyst holds. */
  override def storedAs(dataType: DataType): DataType = if (dataType == TimestampNTZType) TimestampType else dataType

  private def idOf(found: Found): Option[Int] = mapping match {
    case None => Option(found.stored.attributes.get(IdAttribute)).map(_.toInt)
    case Some(names) => Option(names.find(found.path: _*)).flatMap(field => Option(field.id)).map(_.intValue)
  }

  private def membersOf(struct: Found): Map[Int, Found] = {
    val names = FileColumns.namesOf(struct.stored).toVector
    val members = names.indices.map(at => Found(struct.stored.children.get(at), struct.path :+ names(at)))
    val byId = members.flatMap(member => idOf(member).map(_ -> member))
    if (names.distinct.size < names.size || byId.toMap.size < byId.size) {
      throw new Unsupported("two of its columns have one name or id")
    }
    byId.toMap
  }

  private def find(field: NestedField, among: Map[Int, Found]): Option[Found] = {
    val found = among.get(field.fieldId)
    if (found.isEmpty) checkNullable(field)
    found
  }

  private def checkNullable(field: NestedField): Unit =
    if (field.isRequired || field.initialDefault != null) {
      throw new Unsupported(s"it lacks ${field.name}, which is required or has a default")
    }

  /** Nothing is `found` for a struct's field that the file lacks. */
  private def storedField(name: String, wantedType: IcebergType, found: Option[Found]): StoredField = {
    for (column <- found if !canRead(column.stored, wantedType)) {
      throw new Unsupported(s"$name is ${column.stored} and is read as $wantedType")
    }
    if (wantedType.isStructType) StoredField.struct(name, members(wantedType, found))
    else if (wantedType.isNestedType) StoredField.collection(name, sparkType(wantedType), parts(name, wantedType, found))
    else StoredField.leaf(name, storedAs(sparkType(wantedType)))
  }

  private def members(struct: IcebergType, found: Option[Found]): Seq[StoredField] = {
    val byId = found.fold(Map.empty[Int, Found])(membersOf)
    fieldsOf(struct).map { field =>
      if (constantsById.containsKey(field.fieldId)) throw new Unsupported(s"the field ${field.name} is a partition column")
      val member = find(field, byId)
      def missingName = found.fold(field.name)(parent => unusedName(s"missing${field.fieldId}", parent.stored))
      storedField(member.fold(missingName)(_.name), field.`type`, member)
    }
  }

  /** An array's element, or a map's key and value. Their names are those of a name mapping. */
  private def parts(name: String, collection: IcebergType, found: Option[Found]): Seq[StoredField] =
    fieldsOf(collection).zipWithIndex.map { case (field, at) =>
      val part = found.map(parent => Found(parent.stored.children.get(at), parent.path :+ field.name))
      if (part.exists(!idOf(_).contains(field.fieldId))) throw new Unsupported(s"the ${field.name} of $name has another id")
      storedField(name, field.`type`, part)
    }
}

private object IcebergColumns {
  private val IdAttribute = "iceberg.id"
  private val PartitionId = MetadataColumns.PARTITION_COLUMN_ID

  /** The metadata columns that are one value for a file, or its rows' positions. */
  private val KnownMetadata =
    Set(PartitionId) ++ Seq(MetadataColumns.FILE_PATH, MetadataColumns.SPEC_ID, MetadataColumns.ROW_POSITION).map(_.fieldId)

  /** A column or field of the file, and the names that lead to it. */
  private final case class Found(stored: Type, path: Vector[String]) {
    def name: String = path.last
  }

  /** Throws [[Unsupported]] if no file can give `wanted`. */
  def check(wanted: Schema): Unit = for (column <- fieldsOf(wanted.asStruct)) {
    val isUnknownMetadata = MetadataColumns.isMetadataColumn(column.fieldId) && !KnownMetadata(column.fieldId)
    if (isUnknownMetadata || column.fieldId != PartitionId && !supports(column.`type`)) {
      throw new Unsupported(s"the native reader lacks the column ${column.name} of type ${column.`type`}")
    }
  }

  def isPosition(column: NestedField): Boolean = column.fieldId == MetadataColumns.ROW_POSITION.fieldId

  def fieldsOf(nested: IcebergType): Seq[NestedField] =
    nested.asNestedType.fields.toArray(new Array[NestedField](0)).toVector

  private def sparkType(wanted: IcebergType): DataType = SparkSchemaUtil.convert(wanted)

  private def supports(wanted: IcebergType): Boolean =
    Kinds.contains(wanted.typeId) && (!wanted.isNestedType || fieldsOf(wanted).forall(field => supports(field.`type`)))

  /** A double is never read from a float, which Iceberg's reader widens by way of its decimal digits. */
  private val Kinds: Map[TypeID, Set[Kind]] = Map(
    TypeID.BOOLEAN -> Set(Kind.BOOLEAN),
    TypeID.INTEGER -> Set(Kind.TINYINT, Kind.SMALLINT, Kind.INT),
    TypeID.LONG -> Set(Kind.INT, Kind.BIGINT),
    TypeID.FLOAT -> Set(Kind.FLOAT),
    TypeID.DOUBLE -> Set(Kind.DOUBLE),
    TypeID.DECIMAL -> Set(Kind.DECIMAL),
    TypeID.STRING -> Set(Kind.STRING),
    TypeID.BINARY -> Set(Kind.BINARY),
    TypeID.FIXED -> Set(Kind.BINARY),
    TypeID.DATE -> Set(Kind.DATE),
    TypeID.TIMESTAMP -> Set(Kind.TIMESTAMP),
    TypeID.STRUCT -> Set(Kind.STRUCT),
    TypeID.LIST -> Set(Kind.ARRAY),
    TypeID.MAP -> Set(Kind.MAP))

  private def canRead(stored: Type, wanted: IcebergType): Boolean = Kinds(wanted.typeId)(stored.kind) && (wanted match {
    case decimal: DecimalType => stored.scale == decimal.scale && stored.precision <= decimal.precision
    case timestamp: IcebergTimestamp => timestamp.shouldAdjustToUTC == (stored.timeZone != null)
    case _ => true
  })

  private def hasIds(stored: Type): Boolean =
    stored.attributes.containsKey(IdAttribute) || stored.children.stream.anyMatch(hasIds(_))

  private def unusedName(start: String, struct: Type): String =
    Iterator.iterate(start)(_ + "_").find(!struct.names.contains(_)).get
}
