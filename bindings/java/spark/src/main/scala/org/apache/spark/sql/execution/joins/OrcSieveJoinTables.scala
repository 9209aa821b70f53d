package org.apache.spark.sql.execution.joins

import org.apache.spark.sql.catalyst.InternalRow

/** Opens a broadcast join's table, whose classes Scala lets only this package name. No public interface. */
object OrcSieveJoinTables {

  /** Whether the keys are short integers that Spark has packed into one long. */
  def packsKeys(table: AnyRef): Boolean = table.isInstanceOf[LongHashedRelation]

  def keys(table: AnyRef): Iterator[InternalRow] = table.asInstanceOf[HashedRelation].asReadOnlyCopy().keys()
}
