package io.orcsieve.trino;

import io.airlift.slice.SizeOf;
import io.orcsieve.FileTask;
import io.orcsieve.Type;
import io.trino.spi.SplitWeight;
import io.trino.spi.connector.ConnectorSplit;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;

/**
 * A file task on its way to a worker.
 *
 * @param task the bytes of a {@link FileTask}
 * @param schema that of the table which planned the task, with its units of time
 * @param sizeBytes how much of the file the task covers
 * @param waitMillis how long a worker may wait for dynamic filters
 */
public record SieveSplit(String path, byte[] task, byte[] schema, long sizeBytes, long waitMillis)
    implements ConnectorSplit {
  private static final int INSTANCE_BYTES = SizeOf.instanceSize(SieveSplit.class);

  /** Trino queues more splits on a worker the further they are below this. */
  private static final double STANDARD_BYTES = 32 << 20;

  private static final ObjectInputFilter ONLY_TYPES =
      ObjectInputFilter.Config.createFilter(
          "io.orcsieve.Type*;java.lang.String;java.lang.Enum;java.util.TreeMap;"
              + "java.util.concurrent.TimeUnit;!*");

  static SieveSplit of(FileTask task, byte[] schema, long waitMillis) {
    long sizeBytes = task.splitEnd() - task.splitStart();
    return new SieveSplit(task.file().path(), task.toBytes(), schema, sizeBytes, waitMillis);
  }

  static byte[] writeSchema(Type schema) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream output = new ObjectOutputStream(bytes)) {
      output.writeObject(schema);
    }
    return bytes.toByteArray();
  }

  Type readSchema() throws IOException {
    try (ObjectInputStream input = new ObjectInputStream(new ByteArrayInputStream(schema))) {
      input.setObjectInputFilter(ONLY_TYPES);
      return (Type) input.readObject();
    } catch (ClassNotFoundException e) {
      throw new IOException("the coordinator has another release of the plugin", e);
    }
  }

  @Override
  public SplitWeight getSplitWeight() {
    return SplitWeight.fromProportion(Math.clamp(sizeBytes / STANDARD_BYTES, 0.05, 1));
  }

  @Override
  public long getRetainedSizeInBytes() {
    return INSTANCE_BYTES
        + SizeOf.estimatedSizeOf(path)
        + SizeOf.sizeOf(task)
        + SizeOf.sizeOf(schema);
  }
}
