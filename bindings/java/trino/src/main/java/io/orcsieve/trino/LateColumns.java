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
 * scans with the same filter: of one row group each, or of all that are left once Trino has wanted
 * most of those so far.
 */
final class LateColumns implements Closeable {
  private final SplitFile file;
  private final Stripes stripes;
  private final List<Integer> channels;
  private final MemoryContext trinosMemory;
  private final NativeRows scans;

  private long lastGroupOffered = -1;
  private long groupsOffered;
  private long lastGroupScanned = -1;
  private long scansStarted;

  /** Trino's reader, once the scans have been given up, and the number of its next row. */
  private ConnectorPageSource handedBack;

  private long nextRow;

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
    if (handedBack == null) {
      try {
        advanceNatively(row);
        return;
      } catch (Mismatch | OrcSieveException e) {
        scans.close();
        handedBack = file.handBack(e, channels, row, trinosMemory);
        nextRow = row;
      }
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
      scansStarted++;
      boolean isDense = scansStarted > 1 && 2 * scansStarted > groupsOffered;
      lastGroupScanned = isDense ? stripes.lastRowGroup() : group;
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
    return handedBack == null ? 0 : handedBack.getCompletedBytes();
  }

  long memoryBytes() {
    return scans.memoryBytes() + (page == null ? 0 : page.getRetainedSizeInBytes());
  }

  @Override
  public void close() throws IOException {
    page = null;
    scans.close();
    if (handedBack != null) {
      handedBack.close();
    }
  }
}
