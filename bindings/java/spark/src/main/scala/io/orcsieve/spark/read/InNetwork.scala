package io.orcsieve.spark.read

import java.util.concurrent.ConcurrentHashMap

import org.apache.spark.sql.catalyst.expressions.{BinaryExpression, Expression, Predicate}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.unsafe.types.UTF8String

/** `IP_IN_CIDR` of an address and a range that differs from row to row; null if either is. */
private[spark] final case class InNetwork(left: Expression, right: Expression) extends BinaryExpression with Predicate {

  /** A join asks about each range again for every address, and parsing one is a native call. */
  @transient private lazy val parsed = new ConcurrentHashMap[UTF8String, Membership]

  def test(address: Any, range: UTF8String): Boolean =
    Option(parsed.get(range)).getOrElse(parse(range)).contains(address)

  private def parse(range: UTF8String): Membership = {
    val set = ListSets.statedRanges(Seq(range.toString))
    if (parsed.size < InNetwork.MaxParsed) parsed.put(range.copy(), set)
    set
  }

  override protected def nullSafeEval(address: Any, range: Any): Any = test(address, range.asInstanceOf[UTF8String])

  override protected def doGenCode(context: CodegenContext, code: ExprCode): ExprCode = {
    val self = context.addReferenceObj("inNetwork", this)
    defineCodeGen(context, code, (address, range) => s"$self.test($address, $range)")
  }

  override protected def withNewChildrenInternal(address: Expression, range: Expression): InNetwork =
    InNetwork(address, range)

  override def prettyName: String = "ip_in_cidr"
}

private[spark] object InNetwork {
  private val MaxParsed = 100000
}
