package io.orcsieve.trino;

import com.google.common.io.Closer;
import io.trino.plugin.base.metrics.LongCount;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.SourcePage;
import io.trino.spi.metrics.Metrics;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** Trino's own readers of a split, one after another, with metrics that say so. */
record HandedBack(List<ConnectorPageSource> sources, Mismatch.Reason reason)
    implements ConnectorPageSource {
  static Metrics metrics(Mismatch.Reason reason) {
    String name = "orcsieve.splits.handed_back";
    String withReason = name + "." + reason.name().toLowerCase(Locale.ROOT);
    return new Metrics(Map.of(name, new LongCount(1), withReason, new LongCount(1)));
  }

  private ConnectorPageSource current() {
    for (ConnectorPageSource source : sources) {
      if (!source.isFinished()) {
        return source;
      }
    }
    return sources.getLast();
  }

  @Override
  public Metrics getMetrics() {
    return sources.stream()
        .map(ConnectorPageSource::getMetrics)
        .reduce(metrics(reason), Metrics::mergeWith);
  }

  @Override
  public long getCompletedBytes() {
    return sources.stream().mapToLong(ConnectorPageSource::getCompletedBytes).sum();
  }

  @Override
  public OptionalLong getCompletedPositions() {
    return sources.size() == 1 ? current().getCompletedPositions() : OptionalLong.empty();
  }

  @Override
  public long getReadTimeNanos() {
    return sources.stream().mapToLong(ConnectorPageSource::getReadTimeNanos).sum();
  }

  @Override
  public boolean isFinished() {
    return current().isFinished();
  }

  @Override
  public CompletableFuture<?> isBlocked() {
    return current().isBlocked();
  }

  @Override
  public SourcePage getNextSourcePage() {
    return current().getNextSourcePage();
  }

  @Override
  public void close() throws IOException {
    try (Closer closer = Closer.create()) {
      sources.forEach(closer::register);
    }
  }
}
