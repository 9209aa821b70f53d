package io.orcsieve.spark.read

import org.apache.spark.SparkConf

/** How many tasks run at once in an executor, and so share its memory and connections. */
private[read] object TaskSlots {

  /** The master of a local session, with its count of threads if it gives one. */
  val Local = """local(?:\[([0-9]+|\*).*)?""".r

  def count(conf: SparkConf): Int = math.max(1, cores(conf) / conf.getInt("spark.task.cpus", 1))

  private def cores(conf: SparkConf): Int = {
    val all = Runtime.getRuntime.availableProcessors
    conf.get("spark.master", "") match {
      case Local(null) => 1
      case Local("*") => all
      case Local(threads) => threads.toInt
      case master if master == "yarn" || master.startsWith("k8s") => conf.getInt("spark.executor.cores", 1)
      case _ => conf.getInt("spark.executor.cores", all)
    }
  }
}
