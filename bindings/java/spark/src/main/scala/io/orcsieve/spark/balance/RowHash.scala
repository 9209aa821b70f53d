package io.orcsieve.spark.balance

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.types._

/**
 * What chooses among the tasks of a hot key. If it differed when a task is run again, rows would be
 * lost and doubled, so a value that is in doubt stays out.
 *
 * @param isIndeterminate
 *   whether another attempt may still fill the tasks differently
 */
private[balance] final case class RowHash(values: Seq[Expression], isIndeterminate: Boolean)

private[balance] object RowHash {

  def of(input: LogicalPlan, keys: Seq[Expression]): RowHash = {
    val declared = Variation.of(input, trustsUdfs = true)
    // A UDF counts as deterministic unless its author says otherwise, and few do.
    val suspected = Variation.of(input, trustsUdfs = false)
    val candidates = input.output.filterNot(column => declared.affects(column) || keys.exists(column.semanticEquals))
    val certain = candidates.filterNot(suspected.affects).flatMap(parts)
    if (certain.nonEmpty || candidates.isEmpty) {
      RowHash(certain ++ salt(input), declared.rows || keys.exists(declared.affects))
    } else {
      // With nothing to hash, a hot key's rows could not be divided.
      val texts = candidates.map(Cast(_, StringType, Some("UTC"))).filter(_.resolved)
      RowHash(texts ++ salt(input), isIndeterminate = true)
    }
  }

  /** The rows of an earlier balance's task have hashes that are close, and must be dealt out afresh. */
  private def salt(input: LogicalPlan): Option[Expression] =
    Some(input.collect { case earlier: BalancedShuffle => earlier }.size).filter(_ > 0).map(Literal(_))

  /** What can be had of `value` that hashes alike whenever it is equal. A map's entries come in any order. */
  def parts(value: Expression): Seq[Expression] = value.dataType match {
    case struct: StructType => struct.indices.flatMap(field => parts(GetStructField(value, field)))
    case plain if isPlain(plain) => Seq(value)
    case _: MapType | _: ArrayType if UnorderedHash.accepts(value.dataType) => Seq(UnorderedHash(value))
    case _ => Nil
  }

  /** The fields that [[KeyColumns]] reads: the keys, and then the hash. */
  def keysAndHash(keys: Seq[SortOrder], values: Seq[Expression], input: Seq[Attribute]): Seq[Expression] =
    BindReferences.bindReferences[Expression](keys.map(_.child) :+ XxHash64(values, 0L), input)

  def isPlain(dataType: DataType): Boolean = dataType match {
    case _: NumericType | _: StringType | BooleanType | BinaryType => true
    case DateType | TimestampType | TimestampNTZType => true
    case array: ArrayType => isPlain(array.elementType)
    case struct: StructType => struct.forall(field => isPlain(field.dataType))
    case _ => false
  }
}
