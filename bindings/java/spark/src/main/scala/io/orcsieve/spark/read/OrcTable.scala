package io.orcsieve.spark.read

import java.util.Locale

import io.orcsieve.spark.read.Settings.ExtraFilter
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.catalog.HiveTableRelation
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.{FileFormat, HadoopFsRelation, LogicalRelation}
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.datasources.v2.{DataSourceV2Relation, FileTable}
import org.apache.spark.sql.sources.DataSourceRegister
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.util.CaseInsensitiveStringMap

/**
 * A leaf of a logical plan that reads ORC files, with any of Spark's readers.
 *
 * [[RefuseExtraFilters]] finds these and asks for their filters, so its rules hold for that code.
 */
private[read] sealed abstract class OrcTable {

  /** The columns, with the length of each CHAR. */
  def declared: StructType

  /** The extra filter among the read's options or the table's properties. */
  def optionFilter: Option[String]

  /** The same leaf with a blank extra filter, which overrides the session's. */
  def withoutFilter: LogicalPlan

  /** Whether a connector reads it. It may do so to rewrite the table, and must then see every row. */
  def hasConnector: Boolean = false

  final def filter(spark: SparkSession): Option[String] = Settings.extraFilter(spark, optionFilter)
}

private[read] object OrcTable {
  private val HiveSerde = "org.apache.hadoop.hive.ql.io.orc.OrcSerde"

  def unapply(plan: LogicalPlan): Option[OrcTable] = plan match {
    case leaf: LogicalRelation =>
      leaf.relation match {
        case files: HadoopFsRelation if isOrc(files.fileFormat) => Some(new Files(leaf, files))
        case _ => None
      }
    case leaf: HiveTableRelation if leaf.tableMeta.storage.serde.contains(HiveSerde) => Some(new Hive(leaf))
    case leaf: DataSourceV2Relation if isOrc(leaf) => Some(new Version2(leaf))
    case _ => None
  }

  private def isOrc(format: FileFormat): Boolean = format match {
    case _: OrcFileFormat | _: OrcSieveFileFormat => true
    // That of spark.sql.orc.impl=hive, whose class may be absent.
    case named: DataSourceRegister => named.shortName() == "orc"
    case _ => false
  }

  private def isOrc(leaf: DataSourceV2Relation): Boolean = leaf.table match {
    case files: FileTable => files.formatName == "ORC"
    case other =>
      val properties = other.properties()
      def namesOrc(key: String) = properties.getOrDefault(key, "").toLowerCase(Locale.ROOT).endsWith("orc")
      namesOrc("provider") || namesOrc("format") || namesOrc("write.format.default")
  }

  def filterIn(options: Map[String, String]): Option[String] = CaseInsensitiveMap(options).get(ExtraFilter)

  private def blanked(options: Map[String, String]): Map[String, String] = {
    val spellings = options.keys.filter(_.equalsIgnoreCase(ExtraFilter))
    spellings.foldLeft(options.updated(ExtraFilter, ""))(_.updated(_, ""))
  }

  private final class Files(leaf: LogicalRelation, files: HadoopFsRelation) extends OrcTable {
    override def declared: StructType = files.schema
    override def optionFilter: Option[String] = filterIn(files.options)

    override def withoutFilter: LogicalPlan =
      leaf.copy(relation = files.copy(options = blanked(files.options))(files.sparkSession))
  }

  private final class Hive(leaf: HiveTableRelation) extends OrcTable {
    private val table = leaf.tableMeta

    override def declared: StructType = table.schema

    override def optionFilter: Option[String] = {
      val inStorage = filterIn(table.storage.properties)
      if (inStorage.isDefined) inStorage else filterIn(table.properties)
    }

    override def withoutFilter: LogicalPlan = {
      val storage = table.storage.copy(properties = blanked(table.storage.properties))
      leaf.copy(tableMeta = table.copy(storage = storage))
    }
  }

  private final class Version2(leaf: DataSourceV2Relation) extends OrcTable {
    override def declared: StructType = leaf.schema
    override def optionFilter: Option[String] = Option(leaf.options.get(ExtraFilter))
    override def hasConnector: Boolean = !leaf.table.isInstanceOf[FileTable]

    override def withoutFilter: LogicalPlan = {
      val options = new java.util.HashMap[String, String](leaf.options.asCaseSensitiveMap)
      options.keySet.removeIf(_.equalsIgnoreCase(ExtraFilter))
      options.put(ExtraFilter, "")
      leaf.copy(options = new CaseInsensitiveStringMap(options))
    }
  }
}
