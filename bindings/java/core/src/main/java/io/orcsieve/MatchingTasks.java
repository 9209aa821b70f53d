package io.orcsieve;

import java.nio.ByteBuffer;
import java.util.List;

/** What is left to scan once an {@link Index} has been asked. */
public final class MatchingTasks {
  private final List<FileTask> tasks;
  private final IndexUse indexUse;

  MatchingTasks(byte[] message) {
    ByteBuffer input = Wire.input(message);
    tasks = Wire.list(input, task -> new FileTask(Wire.bytes(task)));
    indexUse = new IndexUse(input);
  }

  /** One for each file that was not ruled out, in the order of the files. */
  public List<FileTask> tasks() {
    return tasks;
  }

  /** What the index did. */
  public IndexUse indexUse() {
    return indexUse;
  }
}
