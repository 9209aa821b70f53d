package io.orcsieve.spark.balance

import io.orcsieve.{Plan, Router}
import org.apache.spark.Partitioner
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.Row
import org.apache.spark.sql.catalyst.{CatalystTypeConverters, InternalRow}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.types.StructType

/** Routes keys that are rows of `schema`. `fields` are the key columns, and then the hash. */
private[balance] final case class RowPartitioner(plan: Plan, schema: StructType, fields: Seq[Expression])(
    columns: KeyColumns)
    extends Partitioner {

  // Spark never says that it is done with a partitioner, so the router is freed once collected.
  @transient private lazy val router = new Router(plan, 0)
  @transient private lazy val project = RowPartitioner.projection(schema, fields)
  @transient private lazy val buffer = columns.newBuffer()

  override val numPartitions: Int = plan.tasks

  override def getPartition(key: Any): Int = key match {
    case row: Row =>
      synchronized {
        buffer.clear()
        columns.addHashed(buffer, project(row))
        router.route(buffer)(0)
      }
    case _ => throw new IllegalArgumentException(s"a key must be a Row of ${schema.simpleString}, not $key")
  }
}

private[spark] object RowPartitioner {

  def create(keys: RDD[Row], schema: StructType, hintArguments: Array[AnyRef]): Partitioner = {
    val attributes = DataTypeUtils.toAttributes(schema)
    val balance = BalanceHint.resolve(hintArguments.toList, LocalRelation(attributes))
    val (request, hadoop) = (balance.request, keys.sparkContext.hadoopConfiguration)
    if (!request.size.isInstanceOf[Tasks]) BalanceHint.refuse("a partitioner needs a number of tasks")
    val fields = RowHash.keysAndHash(balance.keys, attributes.flatMap(RowHash.parts), attributes)
    val columns = request.columns(balance.keys)
    def project(rows: RDD[Row]) = rows.mapPartitions[InternalRow](_.map(projection(schema, fields)))
    val keyFields = balance.keys.zipWithIndex.map { case (key, at) => BoundReference(at, key.dataType, nullable = true) }
    val allKeys = Batches.ofRows(project(keys), keyFields)
    val planner = new Planner(request, columns, 1, hadoop)
    val plan = request.savedPlan(balance.keys, hadoop).fold(planner.fromAll(allKeys)) { saved =>
      val sample = keys.sample(withReplacement = false, 1.0 / Planner.stride(saved), seed = 0)
      planner.fromSaved(saved, project(sample), allKeys)
    }
    new RowPartitioner(plan, schema, fields)(columns)
  }

  private def projection(schema: StructType, fields: Seq[Expression]): Row => UnsafeRow = {
    val convert = CatalystTypeConverters.createToCatalystConverter(schema)
    val project = UnsafeProjection.create(fields)
    row => project(convert(row).asInstanceOf[InternalRow])
  }
}
