package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;

import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.StreamSupport;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;

/** The tables of TPC-DS, generated as ORC files. */
final class TpcdsTables {
  private TpcdsTables() {}

  /** Writes each table, and makes a view with its name. */
  static void create(double scale) {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(SPARK.sparkContext());
    for (Table table : Table.getBaseTables()) {
      if (table == Table.DBGEN_VERSION) {
        continue;
      }
      StructType texts = new StructType();
      for (Column column : table.getColumns()) {
        texts = texts.add(column.getName(), "string");
      }
      JavaRDD<Row> rows = context.parallelize(List.of(table), 1).flatMap(t -> rows(t, scale));
      String folder = Sessions.path("tpcds/" + table.getName());
      SPARK
          .createDataFrame(rows, texts)
          .selectExpr(Arrays.stream(table.getColumns()).map(c -> typed(c)).toArray(String[]::new))
          .write()
          // So that a small table has row groups to skip.
          .option("orc.row.index.stride", 1000)
          .orc(folder);
      SPARK.read().orc(folder).createOrReplaceTempView(table.getName());
    }
  }

  private static Iterator<Row> rows(Table table, double scale) {
    Session session = Session.getDefaultSession().withScale(scale).withTable(table);
    return StreamSupport.stream(Results.constructResults(table, session).spliterator(), false)
        .map(rowAndChildren -> RowFactory.create(rowAndChildren.get(0).toArray()))
        .iterator();
  }

  private static String typed(Column column) {
    ColumnType type = column.getType();
    String sqlType =
        switch (type.getBase()) {
          case IDENTIFIER -> "bigint";
          case INTEGER -> "int";
          case DATE -> "date";
          case DECIMAL ->
              "decimal(%d, %d)".formatted(type.getPrecision().get(), type.getScale().get());
          case CHAR, VARCHAR, TIME -> "string";
        };
    // Spark's queries know this column by another name.
    String name = column.getName().replace("c_last_review_date_sk", "c_last_review_date");
    return "cast(%s as %s) %s".formatted(column.getName(), sqlType, name);
  }
}
