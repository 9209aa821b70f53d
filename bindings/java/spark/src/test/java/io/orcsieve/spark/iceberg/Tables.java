package io.orcsieve.spark.iceberg;

import static io.orcsieve.spark.read.Sessions.SPARK;

import io.orcsieve.spark.read.Sessions;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.UUID;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.orc.GenericOrcWriter;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.orc.ORC;
import org.apache.iceberg.spark.Spark3Util;
import org.apache.spark.sql.AnalysisException;

/** The catalogs {@code disk} and {@code memory} of the readers' session, and changes to tables. */
final class Tables {
  static {
    catalog("disk", "type", "hadoop");
    // Its files are not Hadoop's.
    catalog("memory", "catalog-impl", "org.apache.iceberg.inmemory.InMemoryCatalog");
    sql("create namespace memory.db");
  }

  private Tables() {}

  private static void catalog(String name, String setting, String value) {
    String prefix = "spark.sql.catalog." + name;
    SPARK.conf().set(prefix, "org.apache.iceberg.spark.SparkCatalog");
    SPARK.conf().set(prefix + "." + setting, value);
    SPARK.conf().set(prefix + ".warehouse", Sessions.path("iceberg-" + name));
  }

  static void sql(String template, Object... values) {
    Sessions.interpreted(() -> SPARK.sql(String.format(template, values)).collectAsList());
  }

  /** Of ORC files with short row groups. Its rows are changed by delete files. */
  static String create(String name, String partitioning, int formatVersion, String query) {
    sql(
        "create table %s using iceberg %s tblproperties ('format-version'='%d',"
            + " 'write.format.default'='orc', 'orc.row.index.stride'='1000',"
            + " 'orc.stripe.row.count'='4000', 'write.delete.mode'='merge-on-read',"
            + " 'write.update.mode'='merge-on-read', 'write.merge.mode'='merge-on-read') as %s",
        name, partitioning, formatVersion, query);
    return name;
  }

  static Table load(String name) {
    try {
      return Spark3Util.loadIcebergTable(SPARK, name);
    } catch (AnalysisException failure) {
      throw new IllegalStateException(failure);
    }
  }

  /** As Flink deletes: by value, in all partitions. The table must have begun without any. */
  static void deleteEqual(String name, String column, Object... values) {
    Table table = load(name);
    Schema key = table.schema().select(column);
    String path = table.location() + "/data/" + FileFormat.ORC.addExtension("" + UUID.randomUUID());
    try {
      EqualityDeleteWriter<Record> writer =
          ORC.writeDeletes(table.io().newOutputFile(path))
              .createWriterFunc(GenericOrcWriter::buildWriter)
              .rowSchema(key)
              .withSpec(table.specs().get(0))
              .equalityFieldIds(key.columns().get(0).fieldId())
              .buildEqualityWriter();
      for (Object value : values) {
        writer.write(GenericRecord.create(key).copy(column, value));
      }
      writer.close();
      table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
