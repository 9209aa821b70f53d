package io.orcsieve.hadoop;

import io.orcsieve.Batch;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import java.io.IOException;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** Makes and reads small tables on any file system. */
final class Tables {
  /** Its rows are {@code 1 ann} and {@code 2 bo}. */
  static final java.nio.file.Path PEOPLE =
      Paths.get(System.getProperty("orcsieve.root"), "tests/data/cli/people.orc").normalize();

  private Tables() {}

  static void putPeople(String path, Configuration conf) throws IOException {
    Path target = new Path(path);
    target.getFileSystem(conf).copyFromLocalFile(new Path(PEOPLE.toUri()), target);
  }

  static Table open(Configuration conf, String... paths) throws IOException {
    return Table.open(new HadoopFileSystem(conf), Arrays.asList(paths), new ScanOptions());
  }

  static List<String> rows(Configuration conf, String... paths) throws IOException {
    try (Table table = open(conf, paths)) {
      return rows(table);
    }
  }

  static List<String> rows(Table table) throws IOException {
    List<String> rows = new ArrayList<>();
    try (Scan scan = table.scan(new ScanOptions())) {
      for (Batch next = scan.next(); next != null; next = scan.next()) {
        try (Batch batch = next) {
          for (int row = 0; row < batch.rowCount(); row++) {
            rows.add(text(batch, row));
          }
        }
      }
    }
    return rows;
  }

  private static String text(Batch batch, int row) {
    StringJoiner text = new StringJoiner(" ");
    for (int column = 0; column < batch.schema().names().size(); column++) {
      text.add(String.valueOf(batch.column(column).get(row)));
    }
    return text.toString();
  }
}
