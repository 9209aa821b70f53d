package io.orcsieve.spark.read

import org.apache.spark.SparkConf
import org.apache.spark.network.util.{ByteUnit, JavaUtils}

/** How much native memory one task's scan or write may hold. */
private[spark] object NativeMemory {

  /** Overrides the default. */
  val Setting = "spark.orcsieve.taskMemory"

  private val MinOverheadMebibytes = 384L

  /** A local session has no executor whose overhead could be exceeded, and may have many cores. */
  private val MinLocalBytes = 96L << 20

  /**
   * An equal share, among the tasks that run at once, of half the executor's memory overhead. The
   * JVM's own native memory, and the batch on its way to Spark, have the other half.
   */
  def defaultBytes(conf: SparkConf): Long = {
    val factor = conf.getDouble("spark.executor.memoryOverheadFactor", 0.1)
    val share = (factor * mebibytes(conf.get("spark.executor.memory", "1g"))).toLong
    val overhead = conf.getOption("spark.executor.memoryOverhead").fold(share.max(MinOverheadMebibytes))(mebibytes)
    val bytes = (overhead << 20) / 2 / TaskSlots.count(conf)
    conf.get("spark.master", "") match {
      case TaskSlots.Local(_) => math.max(bytes, MinLocalBytes)
      case _ => bytes
    }
  }

  private def mebibytes(size: String): Long = JavaUtils.byteStringAs(size, ByteUnit.MiB)
}
