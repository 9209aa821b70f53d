package io.orcsieve.spark.read

import org.apache.spark.SparkConf
import org.apache.spark.network.util.{ByteUnit, JavaUtils}

/** How much native memory one task's scan may hold. */
private[read] object NativeMemory {

  /** Overrides the default. */
  val Setting = "spark.orcsieve.taskMemory"

  private val MinOverheadMebibytes = 384L

  /** A local session has no executor whose overhead could be exceeded, and may have many cores. */
  private val MinLocalBytes = 96L << 20

  private val Local = """local(?:\[([0-9]+|\*).*)?""".r

  /**
   * An equal share, among the tasks that run at once, of half the executor's memory overhead. The
   * JVM's own native memory, and the batch on its way to Spark, have the other half.
   */
  def defaultBytes(conf: SparkConf): Long = {
    val factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)
    val share = (factor * mebibytes(conf.get("spark.executor.memory", "1g"))).toLong
    val overhead = conf.getOption("spark.executor.memoryOverhead").fold(share.max(MinOverheadMebibytes))(mebibytes)
    val tasks = math.max(1, cores(conf) / conf.getInt("spark.task.cpus", 1))
    val bytes = (overhead << 20) / 2 / tasks
    conf.get("spark.master", "") match {
      case Local(_) => math.max(bytes, MinLocalBytes)
      case _ => bytes
    }
  }

  private def mebibytes(size: String): Long = JavaUtils.byteStringAs(size, ByteUnit.MiB)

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
