package io.orcsieve;

import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Iterator;

/**
 * Rows from a scan, in Arrow's layout in native memory. A batch owns its buffers and may outlive
 * its scan. Any number of threads may read it.
 */
public final class Batch extends Rows implements AutoCloseable {
  final Handle handle;
  private final Type schema;
  private final boolean isProbe;
  private final int rows;
  private final Column[] columns;

  /** {@code parts} are the numbers and then the buffers that batch.rs lists. */
  Batch(Object[] parts, Type resultSchema, Type probeSchema) {
    LongBuffer numbers = LongBuffer.wrap((long[]) parts[0]);
    handle = new Handle(this, "batch", numbers.get());
    isProbe = numbers.get() != 0;
    schema = isProbe ? probeSchema : resultSchema;
    rows = Math.toIntExact(numbers.get());
    Iterator<ByteBuffer> buffers =
        Arrays.asList(Arrays.copyOfRange(parts, 1, parts.length, ByteBuffer[].class)).iterator();
    columns = Column.childrenOf(schema, this, numbers, buffers);
  }

  /** Whether these are mask columns, which {@link Scan#submitMask} must answer. */
  public boolean isProbe() {
    handle.checkOpen();
    return isProbe;
  }

  @Override
  public Type schema() {
    handle.checkOpen();
    return schema;
  }

  /** How many rows there are; never none. */
  @Override
  public int rowCount() {
    handle.checkReadable();
    return rows;
  }

  /** The column at {@code index} in the schema. It can be read until the batch is closed. */
  public Column column(int index) {
    handle.checkReadable();
    return columns[index];
  }

  /**
   * Hands the rows, as a struct array, to an Arrow library through the C data interface. The
   * importer's share of the buffers outlives this batch. Only a column that is a slice of a longer
   * one is copied.
   *
   * <pre>{@code
   * try (OrcFile file = OrcFile.open(Paths.get("flows.orc"));
   *     Scan scan = file.scan(new ScanOptions());
   *     Batch batch = scan.next();
   *     BufferAllocator allocator = new RootAllocator();
   *     ArrowArray array = ArrowArray.allocateNew(allocator);
   *     ArrowSchema schema = ArrowSchema.allocateNew(allocator)) {
   *   batch.exportTo(array.memoryAddress(), schema.memoryAddress());
   *   try (VectorSchemaRoot root = Data.importVectorSchemaRoot(allocator, array, schema, null)) {
   *     System.out.println(root.getVector("record_id").getObject(7)); // Prints 7
   *   }
   * }
   * }</pre>
   *
   * @param arrayAddress an empty {@code ArrowArray} struct; only zero is known to be wrong
   * @param schemaAddress likewise, an {@code ArrowSchema}
   */
  public void exportTo(long arrayAddress, long schemaAddress) {
    handle.run(batch -> Native.batchExport(batch, arrayAddress, schemaAddress));
  }

  @Override
  <T, E extends Exception> T withParts(Call<T, E> call) throws E {
    return handle.call(batch -> call.with(new Object[] {new Wire().number(batch).toBytes()}));
  }

  /**
   * Frees the buffers. If other live threads have read them, that waits until each of those has
   * closed the batch too or has taken another.
   */
  @Override
  public void close() {
    handle.close();
  }
}
