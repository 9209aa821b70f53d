package io.orcsieve.spark.read

import java.time.{Instant, LocalDate}
import java.time.temporal.ChronoUnit
import java.util.Arrays

import scala.util.Try

import io.orcsieve.{ColumnPath, Predicate => Native}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types._
import org.apache.spark.unsafe.types.UTF8String

/**
 * A scan's conjuncts for one file: native predicates where the meaning is exactly Spark's, and a
 * mask for the rest. Partition columns, and columns that the file lacks, are `constants`.
 */
private[read] final class FileFilter(
    conjuncts: Seq[Conjunct],
    result: Seq[Expression],
    columns: StoredColumns,
    constants: InternalRow,
    fileRows: Long) {
  import FileFilter._

  private val translated =
    conjuncts.filterNot(c => IsMember.lacksSet(c.condition)).map(c => c -> exact(c.condition, 0))

  val predicates: Seq[Native] = translated.flatMap { case (conjunct, native) =>
    native.orElse(implied(conjunct.condition, 0))
  }

  private val masked = translated.collect {
    case (Conjunct(condition, true), None) if !isConstant(condition) => condition
  }

  /** The columns and struct fields that [[mask]] reads, in its order. */
  val maskInputs: Seq[Expression] = masked.flatMap(inputsOf).distinct

  def maskPaths: Seq[ColumnPath] = maskInputs.flatMap(Stored.unapply)

  /** None is needed either if there is no other column whose reading it could save. */
  val mask: Option[ProbeMask] =
    if (masked.isEmpty || result.forall(column => isConstant(column) || maskInputs.contains(column))) None
    else Some(new ProbeMask(masked.map(condition => Predicate.create(overInputs(condition))).toArray, prepare))

  /** Read by `get`, as lambdas and UDFs read it, a null inside a columnar array or struct is a zero. */
  private def prepare: InternalRow => InternalRow =
    if (maskInputs.forall(input => FileColumns.children(input.dataType).isEmpty)) row => row
    else {
      val toUnsafe = UnsafeProjection.create(maskInputs.map(_.dataType).toArray)
      row => toUnsafe(row)
    }

  private def isInput(part: Expression) = part.isInstanceOf[BoundReference] || Stored.unapply(part).nonEmpty

  private def inputsOf(part: Expression): Seq[Expression] =
    if (isInput(part)) Seq(part) else part.children.flatMap(inputsOf)

  private def overInputs(part: Expression): Expression =
    if (isInput(part)) BoundReference(maskInputs.indexOf(part), part.dataType, nullable = true)
    else part.mapChildren(overInputs)

  private def isConstant(part: Expression) = !part.exists {
    case column: BoundReference => columns.isStored(column.ordinal)
    case _ => false
  }

  /** A stored column, or a field inside struct columns. */
  private object Stored {
    def unapply(part: Expression): Option[ColumnPath] = ordinals(part).map(columns.path)

    private def ordinals(part: Expression): Option[Vector[Int]] = part match {
      case column: BoundReference if columns.isStored(column.ordinal) => Some(Vector(column.ordinal))
      case field: GetStructField => ordinals(field.child).map(_ :+ field.ordinal)
      case _ => None
    }
  }

  /** A stored value that compares natively as in Spark, perhaps inside a cast to a wider integer. */
  private object Compared {
    def unapply(part: Expression): Option[ColumnPath] = part match {
      case cast: Cast if isWidening(cast.child.dataType, cast.dataType) => unapply(cast.child)
      case _ => Stored.unapply(part).filter(_ => ValueSet.isComparable(part.dataType))
    }
  }

  /** A compared value that is stored as a set would hold it. */
  private object Listed {
    def unapply(part: Expression): Option[ColumnPath] =
      Compared.unapply(part).filter(_ => columns.storedAs(part.dataType) == part.dataType)
  }

  /** The value of what is the same for all rows, unless it fails. */
  private object Constant {
    def unapply(part: Expression): Option[Any] =
      if (isConstant(part)) Try(part.eval(constants)).toOption else None
  }

  /** A predicate that is true, false and null on just the rows where `condition` is. */
  private def exact(condition: Expression, depth: Int): Option[Native] = condition match {
    case _ if depth > MaxDepth => None
    case _: And => all(operands(condition).map(exact(_, depth + 1))).map(Native.and(_: _*))
    case _: Or => all(operands(condition).map(exact(_, depth + 1))).map(Native.or(_: _*))
    case Not(inner) => exact(inner, depth + 1).map(Native.not)
    case Constant(value) => Some(Native.constant(value.asInstanceOf[java.lang.Boolean]))
    case Stored(column) => Some(column.equalTo(true))
    case IsNull(Stored(column)) => Some(column.isNull)
    case IsNotNull(Stored(column)) => Some(Native.not(column.isNull))
    case test: BinaryComparison => comparison(test)
    case In(tested @ Compared(column), list) if list.nonEmpty =>
      all(list.map(Constant.unapply)).map(values => in(column, values, columns.storedAs(tested.dataType)))
    // Spark's sets tell -0.0 from 0.0 in some releases.
    case InSet(tested @ Compared(column), values) if values.nonEmpty && !isFloat(tested.dataType) =>
      Some(in(column, values.toSeq, columns.storedAs(tested.dataType)))
    // Each scan indexes the set anew, which for a small file costs more than asking about its rows.
    case member @ IsMember(Listed(column), _) =>
      member.set.collect {
        case set: ValueSet if set.size <= math.max(SmallSet, 2 * fileRows) => set.predicate(column)
      }
    case StartsWith(Compared(column), Constant(prefix: UTF8String)) =>
      Some(startsWith(column, prefix.getBytes))
    case EndsWith(Compared(column), Constant(suffix: UTF8String)) =>
      LikePatterns.literal(suffix).map(text => column.like(s"%$text"))
    case Contains(Compared(column), Constant(part: UTF8String)) =>
      LikePatterns.literal(part).map(text => column.like(s"%$text%"))
    case Like(Compared(column), Constant(pattern: UTF8String), escape) =>
      LikePatterns.exact(pattern, escape).map(column.like)
    case LikePatterns.Several(combined) => exact(combined, depth + 1)
    case _ => None
  }

  /** A predicate that is true at least where `condition` is. */
  private def implied(condition: Expression, depth: Int): Option[Native] = {
    def parts = operands(condition).map(part => exact(part, depth + 1).orElse(implied(part, depth + 1)))
    condition match {
      case _ if depth > MaxDepth => None
      case _: And => Some(parts.flatten).filter(_.nonEmpty).map(Native.and(_: _*))
      case _: Or => all(parts).map(Native.or(_: _*))
      case Like(Compared(column), Constant(pattern: UTF8String), escape) =>
        LikePatterns.implied(pattern, escape).map(column.like)
      case member @ IsMember(Listed(column), _) => member.set.collect { case set: IntervalSet => set.around(column) }
      case LikePatterns.Several(combined) => implied(combined, depth + 1)
      case _ => None
    }
  }

  private def comparison(test: BinaryComparison): Option[Native] = {
    def compare(column: ColumnPath, value: Any, flipped: Boolean) = {
      val literal = toNative(value, columns.storedAs(test.left.dataType))
      Some(test).collect {
        case _: EqualTo => column.equalTo(literal)
        case _: EqualNullSafe => column.nullSafeEqualTo(literal)
        case _: LessThan => if (flipped) column.greaterThan(literal) else column.lessThan(literal)
        case _: GreaterThan => if (flipped) column.lessThan(literal) else column.greaterThan(literal)
        case _: LessThanOrEqual =>
          if (flipped) column.greaterOrEqual(literal) else column.lessOrEqual(literal)
        case _: GreaterThanOrEqual =>
          if (flipped) column.lessOrEqual(literal) else column.greaterOrEqual(literal)
      }
    }
    (test.left, test.right) match {
      case (Compared(column), Constant(value)) => compare(column, value, flipped = false)
      case (Constant(value), Compared(column)) => compare(column, value, flipped = true)
      case _ => None
    }
  }
}

private object FileFilter {

  /** Well within the native reader's limit. What nests deeper goes to the mask. */
  val MaxDepth = 48
  val SmallSet = 10000L

  private val Integers = Seq[DataType](ByteType, ShortType, IntegerType, LongType)

  def isWidening(from: DataType, to: DataType): Boolean =
    Integers.contains(from) && Integers.indexOf(from) <= Integers.indexOf(to)

  def isFloat(dataType: DataType): Boolean = dataType == FloatType || dataType == DoubleType

  def all[T](parts: Seq[Option[T]]): Option[Seq[T]] = Some(parts.flatten).filter(_.size == parts.size)

  /** The operands of a run of `AND`s, or of `OR`s. */
  def operands(run: Expression): Seq[Expression] =
    run.children.toVector.flatMap(part => if (part.getClass == run.getClass) operands(part) else Seq(part))

  def in(column: ColumnPath, values: Seq[Any], dataType: DataType): Native = {
    val list = new java.util.ArrayList[AnyRef]
    values.foreach(value => list.add(toNative(value, dataType)))
    column.in(list)
  }

  def startsWith(column: ColumnPath, prefix: Array[Byte]): Native = {
    val from = column.greaterOrEqual(prefix)
    after(prefix).fold(from)(end => Native.and(from, column.lessThan(end)))
  }

  /** The first bytes that sort after all the extensions of `prefix`, if any do. */
  def after(prefix: Array[Byte]): Option[Array[Byte]] = {
    val end = Arrays.copyOf(prefix, prefix.lastIndexWhere(_ != -1) + 1)
    if (end.isEmpty) None
    else {
      end(end.length - 1) = (end.last + 1).toByte
      Some(end)
    }
  }

  /** Intervals and timestamps without a zone are stored as the integers that Catalyst holds. */
  def toNative(value: Any, dataType: DataType): AnyRef = (value, dataType) match {
    case (text: UTF8String, _) => text.getBytes
    case (decimal: Decimal, _) => decimal.toJavaBigDecimal
    case (days: Int, DateType) => LocalDate.ofEpochDay(days.toLong)
    case (micros: Long, TimestampType) => Instant.EPOCH.plus(micros, ChronoUnit.MICROS)
    case _ => value.asInstanceOf[AnyRef]
  }
}
