package io.orcsieve;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Writes one ORC file, with a row index and statistics for every column. It holds one stripe in
 * native memory, and works on the calling thread. The file is whole only after {@link #finish}.
 *
 * <pre>{@code
 * Type schema = Type.parseSchema("id bigint, name string");
 * RowBuffer rows = new RowBuffer(schema);
 * rows.setLong(0, 1).setString(1, "ann").endRow();
 *
 * java.io.ByteArrayOutputStream file = new java.io.ByteArrayOutputStream();
 * try (OrcWriter writer = OrcWriter.create(file, schema, new WriterOptions())) {
 *   writer.write(rows);
 *   writer.finish();
 * }
 * System.out.println(new String(file.toByteArray(), 0, 3, "UTF-8")); // Prints ORC
 * }</pre>
 */
public final class OrcWriter implements AutoCloseable {
  private static final byte[] NO_ANSWER = {};

  private final Handle handle;

  /** Null for a local path, as is {@link #host}. */
  private final OutputStream stream;

  private final Host host;

  private OrcWriter(String path, OutputStream stream, Type schema, WriterOptions options)
      throws IOException {
    OrcSieve.load();
    this.stream = stream;
    host = stream == null ? null : this::writeToStream;
    Wire message = options.write(schema.writeSchema(new Wire())).optional(path, Wire::string);
    handle = new Handle(this, "writer", Native.writerCreate(message.toBytes(), host));
  }

  /**
   * Starts a file on the local disk, in a folder that exists. It has a hidden name until {@link
   * #finish}, and never replaces a file.
   */
  public static OrcWriter create(Path path, Type schema, WriterOptions options) throws IOException {
    return new OrcWriter(path.toFile().getPath(), null, schema, options);
  }

  /**
   * Starts a file in {@code stream}, which gets many small writes and so is best buffered. It is
   * called only on the thread that called the writer, whatever it throws comes back out as it is,
   * and it is never closed.
   */
  public static OrcWriter create(OutputStream stream, Type schema, WriterOptions options)
      throws IOException {
    return new OrcWriter(null, Objects.requireNonNull(stream), schema, options);
  }

  private byte[] writeToStream(byte[] bytes) throws IOException {
    stream.write(bytes);
    return NO_ANSWER;
  }

  /**
   * Appends rows whose columns have the schema's types, in its order and its units of time. Rows of
   * other types are refused and change nothing. Once a write has failed part of the way, every
   * later call fails.
   */
  public void write(Rows rows) throws IOException {
    handle.run(
        writer ->
            rows.withParts(
                parts -> {
                  Native.writerWrite(writer, parts, host);
                  return null;
                }));
  }

  /**
   * Appends a struct array of the Arrow C data interface, such as Arrow Java's {@code
   * Data.exportVectorSchemaRoot} fills. Both structs are only borrowed: the caller releases them.
   *
   * @param arrayAddress an {@code ArrowArray} struct; only zero is known to be wrong
   * @param schemaAddress likewise, the {@code ArrowSchema} that describes it
   */
  public void write(long arrayAddress, long schemaAddress) throws IOException {
    handle.run(writer -> Native.writerWriteArrow(writer, arrayAddress, schemaAddress, host));
  }

  /**
   * Writes the last stripe and the file's tail. Then a stream is flushed, and a local file is
   * synced and gets its name.
   */
  public void finish() throws IOException {
    handle.run(writer -> Native.writerFinish(writer, host));
    if (stream != null) {
      stream.flush();
    }
  }

  /**
   * Frees the writer. Without {@link #finish} this abandons the file: a local one is removed, and a
   * stream is left with a start that has no tail, which readers refuse.
   */
  @Override
  public void close() {
    handle.close();
  }
}
