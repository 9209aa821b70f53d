package io.orcsieve.spark.balance

import java.io.{FileNotFoundException, IOException}
import java.util.{HashSet, UUID}

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import io.orcsieve.{OrcSieveException, Plan, PlanOptions}
import org.apache.commons.io.IOUtils
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{LocalFileSystem, Path}
import org.apache.spark.internal.Logging

/** Where one job leaves its plan for the next. */
private[balance] final class PlanFile(name: String, hadoop: Configuration) extends Logging {
  private val path = new Path(name)

  private val files = path.getFileSystem(hadoop) match {
    // Hadoop's checksum file would condemn a plan that another tool put in this one's place.
    case local: LocalFileSystem => local.getRaw
    case other => other
  }

  /** The saved plan, if there is one. Fails if it is damaged, or is not for `columns`. */
  def read(columns: KeyColumns): Option[Plan] =
    if (!files.exists(path)) None
    else {
      val plan = parse()
      val saved = describeKey(plan)
      val wanted = describeKey(Plan.build(columns.emptySummary(), PlanOptions.tasks(1)))
      if (saved != wanted) {
        throw new IllegalArgumentException(s"the plan $path is for $saved, not $wanted; delete it to plan anew")
      }
      Some(plan)
    }

  private def parse(): Plan =
    try {
      val input = files.open(path)
      try Plan.fromBytes(IOUtils.toByteArray(input))
      finally input.close()
    } catch {
      case error @ (_: OrcSieveException | _: FileNotFoundException) =>
        throw new IllegalArgumentException(s"cannot read the plan $path: ${error.getMessage}", error)
    }

  /** Saves `plan` whole or not at all. */
  def write(plan: Plan): Unit = {
    val partial = new Path(path.getParent, s".${path.getName}.${UUID.randomUUID}")
    try {
      val output = files.create(partial)
      try output.write(plan.toBytes)
      finally output.close()
      if (!files.rename(partial, path) && !files.exists(path)) {
        throw new IOException(s"cannot save the plan as $path")
      }
    } finally files.delete(partial, false)
    warnOfConstants(describe(plan))
  }

  /** Such a column is often the day of the run, which the next job will not share. */
  private def warnOfConstants(plan: JsonNode): Unit =
    for (column <- 0 until plan.get("file_columns").asInt) {
      val values = new HashSet[JsonNode]
      plan.get("tasks").findValues("key").forEach(key => values.add(key.get(column)))
      if (values.size == 1 && !plan.get("plain_ranges").asBoolean) {
        val columnName = plan.get("columns").get(column).get("name").asText
        logWarning(
          s"orcsieve: the plan $path knows only $columnName = ${values.iterator.next()}. It will not spread a" +
            " hot key with another value, so leave the column out of the key if it changes from run to run")
      }
    }

  private def describeKey(plan: Plan): String = {
    val json = describe(plan)
    val columns = for (at <- 0 until json.get("columns").size) yield {
      val column = json.get("columns").get(at)
      val role = if (at < json.get("file_columns").asInt) "" else "sort="
      val direction = if (column.get("descending").asBoolean) " desc" else ""
      val nulls = if (column.get("nulls_first").asBoolean) "" else " nulls last"
      s"$role${column.get("name").asText} ${column.get("type").asText}$direction$nulls"
    }
    columns.mkString("(", ", ", ")")
  }

  private def describe(plan: Plan): JsonNode = new ObjectMapper().readTree(plan.toJson)
}
