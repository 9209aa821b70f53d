package io.orcsieve.spark.read

import scala.collection.mutable
import scala.util.control.NonFatal

import io.orcsieve.spark.Support
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.plans.physical.Partitioning
import org.apache.spark.sql.execution.{CoalescedPartitionSpec, CodegenSupport, SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.exchange._

/**
 * Tells the scans below `child` that an operator above will drop the rows that fail `condition`,
 * which tests them against the rows of `lists`.
 *
 * A join's list is a copy of its other side, which Spark's reuse of exchanges runs once for both.
 * It is a child so that adaptive execution finishes it before it starts this node's stage.
 *
 * One that `feedsShuffle` also drops what the scans let through, so that no window or aggregate
 * above sees part of a group. Any other passes every row.
 */
private[spark] final case class SieveExec(
    condition: Expression,
    feedsShuffle: Boolean,
    child: SparkPlan,
    lists: Seq[SparkPlan])
    extends SparkPlan
    with CodegenSupport {
  import SieveExec._

  override def children: Seq[SparkPlan] = child +: lists
  override def output: Seq[Attribute] = child.output
  override def outputPartitioning: Partitioning = child.outputPartitioning
  override def outputOrdering: Seq[SortOrder] = child.outputOrdering

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[SparkPlan]): SparkPlan =
    copy(child = newChildren.head, lists = newChildren.tail)

  @transient private lazy val listRows: Seq[Option[Broadcast[AnyRef]]] =
    lists.toVector.map(list => Support.orElse(Option.empty[Broadcast[AnyRef]])(rowsOf(list)))

  private def rowsOf(list: SparkPlan): Option[Broadcast[AnyRef]] = list match {
    case stage: QueryStageExec => rowsOf(stage.plan)
    case reused: ReusedExchangeExec => rowsOf(reused.child)
    case broadcast: BroadcastExchangeExec =>
      val rows = broadcast.executeBroadcast[AnyRef]()
      if (feedsShuffle && broadcast.runtimeStatistics.rowCount.exists(_ > MaxRows)) None else Some(rows)
    case shuffle: ShuffleExchangeExec => fewRows(shuffle).map(rows => sparkContext.broadcast[AnyRef](rows))
    case first: TakeOrderedAndProjectExec => Some(sparkContext.broadcast[AnyRef](first.executeCollect()))
    case _: Exchange => None
    case _ => list.children.headOption.flatMap(rowsOf)
  }

  override protected def doPrepare(): Unit = Support.orElse(()) {
    for ((scan, conjunct) <- Offers.of(this))
      scan.accept(() => conjunct.copy(condition = Joined.filled(conjunct.condition, listRows)))
  }

  override protected def doExecute(): RDD[InternalRow] =
    if (!feedsShuffle || listRows.forall(_.isEmpty)) child.execute()
    else passing(child.execute(), BindReferences.bindReference(Joined.filled(condition, listRows), output))

  override def supportCodegen: Boolean = !feedsShuffle
  override def usedInputs: AttributeSet = AttributeSet.empty
  override def needCopyResult: Boolean = generated.needCopyResult
  override def inputRDDs(): Seq[RDD[InternalRow]] = generated.inputRDDs()
  override protected def doProduce(context: CodegenContext): String = generated.produce(context, this)
  override def doConsume(context: CodegenContext, input: Seq[ExprCode], row: ExprCode): String = consume(context, input)

  private def generated = child.asInstanceOf[CodegenSupport]
}

private[read] object SieveExec extends PredicateHelper {

  /** A longer list is more often a dimension that matches every row than a choice of a few. */
  private val MaxRows = 50000

  /** Of a shuffled list, which the driver holds and broadcasts. */
  val MaxBytes: Long = 16L << 20

  /** What `shuffle` wrote, unless that is too much. Its statistics are zero until it has run. */
  private def fewRows(shuffle: ShuffleExchangeExec): Option[Array[InternalRow]] = {
    val written = shuffle.runtimeStatistics
    if (written.sizeInBytes > MaxBytes || written.rowCount.exists(_ > MaxRows)) None
    else {
      val whole = shuffle.getShuffleRDD(Array(CoalescedPartitionSpec(0, shuffle.numPartitions, None)))
      whole.mapPartitions(rows => Iterator.single(allIfFew(rows))).collect().head
    }
  }

  private def allIfFew(rows: Iterator[InternalRow]): Option[Array[InternalRow]] = {
    val kept = mutable.ArrayBuffer.empty[InternalRow]
    var bytes = 0L
    while (kept.size < MaxRows && bytes < MaxBytes && rows.hasNext) {
      val row = rows.next().asInstanceOf[UnsafeRow]
      bytes += row.getSizeInBytes
      kept += row.copy()
    }
    if (rows.hasNext) None else Some(kept.toArray)
  }

  private def passing(input: RDD[InternalRow], condition: Expression): RDD[InternalRow] =
    input.mapPartitions(rows => passingRows(rows, condition), preservesPartitioning = true)

  /** A row on which `condition` throws is kept, since the operator above may never test it. */
  private def passingRows(rows: Iterator[InternalRow], condition: Expression): Iterator[InternalRow] =
    splitConjunctivePredicates(condition).filterNot(IsMember.lacksSet).reduceOption(And).fold(rows) { known =>
      val test = Predicate.create(known)
      rows.filter { row =>
        try test.eval(row)
        catch { case NonFatal(_) => true }
      }
    }
}
