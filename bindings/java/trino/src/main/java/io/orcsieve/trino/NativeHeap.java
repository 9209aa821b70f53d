package io.orcsieve.trino;

import java.lang.management.ManagementFactory;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * Gives the memory of finished scans back to the system. glibc would keep it in the arena of each
 * thread that ran one, where it counts against the worker's container and no query's limit.
 */
final class NativeHeap {
  /** A busy worker's next scans use that memory again, so it is trimmed only this often. */
  private static final Executor LATER = CompletableFuture.delayedExecutor(5, TimeUnit.SECONDS);

  private static final AtomicBoolean IS_DUE = new AtomicBoolean();

  private NativeHeap() {}

  static void trimSoon() {
    if (IS_DUE.compareAndSet(false, true)) {
      LATER.execute(
          () -> {
            IS_DUE.set(false);
            try {
              trim();
            } catch (JMException e) {
              Failure.warnOnce("freed native memory is not given back: " + e);
            }
          });
    }
  }

  /** Returns the JVM's account of it. */
  static Object trim() throws JMException {
    ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
    return ManagementFactory.getPlatformMBeanServer()
        .invoke(commands, "systemTrimNativeHeap", null, null);
  }
}
