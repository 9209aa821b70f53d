package io.orcsieve.spark.read.iceberg

import java.io.{Closeable, IOException}
import java.nio.ByteBuffer
import java.util.concurrent._

import io.orcsieve.Storage
import io.orcsieve.spark.read.ScanAborted
import org.apache.iceberg.io.{InputFile, IOUtil, RangeReadable, SeekableInputStream}

/**
 * A file of any `FileIO`. Its ranges are fetched at once on `requests`, into the heap, so that a read
 * which is abandoned cannot write to native memory that has been freed.
 */
private final class FileIoStorage(file: InputFile, requests: ExecutorService) extends Storage with Closeable {
  private val idle = new ConcurrentLinkedQueue[SeekableInputStream]
  @volatile private var isClosed = false

  override val name: String = file.location
  override val sizeBytes: Long = file.getLength

  override def readRanges(offsets: Array[Long], buffers: Array[ByteBuffer]): Unit = {
    val fetches = offsets.indices.map { at =>
      val (offset, length) = (offsets(at), buffers(at).remaining)
      val fetch: Callable[Array[Byte]] = () => read(offset, length)
      requests.submit(fetch)
    }
    try for (at <- buffers.indices) buffers(at).put(await(fetches(at)))
    finally fetches.foreach(_.cancel(false))
  }

  /** A connection that has stalled must not keep a task from ending. */
  private def await(fetch: Future[Array[Byte]]): Array[Byte] = {
    var bytes = Option.empty[Array[Byte]]
    while (bytes.isEmpty) {
      ScanAborted.ifCancelled()
      if (isClosed) throw new IOException(s"$name is closed")
      try bytes = Some(fetch.get(FileIoStorage.CheckMillis, TimeUnit.MILLISECONDS))
      catch {
        case _: TimeoutException =>
        case failure: ExecutionException => throw failure.getCause
      }
    }
    bytes.get
  }

  private def read(offset: Long, length: Int): Array[Byte] = {
    val bytes = new Array[Byte](length)
    val stream = Option(idle.poll()).getOrElse(file.newStream())
    try
      stream match {
        case ranges: RangeReadable => if (length > 0) ranges.readFully(offset, bytes)
        case _ =>
          stream.seek(offset)
          IOUtil.readFully(stream, bytes, 0, length)
      }
    finally {
      idle.add(stream)
      if (isClosed) close()
    }
    bytes
  }

  override def close(): Unit = {
    isClosed = true
    Iterator.continually(idle.poll()).takeWhile(_ != null).foreach(_.close())
  }
}

private object FileIoStorage {
  private val CheckMillis = 100L

  /** A task's requests under way. Iceberg's S3 client has 50 connections by default. */
  val Requests = 8
}
