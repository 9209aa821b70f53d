package io.orcsieve.spark.read

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression}
import org.apache.spark.sql.execution.joins.{HashJoin, OrcSieveJoinTables}
import org.apache.spark.sql.types.DataType
import org.apache.spark.unsafe.types.UTF8String

/** How a set is made of a list that has been broadcast. Expressions are bound to the list's rows. */
private[spark] sealed trait ListValues extends Serializable {

  /** What plans call the test. */
  def function: String = "in_join_keys"

  /** A set of `dataType`, or nothing if there is none worth testing. */
  def setOf(list: AnyRef, dataType: DataType): Option[Membership]
}

private[spark] object ListValues {

  /** Past this, a second copy of the values costs more memory than it is likely to repay. */
  private val MaxValues = 1000000

  /** Key number `index`, of those of `types`, in the table of a broadcast hash join. */
  final case class HashKeys(types: Seq[DataType], index: Int) extends ListValues {
    override def setOf(table: AnyRef, dataType: DataType): Option[Membership] = {
      val key =
        if (!OrcSieveJoinTables.packsKeys(table)) BoundReference(index, dataType, nullable = true)
        else HashJoin.extractKeyExprAt(types.map(BoundReference(0, _, nullable = true)), index)
      valueSet(OrcSieveJoinTables.keys(table), key, dataType)
    }
  }

  final case class Equal(value: Expression) extends ListValues {
    override def setOf(list: AnyRef, dataType: DataType): Option[Membership] =
      rowsOf(list).flatMap(rows => valueSet(rows.iterator, value, dataType))
  }

  /** From `low` to `high`, with both. A row in which either is null matches nothing. */
  final case class Between(low: Option[Expression], high: Option[Expression]) extends ListValues {
    override def function: String = "in_join_ranges"

    override def setOf(list: AnyRef, dataType: DataType): Option[Membership] = rowsOf(list).map { rows =>
      val all = rows.map(row => Interval(low.map(valueOf(_, row)), high.map(valueOf(_, row))))
      new IntervalSet(all.filterNot(interval => interval.low.contains(null) || interval.high.contains(null)), dataType)
    }
  }

  /** What starts with `text`. With an `escape`, that is a pattern of `LIKE`, and only its plain start counts. */
  final case class Prefixes(text: Expression, escape: Option[Char]) extends ListValues {
    override def function: String = "in_join_prefixes"

    override def setOf(list: AnyRef, dataType: DataType): Option[Membership] = rowsOf(list).map { rows =>
      val intervals = textsOf(rows, text).map(_.getBytes).map { bytes =>
        val prefix = if (escape.isEmpty) bytes else bytes.takeWhile(isPlain)
        Interval(Some(UTF8String.fromBytes(prefix)), FileFilter.after(prefix).map(UTF8String.fromBytes(_)))
      }
      new IntervalSet(intervals, dataType)
    }

    /** Beyond ASCII, `LIKE` takes all malformed text for one character. */
    private def isPlain(byte: Byte) = byte >= 0 && byte != '%' && byte != '_' && !escape.contains(byte.toChar)
  }

  final case class Networks(network: Expression) extends ListValues {
    override def function: String = "in_join_networks"

    override def setOf(list: AnyRef, dataType: DataType): Option[Membership] =
      rowsOf(list).map(rows => ListSets.statedRanges(textsOf(rows, network).map(_.toString)))
  }

  /** What sorts no later than the list's last key, which is its only column. Everything sorts before a last null. */
  final case class Leading(descends: Boolean, putsNullsLast: Boolean) extends ListValues {
    override def function: String = "among_first_keys"

    override def setOf(list: AnyRef, dataType: DataType): Option[Membership] = {
      val key = BoundReference(0, dataType, nullable = true)
      if (putsNullsLast && rowsOf(list).exists(_.exists(_.isNullAt(0)))) None
      else (if (descends) Between(Some(key), None) else Between(None, Some(key))).setOf(list, dataType)
    }
  }

  private def rowsOf(list: AnyRef): Option[Vector[InternalRow]] =
    Some(list.asInstanceOf[Array[InternalRow]]).filter(_.length <= MaxValues).map(_.toVector)

  private def valueOf(value: Expression, row: InternalRow): Any = InternalRow.copyValue(value.eval(row))

  private def textsOf(rows: Seq[InternalRow], text: Expression): Seq[UTF8String] =
    rows.map(valueOf(text, _)).collect { case known: UTF8String => known }

  private def valueSet(rows: Iterator[InternalRow], value: Expression, dataType: DataType): Option[Membership] = {
    val set = new ValueSet(dataType)
    while (rows.hasNext && set.size <= MaxValues) Option(valueOf(value, rows.next())).foreach(set.add)
    if (set.size <= MaxValues) Some(set) else None
  }
}
