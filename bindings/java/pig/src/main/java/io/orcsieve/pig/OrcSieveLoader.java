package io.orcsieve.pig;

import io.orcsieve.OrcSieveException;
import io.orcsieve.Predicate;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.orcsieve.Type;
import io.orcsieve.hadoop.HadoopFileSystem;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.pig.Expression;
import org.apache.pig.LoadFunc;
import org.apache.pig.LoadMetadata;
import org.apache.pig.LoadPushDown;
import org.apache.pig.PigException;
import org.apache.pig.ResourceSchema;
import org.apache.pig.ResourceStatistics;
import org.apache.pig.backend.hadoop.executionengine.mapReduceLayer.PigSplit;
import org.apache.pig.data.Tuple;
import org.apache.pig.impl.logicalLayer.FrontendException;
import org.apache.pig.impl.logicalLayer.schema.Schema;
import org.apache.pig.impl.util.ObjectSerializer;
import org.apache.pig.impl.util.UDFContext;
import org.apache.pig.impl.util.Utils;
import org.apache.pig.newplan.logical.expression.LogicalExpression;

/**
 * Loads ORC files, fetching a row's other columns only once the filter has kept it.
 *
 * <pre>{@code
 * flows = LOAD 'flows' USING io.orcsieve.pig.OrcSieveLoader('port % 2 = 0');
 * }</pre>
 */
public final class OrcSieveLoader extends LoadFunc implements LoadMetadata, LoadPushDown {
  // What planning leaves for the tasks.
  private static final String SCHEMA = "schema";
  private static final String PROJECTION = "projection";
  private static final String PUSHED = "pushed";

  private static final int NO_SCHEMA_ERROR = 2245;

  private final String filter;
  private final String givenSchema;
  private String signature;
  private String location;
  private Configuration conf;
  private ScanReader reader;

  /** Every row that the script's own {@code FILTER} could keep. */
  public OrcSieveLoader() {
    this("");
  }

  /** The rows for which the SQL condition {@code filter} is true; all of them if it is empty. */
  public OrcSieveLoader(String filter) {
    this(filter, "");
  }

  /**
   * Reads every file as {@code schema}, such as {@code id bigint, name string}. If that is empty,
   * the first file and the partition folders give the schema, and must exist when the script is
   * parsed.
   */
  public OrcSieveLoader(String filter, String schema) {
    this.filter = filter.trim();
    givenSchema = schema.trim();
  }

  @Override
  public void setUDFContextSignature(String signature) {
    this.signature = signature;
  }

  private Properties planned() {
    return UDFContext.getUDFContext().getUDFProperties(getClass(), new String[] {signature});
  }

  private Type schema() {
    return Type.parseSchema(planned().getProperty(SCHEMA, givenSchema), TimeUnit.MILLISECONDS);
  }

  @Override
  public ResourceSchema getSchema(String location, Job job) throws IOException {
    this.location = location;
    conf = job.getConfiguration();
    try {
      if (givenSchema.isEmpty() && !planned().containsKey(SCHEMA)) {
        planned().setProperty(SCHEMA, findSchema());
      }
      return PigTypes.schema(schema(), location);
    } catch (IOException | OrcSieveException failure) {
      // Pig's console shows only the innermost exception that has one of its error codes.
      String cause = String.valueOf(failure.getMessage());
      String message = cause.contains(location) ? cause : "cannot load " + location + ": " + cause;
      throw new FrontendException(message, NO_SCHEMA_ERROR, PigException.INPUT, failure);
    }
  }

  /** Also binds the filter, so that a mistake in it stops the script before any job starts. */
  private String findSchema() throws IOException {
    FoundSchema found = new FoundSchema(location, conf);
    Type whole = Type.parseSchema(found.with(found.keys()), TimeUnit.MILLISECONDS);
    ScanOptions filtered = options(whole).withFilter(sqlFilter());
    Scan.open(new HadoopFileSystem(conf), whole, Collections.emptyList(), filtered).close();

    Schema asClause = Utils.getScriptSchema(signature, conf);
    if (asClause != null && asClause.size() == found.storedColumnCount()) {
      return found.with(Collections.emptyList());
    }
    List<String> keys = new ArrayList<>(found.keys());
    keys.removeIf(this::isChosenByLocation);
    return found.with(keys);
  }

  /** A script that names a key's folders, as in {@code flows/day=2019-*}, loads what is inside. */
  private boolean isChosenByLocation(String key) {
    return Pattern.compile("[/{,]" + Pattern.quote(key) + "=").matcher(location).find();
  }

  private static ScanOptions options(Type schema) {
    return new ScanOptions().withSchema(schema.toString()).withSetting("timestamp_unit", "ms");
  }

  private Predicate sqlFilter() {
    return filter.isEmpty() ? Predicate.and() : Predicate.sql(filter, this::readList);
  }

  private byte[] readList(String name) throws IOException {
    Path path = new Path(name);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    IOUtils.copyBytes(path.getFileSystem(conf).open(path), bytes, conf, true);
    return bytes.toByteArray();
  }

  @Override
  public ResourceStatistics getStatistics(String location, Job job) {
    return null;
  }

  @Override
  public String[] getPartitionKeys(String location, Job job) {
    return null;
  }

  @Override
  public void setPartitionFilter(Expression filter) {
    throw new IllegalStateException("the loader has no partition keys");
  }

  @Override
  public List<OperatorSet> getFeatures() {
    return Collections.singletonList(OperatorSet.PROJECTION);
  }

  @Override
  public RequiredFieldResponse pushProjection(RequiredFieldList required) {
    if (required.getFields() == null) {
      return new RequiredFieldResponse(false);
    }
    planned()
        .put(PROJECTION, required.getFields().stream().mapToInt(RequiredField::getIndex).toArray());
    return new RequiredFieldResponse(true);
  }

  /** The names of the columns that the script uses. */
  private List<String> loadedColumns() {
    List<String> names = schema().names();
    int[] projection = (int[]) planned().get(PROJECTION);
    if (projection == null) {
      return names;
    }
    return Arrays.stream(projection).mapToObj(names::get).collect(Collectors.toList());
  }

  /** Pig calls this once it has compiled the script, before it starts a job, and in each task. */
  @Override
  public void setLocation(String location, Job job) throws IOException {
    this.location = location;
    conf = job.getConfiguration();
    LogicalExpression scriptFilter = CompiledPlan.filterOf(signature);
    if (scriptFilter != null) {
      Predicate pushed = new Pushdown(schema(), loadedColumns()).keeping(scriptFilter);
      planned().setProperty(PUSHED, ObjectSerializer.serialize(pushed));
    }
  }

  @Override
  public InputFormat<Void, Tuple> getInputFormat() {
    return new ScanInputFormat(location, this::scanOptions);
  }

  private ScanOptions scanOptions() throws IOException {
    Predicate pushed = (Predicate) ObjectSerializer.deserialize(planned().getProperty(PUSHED));
    return options(schema())
        .withFilter(pushed == null ? sqlFilter() : Predicate.and(pushed, sqlFilter()))
        .withColumns(loadedColumns().toArray(new String[0]));
  }

  @Override
  @SuppressWarnings("rawtypes")
  public void prepareToRead(RecordReader reader, PigSplit split) {
    this.reader = (ScanReader) reader;
  }

  @Override
  public Tuple getNext() throws IOException {
    return reader.nextKeyValue() ? reader.getCurrentValue() : null;
  }
}
