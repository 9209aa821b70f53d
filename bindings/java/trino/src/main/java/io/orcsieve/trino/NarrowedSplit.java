package io.orcsieve.trino;

import com.fasterxml.jackson.annotation.JsonCreator;
import com.fasterxml.jackson.annotation.JsonIncludeProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import io.airlift.slice.SizeOf;
import io.trino.plugin.hive.HiveSplit;

/** A Hive split with what the coordinator knows of its filter. */
@JsonIncludeProperties({"hive", "rowGroups", "waitMillis"})
public final class NarrowedSplit extends HiveSplit {
  private static final int INSTANCE_BYTES = SizeOf.instanceSize(NarrowedSplit.class);

  private final HiveSplit hive;
  private final long[] rowGroups;
  private final long waitMillis;

  /**
   * @param rowGroups the only ones of the file that the index leaves, or null
   * @param waitMillis how long a worker may wait for dynamic filters
   */
  @JsonCreator
  public NarrowedSplit(
      @JsonProperty("hive") HiveSplit hive,
      @JsonProperty("rowGroups") long[] rowGroups,
      @JsonProperty("waitMillis") long waitMillis) {
    super(
        hive.getPartitionName(),
        hive.getPath(),
        hive.getStart(),
        hive.getLength(),
        hive.getEstimatedFileSize(),
        hive.getFileModifiedTime(),
        hive.getSchema(),
        hive.getPartitionKeys(),
        hive.getAddresses(),
        hive.getAffinityKey(),
        hive.getReadBucketNumber(),
        hive.getTableBucketNumber(),
        hive.isForceLocalScheduling(),
        hive.getHiveColumnCoercions(),
        hive.getBucketConversion(),
        hive.getBucketValidation(),
        hive.getAcidInfo(),
        hive.getSplitWeight());
    this.hive = hive;
    this.rowGroups = rowGroups;
    this.waitMillis = waitMillis;
  }

  @JsonProperty
  public HiveSplit hive() {
    return hive;
  }

  @JsonProperty
  public long[] rowGroups() {
    return rowGroups;
  }

  @JsonProperty
  public long waitMillis() {
    return waitMillis;
  }

  @Override
  public long getRetainedSizeInBytes() {
    return INSTANCE_BYTES + hive.getRetainedSizeInBytes() + SizeOf.sizeOf(rowGroups);
  }
}
