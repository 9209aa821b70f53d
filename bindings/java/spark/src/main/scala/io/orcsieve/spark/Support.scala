package io.orcsieve.spark

import java.util.ResourceBundle
import java.util.concurrent.{ConcurrentHashMap, TimeUnit}

import org.apache.spark.SPARK_VERSION
import org.slf4j.LoggerFactory

/** The connector calls Spark's internals, which differ between releases and between vendors. */
private[spark] object Support {

  /** The releases of Spark that this jar is for, such as `4.1`. */
  private val Line = ResourceBundle.getBundle("io.orcsieve.spark.build").getString("spark.line")

  /** Whether this jar was built for the running Spark. If not, it warns. */
  def isKnownSpark: Boolean = {
    val isKnown = SPARK_VERSION.startsWith(Line + ".")
    if (!isKnown) {
      Warnings.once("version", s"switched off: this jar is for Spark $Line, not $SPARK_VERSION")
    }
    isKnown
  }

  private val RetryNanos = TimeUnit.MINUTES.toNanos(1)
  @volatile private var failedLoad: Option[(Long, LinkageError)] = None

  /** Each try unpacks the library, so a failure stands for a while. */
  def loadLibrary(): Unit = {
    for ((at, error) <- failedLoad if System.nanoTime - at < RetryNanos) throw error
    try io.orcsieve.OrcSieve.load()
    catch {
      case error: LinkageError =>
        failedLoad = Some(System.nanoTime -> error)
        throw error
    }
  }

  /** `work`, or with a warning `stock` if a class, a method or the native library is missing. */
  def orElse[T](stock: => T)(work: => T): T =
    try work
    catch {
      case error: LinkageError =>
        Warnings.once("linkage", s"leaving the work to Spark: $error")
        stock
    }
}

/** Warnings that would otherwise come for every query or file. */
private[spark] object Warnings {
  private val Given = ConcurrentHashMap.newKeySet[String]()

  /** Logs `message`, unless this JVM has already warned about `topic`. */
  def once(topic: String, message: String): Unit =
    if (Given.add(topic)) LoggerFactory.getLogger("io.orcsieve.spark").warn(s"orcsieve: $message")
}
