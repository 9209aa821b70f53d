package io.orcsieve.hadoop;

import java.net.URI;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import org.apache.hadoop.fs.FileSystem;

/**
 * One task's share of each file system's connections. All the {@link HadoopStorage}s that are given
 * it, on any threads, together have no more requests under way than that.
 *
 * <p>Of S3A's pool, {@code fs.s3a.connection.maximum}, a task has an equal part, from 1 to 32. Of
 * any other file system it has eight, and a call to {@code readVectored} counts as one.
 */
public final class Connections {
  static final int USUAL_SHARE = 8;

  /** Each request takes a thread. */
  private static final int MAX_SHARE = 32;

  private final int tasks;
  private final Executor opener;
  private final Map<URI, Semaphore> shares = new ConcurrentHashMap<>();

  /** The share of one of the {@code tasks} that run at once in this JVM. */
  public Connections(int tasks) {
    this(tasks, (Executor) Runnable::run);
  }

  /**
   * Also looks files up and opens them on threads from {@code threads}, so that a cancelled task
   * need not wait for that. Those must have whatever a file system expects of the task's thread.
   */
  public Connections(int tasks, ThreadFactory threads) {
    this(tasks, (Executor) work -> threads.newThread(work).start());
  }

  private Connections(int tasks, Executor opener) {
    if (tasks < 1) {
      throw new IllegalArgumentException("connections cannot be shared by " + tasks + " tasks");
    }
    this.tasks = tasks;
    this.opener = opener;
  }

  /** Where files are looked up and opened. */
  Executor opener() {
    return opener;
  }

  /** A permit for each request. */
  Semaphore of(FileSystem fileSystem) {
    return shares.computeIfAbsent(
        fileSystem.getUri(), uri -> new Semaphore(share(fileSystem), true));
  }

  private int share(FileSystem fileSystem) {
    if (!S3a.is(fileSystem)) {
      return USUAL_SHARE;
    }
    return Math.max(1, Math.min(S3a.connections(fileSystem) / tasks, MAX_SHARE));
  }
}
