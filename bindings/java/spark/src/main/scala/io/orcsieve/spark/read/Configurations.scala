package io.orcsieve.spark.read

import java.io.DataOutput

import org.apache.hadoop.conf.Configuration
import org.apache.spark.SparkContext
import org.apache.spark.broadcast.Broadcast

/**
 * A configuration that is cheap for Spark's reader to broadcast. Hadoop's own gzips, entry by entry,
 * the name of the file that each came from, which is a good part of the time of a short query.
 */
private[read] final class QuickConfiguration(original: Configuration) extends Configuration(original) {

  override def write(output: DataOutput): Unit = {
    val entriesOnly = new QuickConfiguration(new Configuration(false))
    entriesOnly.takeEntries(getProps)
    entriesOnly.writeAsHadoopDoes(output)
  }

  private def takeEntries(entries: java.util.Properties): Unit =
    entries.forEach((name, value) => getProps.put(name, value))

  private def writeAsHadoopDoes(output: DataOutput): Unit = super.write(output)
}

/** Hadoop's settings for the native reader on the executors, as names and values in turn. */
private[spark] final class SharedConfiguration(entries: Broadcast[Array[String]]) extends Serializable {
  def value: Configuration = {
    val pairs = entries.value
    Derived.from(pairs, classOf[Configuration]) {
      val conf = new Configuration(false)
      for (at <- pairs.indices by 2) conf.set(pairs(at), pairs(at + 1))
      conf
    }
  }
}

private[spark] object SharedConfiguration {
  def apply(spark: SparkContext, conf: Configuration): SharedConfiguration = {
    val pairs = Array.newBuilder[String]
    conf.forEach(entry => pairs += entry.getKey += entry.getValue)
    new SharedConfiguration(spark.broadcast(pairs.result()))
  }
}
