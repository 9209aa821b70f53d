package io.orcsieve.spark.iceberg;

import static io.orcsieve.spark.iceberg.Tables.load;
import static io.orcsieve.spark.iceberg.Tables.sql;
import static io.orcsieve.spark.read.Sessions.SPARK;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions;
import io.orcsieve.spark.read.Sessions.Run;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdatePartitionSpec;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Random histories of a table, read after each step by the native reader and by Iceberg's. */
class IcebergHistoryTest {
  private static final int ROWS_PER_APPEND = 2500;

  /** An odd seed gives a table with deletion vectors, and an even one position delete files. */
  @TestFactory
  Stream<DynamicTest> histories() {
    return IntStream.range(0, Sessions.IS_FULL ? 12 : 2)
        .mapToObj(seed -> DynamicTest.dynamicTest("seed " + seed, () -> new History(seed).live()));
  }

  private static final class History {
    private final Random random;
    private final String name;
    private final List<String> versions = new ArrayList<>();

    /** The name that the column of strings now has. */
    private String text = "text";

    private int rows;
    private int filesOfOtherFormats;

    History(int seed) {
      random = new Random(seed);
      name = "disk.db.history" + seed;
      Tables.create(
          name,
          "",
          2 + seed % 2,
          "select id, '' text, 0 num, 0 part, cast(0 as decimal(9, 2)) price, 0 extra,"
              + " named_struct('a', 0, 'b', '') box from range(0)");
    }

    void live() {
      append("orc");
      List<Runnable> steps = new ArrayList<>();
      for (int round = 0; round < (Sessions.IS_FULL ? 2 : 1); round++) {
        Collections.addAll(
            steps,
            () -> append("orc"),
            () -> append("orc"),
            () -> append(pick("parquet", "avro")),
            this::deleteByPosition,
            this::deleteByValue,
            this::update,
            this::rename,
            this::addAgain,
            this::promote,
            this::repartition,
            this::branch);
      }
      Collections.shuffle(steps, random);
      for (Runnable step : steps) {
        step.run();
        versions.add(String.valueOf(load(name).currentSnapshot().snapshotId()));
        check(name + " where " + filter());
      }
      check(name);
      for (String version : Arrays.asList(pick(versions.toArray(new String[0])), "'audit'")) {
        check(name + " version as of " + version + " where id % 7 = 1");
      }
    }

    private void check(String from) {
      String query = "select *, _pos, _file, _spec_id from " + from;
      Run run = Sessions.interpreted(() -> Sessions.compare(() -> SPARK.sql(query)));
      assertTrue(run.total("nativeSplits") > 0, query);
      assertEquals(0, run.total("takenOverSplits"));
      assertTrue(run.total("stockSplits") <= filesOfOtherFormats, query);
    }

    private String filter() {
      int some = random.nextInt(10);
      return pick(
          text + " like '%" + some + "7'",
          "num = " + some + " or box.b = 'b" + some + "'",
          "(extra is null or id < 2500) and id % 11 = " + some,
          "price * 100 < " + random.nextInt(rows) + " and part + 1 != " + some % 3,
          "length(" + text + ") + box.a = " + (some + 5));
    }

    private String pick(String... choices) {
      return choices[random.nextInt(choices.length)];
    }

    private void append(String format) {
      Table table = load(name);
      table.updateProperties().set("write.format.default", format).commit();
      String values =
          table.schema().columns().stream().map(this::valueOf).collect(Collectors.joining(", "));
      sql(
          "insert into %s select %s from range(%d, %d, 1, 1)",
          name, values, rows, rows + ROWS_PER_APPEND);
      rows += ROWS_PER_APPEND;
      if (!format.equals("orc")) {
        String added = load(name).currentSnapshot().summary().get("added-data-files");
        filesOfOtherFormats += Integer.parseInt(added);
      }
      load(name).updateProperties().set("write.format.default", "orc").commit();
    }

    private String valueOf(Types.NestedField column) {
      switch (column.name()) {
        case "id":
          return "id";
        case "num":
          return "if(id % 13 = 0, null, int(id % 100))";
        case "part":
          return "if(id % 50 = 0, null, int(id div 700 % 3))";
        case "price":
          return "cast(id / 100 as decimal(9, 2))";
        case "extra":
          return "int(id) + " + column.fieldId();
        case "box":
          String a = "'a', int(id % 10)";
          String b = "'b', concat('b', id % 20)";
          boolean startsWithA = column.type().asStructType().fields().get(0).name().equals("a");
          return "if(id % 9 = 0, null, named_struct("
              + (startsWithA ? a + ", " + b : b + ", " + a)
              + "))";
        default:
          return "concat('k', id)";
      }
    }

    private void deleteByPosition() {
      sql("delete from %s where id %% 7 = %d and id %% 1000 < 600", name, random.nextInt(7));
    }

    private void deleteByValue() {
      Tables.deleteEqual(name, "id", random.longs(200, 0, rows).boxed().toArray());
      Tables.deleteEqual(name, text, random.ints(200, 0, rows).mapToObj(id -> "k" + id).toArray());
    }

    private void update() {
      sql("update %s set num = 3 where id %% 200 = %d", name, random.nextInt(200));
    }

    private void rename() {
      load(name).updateSchema().renameColumn(text, text + "x").moveFirst("price").commit();
      text += "x";
    }

    /** Files keep the dropped column under the same name. */
    private void addAgain() {
      load(name).updateSchema().deleteColumn("extra").deleteColumn("box.a").commit();
      load(name)
          .updateSchema()
          .addColumn("extra", Types.IntegerType.get())
          .addColumn("box", "a", Types.IntegerType.get())
          .commit();
    }

    private void promote() {
      load(name)
          .updateSchema()
          .updateColumn("num", Types.LongType.get())
          .updateColumn("price", Types.DecimalType.of(22, 2))
          .commit();
    }

    private void repartition() {
      Table table = load(name);
      UpdatePartitionSpec change = table.updateSpec();
      List<PartitionField> old = table.spec().fields();
      old.forEach(field -> change.removeField(field.name()));
      if (old.isEmpty()) {
        change.addField("part");
      }
      change.addField(Expressions.bucket("id", 2 + old.size())).commit();
      append("orc");
    }

    private void branch() {
      Table table = load(name);
      if (table.snapshot("audit") == null) {
        table.manageSnapshots().createBranch("audit").commit();
      }
      sql("delete from %s.branch_audit where id %% 5 = %d", name, random.nextInt(5));
    }
  }
}
