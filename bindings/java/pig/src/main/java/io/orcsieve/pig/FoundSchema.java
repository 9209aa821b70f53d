package io.orcsieve.pig;

import io.orcsieve.FileSystem.Entry;
import io.orcsieve.OrcFile;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import io.orcsieve.Type;
import io.orcsieve.hadoop.HadoopFileSystem;
import io.orcsieve.hadoop.HadoopStorage;
import java.io.IOException;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * The columns of a load that was given no schema. Pig asks for them again at each statement of a
 * script, so only the first file is opened, and not every one as for other tables.
 */
final class FoundSchema {
  private static final ScanOptions LISTING_ONLY = new ScanOptions().withSchema("struct<>");

  private final HadoopFileSystem files;
  private final Map<String, Type> stored;
  private final Map<String, Type> keys;

  FoundSchema(String location, Configuration conf) throws IOException {
    files = new HadoopFileSystem(conf);
    try (Table table = Table.open(files, Globs.tablePaths(location, conf), LISTING_ONLY)) {
      keys = columns(table.schema());
      for (Table.File file : table.files()) {
        Type schema = schemaOf(file.entry(), conf);
        if (!schema.children().isEmpty()) {
          stored = columns(schema);
          takeRecordedTypes(file.entry());
          stored.keySet().forEach(name -> keys.keySet().removeIf(name::equalsIgnoreCase));
          return;
        }
      }
    }
    throw new IOException(
        location + " has no ORC file to take a schema from; give one as the second argument");
  }

  private static Type schemaOf(Entry entry, Configuration conf) throws IOException {
    try (HadoopStorage storage = new HadoopStorage(new Path(entry.path()), conf);
        OrcFile file = OrcFile.open(storage)) {
      Type schema = file.schema();
      if (!schema.children().isEmpty()) {
        PigTypes.schema(schema, storage.name());
      }
      return schema;
    }
  }

  /**
   * A file may record the keys' types, such as {@code string} for one whose values are digits. That
   * shows as a type which the names of its folders would not give.
   */
  private void takeRecordedTypes(Entry file) throws IOException {
    if (keys.isEmpty()) {
      return;
    }
    List<String> path = Collections.singletonList(file.path());
    try (Table listed = Table.open(files, path, LISTING_ONLY);
        Table opened = Table.open(files, path, new ScanOptions())) {
      Map<String, Type> spelled = columns(listed.schema());
      Map<String, Type> recorded = columns(opened.schema());
      for (String key : listed.partitionColumns()) {
        if (!recorded.get(key).equals(spelled.get(key))) {
          keys.replace(key, recorded.get(key));
        }
      }
    }
  }

  private static Map<String, Type> columns(Type schema) {
    Map<String, Type> columns = new LinkedHashMap<>();
    for (int i = 0; i < schema.names().size(); i++) {
      columns.put(schema.names().get(i), schema.children().get(i));
    }
    return columns;
  }

  int storedColumnCount() {
    return stored.size();
  }

  /** The partition columns that the first file does not store, outermost first. */
  Collection<String> keys() {
    return keys.keySet();
  }

  /** The first file's columns and then {@code someKeys}, in ORC's notation. */
  String with(Collection<String> someKeys) {
    StringJoiner schema = new StringJoiner(",", "struct<", ">");
    stored.forEach((name, type) -> schema.add(Type.quote(name) + ":" + type));
    someKeys.forEach(key -> schema.add(Type.quote(key) + ":" + keys.get(key)));
    return schema.toString();
  }
}
