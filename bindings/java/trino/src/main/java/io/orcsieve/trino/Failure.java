package io.orcsieve.trino;

import com.google.common.base.Throwables;
import io.orcsieve.OrcSieveException;
import io.trino.spi.ErrorCode;
import io.trino.spi.ErrorCodeSupplier;
import io.trino.spi.ErrorType;
import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.logging.Logger;

/** The library's failures as Trino's, each naming its file. */
enum Failure implements ErrorCodeSupplier {
  ORCSIEVE_BAD_DATA(0),
  ORCSIEVE_FILESYSTEM_ERROR(1);

  /** Above the ranges of the connectors that come with Trino. */
  private static final int FIRST_CODE = 0x7f5e_0000;

  /** Trino's log takes in the JDK's. */
  private static final Logger LOG = Logger.getLogger(Failure.class.getName());

  private static final Set<String> WARNED = ConcurrentHashMap.newKeySet();

  private final int number;

  Failure(int number) {
    this.number = number;
  }

  @Override
  public ErrorCode toErrorCode() {
    return new ErrorCode(FIRST_CODE + number, name(), ErrorType.EXTERNAL);
  }

  /** {@code cause} happened at or below {@code path}. */
  static TrinoException at(Object path, Exception cause) {
    String message = cause instanceof FileSystemException ? cause.toString() : cause.getMessage();
    // Trino's file systems say only what they were doing.
    String root = Throwables.getRootCause(cause).getMessage();
    if (root != null && !String.valueOf(message).contains(root)) {
      message += ": " + root;
    }
    boolean isNamed = message != null && message.contains(path.toString());
    return new TrinoException(code(cause), isNamed ? message : path + ": " + message, cause);
  }

  static TrinoException unsupported(Object path, String cause) {
    return new TrinoException(StandardErrorCode.NOT_SUPPORTED, path + ": " + cause);
  }

  /** For a fault that costs only time, and that every query would meet. */
  static void warnOnce(String message) {
    if (WARNED.add(message)) {
      LOG.warning(message);
    }
  }

  private static ErrorCodeSupplier code(Exception cause) {
    if (cause instanceof IOException) {
      return ORCSIEVE_FILESYSTEM_ERROR;
    }
    if (!(cause instanceof OrcSieveException failure)) {
      return ORCSIEVE_BAD_DATA;
    }
    return switch (failure.kind()) {
      case CORRUPT, INVALID_ARGUMENT -> ORCSIEVE_BAD_DATA;
      case UNSUPPORTED, LIMIT_EXCEEDED -> StandardErrorCode.NOT_SUPPORTED;
      default -> StandardErrorCode.GENERIC_INTERNAL_ERROR;
    };
  }
}
