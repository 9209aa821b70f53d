package org.apache.spark

/** What a task's native work needs of Spark, and only Spark's packages can reach. No public interface. */
object OrcSieveTasks {

  /** Makes `task` that of this thread, for file systems and credentials that ask for it. */
  def enter(task: TaskContext): Unit = TaskContext.setTaskContext(task)

  def stopIfKilled(task: TaskContext): Unit = task.killTaskIfInterrupted()

  /** For `input_file_name()` and its like. */
  def setInputFile(path: String, start: Long, length: Long): Unit = rdd.InputFileBlockHolder.set(path, start, length)

  /** One of the executor's local folders, by chance, as for Spark's own spills. */
  def spillFolder: String = SparkEnv.get.blockManager.diskBlockManager.createTempLocalBlock()._2.getParent

  def countSpill(task: TaskContext, bytes: Long): Unit = task.taskMetrics().incDiskBytesSpilled(bytes)
}
