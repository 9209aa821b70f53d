package io.orcsieve.spark.read

import org.apache.spark.sql.catalyst.expressions.{And, Attribute, AttributeSet, Expression, Or, PredicateHelper}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive._
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec
import org.apache.spark.sql.execution.exchange._
import org.apache.spark.sql.execution.joins.{BaseJoinExec, BroadcastHashJoinExec, CartesianProductExec}

/** Puts sieves below the joins of `query`. One side of a join is the list, and the other is sieved by it. */
private[read] final class JoinSieves(query: SparkPlan) extends PredicateHelper {
  import JoinSieves._

  /** `join` with a sieve on a side whose rows count only if they have a partner. */
  def below(join: BaseJoinExec): SparkPlan = {
    val sides = join.joinType match {
      case _: InnerLike | LeftSemi => Seq(0, 1)
      case RightOuter => Seq(0)
      case LeftOuter | LeftAnti | _: ExistenceJoin => Seq(1)
      case _ => Nil
    }
    sides.iterator.map(sieved(join, _)).find(_ ne join).getOrElse(join)
  }

  /** `filter` with sieves for such as `a IN (...) OR b IN (...)`, where a join sets a flag for each subquery. */
  def below(filter: FilterExec): SparkPlan = {
    val flags = AttributeSet(filter.collect { case Flagging(_, flag) => flag })
    val conjuncts = splitConjunctivePredicates(filter.condition).filter(_.references.exists(flags.contains))
    val conditions = conjuncts.flatMap(weakened(_)(Some(_).filter(Lineage.isRepeatable)))
    if (!filter.condition.deterministic) filter
    else
      conditions.foldLeft[SparkPlan](filter) { (plan, condition) =>
        plan.mapChildren(pushed(_, Wanted(condition, Nil, filter)))
      }
  }

  private def sieved(join: BaseJoinExec, side: Int): SparkPlan = {
    val own = join.children(side)
    val other = join.children(1 - side) match {
      case exchange @ (_: Exchange | _: ExchangeQueryStageExec) => exchange
      // A product would run its other side again for each task. A large one keeps its partitions.
      case plan if join.isInstanceOf[CartesianProductExec] && inputBytes(plan) <= SieveExec.MaxBytes =>
        ShuffleExchangeExec(SinglePartition, plan)
      case plan => plan
    }
    val changed = partnered(join, side, other, number = 0).fold(own) { condition =>
      val wanted = Wanted(condition, Seq(withoutSort(other)), join)
      // A hash join offers its keys to the scans of its own stage itself.
      if (join.isInstanceOf[BroadcastHashJoinExec]) pushed(own, wanted) else placed(own, wanted, feedsShuffle = false)
    }
    if (changed eq own) join else join.withNewChildren(if (side == 0) Seq(changed, other) else Seq(other, changed))
  }

  /** `plan` under a sieve if that would reach a scan, or else with sieves further down. */
  private def placed(plan: SparkPlan, wanted: Wanted, feedsShuffle: Boolean): SparkPlan = {
    val reachesScan = Lineage.scans(plan, wanted.condition).exists { case (scan, _) => Sievable.isEligible(scan) }
    if (reachesScan && Joined.isIn(wanted.condition)) SieveExec(wanted.condition, feedsShuffle, plan, wanted.lists)
    else pushed(plan, wanted)
  }

  private def pushed(plan: SparkPlan, wanted: Wanted): SparkPlan = plan match {
    case shuffle: ShuffleExchangeExec =>
      val changed = shuffle.mapChildren(placed(_, wanted, feedsShuffle = true))
      // Where another part of the query shares the shuffle, a sieve would have it run twice.
      if ((changed eq shuffle) || uses(shuffle) > math.max(1, uses(wanted.origin))) shuffle else changed
    case Flagging(join, flag) if wanted.condition.references.contains(flag) =>
      val whenSet = partnered(join, side = 0, join.right, wanted.lists.size)
      val unflagged = weakened(wanted.condition) { part =>
        if (part.semanticEquals(flag)) whenSet else Some(part).filterNot(_.references.contains(flag))
      }
      unflagged.filter(_ => join.expressions.forall(_.deterministic)).fold(plan) { condition =>
        val lists = wanted.lists ++ whenSet.map(_ => withoutSort(join.right))
        val left = placed(join.left, Wanted(condition, lists, wanted.origin), feedsShuffle = false)
        join.withNewChildren(Seq(left, join.right))
      }
    case _ =>
      val conditions = Lineage.inputs(plan, wanted.condition).toMap
      plan.withNewChildren(plan.children.zipWithIndex.map { case (child, at) =>
        conditions.get(at).fold(child)(lower => pushed(child, wanted.copy(condition = lower)))
      })
  }

  private lazy val operators = withSubqueries(query)

  private def uses(operator: SparkPlan): Int = operators.count(_.sameResult(operator))
}

private object JoinSieves {

  /** `origin` will drop the rows that fail `condition`, which tests them against `lists`. */
  final case class Wanted(condition: Expression, lists: Seq[SparkPlan], origin: SparkPlan)

  /** A join that keeps every left row, and the column in which it says whether that has a partner. */
  object Flagging {
    def unapply(plan: SparkPlan): Option[(BaseJoinExec, Attribute)] = plan match {
      case join: BaseJoinExec => Some(join.joinType).collect { case ExistenceJoin(flag) => join -> flag }
      case _ => None
    }
  }

  /** The copies of lists inside lists can double the plan at each level. */
  private val MaxJoinsInList = 4

  /** What a row of `side` must meet to have a partner in `list`, if that is safe and worth waiting for. */
  def partnered(join: BaseJoinExec, side: Int, list: SparkPlan, number: Int): Option[Expression] = {
    val own = join.children(side)
    // A shuffle that is lost is made again, and must then hold the same rows.
    def isSteady = withinStages(list).forall(_.expressions.forall(_.deterministic))
    def isSimple = withinStages(list).count(_.isInstanceOf[BaseJoinExec]) <= MaxJoinsInList
    // Adaptive execution does not share an exchange that reads a cache.
    def readsLargeCache = list.exists {
      case cache: InMemoryTableScanExec => cache.relation.computeStats().sizeInBytes > SieveExec.MaxBytes
      case _ => false
    }
    if (isBroadcast(own) || !join.expressions.forall(_.deterministic)) None
    else
      new PartnerCondition(own.outputSet, list, number).of(join).filter { _ =>
        isSimple && !readsLargeCache && (isBroadcast(list) || isSteady && inputBytes(own) > 2 * inputBytes(list))
      }
  }

  private def isBroadcast(plan: SparkPlan): Boolean =
    plan.isInstanceOf[BroadcastExchangeLike] || plan.isInstanceOf[BroadcastQueryStageExec]

  /** The `AND`s and `OR`s of `condition`, over what `leaf` says that each part implies. */
  def weakened(condition: Expression)(leaf: Expression => Option[Expression]): Option[Expression] = {
    def parts = FileFilter.operands(condition).map(weakened(_)(leaf))
    condition match {
      case _: And => parts.flatten.reduceOption(And)
      case _: Or => FileFilter.all(parts).map(_.reduce(Or))
      case _ => leaf(condition)
    }
  }

  /** Without the sort that a merge join has asked for. */
  def withoutSort(list: SparkPlan): SparkPlan = list match {
    case sort: SortExec if sort.logicalLink.isEmpty => sort.child
    case _ => list
  }

  /** About how much `plan` reads. What Spark has no size for, such as a pasted list, counts as nothing. */
  private def inputBytes(plan: SparkPlan): Double = withinStages(plan).collect {
    case scan: FileSourceScanExec =>
      val share = scan.requiredSchema.defaultSize.toDouble / math.max(1, scan.relation.dataSchema.defaultSize)
      share * scan.relation.sizeInBytes.toDouble
    case leaf: LeafExecNode =>
      val sizes = leaf.logicalLink.toList.flatMap(_.collectLeaves()).map(_.stats.sizeInBytes)
      sizes.filter(_ < leaf.conf.defaultSizeInBytes).sum.toDouble
  }.sum

  /** The operators of `plan`, whether or not they have run, without the copies that sieves hold. */
  private def withinStages(plan: SparkPlan): Seq[SparkPlan] = plan match {
    case stage: QueryStageExec => withinStages(stage.plan)
    case reused: ReusedExchangeExec => withinStages(reused.child)
    case sieve: SieveExec => withinStages(sieve.child)
    case _ => plan +: plan.children.flatMap(withinStages)
  }

  def withSubqueries(plan: SparkPlan): Seq[SparkPlan] = plan.collectWithSubqueries {
    case adaptive: AdaptiveSparkPlanExec => withSubqueries(adaptive.executedPlan)
    case operator => Seq(operator)
  }.flatten
}
