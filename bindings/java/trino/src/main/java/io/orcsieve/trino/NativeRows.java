package io.orcsieve.trino;

import io.orcsieve.Batch;
import io.orcsieve.Scan;
import io.trino.spi.Page;
import io.trino.spi.block.Block;
import io.trino.spi.block.RunLengthEncodedBlock;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Some channels of a split as Trino's pages, from one scan at a time. */
final class NativeRows implements AutoCloseable {
  /**
   * @param numbers each row's in the file, ascending; null if the scan has none
   */
  record Rows(Page page, long[] numbers) {}

  private final SplitFile file;
  private final List<Integer> channels;
  private final boolean[] isLacking;
  private Scan scan;
  private long bytesOfEarlierScans;
  private long bytesOfScan;
  private long memoryBytes;

  NativeRows(SplitFile file, List<Integer> channels) {
    this.file = file;
    this.channels = channels;
    isLacking = new boolean[channels.size()];
    for (int i = 0; i < isLacking.length; i++) {
      isLacking[i] = file.lacks(channels.get(i));
    }
  }

  /** Ends the last scan, if any. */
  void start(long[] rowGroups) throws IOException {
    close();
    scan = file.scan(channels, rowGroups);
  }

  /** Null at the scan's end. */
  Rows next() throws IOException {
    try (Batch batch = scan.next()) {
      Map<String, Long> metrics = scan.metrics();
      bytesOfScan = metrics.get("bytes_read");
      memoryBytes = metrics.get("peak_memory_bytes");
      if (batch == null) {
        return null;
      }
      Block[] blocks = new Block[channels.size()];
      int column = 0;
      for (int i = 0; i < blocks.length; i++) {
        int channel = channels.get(i);
        blocks[i] =
            isLacking[i]
                ? RunLengthEncodedBlock.create(file.types().get(channel), null, batch.rowCount())
                : file.block(batch.column(column++), channel);
      }
      boolean isNumbered = batch.schema().children().size() > column;
      return new Rows(
          new Page(batch.rowCount(), blocks),
          isNumbered ? Blocks.longs(batch.column(column)) : null);
    }
  }

  long bytesRead() {
    return bytesOfEarlierScans + bytesOfScan;
  }

  long memoryBytes() {
    return memoryBytes;
  }

  @Override
  public void close() {
    if (scan != null) {
      scan.close();
      scan = null;
    }
    bytesOfEarlierScans += bytesOfScan;
    bytesOfScan = 0;
    memoryBytes = 0;
  }
}
