package io.orcsieve.spark.balance

import io.orcsieve.spark.balance.orc.NativeWriteExec
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, AttributeSet, NamedExpression}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution._
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Takes out the step that would make rows of a scan's batches on their way to the count of keys or to a native write. */
private[balance] object KeepBatches extends ColumnarRule {

  override def postColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
    override def apply(plan: SparkPlan): SparkPlan = plan.transformUp {
      case shuffle: BalancedShuffleExec => withBatches(shuffle, child = 1)
      case write: NativeWriteExec if write.columns.areGiven => write.withNewChildren(Seq(withBatches(write.shuffle, child = 0)))
    }
  }

  private def withBatches(shuffle: BalancedShuffleExec, child: Int): SparkPlan =
    batchesOf(shuffle.children(child)).fold[SparkPlan](shuffle) { batches =>
      shuffle.withNewChildren(shuffle.children.updated(child, batches))
    }

  private def batchesOf(rows: SparkPlan): Option[SparkPlan] = rows match {
    case ColumnarToRowExec(batches) => Some(batches)
    case ProjectExec(list, ColumnarToRowExec(batches)) if list.forall(sourceOf(_).nonEmpty) =>
      val ordinals = list.flatMap(sourceOf).map(column => batches.output.indexWhere(_.exprId == column.exprId))
      Some(PickColumnsExec(list.map(_.toAttribute), ordinals, batches))
    case _ => None
  }

  private def sourceOf(column: NamedExpression): Option[Attribute] = column match {
    case Alias(source: Attribute, _) => Some(source)
    case source: Attribute => Some(source)
    case _ => None
  }
}

/** Reorders and renames the columns of batches. */
private final case class PickColumnsExec(output: Seq[Attribute], ordinals: Seq[Int], child: SparkPlan)
    extends UnaryExecNode {
  override def supportsColumnar: Boolean = true
  override def producedAttributes: AttributeSet = outputSet

  override protected def doExecuteColumnar(): RDD[ColumnarBatch] = {
    val picked = ordinals.toArray
    child.executeColumnar().map(batch => new ColumnarBatch(picked.map(batch.column), batch.numRows))
  }

  override protected def doExecute(): RDD[InternalRow] = ColumnarToRowExec(this).execute()
  override protected def withNewChildInternal(newChild: SparkPlan): SparkPlan = copy(child = newChild)
}
