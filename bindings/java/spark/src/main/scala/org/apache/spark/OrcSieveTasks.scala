package org.apache.spark

/** Lets another thread work for a task, which only Spark's packages can do. No public interface. */
object OrcSieveTasks {

  /** Makes `task` that of this thread, for file systems and credentials that ask for it. */
  def enter(task: TaskContext): Unit = TaskContext.setTaskContext(task)
}
