package io.orcsieve.trino;

import io.trino.filesystem.Location;
import io.trino.orc.metadata.StripeInformation;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.plugin.hive.HivePageSourceFactory;
import io.trino.plugin.hive.HiveSplit;
import io.trino.plugin.hive.TransformConnectorPageSource;
import io.trino.plugin.hive.acid.AcidTransaction;
import io.trino.spi.classloader.ThreadContextClassLoader;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.ConnectorSession;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.predicate.TupleDomain;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Opens the Hive connector's ORC reader on some columns of a split, or of a part of it. */
record TrinosReader(
    HivePageSourceFactory factory,
    ConnectorSession session,
    AcidTransaction transaction,
    HiveSplit split,
    List<HiveColumnHandle> columns,
    MemoryContext memory) {
  /**
   * The split's stripes from byte {@code start} on, less the row groups that the filter rules out.
   */
  ConnectorPageSource from(long start, TupleDomain<HiveColumnHandle> filter) {
    return open(start, split.getStart() + split.getLength() - start, filter);
  }

  /** It has no filter, which would leave out row groups, so that its rows can be counted. */
  ConnectorPageSource restOfStripe(Stripes.Stripe stripe, long firstRow) {
    StripeInformation stored = stripe.stored();
    return TransformConnectorPageSource.create(
        open(stored.getOffset(), 1, TupleDomain.all()), new Skipping(firstRow - stripe.firstRow()));
  }

  private ConnectorPageSource open(long start, long length, TupleDomain<HiveColumnHandle> filter) {
    // File systems load classes as they open a file, and this may be any of Trino's threads.
    try (var _ = new ThreadContextClassLoader(TrinosReader.class.getClassLoader())) {
      return factory
          .createPageSource(
              session,
              Location.of(split.getPath()),
              start,
              length,
              split.getEstimatedFileSize(),
              split.getFileModifiedTime(),
              split.getSchema(),
              columns,
              filter,
              Optional.empty(),
              split.getTableBucketNumber(),
              false,
              transaction,
              memory)
          .orElseThrow();
    }
  }

  /** Drops the first rows of a page source. */
  private static final class Skipping implements Function<SourcePage, SourcePage> {
    private long rowsLeft;

    Skipping(long rows) {
      rowsLeft = rows;
    }

    @Override
    public SourcePage apply(SourcePage page) {
      int rows = page.getPositionCount();
      int skipped = (int) Math.min(rowsLeft, rows);
      rowsLeft -= skipped;
      if (skipped == rows) {
        return null;
      }
      return skipped == 0
          ? page
          : SourcePage.create(page.getPage().getRegion(skipped, rows - skipped));
    }
  }
}
