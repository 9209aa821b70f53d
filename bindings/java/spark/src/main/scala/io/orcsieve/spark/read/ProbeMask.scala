package io.orcsieve.spark.read

import java.util.BitSet

import scala.util.control.NonFatal

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.BasePredicate
import org.apache.spark.sql.vectorized.ColumnarBatch

/**
 * Answers a scan's probes with Catalyst predicates. Spark's filter tests every kept row again, so
 * keeping a row is always safe, and it is what happens when testing fails or does not pay.
 *
 * Each of `conjuncts` sees only prepared rows for which those before it are true.
 */
private[read] final class ProbeMask(conjuncts: Array[BasePredicate], prepare: InternalRow => InternalRow) {
  import ProbeMask._

  private var pauseRuns = 0
  private var untestedRuns = 0

  /** The rows to keep. After each dense run, twice as many runs as before are kept untested. */
  def keep(probe: ColumnarBatch): BitSet = {
    val kept = new BitSet(probe.numRows)
    for (start <- 0 until probe.numRows by RunRows) {
      val end = math.min(start + RunRows, probe.numRows)
      if (untestedRuns > 0) {
        untestedRuns -= 1
        kept.set(start, end)
      } else {
        ScanAborted.ifCancelled()
        val isDense = testRun(probe, start, end, kept) > DenseRows
        pauseRuns = if (isDense) math.min(2 * pauseRuns + 1, MaxPauseRuns) else 0
        untestedRuns = pauseRuns
      }
    }
    kept
  }

  /** Adds to `kept` the rows from `start` to `end` that may pass, and counts them. */
  private def testRun(probe: ColumnarBatch, start: Int, end: Int, kept: BitSet): Int = {
    var count = 0
    var row = start
    while (row < end) {
      if (mayPass(probe.getRow(row))) {
        kept.set(row)
        count += 1
      }
      row += 1
    }
    count
  }

  private def mayPass(probed: InternalRow): Boolean =
    try {
      val row = prepare(probed)
      var passed = 0
      while (passed < conjuncts.length && conjuncts(passed).eval(row)) passed += 1
      passed == conjuncts.length
    } catch {
      // A guard that stayed with Spark may remove the row. If none does, Spark's filter throws.
      case NonFatal(_) | _: StackOverflowError => true
    }
}

private object ProbeMask {
  private val RunRows = 1024

  /** A run that keeps more is dense: its row group is read anyway, and its rows tested twice. */
  private val DenseRows = RunRows / 16

  private val MaxPauseRuns = 63
}
