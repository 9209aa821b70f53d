import static com.facebook.presto.common.type.BigintType.BIGINT;
import static com.facebook.presto.common.type.BooleanType.BOOLEAN;
import static com.facebook.presto.common.type.DateType.DATE;
import static com.facebook.presto.common.type.TimestampType.TIMESTAMP_MICROSECONDS;
import static com.facebook.presto.common.type.VarcharType.VARCHAR;

import com.facebook.presto.common.PageBuilder;
import com.facebook.presto.common.block.BlockBuilder;
import com.facebook.presto.common.io.OutputStreamDataSink;
import com.facebook.presto.common.type.ArrayType;
import com.facebook.presto.common.type.DecimalType;
import com.facebook.presto.common.type.Type;
import com.facebook.presto.orc.DefaultOrcWriterFlushPolicy;
import com.facebook.presto.orc.DwrfEncryptionProvider;
import com.facebook.presto.orc.NoOpOrcWriterStats;
import com.facebook.presto.orc.OrcEncoding;
import com.facebook.presto.orc.OrcWriteValidation.OrcWriteValidationMode;
import com.facebook.presto.orc.OrcWriter;
import com.facebook.presto.orc.OrcWriterOptions;
import com.facebook.presto.orc.metadata.CompressionKind;
import io.airlift.slice.Slices;
import io.airlift.units.DataSize;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.joda.time.DateTimeZone;

/** {@code WriteWithPresto ROWS FILE CODEC}. tests/oracle/other_writers.py makes the rows. */
public final class WriteWithPresto {
  private static final List<String> NAMES = List.of("id", "s", "word", "flag", "price", "day", "tags", "t");
  private static final List<Type> TYPES =
      List.of(BIGINT, VARCHAR, VARCHAR, BOOLEAN, DecimalType.createDecimalType(10, 2), DATE,
          new ArrayType(BIGINT), TIMESTAMP_MICROSECONDS);

  private WriteWithPresto() {}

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
        OrcWriterOptions.builder()
            .withRowGroupMaxRowCount(101)
            .withFlushPolicy(DefaultOrcWriterFlushPolicy.builder().withStripeMaxRowCount(450).build())
            .withMaxCompressionBufferSize(new DataSize(1024, DataSize.Unit.BYTE))
            .build();
    try (OrcWriter writer =
        new OrcWriter(new OutputStreamDataSink(new FileOutputStream(args[1])), NAMES, TYPES, OrcEncoding.ORC,
            CompressionKind.valueOf(args[2]), Optional.empty(), DwrfEncryptionProvider.NO_ENCRYPTION, options,
            Map.of(), DateTimeZone.UTC, false, OrcWriteValidationMode.BOTH, NoOpOrcWriterStats.NOOP_WRITER_STATS)) {
      writer.write(page.build());
    }
  }

  private static void append(Type type, BlockBuilder block, String cell) {
    if (cell.equals("null")) {
      block.appendNull();
    } else if (type instanceof ArrayType) {
      BlockBuilder items = block.beginBlockEntry();
      for (String item : cell.split(",")) {
        append(BIGINT, items, item);
      }
      block.closeEntry();
    } else if (type == VARCHAR) {
      type.writeSlice(block, Slices.utf8Slice(cell));
    } else if (type == BOOLEAN) {
      type.writeBoolean(block, cell.equals("1"));
    } else if (type == TIMESTAMP_MICROSECONDS) {
      type.writeLong(block, Long.parseLong(cell) / 1000);
    } else {
      type.writeLong(block, Long.parseLong(cell));
    }
  }
}
