package io.orcsieve.spark.balance;

import static io.orcsieve.spark.balance.Writes.ROWS;
import static io.orcsieve.spark.balance.Writes.path;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.File;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.distributions.Distribution;
import org.apache.spark.sql.connector.distributions.Distributions;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.SortOrder;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.RequiresDistributionAndOrdering;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.junit.jupiter.api.Test;

/** Hinted writes to a DataSource V2 connector that asks for its rows to be clustered. */
public class ConnectorTest {
  private static final List<Integer> TASK_ROWS = new CopyOnWriteArrayList<>();

  @Test
  void aBalanceStandsInForAClusteringThatIsOnlyAWish() {
    assertTrue(writeRanBalance("name", false));
    assertEquals(4, TASK_ROWS.size());
    assertTrue(Collections.max(TASK_ROWS) <= 1.07 * ROWS / 4, TASK_ROWS::toString);
  }

  @Test
  void theHintIsDroppedForAClusteringThatIsStrict() {
    assertFalse(writeRanBalance("name", true));
    assertTrue(Collections.max(TASK_ROWS) >= ROWS / 2, TASK_ROWS::toString);
  }

  @Test
  void theHintIsDroppedForAClusteringByAValueThatCannotBeAKey() {
    assertFalse(writeRanBalance("names", false));
  }

  /** A balance that runs saves its plan. */
  private static boolean writeRanBalance(String column, boolean isStrict) {
    TASK_ROWS.clear();
    String plan = path("connector-" + column + isStrict);
    Writes.session()
        .sql("select id, name, array(name) names from events")
        .hint("BALANCE", 4, "name", "plan=" + plan)
        .write()
        .format(Clustered.class.getName())
        .option("column", column)
        .option("strict", isStrict)
        .mode("append")
        .save();
    assertEquals(ROWS, TASK_ROWS.stream().mapToInt(rows -> rows).sum());
    return new File(plan).exists();
  }

  /** A connector that only counts the rows of each task. */
  public static final class Clustered implements TableProvider, SupportsWrite {
    @Override
    public StructType inferSchema(CaseInsensitiveStringMap options) {
      return schema();
    }

    @Override
    public Table getTable(StructType schema, Transform[] partitions, Map<String, String> options) {
      return this;
    }

    @Override
    public String name() {
      return "clustered";
    }

    @Override
    @SuppressWarnings("deprecation") // Spark 3.5 has it abstract.
    public StructType schema() {
      return StructType.fromDDL("id long, name string, names array<string>");
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Collections.singleton(TableCapability.BATCH_WRITE);
    }

    @Override
    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
      return new WriteBuilder() {
        @Override
        public Write build() {
          return new ClusteredWrite(info.options());
        }
      };
    }
  }

  private static final class ClusteredWrite implements RequiresDistributionAndOrdering, BatchWrite {
    private final CaseInsensitiveStringMap options;

    ClusteredWrite(CaseInsensitiveStringMap options) {
      this.options = options;
    }

    @Override
    public Distribution requiredDistribution() {
      return Distributions.clustered(new Expression[] {Expressions.column(options.get("column"))});
    }

    @Override
    public boolean distributionStrictlyRequired() {
      return options.getBoolean("strict", true);
    }

    @Override
    public SortOrder[] requiredOrdering() {
      return new SortOrder[0];
    }

    @Override
    public BatchWrite toBatch() {
      return this;
    }

    @Override
    public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
      return (partition, task) -> new Counter();
    }

    @Override
    public void commit(WriterCommitMessage[] messages) {}

    @Override
    public void abort(WriterCommitMessage[] messages) {}
  }

  private static final class Counter implements DataWriter<InternalRow> {
    private int rows;

    @Override
    public void write(InternalRow row) {
      rows++;
    }

    @Override
    public WriterCommitMessage commit() {
      TASK_ROWS.add(rows);
      return null;
    }

    @Override
    public void abort() {}

    @Override
    public void close() {}
  }
}
