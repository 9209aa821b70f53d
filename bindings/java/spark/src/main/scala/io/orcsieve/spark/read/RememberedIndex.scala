package io.orcsieve.spark.read

import java.io.Closeable
import java.nio.ByteBuffer

import scala.collection.mutable

import io.orcsieve.{FileSystem, Storage}
import io.orcsieve.FileSystem.Entry

/**
 * An index's files for one look-up, which is made in several calls. What the first has listed and
 * read costs the next no request. That is safe, since a segment is never written twice.
 */
private[read] final class RememberedIndex(storage: FileSystem) extends FileSystem {
  private val listings = mutable.Map.empty[String, java.util.List[Entry]]
  private val ranges = mutable.Map.empty[(Entry, Long, Int), Array[Byte]]
  private var freeBytes = RememberedIndex.MaxBytes

  override def file(path: String): Entry = storage.file(path)

  override def list(folder: String): java.util.List[Entry] = listings.getOrElseUpdate(folder, storage.list(folder))

  override def open(segment: Entry): Storage = new Segment(segment, orListAgain(storage.open(segment)))

  /** After a failure, the library looks whether a builder has replaced the segment. */
  private def orListAgain[T](work: => T): T =
    try work
    catch {
      case failure: Exception =>
        listings.clear()
        throw failure
    }

  private final class Segment(entry: Entry, opened: Storage) extends Storage with Closeable {
    override def name: String = opened.name
    override def sizeBytes: Long = opened.sizeBytes
    override def hasCheapRequests: Boolean = opened.hasCheapRequests

    override def readRanges(offsets: Array[Long], buffers: Array[ByteBuffer]): Unit = {
      val keys = offsets.indices.map(at => (entry, offsets(at), buffers(at).remaining))
      val (known, unknown) = keys.indices.partition(at => ranges.contains(keys(at)))
      for (at <- known) buffers(at).put(ranges(keys(at)))
      val views = unknown.map(buffers(_).duplicate())
      if (unknown.nonEmpty) orListAgain(opened.readRanges(unknown.map(offsets).toArray, unknown.map(buffers).toArray))
      for ((at, view) <- unknown.zip(views) if view.remaining <= freeBytes) {
        val bytes = new Array[Byte](view.remaining)
        view.get(bytes)
        ranges(keys(at)) = bytes
        freeBytes -= bytes.length
      }
    }

    override def close(): Unit = opened match {
      case file: Closeable => file.close()
      case _ =>
    }
  }
}

private object RememberedIndex {
  private val MaxBytes = 32 << 20
}
