package io.orcsieve.trino;

import io.airlift.concurrent.BoundedExecutor;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;

/** A catalog's threads, which only wait for storage. */
final class Threads implements AutoCloseable {
  /** A quarter of the connections that Trino's S3 client has by default. */
  private static final int MAX_REQUESTS = 128;

  /** Its threads have the plugin's class loader, whichever thread starts them. */
  final ThreadFactory factory = io.airlift.concurrent.Threads.daemonThreadsNamed("orcsieve-%s");

  private final ExecutorService pool = Executors.newCachedThreadPool(factory);

  /** For work that may wait for other work. */
  final Executor unbounded = pool;

  /** For requests to storage, which wait for nothing else. */
  final Executor requests = new BoundedExecutor(pool, MAX_REQUESTS);

  @Override
  public void close() {
    pool.shutdown();
  }
}
