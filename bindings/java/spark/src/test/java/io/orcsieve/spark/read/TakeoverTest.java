package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.compare;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import java.io.IOException;
import java.net.URI;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UDTRegistration;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where the native reader fails, Spark's gives the rest of the rows, and the scan counts that. */
public class TakeoverTest {
  private static final String TASK_MEMORY = "spark.orcsieve.taskMemory";
  private static final String BATCHES = "spark.sql.orc.enableVectorizedReader";

  /** The native reader's reads that will succeed. */
  private static final AtomicInteger READS_LEFT = new AtomicInteger();

  /** Two stripes. Row 12,001, in the first, takes 9 MB. */
  @BeforeAll
  static void makeTable() {
    SPARK
        .sql("select * from t union all select * from t")
        .coalesce(1)
        .selectExpr("monotonically_increasing_id() n", "*")
        .selectExpr("*", "repeat('x', if(n = 12001, 9000000, 0)) filler")
        .write()
        .option("orc.stripe.row.count", 20_000)
        .option("orc.row.index.stride", 1000)
        .orc(path("bulge"));
  }

  @Test
  void aScanThatCannotStart() {
    Run run = with(() -> compare(() -> SPARK.sql("select max(text) from t")), TASK_MEMORY, "1k");
    assertEquals(1, run.total("stockSplits"));
    assertEquals(0, run.total("takenOverSplits"));
  }

  /** Statistics let Spark's reader skip row groups on both sides of the row reached. */
  @ParameterizedTest
  @ValueSource(strings = {"true", "false"})
  void theMemoryCapInTheMiddleOfAStripe(String batches) {
    String wanted = "n between 2500 and 18500 or n > 22500";
    Dataset<Row> rows = SPARK.read().orc(path("bulge")).where(wanted).where("n % 7 > 0");
    Run run =
        with(
            () -> compare(() -> rows.selectExpr("n", "hash(*)")),
            TASK_MEMORY,
            "8m",
            BATCHES,
            batches);
    assertEquals(15_001, run.rows.size());
    assertEquals(1, run.total("takenOverSplits"));
    assertEquals(1, run.total("stockSplits"));
    // Spark's reader gave all the rest of the first stripe, and half of the second.
    long scanned = run.total("numOutputRows");
    assertTrue(17_000 < scanned && scanned < 20_000, "rows: " + scanned);
  }

  /** Local files whose reads fail the native reader after a while, and never Spark's. */
  static final class Failing extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("failing:///");
    }

    @Override
    public FSDataInputStream open(Path path, int bufferBytes) throws IOException {
      return new FSDataInputStream(super.open(path, bufferBytes)) {
        @Override
        public boolean hasCapability(String capability) {
          return false;
        }

        @Override
        public void readFully(long position, byte[] buffer) throws IOException {
          readFully(position, buffer, 0, buffer.length);
        }

        @Override
        public void readFully(long position, byte[] buffer, int at, int length) throws IOException {
          boolean isSparks =
              Arrays.stream(new Throwable().getStackTrace())
                  .anyMatch(frame -> frame.getClassName().startsWith("org.apache.orc."));
          if (!isSparks && READS_LEFT.decrementAndGet() < 0) {
            throw new IOException("no connection is free");
          }
          super.readFully(position, buffer, at, length);
        }
      };
    }
  }

  @Test
  void aFailureOfAnyRead() {
    Dataset<Row> rows =
        SPARK
            .read()
            .option("fs.failing.impl", Failing.class.getName())
            .option("fs.failing.impl.disable.cache", "true")
            .orc("failing://" + path("t"))
            .where("id > 1500 and id % 100 = 1");
    Run expected = Sessions.stock(() -> new Run(rows.select("id", "text")));
    long takeovers = 0;
    for (int reads = 0; ; reads++) {
      READS_LEFT.set(reads);
      Run run = new Run(rows.select("id", "text"));
      assertEquals(expected.rows, run.rows, "after " + reads + " reads");
      if (READS_LEFT.get() >= 0) {
        break;
      }
      assertEquals(1, run.total("stockSplits"));
      takeovers += run.total("takenOverSplits");
    }
    assertTrue(takeovers > 0);
  }

  /** Text as a builder. */
  public static final class Built extends UserDefinedType<StringBuilder> {
    private static final long serialVersionUID = 1;

    @Override
    public DataType sqlType() {
      return DataTypes.StringType;
    }

    @Override
    public Object serialize(StringBuilder builder) {
      return UTF8String.fromString(builder.toString());
    }

    @Override
    public StringBuilder deserialize(Object text) {
      return new StringBuilder(text.toString());
    }

    @Override
    public Class<StringBuilder> userClass() {
      return StringBuilder.class;
    }
  }

  @Test
  void aUserDefinedType() {
    UDTRegistration.register(StringBuilder.class.getName(), Built.class.getName());
    StructType schema = new StructType().add("id", "bigint").add("text", new Built());
    Dataset<Row> rows = SPARK.read().schema(schema).orc(path("t")).where("id = 7");
    Run run = compare(() -> rows.select("id", "text"));
    assertEquals("[7|k7]", run.rows.toString());
    assertEquals(1, run.total("stockSplits"));
  }
}
