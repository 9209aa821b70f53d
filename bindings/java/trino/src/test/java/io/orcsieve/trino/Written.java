package io.orcsieve.trino;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.OrcWriter;
import io.orcsieve.RowBuffer;
import io.orcsieve.Type;
import io.orcsieve.WriterOptions;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.ObjIntConsumer;

/** Uncompressed files with 1,000 rows in a row group and 3,000 in a stripe. */
final class Written {
  private Written() {}

  /** Timestamps are in nanoseconds. */
  static byte[] file(String columns, int rows, ObjIntConsumer<RowBuffer> fill) throws IOException {
    Type schema = Type.parseSchema(columns, TimeUnit.NANOSECONDS);
    RowBuffer buffer = new RowBuffer(schema);
    for (int row = 0; row < rows; row++) {
      fill.accept(buffer, row);
      buffer.endRow();
    }
    WriterOptions options =
        new WriterOptions()
            .withSetting("compression", "none")
            .withSetting("row_group_rows", 1000)
            .withSetting("stripe_rows", 3000);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OrcWriter writer = OrcWriter.create(bytes, schema, options)) {
      writer.write(buffer);
      writer.finish();
    }
    return bytes.toByteArray();
  }

  /** With some bytes in place of as many others, for what the writer would not store. */
  static byte[] replacing(byte[] file, String from, String to) {
    String text = new String(file, ISO_8859_1);
    assertTrue(text.contains(from) && from.length() == to.length());
    return text.replace(from, to).getBytes(ISO_8859_1);
  }
}
