package io.orcsieve.spark.balance.orc

import java.util.ArrayList

import scala.util.{Left, Right}

import io.orcsieve.ParcelLayout
import io.orcsieve.spark.balance.{BalancedShuffle, RowHash}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project, Sort}
import org.apache.spark.sql.types.{StructField, StructType}

/**
 * What a write makes of the rows that enter its shuffle. The native path computes it all before the shuffle, so that
 * rows need not become Spark's again after it.
 *
 * @param stored
 *   the files' columns
 * @param folders
 *   the partition columns; a static partition's is a constant
 * @param order
 *   the order within a folder
 */
private[balance] final case class WrittenColumns(
    stored: Seq[Expression],
    folders: Seq[Expression],
    order: Seq[SortOrder],
    keys: Seq[Expression],
    hashed: Seq[Expression]) {

  private val varyingFolders = folders.filterNot(_.foldable)
  private val carried = withNew(stored, order.map(_.child))

  /** The columns of the batches that go to the packer. */
  val all: Seq[Expression] = withNew(carried, varyingFolders ++ keys ++ hashed)

  def positionsOf(columns: Seq[Expression]): Array[Int] = columns.map(column => all.indexWhere(_.semanticEquals(column))).toArray

  /** Whether no column needs computing, so that a scan's batches serve as they are. */
  def areGiven: Boolean = all.forall(_.isInstanceOf[Attribute])

  /** Why the native writer cannot take these columns, if it cannot. */
  def obstacle: Option[String] =
    all.flatMap(column => FileTypes.unsupportedIn(column.dataType)).map(part => s"a column has the type ${part.sql}").headOption
      .orElse(varyingFolders.map(_.dataType).find(!FileTypes.canNameFolder(_)).map(key => s"it is partitioned by a ${key.sql}"))
      .orElse(order.map(_.dataType).find(!FileTypes.canOrder(_)).map(key => s"it is sorted by a ${key.sql}"))

  /** `fileSchema` gives the stored columns their names. */
  def layout(fileSchema: StructType): ParcelLayout = {
    val names = Iterator.from(0).map(at => s"_$at").filterNot(fileSchema.fieldNames.contains)
    val others = all.drop(stored.size).map(column => StructField(names.next(), column.dataType))
    val sortKeys = new ArrayList[ParcelLayout.Order]
    for ((key, column) <- order.zip(positionsOf(order.map(_.child)))) {
      sortKeys.add(new ParcelLayout.Order(column, key.direction == Descending, key.nullOrdering == NullsFirst))
    }
    val schema = FileTypes.toNative(StructType(fileSchema.fields ++ others))
    new ParcelLayout(schema, stored.size, carried.size, positionsOf(varyingFolders), sortKeys)
  }

  private def withNew(columns: Seq[Expression], more: Seq[Expression]): Seq[Expression] =
    more.foldLeft(columns.toVector)((all, next) => if (all.exists(_.semanticEquals(next))) all else all :+ next)
}

private[balance] object WrittenColumns {

  /** The columns at `folderPositions` of `query` name the folders. The shuffle is where its rows come from. */
  def of(query: LogicalPlan, folderPositions: Seq[Int]): Either[String, (WrittenColumns, BalancedShuffle)] =
    trace(query, query.output, Nil).map { case (output, order, shuffle) =>
      val folders = folderPositions.map(at => withoutBlankAsNull(output(at)))
      val stored = output.indices.filterNot(folderPositions.contains).map(output).toVector
      val isSameInFolder = (key: Expression) => key.foldable || folders.exists(_.semanticEquals(withoutBlankAsNull(key)))
      val within = order.filterNot(key => isSameInFolder(key.child))
      val distinct = within.filter(key => within.find(_.child.semanticEquals(key.child)).exists(_ eq key))
      (WrittenColumns(stored, folders, distinct, shuffle.keys.map(_.child), hashedBy(shuffle)), shuffle)
    }

  /** The native hash takes a struct or a map whole, so its parts need not be computed. */
  private def hashedBy(shuffle: BalancedShuffle): Seq[Expression] = {
    val hashed = ExpressionSet(shuffle.hashed)
    val whole = shuffle.output.filter(column => RowHash.parts(column).nonEmpty && RowHash.parts(column).forall(hashed.contains(_)))
    whole ++ shuffle.hashed.filterNot(_.references.subsetOf(AttributeSet(whole)))
  }

  /** Puts `columns` and `order`, which are in terms of `plan`, in terms of the shuffle below it. */
  @scala.annotation.tailrec
  private def trace(
      plan: LogicalPlan,
      columns: Seq[Expression],
      order: Seq[SortOrder]): Either[String, (Seq[Expression], Seq[SortOrder], BalancedShuffle)] = plan match {
    case shuffle: BalancedShuffle => Right((columns, order, shuffle))
    case _ if !plan.expressions.forall(canRunEarly) =>
      Left("something after the shuffle is not deterministic, or has a subquery")
    // Rows that tie keep the order of an earlier sort.
    case sort: Sort if !sort.global => trace(sort.child, columns, order ++ sort.order)
    case Project(list, child) =>
      val aliases = AttributeMap(list.collect { case alias: Alias => alias.toAttribute -> alias.child })
      val substitute = (value: Expression) => value.transformUp { case column: Attribute => aliases.getOrElse(column, column) }
      trace(child, columns.map(substitute), order.map(key => SortOrder(substitute(key.child), key.direction, key.nullOrdering, Nil)))
    case other => Left(s"a ${other.nodeName} follows the shuffle")
  }

  private def canRunEarly(value: Expression) = value.deterministic && !value.exists(_.isInstanceOf[PlanExpression[_]])

  /** The packer does that to the names of folders itself. */
  @scala.annotation.tailrec
  private def withoutBlankAsNull(folder: Expression): Expression = folder match {
    case Empty2Null(inner) if !inner.foldable => withoutBlankAsNull(inner)
    case _ => folder
  }
}
