package io.orcsieve.spark.read

import scala.util.Try

import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** Whether `child` is one of `members`; null for a null. Plans name the source, never a value. */
private[spark] final case class IsMember(child: Expression, members: Members)
    extends UnaryExpression
    with Predicate {

  /** Empty only for [[Joined]] members, which then rule nothing out. */
  @transient lazy val set: Option[Membership] = members.load(child.dataType)

  def test(value: Any): Boolean = set.get.contains(value)

  override protected def nullSafeEval(value: Any): Any = test(value)

  override protected def doGenCode(context: CodegenContext, code: ExprCode): ExprCode = {
    val self = context.addReferenceObj("isMember", this)
    defineCodeGen(context, code, value => s"$self.test($value)")
  }

  override protected def withNewChildInternal(newChild: Expression): IsMember = copy(child = newChild)
  override def prettyName: String = members.function
  override def toString: String = call(child.toString)
  override def sql: String = call(child.sql)

  private def call(first: String) =
    (first +: members.arguments.map(Literal(_).sql)).mkString(prettyName + "(", ", ", ")")
}

private[spark] object IsMember {

  /** Whether `condition` cannot be tested. */
  def lacksSet(condition: Expression): Boolean = condition.exists {
    case member: IsMember => member.set.isEmpty
    case _ => false
  }
}

/** Where the members of a set come from. */
private[spark] sealed trait Members extends Serializable {
  def function: String
  def arguments: Seq[String]
  def load(dataType: DataType): Option[Membership]
}

private[spark] final case class StatedRanges(arguments: Seq[String]) extends Members {
  override def function: String = "ip_in_cidr"

  override def load(dataType: DataType): Option[Membership] = Some(ListSets.statedRanges(arguments))
}

/** A list file. Each query pins the `version` that it uses; a view or a DataFrame holds none. */
private[spark] final case class Listed(
    path: String,
    holdsRanges: Boolean,
    zone: String,
    version: Option[ListVersion] = None)
    extends Members {
  override def function: String = if (holdsRanges) "ip_in_cidr_file" else "value_exist_in_file"
  override def arguments: Seq[String] = Seq(path)

  def pinned(spark: SparkSession): Listed =
    copy(version = Some(ListFiles.current(spark.sparkContext, spark.sessionState.newHadoopConf(), path)))

  override def load(dataType: DataType): Option[Membership] = version.map(_.broadcast.value) match {
    case Some(list) if holdsRanges => Some(ListSets.ranges(path, list))
    case Some(list) => Some(ListSets.values(path, list, dataType, zone))
    // The analyzer and the optimizer evaluate some expressions themselves, such as those of VALUES.
    case None => pinned(SparkSession.active).load(dataType)
  }
}

/** The `values` of the list with this `number` among an operator's. Until the query runs there are no `rows`. */
private[spark] final case class Joined(number: Int, values: ListValues, rows: Option[Broadcast[AnyRef]] = None)
    extends Members {
  override def function: String = values.function
  override def arguments: Seq[String] = Nil

  /** A value that fails, as an overflow does, is left for the join to meet or not. */
  override def load(dataType: DataType): Option[Membership] = rows.map(_.value).flatMap { list =>
    Derived.from(list, (values, dataType))(Try(values.setOf(list, dataType)).getOrElse(None))
  }
}

private[spark] object Joined {
  def isIn(condition: Expression): Boolean = condition.exists {
    case IsMember(_, _: Joined) => true
    case _ => false
  }

  /** `condition` with the rows of its `lists`. */
  def filled(condition: Expression, lists: Seq[Option[Broadcast[AnyRef]]]): Expression = condition.transform {
    case IsMember(key, joined: Joined) => IsMember(key, joined.copy(rows = lists(joined.number)))
  }
}

/** The SQL functions. */
private[spark] object ListFunctions {
  private type Builder = (Expression, Seq[String]) => Option[Expression]
  private type OfColumns = PartialFunction[Seq[Expression], Expression]

  def register(extensions: SparkSessionExtensions): Unit = {
    def add(name: String, usage: String, ofColumns: OfColumns = PartialFunction.empty)(build: Builder): Unit = {
      def wrong = new IllegalArgumentException(
        s"the call is ${name.toUpperCase(java.util.Locale.ROOT)}$usage")
      val ofTexts = (arguments: Seq[Expression]) => {
        val texts = arguments.drop(1).map { argument =>
          val isText = argument.foldable && argument.dataType.isInstanceOf[StringType]
          Option(if (isText) argument.eval() else null).getOrElse(throw wrong).toString
        }
        arguments.headOption
          .filter(_ => texts.nonEmpty)
          .flatMap(v => build(plain(v), texts))
          .getOrElse(throw wrong)
      }
      val builder = (arguments: Seq[Expression]) => ofColumns.applyOrElse(arguments, ofTexts)
      val info = new ExpressionInfo(classOf[IsMember].getName, name)
      extensions.injectFunction((FunctionIdentifier(name), info, builder))
    }
    def listed(value: Expression, texts: Seq[String], holdsRanges: Boolean) =
      Some(IsMember(value, Listed(texts.head, holdsRanges, SQLConf.get.sessionLocalTimeZone)))
        .filter(_ => texts.size == 1)
    def isAddress(value: Expression) = value.dataType.isInstanceOf[StringType] || value.dataType == BinaryType

    add("value_exist_in_file", "(value, 'path'), of a value that is neither nested nor collated") {
      (value, texts) =>
        listed(value, texts, holdsRanges = false).filter(_ => ValueSet.isComparable(value.dataType))
    }
    add("ip_in_cidr_file", "(address, 'path'), of a string or binary address") { (value, texts) =>
      listed(value, texts, holdsRanges = true).filter(_ => isAddress(value))
    }
    val inColumn: OfColumns = {
      case Seq(value, range) if isAddress(plain(value)) && !range.foldable && range.dataType.isInstanceOf[StringType] =>
        InNetwork(plain(value), range)
    }
    val usage = "(address, 'range', ...) or (address, column), of a string or binary address"
    add("ip_in_cidr", usage, inColumn) { (value, texts) =>
      // Loading the set now reports a bad range while the query is analysed.
      Some(IsMember(value, StatedRanges(texts.toList))).filter(call => isAddress(value) && call.set.nonEmpty)
    }
  }

  /** Gives a bare NULL a type, and takes off the padding that Spark puts on a CHAR column. */
  private def plain(value: Expression): Expression = value match {
    case _ if value.dataType == NullType => Literal(null, StringType)
    case column: Attribute if CharVarcharUtils.getRawType(column.metadata).exists(_.isInstanceOf[CharType]) =>
      StringTrimRight(column)
    case _ => value
  }
}
