package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.messages;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.run;
import static io.orcsieve.spark.read.Sessions.same;
import static io.orcsieve.spark.read.Sessions.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import org.junit.jupiter.api.Test;

/** {@code orc.sql.filter} holds on every way to an ORC table, or fails the query. */
public class ExtraFilterTest {
  private static final String FILTER = "orc.sql.filter";

  @Test
  void itHoldsWithEitherReader() {
    String sql = "select count(*) from t join values (5), (7000) v(n) on id = n";
    assertEquals("[1]", same(sql, FILTER, "text like '%000'").rows.toString());
    Dataset<Row> rare = SPARK.read().option("ORC.SQL.FILTER", "rare(id)").orc(path("t"));
    assertEquals(1, new Run(rare.select("text")).assertNative().total("numOutputRows"));
  }

  @Test
  void onlyASessionsFilterMayNameColumnsThatATableLacks() {
    Dataset<Row> typo = SPARK.read().option(FILTER, "nmu = 1").orc(path("t"));
    assertTrue(messages(assertThrows(Exception.class, typo::count)).contains("nmu"));
    assertEquals("[12000]", same("select count(*) from t", FILTER, "other = 1").rows.toString());
  }

  @Test
  void aSyntaxErrorNamesTheSetting() {
    Dataset<Row> wrong = SPARK.read().option(FILTER, "id = = 1").orc(path("t"));
    String message = messages(assertThrows(Exception.class, wrong::count));
    assertTrue(message.contains("orc.sql.filter has a syntax error: id = = 1"), message);
  }

  @Test
  void itNeverGetsIntoATablesStatistics() {
    SPARK.sql(
        "create table counted using orc partitioned by (p) as select id, 1 p from range(100)");
    String[] refused = {
      "analyze table counted compute statistics",
      "analyze table counted partition (p) compute statistics",
      "analyze table counted compute statistics for all columns",
      "analyze tables compute statistics"
    };
    for (String sql : refused) {
      Exception error =
          assertThrows(Exception.class, () -> with(() -> run(sql), FILTER, "id < 10"));
      assertTrue(messages(error).contains("RESET it first"), sql);
    }
    with(() -> run("analyze table counted compute statistics noscan"), FILTER, "id < 10");
    with(() -> run("analyze table counted compute statistics"), FILTER, "other < 10");
    assertTrue(run("describe extended counted").rows.toString().contains(" 100 rows"));
  }

  @Test
  void itMayHoldAnyExpression() {
    String[] filters = {
      "nvl(id, 0) between 3 and 7 and text ilike 'K%' and current_date() > date'2020-01-01'",
      "id in (select id + 3 from t where id < 5)",
      "box.a < 7"
    };
    for (String filter : filters) {
      assertEquals(5, same("select word from t", FILTER, filter).rows.size(), filter);
    }
  }

  @Test
  void itIsAppliedOnceToEachTable() {
    String half = "monotonically_increasing_id() % 2 = 0";
    String sql =
        "select count(*) from range(20000) r where exists (select 1 from t where id = r.id)";
    assertEquals("[6000]", with(() -> run("select count(*) from t"), FILTER, half).rows.toString());
    assertEquals("[6000]", with(() -> run(sql), FILTER, half).rows.toString());
  }

  @Test
  void itHoldsWithSparksOtherReaders() {
    String folder = path("stored");
    SPARK.sql(
        "create table stored (id bigint, text string) stored as orc location '" + folder + "'");
    SPARK.sql("insert into stored select id, text from t where id < 100");
    String[][] readers = {
      {"spark.sql.sources.useV1SourceList", ""},
      {"spark.sql.orc.impl", "hive"},
      {"spark.sql.hive.convertMetastoreOrc", "false"}
    };
    for (String[] reader : readers) {
      Supplier<Long> byOption = () -> SPARK.read().option(FILTER, "id < 3").orc(folder).count();
      assertEquals(3, with(byOption, reader), reader[0]);
      Supplier<Long> bySession =
          () -> SPARK.read().orc(folder).union(SPARK.table("stored")).count();
      assertEquals(8, with(bySession, reader[0], reader[1], FILTER, "id < 4"), reader[0]);
    }
  }

  @Test
  void aVersion2SourceStillReadsOnlyTheColumnsNeeded() {
    Supplier<String> plan =
        () -> {
          Dataset<Row> rows = SPARK.read().option(FILTER, "id < 3").orc(path("t")).select("num");
          return rows.queryExecution()
              .optimizedPlan()
              .collectLeaves()
              .head()
              .schema()
              .catalogString();
        };
    assertEquals("struct<id:bigint,num:int>", with(plan, "spark.sql.sources.useV1SourceList", ""));
  }

  @Test
  void itHoldsInAStreamAndInAWrite() throws Exception {
    Dataset<Row> stream =
        SPARK.readStream().schema("id bigint").option(FILTER, "id < 6").orc(path("t"));
    StreamingQuery query =
        stream
            .writeStream()
            .format("memory")
            .queryName("streamed")
            .trigger(Trigger.AvailableNow())
            .start();
    query.awaitTermination();
    assertEquals(6, SPARK.table("streamed").count());
    with(
        () -> SPARK.sql("create table copied using parquet as select text from t"),
        FILTER,
        "id < 2");
    assertEquals(2, SPARK.table("copied").count());
  }

  /** Describes its table as Iceberg does one of ORC files. */
  public static final class Connector implements TableProvider, SupportsRead {
    @Override
    public StructType inferSchema(CaseInsensitiveStringMap options) {
      return StructType.fromDDL("id bigint");
    }

    @Override
    public Table getTable(StructType schema, Transform[] partitions, Map<String, String> options) {
      return this;
    }

    @Override
    public String name() {
      return "connected";
    }

    @Override
    @SuppressWarnings("deprecation") // Spark 3.5 requires it.
    public StructType schema() {
      return inferSchema(null);
    }

    @Override
    public Map<String, String> properties() {
      return Collections.singletonMap("format", "iceberg/orc");
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Collections.singleton(TableCapability.BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
      return () -> this::schema;
    }
  }

  @Test
  void aConnectorsTableRefusesIt() {
    Supplier<Object> plan =
        () ->
            SPARK.read().format(Connector.class.getName()).load().queryExecution().optimizedPlan();
    Exception failure = assertThrows(Exception.class, () -> with(plan, FILTER, "id < 3"));
    assertTrue(messages(failure).contains(FILTER + " cannot be applied"));
    assertFalse(with(plan, FILTER, "other < 3").toString().contains("Filter"));
  }
}
