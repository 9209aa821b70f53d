package io.orcsieve.spark.balance

import java.io.{FileNotFoundException, IOException}
import java.util.UUID

import com.fasterxml.jackson.databind.ObjectMapper
import io.orcsieve.{OrcSieveException, Plan, PlanOptions}
import org.apache.commons.io.IOUtils
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FileAlreadyExistsException, LocalFileSystem, Path}

/** Where one job leaves its plan for the next. */
private[balance] final class PlanFile(name: String, hadoop: Configuration) {
  private val path = new Path(name)

  private val files = path.getFileSystem(hadoop) match {
    // Hadoop's checksum file would condemn a plan that another tool put in this one's place.
    case local: LocalFileSystem => local.getRaw
    case other => other
  }

  def exists: Boolean = files.exists(path)

  /** The saved plan, if there is one for `columns`. Fails if it is damaged. */
  def read(columns: KeyColumns, refusesOthers: Boolean): Option[Plan] = parse().filter { plan =>
    val saved = describeKey(plan)
    val wanted = describeKey(Plan.build(columns.emptySummary(), PlanOptions.tasks(1)))
    if (saved != wanted && refusesOthers) {
      throw new IllegalArgumentException(s"the plan $path is for $saved, not $wanted; delete it to plan anew")
    }
    saved == wanted
  }

  private def parse(): Option[Plan] =
    try {
      val input = files.open(path)
      try Some(Plan.fromBytes(IOUtils.toByteArray(input)))
      finally input.close()
    } catch {
      case _: FileNotFoundException if !isFolder => None
      case error @ (_: OrcSieveException | _: FileNotFoundException) =>
        throw new IllegalArgumentException(s"cannot read the plan $path: ${error.getMessage}", error)
    }

  private def isFolder: Boolean =
    try files.getFileStatus(path).isDirectory
    catch { case _: FileNotFoundException => false }

  /** Saves `plan` whole or not at all, in the place of any other. */
  def write(plan: Plan): Unit = {
    val partial = new Path(path.getParent, s".${path.getName}.${UUID.randomUUID}")
    // Only some file systems rename over a file. They say so by the result, or by this exception.
    def rename() =
      try files.rename(partial, path)
      catch { case _: FileAlreadyExistsException => false }
    try {
      val output = files.create(partial)
      try output.write(plan.toBytes)
      finally output.close()
      val isSaved = rename() || files.delete(path, false) && rename()
      // Another job may have saved its own in between.
      if (!isSaved && !exists) throw new IOException(s"cannot save the plan as $path")
    } finally files.delete(partial, false)
  }

  private def describeKey(plan: Plan): String = {
    val json = new ObjectMapper().readTree(plan.toJson)
    val columns = for (at <- 0 until json.get("columns").size) yield {
      val column = json.get("columns").get(at)
      val role = if (at < json.get("file_columns").asInt) "" else "sort="
      val direction = if (column.get("descending").asBoolean) " desc" else ""
      val nulls = if (column.get("nulls_first").asBoolean) "" else " nulls last"
      s"$role${column.get("name").asText} ${column.get("type").asText}$direction$nulls"
    }
    columns.mkString("(", ", ", ")")
  }
}
