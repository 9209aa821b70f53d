package io.orcsieve.spark.read

import io.orcsieve.spark.Warnings
import io.orcsieve.spark.read.Settings.ExtraFilter
import org.apache.spark.sql.{AnalysisException, SparkSession}
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.expressions.{Attribute, AttributeMap, Expression}
import org.apache.spark.sql.catalyst.parser.ParseException
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.execution.command._

/** Makes `orc.sql.filter` a filter of the plan, which therefore holds whichever reader runs. */
private[read] final class ExtraFilters(spark: SparkSession) {

  /** The analysed condition for `table`, over `columns`, if one applies to it. */
  def condition(table: OrcTable, columns: Seq[Attribute]): Option[Expression] = {
    val found = table.filter(spark).flatMap { text =>
      try Some(analyse(text, table, columns))
      catch {
        // A session's filter is meant for some tables, and a query may join them to others.
        case error: AnalysisException if table.optionFilter.isEmpty && lacksColumn(error) =>
          val names = columns.map(_.name).take(5).mkString(", ")
          Warnings.once(
            s"extra filter ${text.hashCode} $names",
            s"$ExtraFilter is not applied to the table ($names ...), which lacks a column of it")
          None
      }
    }
    if (found.nonEmpty && table.hasConnector) {
      throw new UnsupportedOperationException(
        s"$ExtraFilter cannot be applied to a table that has a connector of its own; use WHERE")
    }
    found
  }

  /** Those of `rows` that pass the filter for `table`. They are its leaf, or a cache of it. */
  def filtered(table: OrcTable, rows: LogicalPlan): LogicalPlan =
    condition(table, rows.output).fold(rows) { found =>
      // The tables of the filter's own subqueries would take the filter again, without end.
      val filter = Filter(found, StandIn(rows.output, rows.isStreaming)).transformUpWithSubqueries {
        case OrcTable(inner) => inner.withoutFilter
      }
      // The query is past the optimizer's first steps, without which some expressions cannot run.
      spark.sessionState.optimizer.execute(filter).transformUp { case _: StandIn => rows }
    }

  /** All sessions share a table's statistics, so they must not be of the rows that one session sees. */
  def refuseStatistics(plan: LogicalPlan): Unit = if (Settings.extraFilter(spark, None).nonEmpty) {
    val wouldBeFiltered = plan match {
      case command: AnalyzeTableCommand => !command.noScan && takesSessionFilter(command.tableIdent)
      case command: AnalyzePartitionCommand => !command.noscan && takesSessionFilter(command.tableIdent)
      case command: AnalyzeColumnCommand => takesSessionFilter(command.tableIdent)
      case command: AnalyzeTablesCommand => !command.noScan
      case _ => false
    }
    if (wouldBeFiltered) {
      throw new UnsupportedOperationException(s"ANALYZE would count only the rows that pass $ExtraFilter; RESET it first")
    }
  }

  private def takesSessionFilter(name: TableIdentifier): Boolean =
    spark.table(name.quotedString).queryExecution.analyzed.exists {
      case leaf @ OrcTable(table) => table.optionFilter.isEmpty && condition(table, leaf.output).nonEmpty
      case _ => false
    }

  private def analyse(text: String, table: OrcTable, columns: Seq[Attribute]): Expression = {
    val state = spark.sessionState
    // The analyzer has taken the length off each CHAR column, and pads its values further up.
    val typed = columns.map { column =>
      table.declared.find(_.name == column.name).fold(column)(field => column.withMetadata(field.metadata))
    }
    val analysed = state.executePlan(Filter(parse(text), LocalRelation(typed))).analyzed
    val padded = AttributeMap(columns.zip(typed).map { case (column, withLength) =>
      column -> (if (state.conf.readSideCharPadding) CharVarcharUtils.addPaddingForScan(withLength) else column)
    })
    val resolved = analysed.collectFirst { case Filter(found, _) => found }.get
    resolved.transformUp { case column: Attribute => padded.getOrElse(column, column) }
  }

  /** Spark's own message would quote the query, and not the filter. */
  private def parse(text: String): Expression =
    try spark.sessionState.sqlParser.parseExpression(text)
    catch { case _: ParseException => throw new IllegalArgumentException(s"$ExtraFilter has a syntax error: $text") }

  private def lacksColumn(error: AnalysisException) = error.errorClass.exists(_.startsWith("UNRESOLVED_COLUMN"))
}

/** Takes a table's place while its filter is optimised alone, which would fix the columns to be read. */
private final case class StandIn(output: Seq[Attribute], override val isStreaming: Boolean) extends LeafNode {
  override def computeStats(): Statistics = Statistics(conf.defaultSizeInBytes)
}
