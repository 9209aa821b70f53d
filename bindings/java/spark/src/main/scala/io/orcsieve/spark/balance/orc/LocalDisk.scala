package io.orcsieve.spark.balance.orc

import java.nio.file.Files

import org.apache.hadoop.fs.{FileSystem, LocalFileSystem, Path, RawLocalFileSystem}
import org.apache.hadoop.fs.permission.FsPermission

/**
 * Hadoop's local disk, but for how it sets permissions. Without its native library, Hadoop starts a `chmod` process for
 * each new file and folder, which takes longer than to encode a small file.
 */
private final class LocalDisk extends RawLocalFileSystem {

  override def setPermission(path: Path, permission: FsPermission): Unit = {
    val file = pathToFile(path).toPath
    val inherited = Files.getAttribute(file, LocalDisk.Mode).asInstanceOf[Int] & LocalDisk.SetGroupId
    val _ = Files.setAttribute(file, LocalDisk.Mode, inherited | permission.toShort)
  }
}

private[orc] object LocalDisk {
  private val Mode = "unix:mode"

  /** `chmod` leaves this bit of a folder alone. */
  private val SetGroupId = 0x400

  /** Hive's differs from Hadoop's only in how it renames. */
  private val Known = Set(classOf[LocalFileSystem].getName, "org.apache.hadoop.hive.ql.io.ProxyLocalFileSystem")

  /** A file system that creates the same files as `usual`. */
  def insteadOf(usual: FileSystem): FileSystem = usual match {
    case _: LocalFileSystem if Known(usual.getClass.getName) =>
      val quicker = new LocalFileSystem(new LocalDisk)
      quicker.setConf(usual.getConf)
      quicker.initialize(usual.getUri, usual.getConf)
      quicker
    case _ => usual
  }
}
