package io.orcsieve.spark.read

import java.util.Arrays

import io.orcsieve.{Batch, Predicate, ScanOptions}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression}
import org.apache.spark.sql.execution.vectorized.{ColumnVectorUtils, ConstantColumnVector}
import org.apache.spark.sql.types.{DataType, StructType}
import org.apache.spark.sql.vectorized.{ColumnarBatch, ColumnVector}

/** What to ask of one file, where its batches go, and what answers its probes. */
private[read] final case class SplitPlan(options: ScanOptions, output: Vectors, probes: Option[(Vectors, ProbeMask)])

private[read] object SplitPlan {

  /** The options of every scan. ORC's wall-clock timestamps are taken to be in `zone`. */
  def baseOptions(zone: String, memoryBytes: Long): ScanOptions = new ScanOptions()
    .withSetting("case_sensitive", true)
    .withSetting("timestamp_unit", "us")
    .withSetting("like_apache_orc", true)
    .withSetting("time_zone", zone)
    .withSetting("memory_bytes", memoryBytes)

  /** Gives `schema`, to which `conjuncts` are bound. `constants` has the columns that are not stored. */
  def of(
      schema: StructType,
      conjuncts: Seq[Conjunct],
      columns: StoredColumns,
      constants: InternalRow,
      fileRows: Long,
      unfiltered: ScanOptions): SplitPlan = {
    val result = schema.zipWithIndex.map { case (field, at) => BoundReference(at, field.dataType, true) }
    val filter = new FileFilter(conjuncts, result, columns, constants, fileRows)
    var options = unfiltered.withFilter(Predicate.and(filter.predicates: _*))
    if (filter.mask.nonEmpty) options = options.withMaskColumns(Arrays.asList(filter.maskPaths: _*))
    def vectors(inputs: Seq[Expression]) = new Vectors(inputs, columns, constants)
    SplitPlan(options, vectors(result), filter.mask.map(vectors(filter.maskInputs) -> _))
  }
}

/** A batch of `inputs`. The scan gives those that the file stores; `constants` has the others. */
private[read] final class Vectors(inputs: Seq[Expression], columns: StoredColumns, constants: InternalRow) {
  private val vectors = inputs.map(vectorOf).toArray
  private val stored = vectors.collect { case vector: HeapVector => vector }
  private val batch = new ColumnarBatch(vectors)

  private def vectorOf(input: Expression): ColumnVector = input match {
    case BoundReference(ordinal, dataType, _) if !columns.isStored(ordinal) => constant(constants, ordinal, dataType)
    case _ => new HeapVector(input.dataType)
  }

  private def constant(row: InternalRow, ordinal: Int, dataType: DataType): ConstantColumnVector = {
    val vector = new ConstantColumnVector(Int.MaxValue, dataType)
    dataType match {
      case struct: StructType if !row.isNullAt(ordinal) =>
        val fields = row.getStruct(ordinal, struct.length)
        for (at <- struct.indices) vector.setChild(at, constant(fields, at, struct(at).dataType))
      case _ => ColumnVectorUtils.populate(vector, row, ordinal)
    }
    vector
  }

  /** Closes `native`. */
  def take(native: Batch): ColumnarBatch =
    try {
      for (at <- stored.indices) stored(at).load(native.column(at))
      batch.setNumRows(native.rowCount)
      batch
    } finally native.close()
}
