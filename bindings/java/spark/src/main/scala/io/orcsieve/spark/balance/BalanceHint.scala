package io.orcsieve.spark.balance

import scala.util.Try

import io.orcsieve.OrcSieveException
import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.catalyst.analysis.UnresolvedAttribute
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, UnaryNode, UnresolvedHint}
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.catalyst.trees.TreePattern.UNRESOLVED_HINT
import org.apache.spark.unsafe.types.UTF8String

/**
 * The rows of `child`, to be balanced. [[PlanBalance]] replaces it.
 *
 * @param taskOrder
 *   the order of each task's rows, if it is not that of the `keys`
 */
private[spark] final case class Balance(
    keys: Seq[SortOrder],
    request: Request,
    child: LogicalPlan,
    taskOrder: Option[Seq[SortOrder]] = None)
    extends UnaryNode {
  override def output: Seq[Attribute] = child.output

  /** Why this cannot run, if it cannot. */
  def refusal: Option[String] =
    try BalanceHint.refusal(request, keys)
    catch { case error: LinkageError => Some(error.toString) }

  override protected def withNewChildInternal(newChild: LogicalPlan): Balance = copy(child = newChild)
}

/** Resolves `BALANCE(tasks or file size, column..., 'option=value'...)`. */
private[spark] object BalanceHint extends Rule[LogicalPlan] {
  val Name = "BALANCE"

  private val Setting = """(?is)\s*(sort|plan|tolerance)\s*=\s*(.*\S)\s*""".r
  private val Ordered = """(?is)(.+?)(?:\s+(asc|desc))?(?:\s+nulls\s+(first|last))?""".r

  override def apply(plan: LogicalPlan): LogicalPlan =
    plan.resolveOperatorsUpWithPruning(_.containsPattern(UNRESOLVED_HINT)) {
      case hint: UnresolvedHint if hint.name.equalsIgnoreCase(Name) && hint.child.resolved =>
        resolve(hint.parameters, hint.child)
    }

  private[balance] def resolve(arguments: Seq[Any], child: LogicalPlan): Balance = {
    val values = arguments.map {
      case Literal(text: UTF8String, _) => text.toString
      case Literal(number: Number, _) => number
      case other => other
    }
    val size = values.headOption.flatMap(sizeOf).getOrElse {
      refuse("the first argument must be a number of tasks, or a file size such as '128m'")
    }
    val (settings, columns) = values.tail.partition(settingOf(child, _).isDefined)
    def setting(name: String): Seq[String] =
      settings.flatMap(settingOf(child, _)).filter(_._1.equalsIgnoreCase(name)).map(_._2)

    val partitionKeys = columns.map(key(child, _))
    if (partitionKeys.isEmpty) refuse("name at least one partition column")
    if (child.isStreaming) refuse("a stream cannot be sampled; use it inside foreachBatch")
    val (names, keys) = (partitionKeys ++ setting("sort").map(sortKey(child, _))).unzip
    val tolerance = setting("tolerance").lastOption.map { text =>
      Try(text.toDouble).getOrElse(refuse(s"the tolerance must be a number, not '$text'"))
    }
    val request = Request(names.toList, partitionKeys.size, size, tolerance, setting("plan").lastOption)
    refusal(request, keys).foreach(refuse)
    Balance(keys, request, child)
  }

  /** Why `request` cannot be met, if it cannot. */
  private[balance] def refusal(request: Request, keys: Seq[SortOrder]): Option[String] =
    try {
      request.validate(keys)
      None
    } catch {
      case error @ (_: OrcSieveException | _: IllegalArgumentException) => Some(error.getMessage)
    }

  /** A size needs its unit, so that it is never taken for a number of tasks. */
  private[balance] def fileBytes(text: String): Option[FileBytes] =
    Try(JavaUtils.byteStringAsBytes(text)).toOption
      .filter(bytes => bytes > 0 && text.trim.last.isLetter)
      .map(FileBytes)

  /** Text that is a column's whole name means that column. */
  private def settingOf(child: LogicalPlan, argument: Any): Option[(String, String)] = argument match {
    case text: String if find(child, Seq(text)).isEmpty =>
      Setting.unapplySeq(text: CharSequence).map(parts => parts.head -> parts.last)
    case _ => None
  }

  private def sizeOf(argument: Any): Option[TaskSize] = argument match {
    case count: Int => Some(Tasks(count))
    case count: Long if count.isValidInt => Some(Tasks(count.toInt))
    case text: String => fileBytes(text)
    case _ => None
  }

  private def key(child: LogicalPlan, argument: Any): (String, SortOrder) = {
    def missing(name: String) =
      refuse(s"there is no column `$name` among ${child.output.map(_.name).mkString(", ")}")
    val column = argument match {
      case name: String =>
        val parts = Try(UnresolvedAttribute.parseAttributeName(name)).toOption
        find(child, Seq(name)).orElse(parts.flatMap(find(child, _))).getOrElse(missing(name))
      case name: UnresolvedAttribute => find(child, name.nameParts).getOrElse(missing(name.name))
      case column: Attribute => if (child.outputSet.contains(column)) column else missing(column.name)
      case field: GetStructField if field.resolved => Alias(field, field.extractFieldName)()
      case other => refuse(s"$other is not a column; give it a name in the query")
    }
    column match {
      case Alias(field, name) => name -> SortOrder(field, Ascending)
      // As the column is spelled, however the hint spelled it: a saved plan holds this name.
      case _ => child.output.find(_.exprId == column.exprId).getOrElse(column).name -> SortOrder(column, Ascending)
    }
  }

  private def sortKey(child: LogicalPlan, text: String): (String, SortOrder) = text match {
    case Ordered(name, written, nulls) if find(child, Seq(text)).isEmpty =>
      val direction = if ("desc".equalsIgnoreCase(written)) Descending else Ascending
      val nullOrdering =
        if (nulls == null) direction.defaultNullOrdering
        else if (nulls.equalsIgnoreCase("first")) NullsFirst
        else NullsLast
      val (found, order) = key(child, name)
      found -> SortOrder(order.child, direction, nullOrdering, Nil)
    case _ => key(child, text)
  }

  private def find(child: LogicalPlan, nameParts: Seq[String]) = child.resolve(nameParts, conf.resolver)

  private[balance] def refuse(cause: String): Nothing = throw new IllegalArgumentException(s"$Name: $cause")
}
