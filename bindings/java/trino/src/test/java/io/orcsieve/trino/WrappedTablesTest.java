package io.orcsieve.trino;

import static io.orcsieve.trino.Cluster.RUNNER;
import static io.orcsieve.trino.Warehouse.STOCK;
import static io.orcsieve.trino.Warehouse.WRAPPED;
import static io.orcsieve.trino.Warehouse.alter;
import static io.orcsieve.trino.Warehouse.put;
import static io.orcsieve.trino.Warehouse.read;
import static io.orcsieve.trino.Warehouse.same;
import static io.orcsieve.trino.Warehouse.with;
import static io.orcsieve.trino.Warehouse.write;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.trino.Session;
import io.trino.hive.formats.HiveClassNames;
import io.trino.plugin.hive.HiveConnector;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.Schema;
import io.trino.spi.SplitWeight;
import io.trino.spi.connector.Connector;
import io.trino.testing.QueryFailedException;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Partitions, buckets, changed schemas and writes stay Hive's in {@code orcsieve_hive}. */
class WrappedTablesTest {
  private static final String PEOPLE = "data/cli/people";
  private static final String NUMBERS = " FROM UNNEST(sequence(1, 300)) t(n)";

  @BeforeAll
  static void layOut() throws Exception {
    Warehouse.start();
    write(
        "visits",
        ", partitioned_by = ARRAY['place']",
        "SELECT n id, 'v' || CAST(n AS varchar) name,"
            + " CAST(ARRAY['a/b=c%', 'x y', NULL][n % 3 + 1] AS varchar) place"
            + NUMBERS);
  }

  @Test
  void partitionsAndHiddenColumns() {
    same("""
            SELECT *, "$path", "$partition", "$file_size", "$file_modified_time" FROM visits
            WHERE name LIKE '%7'""")
        .assertReaders("native");
    assertEquals(1, same("SELECT * FROM visits WHERE place LIKE '%y' AND id > 9").splits());
    Run either =
        same("SELECT id FROM visits WHERE place = 'x y' OR id = 3").assertReaders("native");
    assertEquals(101, either.rowsScanned());
    Warehouse.filters("visits", "id")
        .assertRight(
            "place IS NULL OR id = 1", "place LIKE 'a%' OR id = 1", "\"$file_size\" < 9 OR id = 1");
    same("SELECT id FROM visits WHERE place IS NULL").assertReaders("no_filter");
  }

  @Test
  void bucketsArePrunedJoinedAndChecked() throws Exception {
    String options = ", bucketed_by = ARRAY['id'], bucket_count = 4, sorted_by = ARRAY['id']";
    write("buckets", options, "SELECT n id, n % 10 digit" + NUMBERS);
    assertEquals(1, same("SELECT * FROM buckets WHERE id = 7").assertReaders("native").splits());
    same("""
            SELECT a.id, a."$bucket", count(*) FROM buckets a JOIN buckets b ON a.id = b.id
            WHERE a.digit < 5 AND b.digit > 2 GROUP BY 1, 2""")
        .assertReaders("native");

    put("misplaced/000000_0", Written.file("id bigint", 1, (row, _) -> row.setLong(0, 1)));
    RUNNER.execute(
        STOCK,
        """
        CREATE TABLE misplaced (id bigint) WITH (external_location = 's3://bucket/test/misplaced',
          format = 'ORC', bucketed_by = ARRAY['id'], bucket_count = 2)""");
    String message =
        assertThrows(
                QueryFailedException.class,
                () -> Run.of(WRAPPED, "SELECT * FROM misplaced WHERE id > 0"))
            .getMessage();
    assertTrue(message.contains("contains a row for bucket 1"), message);
  }

  /** Each file has half of the ids, so a key is as likely to be in the file that is not read. */
  @Test
  void aLookUpInWrongBucketsFails() throws Exception {
    for (int file = 0; file < 2; file++) {
      long parity = file;
      put(
          "hashed_otherwise/00000" + file + "_0",
          Written.file("id bigint", 1000, (row, n) -> row.setLong(0, 2 * n + 1 - parity)));
    }
    RUNNER.execute(
        STOCK,
        """
        CREATE TABLE hashed_otherwise (id bigint) WITH (format = 'ORC', bucket_count = 2,
          external_location = 's3://bucket/test/hashed_otherwise', bucketed_by = ARRAY['id'])""");
    String sql = "SELECT * FROM hashed_otherwise WHERE id = 7";
    Consumer<Session> fails =
        session -> {
          Exception failure = assertThrows(QueryFailedException.class, () -> Run.of(session, sql));
          assertTrue(failure.getMessage().contains("Hive table is corrupt"), failure.getMessage());
        };
    fails.accept(STOCK);
    fails.accept(WRAPPED);
    Warehouse.index("hashed_otherwise", "id");
    fails.accept(WRAPPED);
  }

  @Test
  void aPartitionWithFewerBucketsIsHandedBack() throws Exception {
    write(
        "rebucketed",
        ", partitioned_by = ARRAY['p'], bucketed_by = ARRAY['id'], bucket_count = 2",
        "SELECT n id, 1 p" + NUMBERS);
    alter("rebucketed", "\"bucketCount\" : 2", "\"bucketCount\" : 4");
    same("SELECT id, \"$bucket\" FROM rebucketed WHERE id > 9").assertReaders("bucket_conversion");
  }

  @Test
  void columnsMatchByPositionOrByName() throws Exception {
    put("evolved/a", read(PEOPLE));
    put("evolved/b", read(PEOPLE + "-evolved"));
    Warehouse.declare("evolved", "id bigint, name varchar, age int");
    String all = "SELECT * FROM evolved WHERE id > 0";
    same("orc_use_column_names", "true", all)
        .assertRows("1|ann|NULL", "2|bo|NULL", "5000000000|NULL|30")
        .assertReaders("native");
    new Filters(
            "evolved",
            "id",
            with(STOCK, "orc_use_column_names", "true"),
            with(WRAPPED, "orc_use_column_names", "true"))
        .assertRight("id > 2147483648", "age IS NULL", "name <> 'bo'")
        .assertReaders("native");

    put("renamed/a", read(PEOPLE));
    put("renamed/b", read(PEOPLE + "-numbered"));
    Warehouse.declare("renamed", "name bigint, id varchar, added array(date)");
    same("SELECT * FROM renamed WHERE id LIKE '%o' OR name = 7")
        .assertRows("2|bo|NULL", "7|cy|NULL")
        .assertReaders("native");
    Warehouse.table("retyped", "id varchar, name varchar", read(PEOPLE));
    same("SELECT * FROM retyped WHERE name = 'bo'").assertRows("2|bo").assertReaders("columns");
  }

  @Test
  void fieldsOfStructsMatchByName() throws Exception {
    write("fields", "", "SELECT n id, CAST(ROW(n, 'x') AS row(a bigint, B varchar)) s" + NUMBERS);
    alter("fields", "struct<a:bigint,b:string>", "struct<b:string,c:date,a:bigint>");
    same("SELECT s, s.c FROM fields WHERE s.a < 5 OR s.c IS NOT NULL").assertReaders("native");
    String fields = "SELECT s.b FROM fields WHERE s.a IN (1, 7) OR id = 9";
    assertEquals(3, same(fields).rowsScanned());
    assertEquals(3, same("projection_pushdown_enabled", "false", fields).rowsScanned());
  }

  @Test
  void aPartitionsOlderTypesAreCoerced() throws Exception {
    write(
        "coerced",
        ", partitioned_by = ARRAY['p']",
        "SELECT CAST(n AS int) id, CAST(n AS smallint) code, CAST(n AS real) / 7 ratio, 1 p"
            + NUMBERS);
    alter("coerced", "\"smallint\"", "\"string\"");
    alter("coerced", "\"float\"", "\"double\"");
    alter("coerced", "\"id\",\n    \"type\" : \"int\"", "\"id\",\n    \"type\" : \"bigint\"");
    assertEquals(
        2, same("SELECT * FROM coerced WHERE id IN (1, 9)").assertReaders("native").rowsScanned());
    same("SELECT * FROM coerced WHERE code LIKE '%7' OR ratio < 1").assertReaders("native");
    String sql = "SELECT * FROM coerced WHERE code > '8'";
    assertEquals(Run.of(STOCK, sql).bytesRead(), same(sql).assertReaders("filter").bytesRead());
  }

  @Test
  void bloomFiltersThatTrinoWroteAreLeftToIt() {
    write("bloomed", ", orc_bloom_filter_columns = ARRAY['id']", "SELECT n id" + NUMBERS);
    String sql = "SELECT * FROM bloomed WHERE id = 7";
    same(sql).assertReaders("native");
    same("orc_bloom_filters_enabled", "true", sql).assertReaders("filter");
    same("orc_bloom_filters_enabled", "true", "SELECT * FROM visits WHERE id = 7")
        .assertReaders("native");
  }

  @Test
  void otherFormatsAreHandedBack() {
    RUNNER.execute(
        WRAPPED,
        """
        CREATE TABLE parquet WITH (format = 'PARQUET', external_location = 's3://bucket/test/parquet')
        AS SELECT * FROM visits WHERE id < 9""");
    same("SELECT * FROM parquet WHERE name LIKE '%7'").assertReaders("format");
  }

  /** Only Hive's own metastore has transactions, so no query here can make such a split. */
  @Test
  void acidSplitsAreHandedBack() {
    HiveSplit split =
        new HiveSplit(
            "",
            "s3://bucket/t/base_1/bucket_00000",
            0,
            9,
            9,
            0,
            new Schema(HiveClassNames.ORC_SERDE_CLASS, true, Map.of()),
            List.of(),
            OptionalInt.empty(),
            OptionalInt.empty(),
            false,
            Map.of(),
            Optional.empty(),
            Optional.empty(),
            Optional.empty(),
            SplitWeight.standard());
    assertEquals(Optional.of(Mismatch.Reason.ACID), WrappedPages.whyNotNative(split));
  }

  @Test
  void writesViewsStatisticsAndProceduresAreHives() {
    // The file metastore wants the partitions of a managed table beside its own files.
    RUNNER.execute(WRAPPED, "CREATE SCHEMA own");
    RUNNER.execute(
        WRAPPED,
        """
        CREATE TABLE own.managed WITH (format = 'ORC', partitioned_by = ARRAY['place'])
        AS SELECT * FROM visits WHERE id <= 30""");
    RUNNER.execute(WRAPPED, "INSERT INTO own.managed SELECT * FROM visits WHERE name = 'v31'");
    RUNNER.execute(WRAPPED, "DELETE FROM own.managed WHERE place = 'a/b=c%'");
    RUNNER.execute(WRAPPED, "ANALYZE own.managed");
    RUNNER.execute(
        with(WRAPPED, "non_transactional_optimize_enabled", "true"),
        "ALTER TABLE own.managed EXECUTE optimize WHERE place = 'x y'");
    RUNNER.execute(WRAPPED, "CREATE VIEW own.small AS SELECT * FROM own.managed WHERE id > 2");
    Run.of(WRAPPED, "SELECT count(*) FROM own.small").assertRows("19").assertReaders("native");
    same("SHOW STATS FOR (SELECT * FROM own.managed WHERE id > 9 AND name LIKE '%1')");
    same("SELECT * FROM own.\"managed$partitions\"");
    assertThrows(
        QueryFailedException.class, () -> Run.of(WRAPPED, "DELETE FROM own.managed WHERE id = 1"));
  }

  @Test
  void allThatTheHiveConnectorOffersIsPassedOn() throws NoSuchMethodException {
    for (Method method : Connector.class.getMethods()) {
      Class<?>[] parameters = method.getParameterTypes();
      assertEquals(
          HiveConnector.class.getMethod(method.getName(), parameters).isDefault(),
          WrappedHive.class.getMethod(method.getName(), parameters).isDefault(),
          method.getName());
    }
  }
}
