package io.orcsieve.trino;

import io.orcsieve.FileSystem.Entry;
import io.orcsieve.OrcFile;
import io.orcsieve.OrcSieveException;
import io.orcsieve.Table;
import io.trino.spi.statistics.Estimate;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;

/** How many rows a folder's table has, by the tails of its files. */
record RowCounts(Store store, Executor executor) {
  /** Of more files, this many at even distances stand for the others, by their sizes. */
  private static final int MAX_TAILS = 32;

  /**
   * Those of the partitions that the table's filter leaves. It is unknown if something cannot be
   * read, which is for the scan to report.
   */
  Estimate of(SieveTable table) {
    List<Entry> files;
    try (Table listed = store.table(table.folder(), table.filteredOptions(), false)) {
      files = listed.files().stream().map(Table.File::entry).toList();
    } catch (IOException | OrcSieveException _) {
      return Estimate.unknown();
    }
    if (files.isEmpty()) {
      return Estimate.zero();
    }
    int tails = Math.min(files.size(), MAX_TAILS);
    List<Entry> sample =
        IntStream.range(0, tails)
            .mapToObj(i -> files.get((int) ((long) i * files.size() / tails)))
            .toList();
    List<CompletableFuture<Double>> counts =
        sample.stream()
            .map(file -> CompletableFuture.supplyAsync(() -> rows(file), executor))
            .toList();
    double rows = counts.stream().mapToDouble(CompletableFuture::join).sum();
    return Double.isNaN(rows)
        ? Estimate.unknown()
        : Estimate.of(rows * (sizeBytes(files) / sizeBytes(sample)));
  }

  private double rows(Entry file) {
    try (FileStorage storage = store.storage(file);
        OrcFile orc = OrcFile.open(storage)) {
      return orc.rowCount();
    } catch (IOException | OrcSieveException _) {
      return Double.NaN;
    }
  }

  private static double sizeBytes(List<Entry> files) {
    return files.stream().mapToDouble(Entry::sizeBytes).sum();
  }
}
