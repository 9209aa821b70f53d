package io.orcsieve.spark.balance;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

/** What every line of Spark runs, to show that the native writer works there. */
class ShortWriteTest {
  @Test
  void aSkewedTableIsBalancedAndWrittenAsSparkWritesIt() throws IOException {
    SparkSession spark = Writes.session();
    Path pair = Writes.FOLDER.resolve("short");
    BothWriters.each(
        spark,
        way ->
            spark
                .sql("select /*+ BALANCE(4, name) */ * from events")
                .write()
                .partitionBy("name")
                .orc(pair.resolve(way).toString()));
    BothWriters.assertAlike(spark, pair);
    List<List<Row>> tasks = Writes.writtenTasks(spark.read().orc(pair + "/native"));
    Writes.assertBalanced(tasks, 4);
    Writes.assertEachIdOnce(tasks, Writes.ROWS);
  }
}
