package io.orcsieve.spark.read

import scala.util.Try

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.{FileSourceScanExec, SparkPlan, ScalarSubquery => PlannedSubquery}
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec

/** A condition that every row must meet. One that `mayMask` may also run as a Catalyst predicate. */
private[read] final case class Conjunct(condition: Expression, mayMask: Boolean)

/** A native scan, as the operators above it see it. They tell it what they will drop. */
private[read] trait Sievable {

  /** What EXPLAIN shows of the conditions that the operators above will offer. */
  @transient private[read] var shown: Seq[Expression] = Nil
  @transient private var offered: Seq[() => Conjunct] = Nil

  /** Whether the engine's own reader is to read every split. */
  @transient private[read] var isLeftToSpark = false

  /** The columns that a reader returns, in its order. */
  protected def readColumns: Seq[Attribute]

  private[read] def canTest(condition: Expression): Boolean =
    !isLeftToSpark && condition.references.subsetOf(AttributeSet(readColumns)) && !condition.exists {
      case _: Attribute | _: PlannedSubquery => false
      case other => Lineage.isTied(other)
    }

  private[read] def accept(conjunct: () => Conjunct): Unit = offered :+= conjunct

  /** What was offered, bound to the reader's columns, with the results of its subqueries. */
  private[read] def conjuncts: Seq[Conjunct] = offered.map(_.apply()).flatMap { conjunct =>
    val resolved = Try(conjunct.condition.transform { case subquery: PlannedSubquery =>
      // A union that generates code asks for its scans before their filters have waited for this.
      subquery.updateResult()
      Literal(subquery.eval(), subquery.dataType)
    })
    resolved.toOption.map(known => conjunct.copy(condition = BindReferences.bindReference(known, readColumns)))
  }
}

private[read] object Sievable {

  def unapply(plan: SparkPlan): Option[Sievable] = plan match {
    case scan: NativeScanExec => Some(scan)
    case batch: BatchScanExec => Some(batch.scan).collect { case scan: Sievable => scan }
    case _ => None
  }

  /** Whether `plan` is a scan that [[NativeScanRule]] will swap. */
  def isEligible(plan: SparkPlan): Boolean = plan match {
    case scan: FileSourceScanExec =>
      scan.getClass == classOf[FileSourceScanExec] &&
      scan.relation.fileFormat.getClass == classOf[OrcFileFormat] &&
      new Settings(scan.relation.sparkSession, scan.relation.options).isEnabled
    case batch: BatchScanExec => iceberg.IcebergScan.isEligible(batch)
    case _ => false
  }
}
