package io.orcsieve.spark.index

import org.apache.spark.sql.{Row, SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, ExpressionInfo}
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.execution.command.LeafRunnableCommand
import org.apache.spark.sql.types.StringType

/** `SELECT * FROM orcsieve_index('path', 'column', ...)`. As a command it runs once, and not under EXPLAIN. */
private[spark] final case class IndexCommand(path: String, columns: Seq[String], override val output: Seq[Attribute])
    extends LeafRunnableCommand {

  override def run(spark: SparkSession): Seq[Row] =
    BuildIndex.run(spark, path, columns.toArray).toArray(new Array[Row](0)).toVector
}

private[spark] object IndexCommand {
  private val Name = "orcsieve_index"

  def register(extensions: SparkSessionExtensions): Unit = {
    val info = new ExpressionInfo(classOf[IndexCommand].getName, Name)
    extensions.injectTableFunction((FunctionIdentifier(Name), info, of))
  }

  private def of(arguments: Seq[Expression]): IndexCommand = {
    def wrong = new IllegalArgumentException("the call is ORCSIEVE_INDEX('path', 'column', ...)")
    val texts = arguments.map { argument =>
      val isText = argument.foldable && argument.dataType.isInstanceOf[StringType]
      Option(if (isText) argument.eval() else null).getOrElse(throw wrong).toString
    }
    IndexCommand(texts.headOption.getOrElse(throw wrong), texts.tail, DataTypeUtils.toAttributes(BuildIndex.Result))
  }
}
