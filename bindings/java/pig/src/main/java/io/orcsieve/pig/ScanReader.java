package io.orcsieve.pig;

import io.orcsieve.Batch;
import io.orcsieve.OrcSieveException;
import io.orcsieve.Scan;
import io.orcsieve.ScanOptions;
import io.orcsieve.hadoop.HadoopFileSystem;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.pig.data.Tuple;

/** The rows of one split, as tuples. */
final class ScanReader extends RecordReader<Void, Tuple> {
  private final ScanOptions options;
  private String path;
  private Scan scan;
  private Batch batch;
  private final List<IntFunction<Object>> columns = new ArrayList<>();
  private int row;
  private int rows;
  private volatile float progress;

  ScanReader(ScanOptions options) {
    this.options = options;
  }

  @Override
  public void initialize(InputSplit input, TaskAttemptContext context) throws IOException {
    TaskSplit split = (TaskSplit) input;
    path = split.getPath().toUri().getPath();
    HadoopFileSystem files = new HadoopFileSystem(context.getConfiguration(), context::progress);
    try {
      scan = Scan.open(files, split.schema(), Collections.singletonList(split.task()), options);
    } catch (OrcSieveException failure) {
      throw named(failure);
    }
  }

  @Override
  public boolean nextKeyValue() throws IOException {
    if (++row < rows) {
      return true;
    }
    closeBatch();
    try {
      batch = scan.next();
    } catch (OrcSieveException failure) {
      throw named(failure);
    }
    if (batch == null) {
      progress = 1;
      return false;
    }
    Map<String, Long> metrics = scan.metrics();
    progress = (float) metrics.get("bytes_done") / Math.max(1, metrics.get("bytes_total"));
    rows = batch.rowCount();
    for (int i = 0, count = batch.schema().children().size(); i < count; i++) {
      columns.add(PigTypes.values(batch.column(i)));
    }
    return true;
  }

  private IOException named(OrcSieveException failure) {
    String cause = failure.getMessage();
    return new IOException(cause.contains(path) ? cause : path + ": " + cause, failure);
  }

  @Override
  public Void getCurrentKey() {
    return null;
  }

  @Override
  public Tuple getCurrentValue() {
    return PigTypes.tuple(columns, row);
  }

  @Override
  public float getProgress() {
    return progress;
  }

  private void closeBatch() {
    if (batch != null) {
      batch.close();
    }
    columns.clear();
    row = 0;
    rows = 0;
  }

  @Override
  public void close() {
    closeBatch();
    if (scan != null) {
      scan.close();
    }
  }
}
