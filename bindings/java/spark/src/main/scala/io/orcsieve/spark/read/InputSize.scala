package io.orcsieve.spark.read

import scala.annotation.nowarn

import org.apache.hadoop.fs.FileSystem

/**
 * Spark takes a task's input size from Hadoop's counters for the task's thread, and remote files
 * are read on other threads. Their bytes go on a counter that belongs to no file system.
 */
private[read] object InputSize {

  /** Spark sums these counters, and not those that replace them. */
  @nowarn("cat=deprecation")
  private val Counter = FileSystem.getStatistics("orcsieve", classOf[FileSystem])

  def add(bytes: Long): Unit = Counter.incrementBytesRead(bytes)
}
