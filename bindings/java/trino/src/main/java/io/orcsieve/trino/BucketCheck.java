package io.orcsieve.trino;

import io.trino.filesystem.Location;
import io.trino.plugin.hive.BucketValidator;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.HiveSplit.BucketValidation;
import io.trino.plugin.hive.HiveTableHandle;
import io.trino.spi.connector.SourcePage;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Hive reads only the buckets of a filter's keys, and fails if their files hold rows of others,
 * since the keys may then be anywhere. Rows that pass the filter belong there whatever the file
 * holds, so that check needs some that have not been filtered.
 */
final class BucketCheck {
  private BucketCheck() {}

  static boolean isNeeded(HiveTableHandle table, HiveSplit split) {
    return table.getBucketFilter().isPresent() && split.getBucketValidation().isPresent();
  }

  /** Checks the first batch of a file whose scans have no filter yet. */
  static void run(SplitFile file, HiveSplit split, List<HiveColumnHandle> read) throws IOException {
    BucketValidation validation = split.getBucketValidation().orElseThrow();
    List<String> names = read.stream().map(HiveColumnHandle::getName).toList();
    List<Integer> channels =
        validation.bucketColumns().stream().map(key -> names.indexOf(key.getName())).toList();
    // Nor does Hive check a key that the query does not read.
    if (channels.contains(-1)) {
      return;
    }
    BucketValidator validator =
        new BucketValidator(
            Location.of(split.getPath()),
            IntStream.range(0, channels.size()).toArray(),
            channels.stream().map(at -> read.get(at).getHiveType().getTypeInfo()).toList(),
            validation.bucketingVersion(),
            validation.bucketCount(),
            split.getTableBucketNumber().orElseThrow());
    Stripes stripes = file.stripes();
    if (stripes.isEmpty()) {
      return;
    }
    try (NativeRows keys = new NativeRows(file, channels)) {
      keys.start(new long[] {stripes.firstRowGroup()});
      validator.validate(SourcePage.create(keys.next().page()));
    }
  }
}
