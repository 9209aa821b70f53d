package io.orcsieve.spark.balance.orc

import java.util.Locale

import io.orcsieve.WriterOptions
import org.apache.hadoop.conf.Configuration
import org.apache.orc.{OrcConf, OrcUtils, TypeDescription}
import org.apache.orc.TypeDescription.Category

/** Apache ORC's settings as the native writer's. */
private[orc] object OrcSettings {
  private val Codecs = Set("none", "zlib", "snappy", "lz4", "zstd", "brotli")
  private val ZstdLevel = "orc.compression.zstd.level"

  /** Java's writer refuses a smaller stride, and writes no index for 0. */
  private val MinStride = 1000

  /** Those that are followed, those that say nothing of what a file holds, and those of readers. */
  private val Understood =
    ("orc\\.(compress|compress\\.size|compression\\.zstd\\.level|stripe\\.(size|row\\.count)|row\\.index\\.stride" +
      "|bloom\\.filter\\.(columns|fpp)|block\\.size" +
      "|buffer\\.size\\.enforce|memory\\.pool|rows\\.between\\.memory\\.checks|row\\.(batch\\.size|child\\.limit)" +
      "|dictionary\\.(implementation|early\\.check)|base\\.delta\\.ratio|block\\.padding.*|mapred\\..*" +
      "|use\\.zerocopy|skip\\.corrupt\\.data|tolerate\\.missing\\.schema|max\\..*|min\\..*|include\\.columns|kryo\\..*" +
      "|sarg\\..*|filter\\..*|force\\.positional\\..*|schema\\.evolution\\..*|key\\.provider|proleptic\\.gregorian\\.default)").r

  /** The options for files of `schema`, or why Spark's writer must write them. */
  def of(conf: Configuration, schema: TypeDescription): Either[String, WriterOptions] =
    try translate(conf, schema)
    catch { case odd: IllegalArgumentException => Left(s"an ORC setting has an odd value: ${odd.getMessage}") }

  private def stated(conf: Configuration, setting: OrcConf): Option[String] =
    Seq(setting.getAttribute, setting.getHiveConfName).filter(_ != null).flatMap(name => Option(conf.get(name))).headOption

  private def translate(conf: Configuration, schema: TypeDescription): Either[String, WriterOptions] = {
    def isSet(setting: OrcConf) = stated(conf, setting).exists(_ != String.valueOf(setting.getDefaultValue))
    val other = OrcConf.values.filter(isSet).map(_.getAttribute).find(!Understood.pattern.matcher(_).matches)
    val codec = OrcConf.COMPRESS.getString(conf).toLowerCase(Locale.ROOT)
    val stride = OrcConf.ROW_INDEX_STRIDE.getLong(conf)
    for {
      _ <- other.map(name => s"$name is set").toLeft(())
      _ <- Either.cond(Codecs(codec), (), s"the codec is $codec")
      _ <- Either.cond(stride >= MinStride, (), s"the row index stride is $stride")
      blooms <- bloomColumns(OrcConf.BLOOM_FILTER_COLUMNS.getString(conf), schema)
    } yield {
      val settings = Seq[(String, Any)](
        "compression" -> codec,
        "row_group_rows" -> stride,
        // The task's memory makes a stripe smaller than the native writer's limit in any case.
        "stripe_bytes" -> math.min(OrcConf.STRIPE_SIZE.getLong(conf), 1L << 30),
        "stripe_rows" -> OrcConf.STRIPE_ROW_COUNT.getLong(conf),
        "bloom_columns" -> blooms.mkString(","),
        "bloom_fpp" -> OrcConf.BLOOM_FILTER_FPP.getDouble(conf)) ++
        // Unless it is set, the native writer's smaller chunks make scans cheaper.
        stated(conf, OrcConf.BUFFER_SIZE).map("chunk_bytes" -> _) ++
        Option(conf.get(ZstdLevel)).filter(_ => codec == "zstd").map("compression_level" -> _)
      settings.foldLeft(new WriterOptions) { case (options, (name, value)) => options.withSetting(name, value.toString) }
    }
  }

  /** The columns that Java's writer gives bloom filters, but for those whose filters no reader uses. */
  private def bloomColumns(setting: String, schema: TypeDescription): Either[String, Seq[String]] = {
    val isChosen = OrcUtils.includeColumns(setting, schema)
    def chosen(column: TypeDescription, path: Vector[String]): Seq[Vector[String]] = column.getCategory match {
      case Category.STRUCT =>
        FileTypes.children(column).zipWithIndex.flatMap { case (field, at) =>
          chosen(field, path :+ column.getFieldNames.get(at))
        }
      case Category.LIST | Category.MAP => FileTypes.children(column).flatMap(chosen(_, path :+ "*"))
      case category => Seq(path).filter(_ => isChosen(column.getId) && category != Category.BOOLEAN)
    }
    val paths = chosen(schema, Vector.empty)
    val unnamed = paths.find(!_.forall(_.matches("\\w+")))
    unnamed.map(path => s"${path.mkString(".")} is to have a bloom filter").toLeft(paths.map(_.mkString(".")))
  }
}
