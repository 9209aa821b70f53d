package io.orcsieve.trino;

import io.orcsieve.OrcSieveException;
import io.orcsieve.trino.NativeRows.Rows;
import io.trino.spi.Page;
import io.trino.spi.block.Block;
import io.trino.spi.block.BlockBuilder;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.connector.SourcePage;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * The channels that Trino asks for only if a row passes its own filter. They come from further
 * scans with the same filter: of one row group each, or of the rest of a stripe while Trino has
 * wanted most of those so far. That is what its own reader fetches for any row.
 */
final class LateColumns implements Closeable {
  /** Each scan fetches the stripe's dictionaries again, so the last of these takes its rest. */
  private static final int SCANS_PER_STRIPE = 4;

  private final SplitFile file;
  private final Stripes stripes;
  private final List<Integer> channels;
  private final MemoryContext trinosMemory;
  private final NativeRows scans;

  private long lastGroupOffered = -1;
  private long groupsOffered;
  private long lastGroupWanted = -1;
  private long groupsWanted;
  private long lastGroupScanned = -1;
  private int scansOfStripe;

  /** The first row after the stripe of the latest scan, or of Trino's reader. */
  private long endOfStripe;

  /** Why the scans have been given up, or null. */
  private RuntimeException failure;

  /** From then on, Trino's reader of one stripe, and the number of its next row. */
  private ConnectorPageSource handedBack;

  private long nextRow;
  private long bytesOfEarlierStripes;

  /** The rows at hand, and how many of them have been passed. */
  private SourcePage page;

  private long[] numbers = {};
  private int passed;

  LateColumns(SplitFile file, List<Integer> channels, MemoryContext trinosMemory)
      throws IOException {
    this.file = file;
    this.channels = channels;
    this.trinosMemory = trinosMemory;
    stripes = file.stripes();
    scans = new NativeRows(file, channels);
  }

  /** Notes that Trino gets the row {@code wanted[from]}, and says where its row group ends. */
  int offer(long[] wanted, int from) {
    long group = stripes.rowGroupOf(wanted[from]);
    if (group != lastGroupOffered) {
      lastGroupOffered = group;
      groupsOffered++;
    }
    int found = Arrays.binarySearch(wanted, stripes.endOfRowGroup(wanted[from]));
    return found < 0 ? -found - 1 : found;
  }

  /** These rows, which are of one row group and come after all that were read before. */
  Page read(long[] wanted) throws IOException {
    long group = stripes.rowGroupOf(wanted[0]);
    if (group != lastGroupWanted) {
      lastGroupWanted = group;
      groupsWanted++;
    }
    List<Page> parts = new ArrayList<>();
    int found = 0;
    while (found < wanted.length) {
      if (passed == numbers.length) {
        advance(wanted[found]);
      }
      int[] positions = new int[wanted.length - found];
      int count = 0;
      for (; passed < numbers.length && found < wanted.length; passed++) {
        if (numbers[passed] == wanted[found]) {
          positions[count++] = passed;
          found++;
        }
      }
      if (count > 0) {
        boolean isRun = positions[count - 1] - positions[0] == count - 1;
        Page all = page.getPage();
        parts.add(
            isRun ? all.getRegion(positions[0], count) : all.getPositions(positions, 0, count));
      }
    }
    return parts.size() == 1 ? parts.getFirst() : join(parts, wanted.length);
  }

  private void advance(long row) throws IOException {
    passed = 0;
    if (failure == null) {
      try {
        advanceNatively(row);
        return;
      } catch (Mismatch | OrcSieveException e) {
        scans.close();
        failure = e;
      }
    }
    if (handedBack == null || row >= endOfStripe) {
      closeTrinosReader();
      handedBack = file.handBackStripe(failure, channels, row, trinosMemory);
      nextRow = row;
      endOfStripe = stripes.holding(row).orElseThrow().endRow();
    }
    do {
      if (handedBack.isFinished()) {
        throw missing(row);
      }
      page = handedBack.getNextSourcePage();
    } while (page == null);
    numbers = LongStream.range(nextRow, nextRow + page.getPositionCount()).toArray();
    nextRow += numbers.length;
  }

  private void advanceNatively(long row) throws IOException {
    long group = stripes.rowGroupOf(row);
    if (group > lastGroupScanned) {
      scansOfStripe = row < endOfStripe ? scansOfStripe + 1 : 1;
      endOfStripe = stripes.holding(row).orElseThrow().endRow();
      boolean takesRest = 2 * groupsWanted > groupsOffered || scansOfStripe == SCANS_PER_STRIPE;
      lastGroupScanned = takesRest ? stripes.rowGroupOf(endOfStripe - 1) : group;
      long[] indexed = file.rowGroups();
      scans.start(
          LongStream.rangeClosed(group, lastGroupScanned)
              .filter(next -> indexed == null || Arrays.binarySearch(indexed, next) >= 0)
              .toArray());
    }
    Rows rows = scans.next();
    if (rows == null) {
      throw missing(row);
    }
    page = SourcePage.create(rows.page());
    numbers = rows.numbers();
  }

  private static IOException missing(long row) {
    return new IOException("row " + row + " is gone, so the file changed during the scan");
  }

  private Page join(List<Page> parts, int rows) {
    Block[] blocks = new Block[channels.size()];
    for (int i = 0; i < blocks.length; i++) {
      BlockBuilder builder = file.types().get(channels.get(i)).createBlockBuilder(null, rows);
      for (Page part : parts) {
        builder.appendBlockRange(part.getBlock(i), 0, part.getPositionCount());
      }
      blocks[i] = builder.build();
    }
    return new Page(rows, blocks);
  }

  long bytesOfScans() {
    return scans.bytesRead();
  }

  long bytesOfTrinosReader() {
    return bytesOfEarlierStripes + (handedBack == null ? 0 : handedBack.getCompletedBytes());
  }

  RuntimeException failure() {
    return failure;
  }

  long memoryBytes() {
    return scans.memoryBytes() + (page == null ? 0 : page.getRetainedSizeInBytes());
  }

  @Override
  public void close() throws IOException {
    page = null;
    scans.close();
    closeTrinosReader();
  }

  private void closeTrinosReader() throws IOException {
    if (handedBack != null) {
      bytesOfEarlierStripes += handedBack.getCompletedBytes();
      handedBack.close();
      handedBack = null;
    }
  }
}
