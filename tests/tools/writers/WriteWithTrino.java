import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DateType.DATE;
import static io.trino.spi.type.TimestampType.TIMESTAMP_NANOS;
import static io.trino.spi.type.TimestampWithTimeZoneType.TIMESTAMP_TZ_NANOS;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.airlift.slice.Slices;
import io.airlift.units.DataSize;
import io.trino.filesystem.local.LocalOutputFile;
import io.trino.orc.OrcWriteValidation.OrcWriteValidationMode;
import io.trino.orc.OrcWriter;
import io.trino.orc.OrcWriterOptions;
import io.trino.orc.OrcWriterStats;
import io.trino.orc.OutputStreamOrcDataSink;
import io.trino.orc.metadata.CompressionKind;
import io.trino.orc.metadata.OrcType;
import io.trino.spi.PageBuilder;
import io.trino.spi.block.ArrayBlockBuilder;
import io.trino.spi.block.BlockBuilder;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.TimeZoneKey;
import io.trino.spi.type.Type;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** {@code WriteWithTrino ROWS FILE CODEC IDENTIFICATION}. tests/oracle/other_writers.py makes the rows. */
public final class WriteWithTrino {
  private static final List<String> NAMES =
      List.of("id", "s", "word", "flag", "price", "day", "tags", "t", "instant");
  private static final List<Type> TYPES =
      List.of(BIGINT, VARCHAR, VARCHAR, BOOLEAN, DecimalType.createDecimalType(10, 2), DATE,
          new ArrayType(BIGINT), TIMESTAMP_NANOS, TIMESTAMP_TZ_NANOS);

  private WriteWithTrino() {}

  public static void main(String[] args) throws IOException {
    PageBuilder page = new PageBuilder(TYPES);
    for (String line : Files.readAllLines(Path.of(args[0]))) {
      String[] cells = line.split("\t");
      page.declarePosition();
      for (int column = 0; column < cells.length; column++) {
        append(TYPES.get(column), page.getBlockBuilder(column), cells[column]);
      }
    }
    OrcWriterOptions options =
        new OrcWriterOptions()
            .withRowGroupMaxRowCount(101)
            .withStripeMaxRowCount(450)
            .withMaxCompressionBufferSize(DataSize.ofBytes(1024))
            .withWriterIdentification(OrcWriterOptions.WriterIdentification.valueOf(args[3]));
    try (OrcWriter writer =
        new OrcWriter(OutputStreamOrcDataSink.create(new LocalOutputFile(new File(args[1]))), NAMES, TYPES,
            OrcType.createRootOrcType(NAMES, TYPES), CompressionKind.valueOf(args[2]), options, Map.of(),
            false, OrcWriteValidationMode.BOTH, new OrcWriterStats())) {
      writer.write(page.build());
    }
  }

  private static void append(Type type, BlockBuilder block, String cell) {
    if (cell.equals("null")) {
      block.appendNull();
    } else if (type instanceof ArrayType) {
      ((ArrayBlockBuilder) block).buildEntry(items -> {
        for (String item : cell.split(",")) {
          append(BIGINT, items, item);
        }
      });
    } else if (type == VARCHAR) {
      type.writeSlice(block, Slices.utf8Slice(cell));
    } else if (type == BOOLEAN) {
      type.writeBoolean(block, cell.equals("1"));
    } else if (type == TIMESTAMP_NANOS) {
      long nanos = Long.parseLong(cell);
      type.writeObject(block, new LongTimestamp(Math.floorDiv(nanos, 1000), Math.floorMod(nanos, 1000) * 1000));
    } else if (type == TIMESTAMP_TZ_NANOS) {
      long nanos = Long.parseLong(cell);
      int picos = Math.floorMod(nanos, 1_000_000) * 1000;
      long millis = Math.floorDiv(nanos, 1_000_000);
      type.writeObject(block, LongTimestampWithTimeZone.fromEpochMillisAndFraction(millis, picos, TimeZoneKey.UTC_KEY));
    } else {
      type.writeLong(block, Long.parseLong(cell));
    }
  }
}
