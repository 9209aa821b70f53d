package io.orcsieve.spark.read

import java.security.PrivilegedExceptionAction
import java.util.concurrent.ThreadFactory

import org.apache.hadoop.security.UserGroupInformation
import org.apache.spark.{OrcSieveTasks, TaskContext}

/** Makes threads that work for the task of the thread that made this, and as its Hadoop user. */
private[read] final class TaskThreads(name: String) extends ThreadFactory {
  private val task = TaskContext.get()
  private val user = UserGroupInformation.getCurrentUser

  override def newThread(work: Runnable): Thread = {
    val inTask: PrivilegedExceptionAction[Unit] = () => {
      OrcSieveTasks.enter(task)
      work.run()
    }
    val thread = new Thread(() => user.doAs(inTask), name)
    thread.setDaemon(true)
    thread
  }
}
