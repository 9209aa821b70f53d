package io.orcsieve.trino;

import io.airlift.slice.SizeOf;
import io.trino.spi.Page;
import io.trino.spi.block.Block;
import io.trino.spi.connector.SourcePage;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A page some of whose channels are read, all together, when Trino first asks for one. */
final class LatePage implements SourcePage {
  private final Block[] blocks;
  private final List<Integer> lateChannels;
  private Supplier<Page> late;
  private int rows;

  LatePage(
      List<Integer> earlyChannels, Page early, List<Integer> lateChannels, Supplier<Page> late) {
    this.lateChannels = lateChannels;
    this.late = late;
    blocks = new Block[earlyChannels.size() + lateChannels.size()];
    rows = early.getPositionCount();
    place(earlyChannels, early);
  }

  private void place(List<Integer> channels, Page page) {
    for (int i = 0; i < channels.size(); i++) {
      blocks[channels.get(i)] = page.getBlock(i);
    }
  }

  private void load() {
    if (late != null) {
      place(lateChannels, late.get());
      late = null;
    }
  }

  private Stream<Block> loaded() {
    return Arrays.stream(blocks).filter(Objects::nonNull);
  }

  @Override
  public int getPositionCount() {
    return rows;
  }

  @Override
  public long getSizeInBytes() {
    return loaded().mapToLong(Block::getSizeInBytes).sum();
  }

  @Override
  public long getRetainedSizeInBytes() {
    return SizeOf.sizeOf(blocks) + loaded().mapToLong(Block::getRetainedSizeInBytes).sum();
  }

  @Override
  public void retainedBytesForEachPart(ObjLongConsumer<Object> consumer) {
    consumer.accept(blocks, SizeOf.sizeOf(blocks));
    loaded().forEach(block -> block.retainedBytesForEachPart(consumer));
  }

  @Override
  public int getChannelCount() {
    return blocks.length;
  }

  @Override
  public Block getBlock(int channel) {
    if (blocks[channel] == null) {
      load();
    }
    return blocks[channel];
  }

  @Override
  public Page getPage() {
    load();
    return new Page(rows, blocks);
  }

  @Override
  public void selectPositions(int[] positions, int offset, int size) {
    load();
    Arrays.setAll(blocks, channel -> blocks[channel].getPositions(positions, offset, size));
    rows = size;
  }
}
