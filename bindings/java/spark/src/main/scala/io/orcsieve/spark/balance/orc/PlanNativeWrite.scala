package io.orcsieve.spark.balance.orc

import io.orcsieve.spark.{Support, Warnings}
import io.orcsieve.spark.balance.{BalancedShuffle, KeepBatches}
import org.apache.orc.OrcConf
import org.apache.spark.sql.{SparkSession, SparkSessionExtensions}
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.{SparkPlan, SparkStrategy}
import org.apache.spark.sql.execution.datasources.WriteFiles
import org.apache.spark.sql.execution.datasources.orc.{OrcFileFormat, OrcOptions}
import org.apache.spark.sql.types.{StructField, StructType}

/** Plans a balanced write of ORC files as a native one, where its files will be as Spark's writer makes them. */
private final class PlanNativeWrite(spark: SparkSession) extends SparkStrategy {
  import PlanNativeWrite.Setting

  override def apply(plan: LogicalPlan): Seq[SparkPlan] = plan match {
    case write: WriteFiles
        if write.fileFormat.getClass == classOf[OrcFileFormat] && write.exists(_.isInstanceOf[BalancedShuffle]) && isEnabled =>
      Support.orElse(Seq.empty[SparkPlan]) {
        val planned = natively(write)
        for (reason <- planned.left) Warnings.once(reason, s"Spark's writer writes these ORC files, since $reason")
        planned.toSeq
      }
    case _ => Nil
  }

  private def isEnabled: Boolean = spark.sessionState.conf.getConfString(Setting, "true").trim match {
    case text if text.equalsIgnoreCase("true") => true
    case text if text.equalsIgnoreCase("false") => false
    case text => throw new IllegalArgumentException(s"$Setting must be true or false, not '$text'")
  }

  private def natively(write: WriteFiles): Either[String, SparkPlan] = {
    val folders = write.partitionColumns.map(position(write.output, _))
    // Spark's own spills would be encrypted, and ours are not.
    val encryptsSpills = spark.sparkContext.getConf.getBoolean("spark.io.encryption.enabled", defaultValue = false)
    for {
      _ <- Either.cond(write.bucketSpec.isEmpty, (), "the table is bucketed")
      _ <- Either.cond(!encryptsSpills, (), "spark.io.encryption.enabled is set")
      _ <- Either.cond(!folders.contains(-1), (), "a partition column is not among the query's")
      found <- WrittenColumns.of(write.child, folders)
      _ <- found._1.obstacle.toLeft(())
      _ <- checkSettings(write, folders)
    } yield {
      import write._
      new NativeWriteExec(planLater(found._2), fileFormat, partitionColumns, bucketSpec, options, staticPartitions)(found._1, folders)
    }
  }

  /** Spark gives a string column a new id when it makes null of its empty values. */
  private def position(columns: Seq[Attribute], wanted: Attribute): Int = {
    val byId = columns.indexWhere(_.exprId == wanted.exprId)
    if (byId >= 0) byId else columns.indexWhere(_.name == wanted.name)
  }

  private def checkSettings(write: WriteFiles, folders: Seq[Int]): Either[String, Unit] = {
    val conf = spark.sessionState.newHadoopConfWithOptions(write.options)
    conf.set(OrcConf.COMPRESS.getAttribute, new OrcOptions(write.options, spark.sessionState.conf).compressionCodec)
    val stored = write.output.indices.filterNot(folders.contains).map(write.output)
    val schema = StructType(stored.map(column => StructField(column.name, column.dataType)))
    OrcSettings.of(conf, FileTypes.describe(schema)).flatMap(FileTypes.tryWriter(schema, _))
  }
}

private[spark] object PlanNativeWrite {
  private val Setting = "spark.orcsieve.balance.nativeWrite"

  def register(extensions: SparkSessionExtensions): Unit = {
    extensions.injectPlannerStrategy(new PlanNativeWrite(_))
    extensions.injectColumnar(_ => KeepBatches)
  }
}
