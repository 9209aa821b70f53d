import com.google.gson.JsonParser;
import com.google.gson.stream.JsonWriter;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TimeZone;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.StructColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.OrcConf;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.apache.orc.RecordReader;
import org.apache.orc.TypeDescription;

/**
 * Prints rows as Java ORC reads them, one JSON value a line, in the form that {@link Values} gives.
 *
 * <pre>
 * Dump FILE                  every row
 * Dump --sarg JSON FILE      every row of the row groups that the {@link Sargs search argument} keeps
 * Dump --into DIR FILE...    DIR/NAME.jsonl and the type tree DIR/NAME.type.json for each file
 * </pre>
 */
public final class Dump {
  private Dump() {}

  public static void main(String[] args) throws IOException {
    // A file that names no zone is read in the JVM's.
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    if (args.length > 2 && args[0].equals("--into")) {
      for (int i = 2; i < args.length; i++) {
        String stem = Path.of(args[1]).resolve(Path.of(args[i]).getFileName()).toString();
        try (Reader reader = open(args[i]);
            Writer rows = Files.newBufferedWriter(Path.of(stem + ".jsonl"));
            JsonWriter type = new JsonWriter(Files.newBufferedWriter(Path.of(stem + ".type.json")))) {
          printType(reader.getSchema(), type);
          printRows(reader, reader.options(), rows);
        } catch (IOException | RuntimeException error) {
          throw new IOException("cannot dump " + args[i], error);
        }
      }
    } else if (args.length == 1 || (args.length == 3 && args[0].equals("--sarg"))) {
      try (Reader reader = open(args[args.length - 1]);
          Writer rows = new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8))) {
        Reader.Options options = reader.options();
        if (args.length == 3) {
          options.searchArgument(Sargs.parse(JsonParser.parseString(args[1]), reader.getSchema()), null);
        }
        printRows(reader, options, rows);
      }
    } else {
      System.err.println("usage: orc-dump [--sarg JSON] FILE | orc-dump --into DIR FILE...");
      System.exit(2);
    }
  }

  /** The local disk, without checksum files. */
  static FileSystem disk(Configuration conf) throws IOException {
    FileSystem disk = new RawLocalFileSystem();
    disk.initialize(URI.create("file:///"), conf);
    return disk;
  }

  static org.apache.hadoop.fs.Path hadoopPath(String file) {
    return new org.apache.hadoop.fs.Path(Path.of(file).toUri());
  }

  private static Reader open(String file) throws IOException {
    Configuration conf = new Configuration(false);
    OrcFile.ReaderOptions options =
        OrcFile.readerOptions(conf).filesystem(disk(conf)).useUTCTimestamp(true).convertToProlepticGregorian(true);
    Reader reader = OrcFile.createReader(hadoopPath(file), options);
    // The C++ writer records no calendar and counts plain days. Left to its default, Java ORC would
    // take them for hybrid dates, and throw on the negative nanoseconds of that writer.
    boolean byJava = reader.getFileTail().getFooter().getWriter() == OrcFile.WriterImplementation.ORC_JAVA.getId();
    OrcConf.PROLEPTIC_GREGORIAN_DEFAULT.setBoolean(conf, !byJava);
    // Before 0.13 Hive declared no precision. Its later type for those columns keeps 18 places.
    for (int id = 0; id <= reader.getSchema().getMaximumId(); id++) {
      TypeDescription type = reader.getSchema().findSubtype(id);
      if (type.getCategory() == TypeDescription.Category.DECIMAL
          && !reader.getFileTail().getFooter().getTypes(id).hasPrecision()) {
        type.withScale(18);
      }
    }
    return reader;
  }

  private static void printRows(Reader reader, Reader.Options options, Writer out) throws IOException {
    TypeDescription type = reader.getSchema();
    VectorizedRowBatch batch = type.createRowBatch();
    boolean isStruct = type.getCategory() == TypeDescription.Category.STRUCT;
    ColumnVector root = isStruct ? new StructColumnVector(batch.getMaxSize(), batch.cols) : batch.cols[0];
    try (RecordReader rows = reader.rows(options)) {
      while (rows.nextBatch(batch)) {
        for (int row = 0; row < batch.size; row++) {
          Values.print(type, root, row, new JsonWriter(out));
          out.write('\n');
        }
      }
    }
  }

  private static void printType(TypeDescription type, JsonWriter out) throws IOException {
    out.beginObject().name("kind").value(type.getCategory().getName());
    out.name("precision").value(type.getPrecision()).name("scale").value(type.getScale());
    out.name("length").value(type.getMaxLength()).name("attributes").beginObject();
    for (String key : type.getAttributeNames()) {
      out.name(key).value(type.getAttributeValue(key));
    }
    out.endObject().name("names").beginArray();
    if (type.getCategory() == TypeDescription.Category.STRUCT) {
      for (String name : type.getFieldNames()) {
        out.value(name);
      }
    }
    out.endArray().name("children").beginArray();
    if (type.getChildren() != null) {
      for (TypeDescription child : type.getChildren()) {
        printType(child, out);
      }
    }
    out.endArray().endObject();
  }
}
