package io.orcsieve.spark.balance

import io.orcsieve.Plan
import org.apache.spark.{Partitioner, ShuffleDependency}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Statistics}
import org.apache.spark.sql.execution.{ShuffledRowRDD, SparkPlan, SparkStrategy, UnsafeRowSerializer}
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec
import org.apache.spark.sql.execution.metric._

/** A request, the plan that was saved for it, and whether a retry may send rows to other tasks. */
private[balance] final case class Routing(request: Request, saved: Option[Plan], isIndeterminate: Boolean) {
  override def toString: String =
    (Seq(request.size.toString) ++ saved.map(_ => "saved plan") ++ Seq("indeterminate").filter(_ => isIndeterminate))
      .mkString(", ")
}

/**
 * Sends the rows of the first child to their tasks. The second child gives their keys, and for a
 * target file size the third is a copy of the first. With a saved plan, the last gives a sample of
 * the keys.
 *
 * @param hashed
 *   the values that choose among the tasks of a hot key
 */
private[balance] final case class BalancedShuffle(
    keys: Seq[SortOrder],
    hashed: Seq[Expression],
    routing: Routing,
    children: Seq[LogicalPlan])
    extends LogicalPlan {
  def input: LogicalPlan = children.head

  override def output: Seq[Attribute] = input.output

  /** No rule may prune the samples' columns as unused. */
  override lazy val references: AttributeSet = AttributeSet(keys ++ hashed ++ children.tail.flatMap(_.output))

  override def stats: Statistics = input.stats

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[LogicalPlan]): LogicalPlan =
    copy(children = newChildren)
}

private[balance] object BalancedShuffleStrategy extends SparkStrategy {
  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case BalancedShuffle(keys, hashed, routing, children) =>
      Seq(BalancedShuffleExec(keys, hashed, routing, children.map(planLater)))
    case _ => Nil
  }
}

/**
 * Runs a [[BalancedShuffle]]. It is not an `Exchange`, so adaptive execution neither merges nor
 * splits its tasks, and their number can wait for the sample.
 */
private[balance] final case class BalancedShuffleExec(
    keys: Seq[SortOrder],
    hashed: Seq[Expression],
    routing: Routing,
    children: Seq[SparkPlan])
    extends SparkPlan {

  override def output: Seq[Attribute] = children.head.output

  private lazy val writeMetrics = SQLShuffleWriteMetricsReporter.createShuffleWriteMetrics(sparkContext)
  private lazy val readMetrics = SQLShuffleReadMetricsReporter.createShuffleReadMetrics(sparkContext)
  override lazy val metrics: Map[String, SQLMetric] = readMetrics ++ writeMetrics

  /** The plan that routes the rows. The first call runs jobs that sample the input. */
  @transient lazy val plan: Plan = {
    val request = routing.request
    val planner = new Planner(request, request.columns(keys), bytesPerRow, session.sessionState.newHadoopConf())
    def allKeys = Batches.of(children(1), children(1).output)
    routing.saved match {
      case Some(saved) => planner.fromSaved(saved, children.last.execute(), allKeys)
      case None => planner.fromAll(allKeys)
    }
  }

  @transient private lazy val shuffled: RDD[InternalRow] = {
    val routed = new RoutedRdd(
      children.head.execute(),
      routing.request.columns(keys),
      sparkContext.broadcast(plan.toBytes),
      RowHash.keysAndHash(keys, hashed, output),
      routing.isIndeterminate)
    exchange(routed, output.size)
  }

  /** Takes each of the `routed` rows, which have so many `fields`, to the task whose number it has. */
  def exchange(routed: RDD[Product2[Int, InternalRow]], fields: Int): RDD[InternalRow] = {
    val dependency = new ShuffleDependency[Int, InternalRow, InternalRow](
      routed,
      new TaskNumbers(plan.tasks),
      new UnsafeRowSerializer(fields),
      shuffleWriterProcessor = ShuffleExchangeExec.createShuffleWriteProcessor(writeMetrics))
    new ShuffledRowRDD(dependency, readMetrics)
  }

  override protected def doExecute(): RDD[InternalRow] = shuffled

  /** Measures the first rows of a few partitions from all through the input, or more if those are empty. */
  private def bytesPerRow: Double = {
    val inFolders = keys.take(routing.request.partitionColumns).map(_.child)
    val stored = output.indices.filterNot(index => inFolders.exists(output(index).semanticEquals)).toArray
    val types = output.map(_.dataType).toArray
    val measured = children(2).execute().mapPartitions(rows => Iterator(StoredSize.measure(rows, stored, types)))
    val partitions = measured.partitions.indices
    val strides = Iterator.iterate(partitions.size / 4)(_ / 8).takeWhile(_ > 1) ++ Iterator(1)
    strides
      .map(stride => sparkContext.runJob(measured, (one: Iterator[(Long, Long)]) => one.next(), partitions.by(stride)))
      .map(_.unzip)
      .collectFirst { case (rows, bytes) if rows.sum > 0 => bytes.sum.toDouble / rows.sum }
      .getOrElse(1.0)
  }

  override protected def withNewChildrenInternal(newChildren: IndexedSeq[SparkPlan]): SparkPlan =
    copy(children = newChildren)
}

/** Each record's key is the number of its partition. */
private[balance] final class TaskNumbers(override val numPartitions: Int) extends Partitioner {
  override def getPartition(key: Any): Int = key.asInstanceOf[Int]
}
