package io.orcsieve.spark.read

import scala.annotation.tailrec
import scala.util.Try

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project, SubqueryAlias, View}
import org.apache.spark.sql.catalyst.trees.{TreeNodeTag, TreePattern}
import org.apache.spark.sql.execution.{CachedData, CacheManager, SparkPlan}
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec
import org.apache.spark.sql.execution.columnar.InMemoryRelation

/**
 * Keeps a query from cached rows that another extra filter, or an older list, has chosen.
 *
 * All sessions share Spark's caches, and its commands find them by their analysed plans. Those hold
 * neither the filter nor a list's version, so that every command reaches the caches that it would
 * without orcsieve. A query may therefore be handed a cache that is not right for it.
 */
private[read] final class Caches(spark: SparkSession, filters: ExtraFilters) {
  import Caches._

  /** `cache` if it has the rows that this session is to see, and otherwise a plan that has. */
  def checked(cache: InMemoryRelation): LogicalPlan =
    if (cache.getTagValue(Checked).nonEmpty) cache
    else {
      cache.setTagValue(Checked, ())
      val filling = Planning.of(cache.cachedPlan)
      sourceOf(cache) match {
        case Some(source) if filling.exists(isRight(_, source)) => cache
        case Some(WholeTable(table)) if filling.exists(_.filter.isEmpty) => filters.filtered(table, cache)
        case Some(source) => recomputed(source, cache.output)
        case None if (filling.toList :+ Planning.now(spark)).forall(_.filter.isEmpty) => cache
        case None =>
          throw new IllegalStateException(
            s"${Settings.ExtraFilter} cannot be applied to cached data that was dropped meanwhile")
      }
    }

  private def isRight(filling: Planning, source: LogicalPlan): Boolean = {
    val tables = source.collectWithSubqueries { case leaf @ OrcTable(table) => table -> leaf.output }
    val conditions = tables.flatMap { case (table, columns) => filters.condition(table, columns) }
    val isUnfiltered = conditions.isEmpty && (filling.filter.isEmpty || tables.isEmpty)
    val isFilteredAlike = filling.readsFiltersAs(Planning.now(spark)) && conditions.forall(hasOneMeaning)
    val expressions = conditions ++ source.collectWithSubqueries { case node => node.expressions }.flatten
    (isUnfiltered || isFilteredAlike) && PinLists.areOlderThan(filling.atNanos, expressions, spark)
  }

  /** Whether the same text chooses the same rows in another session, and at another time. */
  private def hasOneMeaning(condition: Expression): Boolean =
    !condition.containsPattern(TreePattern.CURRENT_LIKE) && !condition.exists {
      case _: PlanExpression[_] | _: UserDefinedExpression => true
      // A class of Spark 4 alone.
      case other => other.nodeName == "VariableReference"
    }

  /** Spark has no public way from a cache back to its query. */
  private def sourceOf(cache: InMemoryRelation): Option[LogicalPlan] = {
    val entries = Try {
      val getter = classOf[CacheManager].getDeclaredMethod("cachedData")
      getter.setAccessible(true)
      getter.invoke(spark.sharedState.cacheManager).asInstanceOf[Seq[CachedData]]
    }
    entries.getOrElse(Nil).find(_.cachedRepresentation.cacheBuilder eq cache.cacheBuilder).map(_.plan)
  }

  private def recomputed(source: LogicalPlan, output: Seq[Attribute]): LogicalPlan = {
    val rows = spark.sessionState.optimizer.execute(source.clone())
    val columns = rows.output.zip(output).map {
      case (from, to) if from.exprId == to.exprId => to
      case (from, to) => Alias(from, to.name)(to.exprId, to.qualifier, Some(to.metadata))
    }
    Project(columns, rows)
  }
}

private object Caches {
  private val Checked = TreeNodeTag[Unit]("orcsieve.checked")

  /** A query that is just a table, with no filter but the session's. */
  private object WholeTable {
    @tailrec def unapply(plan: LogicalPlan): Option[OrcTable] = plan match {
      case _: SubqueryAlias | _: View => unapply(plan.children.head)
      case _ => OrcTable.unapply(plan).filter(_.optionFilter.isEmpty)
    }
  }
}

/** When a physical plan was made, with which session's `filter`, and what decides how a filter is read. */
private[read] final case class Planning(atNanos: Long, filter: Option[String], dialect: Seq[Any]) {
  def readsFiltersAs(other: Planning): Boolean = filter == other.filter && dialect == other.dialect
}

private[read] object Planning {
  private val Tag = TreeNodeTag[Planning]("orcsieve.planning")

  def now(spark: SparkSession): Planning = {
    val conf = spark.sessionState.conf
    val dialect = Seq[Any](conf.sessionLocalTimeZone, conf.ansiEnabled, conf.caseSensitiveAnalysis)
    Planning(System.nanoTime, Settings.extraFilter(spark, None), dialect)
  }

  /** Any plan may be about to fill a cache. Adaptive execution brings parts of it here again later. */
  def record(plan: SparkPlan, spark: SparkSession): Unit = {
    val planning = now(spark)
    for (leaf <- leaves(plan) if leaf.getTagValue(Tag).isEmpty) leaf.setTagValue(Tag, planning)
  }

  def of(plan: SparkPlan): Option[Planning] = leaves(plan).flatMap(_.getTagValue(Tag)).headOption

  /** Spark replaces a plan's root as it prepares it, but keeps the leaves. */
  private def leaves(plan: SparkPlan): Seq[SparkPlan] = plan match {
    case adaptive: AdaptiveSparkPlanExec => adaptive.inputPlan.collectLeaves()
    case _ => plan.collectLeaves()
  }
}
