package io.orcsieve.spark.read

import org.apache.spark.network.util.JavaUtils
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap

/** The settings of one read: its own option, or else the session's, or else Hadoop's. */
private[spark] final class Settings(spark: SparkSession, readerOptions: Map[String, String]) {
  private val options = CaseInsensitiveMap(readerOptions)

  private def get(names: String*): Option[(String, String)] = {
    val places = Seq[String => Option[String]](
      options.get,
      name => Option(spark.sessionState.conf.getConfString(name, null)),
      name => Option(spark.sparkContext.hadoopConfiguration.get(name)))
    val found = for (place <- places; name <- names; value <- place(name)) yield name -> value.trim
    found.headOption.filter(_._2.nonEmpty)
  }

  private def parsed[T](expected: String, names: String*)(parse: String => Option[T]): Option[T] =
    get(names: _*).map { case (name, text) =>
      val value =
        try parse(text)
        catch { case _: NumberFormatException => None }
      value.getOrElse(throw new IllegalArgumentException(s"$name must be $expected, not '$text'"))
    }

  /** Whether to use the native reader. */
  def isEnabled: Boolean = isOn("orc.enable.datafilter")

  /** Whether the native reader uses a table's index. */
  def usesIndex: Boolean = isOn("spark.orcsieve.index")

  private def isOn(name: String): Boolean =
    parsed("true, false, on or off", name) { text =>
      if (text.matches("(?i)true|on")) Some(true) else Some(false).filter(_ => text.matches("(?i)false|off"))
    }.getOrElse(true)

  /** A condition that rows must meet besides the query's own. */
  def extraFilter: Option[String] = Settings.extraFilter(spark, options.get(Settings.ExtraFilter))

  /** The ratio of the filter columns' bytes to the others' above which a file is read in one pass. */
  def onePassRatio: Option[Double] =
    parsed(
      "a number that is not negative",
      "orc.predicate.columnsto.remaining.ratio",
      "orc.predicate.colomnsto.remaining.ratio")(text => Some(text.toDouble).filter(_ >= 0))

  /** The cap on one task's native memory, if it is not to be the default. */
  def taskMemoryBytes: Option[Long] =
    parsed("a size such as 256m", NativeMemory.Setting) { text =>
      Some(JavaUtils.byteStringAsBytes(text)).filter(_ > 0)
    }
}

private[read] object Settings {
  val ExtraFilter = "orc.sql.filter"

  /** The extra filter of a read that has `option`. The rules of [[RefuseExtraFilters]] hold here. */
  def extraFilter(spark: SparkSession, option: Option[String]): Option[String] = {
    val inHadoop = spark.sparkContext.hadoopConfiguration.get(ExtraFilter, "")
    val text = if (option.isDefined) option.get else spark.sessionState.conf.getConfString(ExtraFilter, inHadoop)
    if (text == null || text.trim.isEmpty) None else Some(text.trim)
  }
}
