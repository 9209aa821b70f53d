package io.orcsieve.pig;

import io.orcsieve.FileTask;
import io.orcsieve.Type;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.pig.impl.util.ObjectSerializer;

/** A byte range of a file task, with the schema of the table that planned it. */
final class TaskSplit extends FileSplit {
  private byte[] task;
  private String serializedSchema;

  /** For Hadoop, which then calls {@link #readFields}. */
  TaskSplit() {}

  TaskSplit(FileSplit range, FileTask task, String serializedSchema) throws IOException {
    super(range.getPath(), range.getStart(), range.getLength(), range.getLocations());
    this.task = task.toBytes();
    this.serializedSchema = serializedSchema;
  }

  FileTask task() {
    return FileTask.fromBytes(task).withSplit(getStart(), getStart() + getLength());
  }

  Type schema() throws IOException {
    return (Type) ObjectSerializer.deserialize(serializedSchema);
  }

  @Override
  public void write(DataOutput output) throws IOException {
    super.write(output);
    WritableUtils.writeVInt(output, task.length);
    output.write(task);
    Text.writeString(output, serializedSchema);
  }

  @Override
  public void readFields(DataInput input) throws IOException {
    super.readFields(input);
    task = new byte[WritableUtils.readVInt(input)];
    input.readFully(task);
    serializedSchema = Text.readString(input);
  }
}
