package io.orcsieve.spark.read

import java.io.Closeable
import java.nio.ByteBuffer
import java.util.Collections
import java.util.concurrent.ThreadFactory

import io.orcsieve.{FileSystem, FileTask, OrcFile, Scan, ScanOptions, Storage}
import io.orcsieve.FileSystem.Entry
import io.orcsieve.hadoop.HadoopStorage

/** One version of a file, whose tail has been read. With `rowGroups`, only those are scanned. */
private[read] final class OpenFile(
    storage: Storage with Closeable,
    file: OrcFile,
    rowGroups: Option[Array[Long]],
    rowsLeftOut: Array[Long] = Array.emptyLongArray)
    extends Closeable {
  val rows: Long = file.rowCount()
  val sizeBytes: Long = storage.sizeBytes
  val isRemote: Boolean = !storage.hasCheapRequests

  def scan(options: ScanOptions): Scan =
    if (rowsLeftOut.isEmpty) file.scanRowGroups(rowGroups.orNull, options) else scanFrom(0, options)

  /** Nothing that a scan has found may be used before this has passed. */
  def checkUnchanged(): Unit = storage match {
    case hadoop: HadoopStorage => hadoop.checkUnchanged()
    // Any other is of an Iceberg table, whose files never change.
    case _ =>
  }

  /** Only a file task can name a first row, or leave rows out. */
  def scanFrom(firstRow: Long, options: ScanOptions): Scan = {
    // A scan would close the storage itself.
    val borrowed = new Storage {
      override def name: String = storage.name
      override def sizeBytes: Long = storage.sizeBytes
      override def hasCheapRequests: Boolean = storage.hasCheapRequests
      override def readRanges(offsets: Array[Long], buffers: Array[ByteBuffer]): Unit =
        storage.readRanges(offsets, buffers)
    }
    val onlyThis = new FileSystem {
      override def file(path: String): Entry = null
      override def list(folder: String): java.util.List[Entry] = null
      override def open(entry: Entry): Storage = borrowed
    }
    val rest = new FileTask(Entry.file(storage.name, sizeBytes)).withFirstRow(firstRow).withRowsLeftOut(rowsLeftOut: _*)
    val task = rowGroups.fold(rest)(rest.withRowGroups(_: _*))
    Scan.open(onlyThis, file.schema(options), Collections.singletonList(task), options)
  }

  override def close(): Unit = {
    file.close()
    storage.close()
  }
}

private[read] object OpenFile {

  /** Of a remote split, and as far as its memory allows. */
  private val StripesAtOnce = 8

  /** Reads the tail for `start`. Unless that gives a scan, which then owns them, the file and `storage` are closed. */
  def using[T](storage: Storage with Closeable, threads: ThreadFactory)(start: OrcFile => Option[T]): Option[T] = {
    var (file, started) = (Option.empty[OrcFile], Option.empty[T])
    try {
      file = Some(OrcFile.open(storage, StripesAtOnce, threads))
      started = start(file.get)
      started
    } finally {
      if (started.isEmpty) {
        file.foreach(_.close())
        storage.close()
      }
    }
  }
}
