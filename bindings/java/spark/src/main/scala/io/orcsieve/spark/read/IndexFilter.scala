package io.orcsieve.spark.read

import java.nio.charset.StandardCharsets.UTF_8
import java.time.ZoneOffset
import java.util.Locale

import io.orcsieve.{ColumnPath, ListFile, ScanOptions, Type, Predicate => Native}
import org.apache.hadoop.conf.Configuration
import org.apache.orc.OrcConf
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._

/**
 * What an index is asked for a scan: a filter that keeps at least the rows of `conjuncts`, whether
 * the native reader or Spark's then reads a file. They are bound to `wanted`, and then to the
 * partition columns.
 */
private[read] final class IndexFilter(conjuncts: Seq[Conjunct], table: StructType, wanted: StructType)
    extends StoredColumns {
  import IndexFilter._

  override def isStored(ordinal: Int): Boolean = ordinal < wanted.length

  override def path(ordinals: Seq[Int]): ColumnPath = ColumnPath.of(fields(ordinals).map(_.name): _*)

  /** Whether an index of some column could rule anything out. */
  def limitsAnyColumn: Boolean = limits(_ => true)

  /** Whether an index of these `columns` could. */
  def limitsAnyOf(columns: Seq[String]): Boolean = limits(isAmong(columns))

  def testsTimestamps: Boolean = conjuncts.exists(_.condition.exists(_.dataType == TimestampType))

  /** The filter on the indexed `columns`. */
  def predicate(columns: Seq[String]): Option[Native] =
    combined((test, tested) => if (isAmong(columns)(tested)) translated(test, tested) else None)

  /** The table's columns, and how they find a file's. Nothing if the library's rule may not be Spark's. */
  def schemaOptions(conf: Configuration): Option[ScanOptions] = {
    val names = table.fieldNames.toVector
    val mixesPlaceholders = names.exists(_.startsWith("_col")) && names != names.indices.map("_col" + _)
    // The other columns only keep their places.
    val text = typeText(StructType(table.map(field => wanted.find(_.name == field.name).getOrElse(field))))
    if (OrcConf.FORCE_POSITIONAL_EVOLUTION_LEVEL.getLong(conf) != 1) None
    else if (OrcConf.FORCE_POSITIONAL_EVOLUTION.getBoolean(conf)) Some(new ScanOptions().withSchemaByPosition(text))
    else if (mixesPlaceholders) None
    else Some(new ScanOptions().withSchema(text))
  }

  private def limits(isIndexed: Seq[Int] => Boolean) =
    combined((_, tested) => Some(Native.constant(true)).filter(_ => isIndexed(tested))).nonEmpty

  private def isAmong(columns: Seq[String])(tested: Seq[Int]): Boolean = {
    val names = fields(tested).map(_.name)
    val spellings = Seq(names.mkString("."), "_col" + table.fieldNames.indexOf(names.head))
    columns.exists(column => spellings.exists(_.toLowerCase(Locale.ROOT) == column.toLowerCase(Locale.ROOT)))
  }

  /** The conjuncts' `AND`s and `OR`s, over what `leaf` makes of each test and its column. */
  private def combined(leaf: (Expression, Seq[Int]) => Option[Native]): Option[Native] = {
    def all(parts: Seq[Option[Native]]) = Some(parts.flatten).filter(_.nonEmpty).map(Native.and(_: _*))
    def of(condition: Expression, depth: Int): Option[Native] = {
      def parts = FileFilter.operands(condition).map(of(_, depth + 1))
      condition match {
        case _ if depth > FileFilter.MaxDepth => None
        case _: And => all(parts)
        case _: Or => FileFilter.all(parts).map(Native.or(_: _*))
        case _ => limitedColumn(condition).flatMap(leaf(condition, _))
      }
    }
    all(conjuncts.map(conjunct => of(conjunct.condition, 0)))
  }

  /** The one column or field whose values `test` may limit. */
  private def limitedColumn(test: Expression): Option[Seq[Int]] = test match {
    case _: BinaryComparison | _: In | _: InSet | _: IsMember | _: StartsWith | _: Like | _: LikeAny | _: LikeAll =>
      test.children.filter(_.exists(_.isInstanceOf[BoundReference])) match {
        case Seq(only) => ordinals(only).filter(tested => ValueSet.isComparable(fields(tested).last.dataType))
        case _ => None
      }
    case _ => None
  }

  private def ordinals(value: Expression): Option[Vector[Int]] = value match {
    // The index takes a column that a file lacks for null, and Spark for its default.
    case BoundReference(at, _, _) if isStored(at) && !wanted(at).metadata.contains("EXISTS_DEFAULT") =>
      Some(Vector(at))
    case field: GetStructField => ordinals(field.child).map(_ :+ field.ordinal)
    case cast: Cast if FileFilter.isWidening(cast.child.dataType, cast.dataType) => ordinals(cast.child)
    case _ => None
  }

  private def fields(ordinals: Seq[Int]): Seq[StructField] =
    ordinals.tail.scanLeft(wanted(ordinals.head))((field, at) => field.dataType.asInstanceOf[StructType](at))

  private def translated(test: Expression, tested: Seq[Int]): Option[Native] = test match {
    case IsMember(_, StatedRanges(texts)) =>
      Some(path(tested).inCidr(new ListFile("IP_IN_CIDR", texts.mkString("\n").getBytes(UTF_8))))
    case IsMember(_, Listed(name, true, _, version)) =>
      version.map(list => path(tested).inCidr(new ListFile(name, list.broadcast.value)))
    case _ =>
      val filter = new FileFilter(Seq(Conjunct(test, mayMask = false)), Nil, this, InternalRow.empty, Int.MaxValue)
      filter.predicates.headOption.map(withOldTimes(_, tested))
  }

  /** Spark's reader may give other values than the index has for these; see [[OldTimes]]. */
  private def withOldTimes(test: Native, tested: Seq[Int]): Native = fields(tested).last.dataType match {
    case DateType => Native.or(test, path(tested).lessThan(OldTimes.ReformEnd))
    case TimestampType =>
      Native.or(test, path(tested).lessThan(OldTimes.StandardTime.atStartOfDay.toInstant(ZoneOffset.UTC)))
    case _ => test
  }
}

private object IndexFilter {

  /** A string is not read as binary here, since Spark's reader would spell a file's binary values in hex. */
  private def typeText(dataType: DataType): String = dataType match {
    case struct: StructType if struct.nonEmpty =>
      struct.map(field => s"${Type.quote(field.name)}:${typeText(field.dataType)}").mkString("struct<", ",", ">")
    case _ if !ValueSet.isComparable(dataType) => "boolean"
    case _: StringType => "string"
    case _ => FileColumns.leafText(dataType)
  }
}
