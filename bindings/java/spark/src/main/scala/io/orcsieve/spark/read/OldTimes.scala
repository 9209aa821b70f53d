package io.orcsieve.spark.read

import java.time.{LocalDate, ZoneId, ZoneOffset}
import java.util.Collections

import io.orcsieve.{ColumnPath, OrcFile, Predicate, ScanOptions}
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.orc.{OrcFile => JavaOrc}
import org.apache.spark.sql.types.{DataType, DateType, StructType, TimestampType}

/**
 * Finds the old dates and timestamps on which the native reader and the engine's differ.
 * Statistics usually show, without a read, that a split has none.
 */
private[read] final class OldTimes(wanted: StructType, columns: StoredColumns, file: OrcFile, split: ScanOptions) {
  import OldTimes._

  /** Throws [[Unsupported]] if there may be one. */
  def refuseAny(path: Path, conf: Configuration): Unit = {
    // Spark corrects for the zone's local mean time.
    if (!ZoneId.systemDefault.getRules.isFixedOffset && mayHold(Set(TimestampType), None, StandardTime)) {
      throw new Unsupported("outside UTC, it may have timestamps before 1900")
    }
    if (mayPrecedeReform) {
      val reader = JavaOrc.createReader(path, JavaOrc.readerOptions(conf))
      val differs =
        // Spark goes by way of the hybrid calendar, which lacks ten days of October 1582.
        try if (reader.writerUsedProlepticGregorian) mayHold(Times, Some(ReformStart), ReformEnd)
        // It takes a file that names no calendar to be hybrid, whatever wrote it.
        else !file.describe().hasHybridCalendar
        finally reader.close()
      if (differs) throw new Unsupported("it may have dates before 1583 that are not in the hybrid calendar")
    }
  }

  /** Whether there may be a date or timestamp from before the Gregorian calendar. */
  def mayPrecedeReform: Boolean = mayHold(Times, None, ReformEnd)

  /** No predicate reaches into an array or a map, so any such value there may be in the range. */
  private def mayHold(types: Set[DataType], from: Option[LocalDate], until: LocalDate): Boolean = {
    def holds(dataType: DataType): Boolean =
      types(columns.storedAs(dataType)) || FileColumns.children(dataType).exists(holds)
    def tests(dataType: DataType, path: Vector[Int]): Seq[Option[Predicate]] = dataType match {
      case struct: StructType => struct.indices.flatMap(at => tests(struct(at).dataType, path :+ at))
      case _ if types(columns.storedAs(dataType)) =>
        def value(day: LocalDate) = if (dataType == DateType) day else day.atStartOfDay.toInstant(ZoneOffset.UTC)
        val column = columns.path(path)
        val bounds = column.lessThan(value(until)) :: from.map(day => column.greaterOrEqual(value(day))).toList
        Seq(Some(Predicate.and(bounds: _*)))
      case _ => if (holds(dataType)) Seq(None) else Nil
    }
    val all = wanted.indices.filter(columns.isStored).flatMap(at => tests(wanted(at).dataType, Vector(at)))
    all.contains(None) || all.nonEmpty && matches(Predicate.or(all.flatten: _*))
  }

  private def matches(test: Predicate): Boolean = {
    val options = split.withFilter(test).withColumns(Collections.emptyList[ColumnPath]).withSetting("limit", 1)
    val scan = file.scan(options)
    try Option(scan.next()).map(_.close()).nonEmpty
    finally scan.close()
  }
}

/** Each bound has a margin for the zone. */
private object OldTimes {
  val Times: Set[DataType] = Set(DateType, TimestampType)
  val ReformStart: LocalDate = LocalDate.of(1582, 10, 3)
  val ReformEnd: LocalDate = LocalDate.of(1582, 10, 17)
  val StandardTime: LocalDate = LocalDate.of(1900, 1, 3)
}
