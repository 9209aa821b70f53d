package io.orcsieve.trino;

import io.trino.plugin.base.metrics.LongCount;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.metrics.Metrics;
import java.io.IOException;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** Trino's own reader of a split, with metrics that say so. */
record HandedBack(ConnectorPageSource source, Mismatch.Reason reason)
    implements ConnectorPageSource {
  @Override
  public Metrics getMetrics() {
    String name = "orcsieve.splits.handed_back";
    String withReason = name + "." + reason.name().toLowerCase(Locale.ROOT);
    Metrics own = new Metrics(Map.of(name, new LongCount(1), withReason, new LongCount(1)));
    return source.getMetrics().mergeWith(own);
  }

  @Override
  public long getCompletedBytes() {
    return source.getCompletedBytes();
  }

  @Override
  public OptionalLong getCompletedPositions() {
    return source.getCompletedPositions();
  }

  @Override
  public long getReadTimeNanos() {
    return source.getReadTimeNanos();
  }

  @Override
  public boolean isFinished() {
    return source.isFinished();
  }

  @Override
  public CompletableFuture<?> isBlocked() {
    return source.isBlocked();
  }

  @Override
  public SourcePage getNextSourcePage() {
    return source.getNextSourcePage();
  }

  @Override
  public void close() throws IOException {
    source.close();
  }
}
