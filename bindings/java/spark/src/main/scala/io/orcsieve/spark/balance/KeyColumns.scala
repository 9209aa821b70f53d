package io.orcsieve.spark.balance

import io.orcsieve.{HeapColumns, RowBuffer, Sampler, SamplerOptions, Summary, Type}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.types._

/**
 * Carries keys, which are the leading `fields` of Spark's rows, to the sampler and the router. It
 * refuses a field that cannot be a key.
 */
private[balance] final class KeyColumns(fields: List[StructField], partitionColumns: Int, options: SamplerOptions)
    extends Serializable {
  import KeyColumns._

  val schema: Type = Type.parseSchema(fields.map(fieldText).mkString("struct<", ",", ">"))

  private val setters: Array[Setter] = fields.toArray.zipWithIndex.map { case (field, column) =>
    setter(field.dataType, column, isPartition = column < partitionColumns)
  }

  def newBuffer(): RowBuffer = new RowBuffer(schema)

  def emptySummary(): Summary = summarize(Iterator.empty)

  /** Each of `batches` has just the keys. */
  def summarize(batches: Iterator[HeapColumns]): Summary = {
    val sampler = new Sampler(schema, options)
    try {
      batches.foreach(_.sample(sampler, schema, partitionColumns))
      sampler.finish()
    } finally sampler.close()
  }

  /**
   * @param stride
   *   how many rows each of `rows` stands for
   * @param inspect
   *   sees each batch of keys, with their numbers for hashes
   */
  def summarizeSample(rows: Iterator[InternalRow], stride: Long, inspect: RowBuffer => Unit): Summary = {
    val sampler = new Sampler(schema, options)
    try {
      val buffer = newBuffer()
      var count = 0L
      while (rows.hasNext) {
        buffer.clear()
        while (buffer.rowCount < BatchRows && rows.hasNext) {
          setKey(buffer, rows.next())
          buffer.setHash(count).endRow()
          count += 1
        }
        sampler.update(buffer)
        inspect(buffer)
      }
      sampler.finishScaled(count * stride)
    } finally sampler.close()
  }

  /** Adds the key of `row`, and the hash that follows it. */
  def addHashed(buffer: RowBuffer, row: InternalRow): Unit = {
    setKey(buffer, row)
    buffer.setHash(row.getLong(setters.length)).endRow()
  }

  private def setKey(buffer: RowBuffer, row: InternalRow): Unit = {
    var column = 0
    while (column < setters.length) {
      if (!row.isNullAt(column)) setters(column).apply(buffer, row)
      column += 1
    }
  }
}

private[balance] object KeyColumns {
  final val BatchRows = 4096

  /** Copies one column's value, which is not null. */
  private type Setter = (RowBuffer, InternalRow) => Any

  private def fieldText(field: StructField): String = {
    val typeText = field.dataType match {
      case TimestampType => "timestamp with local time zone"
      case TimestampNTZType => "timestamp"
      // A collated string does not equal `StringType`, and is not in the order of its bytes.
      // One that states the default collation equals it, but has another name.
      case StringType => "string"
      case BooleanType | _: NumericType | BinaryType | DateType => field.dataType.simpleString
      case other =>
        throw new IllegalArgumentException(
          s"column ${Type.quote(field.name)} cannot be a key: its type is ${other.sql}")
    }
    s"${Type.quote(field.name)}:$typeText"
  }

  private def setter(dataType: DataType, column: Int, isPartition: Boolean): Setter = dataType match {
    case BooleanType => (buffer, row) => buffer.setBoolean(column, row.getBoolean(column))
    case ByteType => (buffer, row) => buffer.setLong(column, row.getByte(column).toLong)
    case ShortType => (buffer, row) => buffer.setLong(column, row.getShort(column).toLong)
    case IntegerType | DateType => (buffer, row) => buffer.setLong(column, row.getInt(column).toLong)
    case FloatType => (buffer, row) => buffer.setDouble(column, row.getFloat(column).toDouble)
    case DoubleType => (buffer, row) => buffer.setDouble(column, row.getDouble(column))
    case decimal: DecimalType =>
      (buffer, row) =>
        buffer.setDecimal(column, row.getDecimal(column, decimal.precision, decimal.scale).toJavaBigDecimal)
    case StringType =>
      (buffer, row) => {
        val text = row.getUTF8String(column).getBytes
        // The empty string shares its folder with null, so it is the same key.
        if (text.length > 0 || !isPartition) buffer.setBytes(column, text, 0, text.length)
      }
    case BinaryType =>
      (buffer, row) => {
        val bytes = row.getBinary(column)
        buffer.setBytes(column, bytes, 0, bytes.length)
      }
    case _ => (buffer, row) => buffer.setLong(column, row.getLong(column))
  }
}
