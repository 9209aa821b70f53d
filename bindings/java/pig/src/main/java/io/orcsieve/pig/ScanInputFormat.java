package io.orcsieve.pig;

import io.orcsieve.FileTask;
import io.orcsieve.MatchingTasks;
import io.orcsieve.OrcSieveException;
import io.orcsieve.ScanOptions;
import io.orcsieve.Table;
import io.orcsieve.hadoop.HadoopFileSystem;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.mapreduce.security.TokenCache;
import org.apache.pig.LoadFunc;
import org.apache.pig.data.Tuple;
import org.apache.pig.impl.util.ObjectSerializer;

/**
 * Plans the file tasks that a table's index leaves, and cuts them into byte ranges as Hadoop cuts
 * any files.
 */
final class ScanInputFormat extends FileInputFormat<Void, Tuple> {
  interface Options {
    ScanOptions get() throws IOException;
  }

  private static final Log LOG = LogFactory.getLog(ScanInputFormat.class);

  /** Pig plans a load more than once. */
  private static final Set<String> WARNED = ConcurrentHashMap.newKeySet();

  private final String location;
  private final Options source;

  /** Shared by all the splits of a task, which then parse the filter and read its lists once. */
  private ScanOptions options;

  /** What {@link #getSplits} has planned. */
  private final Map<Path, FileTask> tasks = new LinkedHashMap<>();

  ScanInputFormat(String location, Options source) {
    this.location = location;
    this.source = source;
  }

  @Override
  public List<InputSplit> getSplits(JobContext job) throws IOException {
    Configuration conf = job.getConfiguration();
    Path[] named =
        Arrays.stream(LoadFunc.getPathStrings(location)).map(Path::new).toArray(Path[]::new);
    TokenCache.obtainTokensForNamenodes(job.getCredentials(), named, conf);
    String schema;
    List<String> paths = Globs.tablePaths(location, conf);
    ScanOptions planned = source.get();
    try (Table table = Table.open(new HadoopFileSystem(conf), paths, planned)) {
      MatchingTasks matching = table.matchingTasks(planned);
      matching.indexUse().warning().filter(WARNED::add).ifPresent(LOG::warn);
      schema = ObjectSerializer.serialize(table.schema());
      tasks.clear();
      for (FileTask task : matching.tasks()) {
        tasks.put(new Path(task.file().path()), task);
      }
    } catch (OrcSieveException failure) {
      throw new IOException(failure.getMessage(), failure);
    }
    List<InputSplit> splits = new ArrayList<>();
    for (InputSplit split : super.getSplits(job)) {
      FileSplit range = (FileSplit) split;
      splits.add(new TaskSplit(range, tasks.get(range.getPath()), schema));
    }
    return splits;
  }

  /** The files for Hadoop to cut. */
  @Override
  protected List<FileStatus> listStatus(JobContext job) throws IOException {
    List<FileStatus> files = new ArrayList<>();
    for (Map.Entry<Path, FileTask> planned : tasks.entrySet()) {
      Path path = planned.getKey();
      long sizeBytes = planned.getValue().file().sizeBytes();
      long blockBytes = path.getFileSystem(job.getConfiguration()).getDefaultBlockSize(path);
      files.add(new FileStatus(sizeBytes, false, 0, blockBytes, 0, path));
    }
    return files;
  }

  @Override
  public RecordReader<Void, Tuple> createRecordReader(InputSplit split, TaskAttemptContext context)
      throws IOException {
    if (options == null) {
      options = source.get();
    }
    return new ScanReader(options);
  }
}
