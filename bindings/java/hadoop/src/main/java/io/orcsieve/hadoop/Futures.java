package io.orcsieve.hadoop;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.hadoop.fs.Path;

/** Waits for another thread's work on a file. */
final class Futures {
  private Futures() {}

  /** Engines tell a missing file, a corrupt one and a lack of memory apart by the class thrown. */
  static <T> T await(Future<T> future, Path path) throws IOException {
    try {
      return future.get();
    } catch (ExecutionException failure) {
      Throwable cause = failure.getCause();
      cause = cause instanceof UncheckedIOException ? cause.getCause() : cause;
      if (cause instanceof Error) {
        throw (Error) cause;
      } else if (cause instanceof RuntimeException) {
        throw (RuntimeException) cause;
      }
      throw cause instanceof IOException ? (IOException) cause : new IOException(cause);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while reading " + path);
    }
  }
}
