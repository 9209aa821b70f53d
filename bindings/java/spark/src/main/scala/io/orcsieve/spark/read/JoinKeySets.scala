package io.orcsieve.spark.read

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.BoundReference
import org.apache.spark.sql.execution.joins.{HashJoin, OrcSieveJoinTables}
import org.apache.spark.sql.types.DataType

/** Takes the keys out of the table that a broadcast join has already sent to every executor. */
private[read] object JoinKeySets {

  /** Past this, a second copy of the keys costs more memory than it is likely to repay. */
  private val MaxKeys = 1000000

  /** The values of key number `index` of those of `types`, or nothing if there are too many. */
  def of(table: AnyRef, types: Seq[DataType], index: Int, dataType: DataType): Option[Membership] =
    Derived.from(table, (index, dataType)) {
      val key =
        if (!OrcSieveJoinTables.packsKeys(table)) BoundReference(index, dataType, nullable = true)
        else HashJoin.extractKeyExprAt(types.map(BoundReference(0, _, nullable = true)), index)
      val set = new ValueSet(dataType)
      val rows = OrcSieveJoinTables.keys(table)
      while (rows.hasNext && set.size <= MaxKeys) set.add(InternalRow.copyValue(key.eval(rows.next())))
      if (set.size <= MaxKeys) Some(set) else None
    }
}
