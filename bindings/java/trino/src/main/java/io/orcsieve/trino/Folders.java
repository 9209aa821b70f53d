package io.orcsieve.trino;

import io.orcsieve.OrcSieveException;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import io.trino.spi.connector.SchemaTableName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The folder catalog: {@code root/schema/table}. A name from a query is only ever compared with a
 * listing, so none leads out of the root.
 */
record Folders(Store store, String root) {
  /** In a table's folder, fixes its columns. */
  private static final String SCHEMA_FILE = "_schema";

  List<String> schemas() {
    return List.copyOf(inside(root).keySet());
  }

  List<SchemaTableName> tables(Optional<String> onlySchema) {
    List<SchemaTableName> tables = new ArrayList<>();
    inside(root)
        .forEach(
            (schema, folders) -> {
              if (onlySchema.map(schema::equals).orElse(true)) {
                folders.stream()
                    .flatMap(folder -> inside(folder).keySet().stream())
                    .distinct()
                    .forEach(table -> tables.add(new SchemaTableName(schema, table)));
              }
            });
    return tables;
  }

  Optional<SieveTable> open(SchemaTableName name) {
    return find(root, name.getSchemaName())
        .flatMap(schema -> find(schema, name.getTableName()))
        .map(folder -> new SieveTable(name, folder, readSchema(folder)));
  }

  private String readSchema(String folder) {
    String file = folder + "/" + SCHEMA_FILE;
    Optional<String> given;
    try {
      given = store.readText(file).map(text -> io.orcsieve.Type.parseSchema(text).toString());
    } catch (IOException | OrcSieveException e) {
      throw Failure.at(file, e);
    }
    ScanOptions options = given.map(new ScanOptions()::withSchema).orElseGet(ScanOptions::new);
    try (Table table = store.table(folder, options, given.isEmpty())) {
      return table.schema().toString();
    } catch (IOException | OrcSieveException e) {
      throw Failure.at(folder, e);
    }
  }

  private Optional<String> find(String parent, String name) {
    List<String> found = inside(parent).getOrDefault(name, List.of());
    if (found.size() > 1) {
      throw new TrinoException(
          StandardErrorCode.AMBIGUOUS_NAME,
          found + " differ only in letter case, which Trino ignores");
    }
    return found.stream().findFirst();
  }

  /** The folders that are not hidden, by their names in Trino. */
  private Map<String, List<String>> inside(String parent) {
    Map<String, List<String>> folders = new TreeMap<>();
    try {
      for (String child : store.folders(parent).stream().sorted().toList()) {
        String name = child.substring(child.lastIndexOf('/') + 1).toLowerCase(Locale.ENGLISH);
        if (!name.isEmpty() && !name.startsWith(".") && !name.startsWith("_")) {
          folders.computeIfAbsent(name, key -> new ArrayList<>()).add(child);
        }
      }
    } catch (IOException e) {
      throw Failure.at(parent, e);
    }
    return folders;
  }
}
