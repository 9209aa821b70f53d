package io.orcsieve.trino;

import static io.trino.memory.context.AggregatedMemoryContext.newSimpleAggregatedMemoryContext;

import io.airlift.slice.Slice;
import io.airlift.units.DataSize;
import io.trino.orc.AbstractOrcDataSource;
import io.trino.orc.OrcDataSource;
import io.trino.orc.OrcDataSourceId;
import io.trino.orc.OrcDecompressor;
import io.trino.orc.OrcReader;
import io.trino.orc.OrcReaderOptions;
import io.trino.orc.metadata.OrcMetadataReader;
import io.trino.orc.metadata.Stream.StreamKind;
import io.trino.orc.metadata.StripeFooter;
import io.trino.orc.metadata.StripeInformation;
import io.trino.orc.stream.OrcChunkLoader;
import io.trino.orc.stream.OrcInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The stripes of one split, as Trino's reader sees them. Rows and row groups are the file's. */
final class Stripes {
  record Stripe(StripeInformation stored, long firstRow, long firstRowGroup, long rowsPerGroup) {
    long endRow() {
      return firstRow + stored.getNumberOfRows();
    }
  }

  /** Presto's id and Trino's. */
  private static final Set<Integer> WRITERS_OF_TRINO = Set.of(2, 4);

  private final FileStorage storage;
  private final OrcDataSource source;
  private final OrcReaderOptions options;
  private final OrcReader reader;
  private final NavigableMap<Long, Stripe> byFirstRow = new TreeMap<>();

  /** Those that start from byte {@code start} and before {@code end}, of a file with a tail. */
  Stripes(FileStorage storage, long start, long end, OrcReaderOptions given) throws IOException {
    this.storage = storage;
    // Otherwise Trino reads all of a small file.
    options = given.withTinyStripeThreshold(DataSize.ZERO);
    source = new Source(storage, options);
    reader = OrcReader.createOrcReader(source, options).orElseThrow();
    long row = 0;
    long group = 0;
    for (StripeInformation stored : reader.getFooter().getStripes()) {
      int stride = reader.getFooter().getRowsInRowGroup().orElse(0);
      long rowsPerGroup = stride > 0 ? stride : stored.getNumberOfRows();
      if (stored.getOffset() >= start && stored.getOffset() < end) {
        byFirstRow.put(row, new Stripe(stored, row, group, rowsPerGroup));
      }
      row += stored.getNumberOfRows();
      group += Math.ceilDiv(stored.getNumberOfRows(), rowsPerGroup);
    }
  }

  /** The stripe that holds {@code row}, unless the split ends before it. */
  Optional<Stripe> holding(long row) {
    return Optional.ofNullable(byFirstRow.floorEntry(row))
        .map(Map.Entry::getValue)
        .filter(stripe -> row < stripe.endRow());
  }

  long rowGroupOf(long row) {
    Stripe stripe = holding(row).orElseThrow();
    return stripe.firstRowGroup + (row - stripe.firstRow) / stripe.rowsPerGroup;
  }

  /** The first row of the row group after that of {@code row}. */
  long endOfRowGroup(long row) {
    Stripe stripe = holding(row).orElseThrow();
    long start = row - (row - stripe.firstRow) % stripe.rowsPerGroup;
    return Math.min(start + stripe.rowsPerGroup, stripe.endRow());
  }

  boolean isEmpty() {
    return byFirstRow.isEmpty();
  }

  long firstRowGroup() {
    return byFirstRow.firstEntry().getValue().firstRowGroup;
  }

  /** The writer's time zones, with {@code unnamed} for a stripe that names none. */
  Set<ZoneId> timeZones(ZoneId unnamed) throws IOException {
    return footers(unnamed).stream().map(StripeFooter::getTimeZone).collect(Collectors.toSet());
  }

  boolean hasTrinosBloomFilters() throws IOException {
    return reader.getFooter().getWriterId().filter(WRITERS_OF_TRINO::contains).isPresent()
        && footers(ZoneOffset.UTC).stream()
            .flatMap(footer -> footer.getStreams().stream())
            .anyMatch(stream -> stream.getStreamKind() == StreamKind.BLOOM_FILTER_UTF8);
  }

  private List<StripeFooter> footers(ZoneId unnamed) throws IOException {
    List<StripeInformation> stripes = byFirstRow.values().stream().map(Stripe::stored).toList();
    // The scan asks for the same footers.
    storage.keep(
        stripes.stream().mapToLong(Stripes::footerOffset).toArray(),
        stripes.stream().mapToLong(StripeInformation::getFooterLength).toArray());
    Optional<OrcDecompressor> decompressor =
        OrcDecompressor.createOrcDecompressor(
            source.getId(), reader.getCompressionKind(), reader.getBufferSize());
    List<StripeFooter> footers = new ArrayList<>();
    for (StripeInformation stripe : stripes) {
      Slice bytes = source.readFully(footerOffset(stripe), (int) stripe.getFooterLength());
      try (InputStream footer =
          new OrcInputStream(
              OrcChunkLoader.create(
                  source.getId(), bytes, decompressor, newSimpleAggregatedMemoryContext()))) {
        footers.add(
            new OrcMetadataReader(options)
                .readStripeFooter(reader.getFooter().getTypes(), footer, unnamed));
      }
    }
    return footers;
  }

  private static long footerOffset(StripeInformation stripe) {
    return stripe.getOffset() + stripe.getIndexLength() + stripe.getDataLength();
  }

  private static final class Source extends AbstractOrcDataSource {
    private final FileStorage storage;

    Source(FileStorage storage, OrcReaderOptions options) {
      super(new OrcDataSourceId(storage.name()), storage.sizeBytes(), options);
      this.storage = storage;
    }

    @Override
    protected Slice readTailInternal(int length) throws IOException {
      return readFully(storage.sizeBytes() - length, length);
    }

    @Override
    protected void readInternal(long position, byte[] buffer, int offset, int length)
        throws IOException {
      storage.readRanges(
          new long[] {position}, new ByteBuffer[] {ByteBuffer.wrap(buffer, offset, length)});
    }
  }
}
