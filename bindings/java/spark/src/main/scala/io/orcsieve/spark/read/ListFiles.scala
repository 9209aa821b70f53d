package io.orcsieve.spark.read

import java.util.{Arrays, LinkedHashMap}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileStatus, FileSystem, Path}
import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.SparkContext
import org.apache.spark.broadcast.Broadcast

/** A list's bytes, and when the driver first read them. */
private[spark] final case class ListVersion(broadcast: Broadcast[Array[Byte]], readAtNanos: Long)

/**
 * Files of one value a line. The driver reads a list and broadcasts its bytes, so that all tasks of
 * a query see one version, and each executor parses that once.
 */
private[read] object ListFiles {
  private val MaxKept = 32
  private val MaxBytes = Int.MaxValue - 8

  /** A file this young could change again within one tick of its file system's clock. */
  private val SettlingMillis = 2000

  private final class Entry(val modified: Long, val isSettled: Boolean, val bytes: Array[Byte], val version: ListVersion) {
    def isCurrent(status: FileStatus): Boolean =
      isSettled && modified == status.getModificationTime && bytes.length == status.getLen
  }

  /** By application, user and path. The least recently used comes first. */
  private val Kept = new LinkedHashMap[(String, String, Path), Entry](16, 0.75f, true)

  /** The list as it is now: the same version as the last time, unless it has changed. */
  def current(spark: SparkContext, conf: Configuration, name: String): ListVersion = {
    val path = new Path(name)
    val fileSystem = path.getFileSystem(conf)
    val status = fileSystem.getFileStatus(path)
    if (status.isDirectory || status.getLen > MaxBytes) {
      throw new IllegalArgumentException(s"$name: a list must be one file, of under 2 GiB")
    }
    val key = (spark.applicationId, UserGroupInformation.getCurrentUser.getUserName, status.getPath)
    val old = Kept.synchronized(Option(Kept.get(key)))
    val entry = old.filter(_.isCurrent(status)).getOrElse(reload(spark, fileSystem, path, status, old))
    Kept.synchronized {
      Kept.put(key, entry)
      if (Kept.size > MaxKept) Kept.remove(Kept.keySet.iterator.next())
    }
    entry.version
  }

  private def reload(spark: SparkContext, files: FileSystem, path: Path, status: FileStatus, old: Option[Entry]) = {
    val modified = status.getModificationTime
    val isSettled = System.currentTimeMillis - modified > SettlingMillis
    val bytes = new Array[Byte](status.getLen.toInt)
    val input = files.open(path)
    try input.readFully(bytes)
    finally input.close()
    old.filter(entry => Arrays.equals(entry.bytes, bytes)) match {
      case Some(same) => new Entry(modified, isSettled, same.bytes, same.version)
      case None => new Entry(modified, isSettled, bytes, ListVersion(spark.broadcast(bytes), System.nanoTime))
    }
  }
}
