package io.orcsieve.trino;

import io.orcsieve.Column;
import io.orcsieve.Scan;
import io.trino.spi.block.Block;
import io.trino.spi.connector.ConnectorPageSource;
import io.trino.spi.connector.DynamicFilter;
import io.trino.spi.connector.MemoryContext;
import io.trino.spi.type.Type;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/**
 * What {@link SievePageSource} needs to know of a split of either connector. A channel is a
 * position among the columns that Trino asked for.
 */
interface SplitFile extends Closeable {
  /** For a scan's last column, which holds each row's number in the file. */
  String ROW_NUMBER = "$orcsieve row number";

  /** The most that Trino's operators handle at once. */
  int BATCH_ROWS = 8192;

  /** For {@link #handBack}, before Trino has been given any row. */
  long FROM_THE_START = -1;

  String path();

  /** How much of the file the split covers. */
  long sizeBytes();

  /** Those of the channels. */
  List<Type> types();

  /**
   * Settles the filter of all scans. Returns the channels that are worth reading late: Trino has a
   * filter of its own, which does not need them.
   */
  List<Integer> open(DynamicFilter dynamicFilter) throws IOException;

  /** The only row groups that the index leaves, or null. */
  long[] rowGroups();

  /**
   * The rows that pass the filter in {@code rowGroups}, or with null in all. They end in {@link
   * #ROW_NUMBER} if any channel is late or the split can be handed back.
   */
  Scan scan(List<Integer> channels, long[] rowGroups) throws IOException;

  /** Whether a channel is all null, and left out of scans. */
  boolean lacks(int channel);

  Block block(Column column, int channel);

  Stripes stripes() throws IOException;

  /**
   * Trino's readers of the split from {@code firstRow} on, in turn, after the library has failed or
   * a {@link Mismatch}. They may leave out rows that fail the filter. A connector without such a
   * reader throws the failure.
   */
  List<ConnectorPageSource> handBack(
      RuntimeException cause, List<Integer> channels, long firstRow, MemoryContext memory)
      throws IOException;

  /** Likewise a reader of every row from {@code firstRow} to the end of its stripe. */
  ConnectorPageSource handBackStripe(
      RuntimeException cause, List<Integer> channels, long firstRow, MemoryContext memory)
      throws IOException;

  /** All that was read natively, given what the scans have counted. */
  long bytesRead(long ofScans);

  /** What it holds besides its scans. */
  long memoryBytes();

  /** Lets the scans close without waiting for what they have yet to request. */
  void abort();
}
