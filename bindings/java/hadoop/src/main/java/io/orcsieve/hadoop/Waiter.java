package io.orcsieve.hadoop;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.apache.hadoop.fs.Path;

/**
 * Waits for other threads' work on a file, and for connections. An engine may cancel a task without
 * interrupting it, so the task's check runs all the while, and can end the wait by throwing.
 */
final class Waiter {
  private static final long TICK_MILLIS = 20;

  /** Something to do now and then during a wait. */
  interface Chore {
    void run() throws IOException;
  }

  private final Path path;
  private final Runnable check;
  private final Executor opener;

  Waiter(Path path, Runnable check, Executor opener) {
    this.path = path;
    this.check = check;
    this.opener = opener;
  }

  /** Looks up or opens. If the wait ends first, {@code ifAbandoned} gets the result later. */
  <T> T call(Callable<T> work, Consumer<T> ifAbandoned) throws IOException {
    CompletableFuture<T> result = new CompletableFuture<>();
    opener.execute(
        () -> {
          try {
            result.complete(work.call());
          } catch (Throwable failure) {
            result.completeExceptionally(failure);
          }
        });
    try {
      return await(result);
    } catch (IOException | RuntimeException | Error failure) {
      result.thenAccept(ifAbandoned);
      throw failure;
    }
  }

  <T> T await(Future<T> future) throws IOException {
    return await(future, () -> {});
  }

  /** Engines tell a missing file, a corrupt one and a lack of memory apart by the class thrown. */
  <T> T await(Future<T> future, Chore meanwhile) throws IOException {
    while (true) {
      meanwhile.run();
      try {
        return future.get(TICK_MILLIS, MILLISECONDS);
      } catch (TimeoutException notYet) {
        check.run();
      } catch (ExecutionException failure) {
        throw unwrapped(failure.getCause());
      } catch (InterruptedException interrupted) {
        throw interruption();
      }
    }
  }

  void acquire(Semaphore connections) throws IOException {
    try {
      while (!connections.tryAcquire(TICK_MILLIS, MILLISECONDS)) {
        check.run();
      }
    } catch (InterruptedException interrupted) {
      throw interruption();
    }
  }

  private static IOException unwrapped(Throwable failure) {
    Throwable cause = failure instanceof UncheckedIOException ? failure.getCause() : failure;
    if (cause instanceof Error) {
      throw (Error) cause;
    } else if (cause instanceof RuntimeException) {
      throw (RuntimeException) cause;
    }
    return cause instanceof IOException ? (IOException) cause : new IOException(cause);
  }

  private IOException interruption() {
    Thread.currentThread().interrupt();
    return new InterruptedIOException("interrupted while reading " + path);
  }
}
