package io.orcsieve.spark.read

/** Where a split's scan is started, and with how much native memory. */
private[read] trait ScanPlace {
  def memoryBytes: Long

  /** Throws [[ScanAborted]] if the scan is no longer wanted. */
  def check(): Unit

  /** Catalyst's expressions, with the UDFs in them, are for the task's thread alone. */
  def onTaskThread[T](work: => T): T

  /** If the scan has only a part of the task's memory, frees the rest and gives the size of the whole. */
  def widen(): Option[Long]
}

/** On the task's thread when the split is reached, with all the task's memory. */
private[read] final class InTurn(val memoryBytes: Long) extends ScanPlace {
  override def check(): Unit = ScanAborted.ifCancelled()
  override def onTaskThread[T](work: => T): T = work
  override def widen(): Option[Long] = None
}
