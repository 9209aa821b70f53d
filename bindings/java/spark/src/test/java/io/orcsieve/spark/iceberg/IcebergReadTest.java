package io.orcsieve.spark.iceberg;

import static io.orcsieve.spark.iceberg.Tables.create;
import static io.orcsieve.spark.iceberg.Tables.load;
import static io.orcsieve.spark.iceberg.Tables.sql;
import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.compare;
import static io.orcsieve.spark.read.Sessions.interpreted;
import static io.orcsieve.spark.read.Sessions.run;
import static io.orcsieve.spark.read.Sessions.same;
import static io.orcsieve.spark.read.Sessions.stock;
import static io.orcsieve.spark.read.Sessions.with;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions;
import io.orcsieve.spark.read.Sessions.Run;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.iceberg.Table;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.spark.SparkTableUtil;
import org.apache.iceberg.spark.SparkTableUtil.SparkPartition;
import org.apache.iceberg.spark.actions.SparkActions;
import org.apache.iceberg.types.Types;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Iceberg tables give the rows of Iceberg's own reader, for fewer bytes. */
class IcebergReadTest {
  private static final String VECTORISED = "spark.sql.iceberg.vectorization.enabled";
  private static final String FLAT = "select id, concat('k', id) text, int(id % 3) part from ";
  private static final Set<Long> SEEN = ConcurrentHashMap.newKeySet();

  @BeforeAll
  static void everyType() {
    create(
        "disk.db.types",
        "",
        2,
        "select id, flag, num, big, single, real, price, huge, word, text, unhex(hex(id)) bytes,"
            + " date_add(day, 40000) day, at, wall, box, list, pairs from t");
    sql("delete from disk.db.types where id in (0, 4322, 11999)");
  }

  private static Run both(String query, String... settings) {
    return with(() -> interpreted(() -> compare(() -> SPARK.sql(query))), settings);
  }

  private static void assertFewRowGroups(Run run) {
    assertTrue(run.rows.size() > 0);
    assertTrue(run.total("rowGroupsRead") <= 2, run.total("rowGroupsRead") + " row groups");
  }

  @Test
  void everyTypeAndMetadataColumn() {
    String columns = "hex(bytes), id, flag, num, big, single, real, price, huge, word, hex(text)";
    Run run =
        same(
            "select "
                + columns
                + ", day, unix_micros(at), wall, box, list, pairs, _file, _pos, _spec_id,"
                + " input_file_name() from disk.db.types");
    assertEquals(11_997, run.rows.size());
    assertEquals(11_997, same("select _pos, box.b.c from disk.db.types").rows.size());
    assertEquals("[11997]", same("select count(*) from disk.db.types").rows.toString());
  }

  @Test
  void theWholeFilterSavesRowGroups() {
    for (String filter :
        Arrays.asList(
            "text like '%432_' and id + 0 < 5000",
            "rare(id)",
            "rare(id) and _pos = 4321",
            "box.a = 4321 or array_contains(list, 4322)",
            "wall = timestamp_ntz'1970-03-01 00:00:00'",
            "wall in (select max(wall) from t where id < 100)",
            "at between timestamp'1969-12-20 00:00:00' and timestamp'1970-01-20 00:00:00'",
            "id in (select id * 2 from range(2160, 2163))")) {
      assertFewRowGroups(
          both("select id, word, wall, list, _pos from disk.db.types where " + filter)
              .assertNative());
    }
  }

  @Test
  void noUdfSeesADeletedRow() {
    UDF1<Long, Boolean> noting =
        id -> {
          SEEN.add(id);
          return id % 6000 < 3;
        };
    SPARK.udf().register("noting", noting, DataTypes.BooleanType);
    String table = create("disk.db.seen", "", 2, FLAT + "t");
    load(table).updateProperties().set("read.split.target-size", "1000").commit();
    sql("delete from %s where id = 6001", table);
    String query = "select *, _pos from " + table + " where noting(id)";
    Run run = both(query).assertNative();
    assertEquals(5, run.rows.size());
    assertTrue(run.total("nativeSplits") > 1);
    assertEquals(11_999, run.total("rowsMasked"));
    assertFalse(SEEN.contains(6001L));

    Tables.deleteEqual(table, "id", 2L);
    SEEN.clear();
    assertEquals(4, both(query).assertNative().rows.size());
    assertEquals(11_998, SEEN.size());
  }

  @Test
  void joinKeysSaveRowGroups() {
    String join = "select word, n from disk.db.types join values (4321), (4322) as l(n) on ";
    assertFewRowGroups(same(join + "id = n"));
    assertFewRowGroups(same(join + "id = n or big = n"));
    assertFewRowGroups(same(join + "id = n", "spark.sql.autoBroadcastJoinThreshold", "-1"));
  }

  @Test
  void partitionsOfAnyFileIoInRowsAndInBatches() {
    String table = create("memory.db.parts", "partitioned by (part)", 2, FLAT + "t");
    for (String vectorised : Arrays.asList("false", "true")) {
      String query = "select *, _partition, _pos from " + table + " where part = 2 or rare(id)";
      Run run = same(query, VECTORISED, vectorised);
      assertEquals(4001, run.rows.size());
      assertEquals(Boolean.valueOf(vectorised), run.scans.get(0).supportsColumnar());
    }
    // Spark prunes partitions as the query runs.
    Run pruned =
        same("select p.text from " + table + " p join t on part = t.id where t.text = 'k1'");
    assertEquals(4000, pruned.rows.size());
  }

  @Test
  void importedFilesFollowTheNameMapping() {
    String query =
        "select id, box, list, pairs, tiny, text, int(id % 2) part" + " from t where id % 997 > 0";
    SPARK.sql(query).write().partitionBy("part").orc(Sessions.path("imported"));
    String table = create("disk.db.imported", "partitioned by (part)", 2, query + " limit 0");
    Table loaded = load(table);
    List<SparkPartition> folders = new ArrayList<>();
    for (String part : Arrays.asList("0", "1")) {
      String folder = Sessions.path("imported/part=" + part);
      folders.add(new SparkPartition(Collections.singletonMap("part", part), folder, "orc"));
    }
    SparkTableUtil.importSparkPartitions(
        SPARK, folders, loaded, loaded.spec(), Sessions.path("staging"), true, 1);
    String mapping = NameMappingParser.toJson(MappingUtil.create(loaded.schema()));
    loaded.updateProperties().set("schema.name-mapping.default", mapping).commit();
    sql("alter table %s rename column id to key", table);
    sql("alter table %s rename column box.a to z", table);
    sql("alter table %s add column box.added int", table);
    Run run = both("select * from " + table + " where key % 1000 = 321 or box.z = 7");
    assertEquals(13, run.assertNative().rows.size());
  }

  @Test
  void whatIcebergConvertsInItsOwnWayIsLeftToIt() {
    String table =
        create(
            "disk.db.own",
            "",
            2,
            "select id, float(id / 10) real, day, array(date'2020-01-01') days from t");
    load(table)
        .updateSchema()
        .updateColumn("real", Types.DoubleType.get())
        .addColumn("key", Types.UUIDType.get())
        .commit();
    for (String column : Arrays.asList("real", "day", "days", "key", "_deleted")) {
      Run run = both("select id, " + column + " from " + table + " where id % 1000 = 1");
      assertEquals(12, run.rows.size());
      assertEquals(1, run.total("stockSplits"), column);
    }
    assertEquals(0, run("select * from " + table + ".files").scans.size());
  }

  @Test
  void icebergTakesOverFromTheRowReached() {
    String values = "if(id = 9000, repeat('x', 12000000), string(id)) text";
    String table = create("disk.db.long", "", 2, "select id, " + values + " from t");
    String query = "select id, length(text) from " + table + " where id % 7 < 6";
    for (String vectorised : Arrays.asList("true", "false")) {
      Run run = both(query, "spark.orcsieve.taskMemory", "8m", VECTORISED, vectorised);
      assertEquals(1, run.total("takenOverSplits"));
      Tables.deleteEqual(table, "id", 5L, 9001L);
    }
  }

  @Test
  void changesGiveTheTablesThatTheyWouldWithoutUs() {
    for (String mode : Arrays.asList("copy-on-write", "merge-on-read")) {
      List<List<String>> expected = stock(() -> change("stock", mode));
      assertEquals(expected, change("native", mode));
    }
  }

  /** The table's rows before and after a compaction. */
  private static List<List<String>> change(String name, String mode) {
    String table = "disk.db." + name + mode.replace("-", "");
    create(table, "partitioned by (part)", 2, FLAT + "range(0, 3000, 1, 1)");
    for (String command : Arrays.asList("delete", "update", "merge")) {
      load(table).updateProperties().set("write." + command + ".mode", mode).commit();
    }
    sql("delete from %s where text like '%%77'", table);
    sql("update %s set text = 'changed', part = 7 where id %% 500 = 3", table);
    sql(
        "merge into %s t using (select id * 700 id from range(6)) s on t.id = s.id"
            + " when matched and s.id = 0 then delete when matched then update set text = 'merged'"
            + " when not matched then insert (id, text, part) values (s.id, 'new', 0)",
        table);
    Supplier<List<String>> rows = () -> stock(() -> run("select * from " + table).rows);
    List<String> changed = rows.get();
    assertEquals(2970, changed.size());
    assertEquals(1, Collections.frequency(changed, "3|changed|7"));
    // The action registers a catalog of its own in the active session.
    SparkSession.setActiveSession(SPARK);
    SparkActions.get(SPARK).rewriteDataFiles(load(table)).option("rewrite-all", "true").execute();
    return Arrays.asList(changed, rows.get());
  }
}
