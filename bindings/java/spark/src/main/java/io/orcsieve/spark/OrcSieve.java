package io.orcsieve.spark;

import io.orcsieve.spark.balance.Balance;
import io.orcsieve.spark.balance.BalanceHint;
import io.orcsieve.spark.balance.RowPartitioner;
import io.orcsieve.spark.index.BuildIndex;
import org.apache.spark.Partitioner;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * Balances skewed rows over tasks, so that a partitioned write makes few files, and indexes tables.
 *
 * <pre>{@code
 * OrcSieve.balance(events, 500, "event_name", "event_dt")
 *     .write().partitionBy("event_name", "event_dt").orc(path);
 * }</pre>
 *
 * <p>A wrong column or option for balancing is an {@link IllegalArgumentException}, before any job
 * runs.
 */
public final class OrcSieve {
  private OrcSieve() {}

  /**
   * Builds or updates the index of the table in the folder {@code path}, for {@code columns} and
   * those that are indexed already. Only new and changed files are read, by a task for each group
   * of them. Queries then use the index unasked.
   *
   * @return a row for each indexed column, with how much of the table it covers
   */
  public static Dataset<Row> index(SparkSession spark, String path, String... columns) {
    return spark.createDataFrame(BuildIndex.run(spark, path, columns), BuildIndex.Result());
  }

  /** Balances {@code rows} over at most {@code tasks} tasks. */
  public static <T> Dataset<T> balance(Dataset<T> rows, int tasks, String... partitionColumns) {
    return balance(rows, BalanceOptions.tasks(tasks, partitionColumns));
  }

  /**
   * The same rows in tasks of nearly equal size. Tasks are in the order of the partition columns
   * and then the sort columns, and so are the rows of each. Running the result computes the key
   * columns of {@code rows} twice, or with a saved plan only a sample of them.
   *
   * @throws IllegalStateException if the session lacks {@link OrcSieveExtensions}
   */
  public static <T> Dataset<T> balance(Dataset<T> rows, BalanceOptions options) {
    Dataset<T> balanced = rows.hint(BalanceHint.Name(), options.toHintArguments());
    // Spark drops a hint that nothing knows.
    if (!(balanced.queryExecution().analyzed() instanceof Balance)) {
      throw new IllegalStateException(
          "balance needs spark.sql.extensions=io.orcsieve.spark.OrcSieveExtensions,"
              + " from the jar for this release of Spark");
    }
    return balanced;
  }

  /**
   * A partitioner for a pair RDD whose keys are {@code keys}: rows of {@code schema}. It counts
   * them at once, or a sample of them if a plan was saved.
   *
   * <p>Equal keys always get one partition. To let a hot value of the partition columns span
   * several, give the key a further field that a retry keeps, such as a record's id. Spark asks a
   * partitioner for one key at a time, so this is slower than {@link #balance}.
   */
  public static Partitioner partitioner(RDD<Row> keys, StructType schema, BalanceOptions options) {
    return RowPartitioner.create(keys, schema, options.toHintArguments());
  }
}
