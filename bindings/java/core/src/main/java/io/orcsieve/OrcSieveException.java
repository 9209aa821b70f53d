package io.orcsieve;

import java.util.Optional;
import java.util.OptionalInt;

/** Any failure of the library except those of storage, which are {@link java.io.IOException}s. */
public final class OrcSieveException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What went wrong. Later releases may add kinds. */
  public enum Kind {
    /** Stored bytes break their format. */
    CORRUPT,
    /** The input is well formed but uses something that the library does not support. */
    UNSUPPORTED,
    /** A wrong name, type, filter or setting, or a call out of order. */
    INVALID_ARGUMENT,
    /** The input is past a stated limit, such as the memory cap. */
    LIMIT_EXCEEDED,
    /** The scan was cancelled, or closed while it worked. */
    CANCELLED,
    /** A fault in the library. */
    INTERNAL
  }

  private final Kind kind;
  private final String file;
  private final Integer stripe;
  private final String column;

  OrcSieveException(Kind kind, String message) {
    this(kind, message, null, null, null);
  }

  OrcSieveException(Kind kind, String message, String file, Integer stripe, String column) {
    super(message);
    this.kind = kind;
    this.file = file;
    this.stripe = stripe;
    this.column = column;
  }

  static OrcSieveException invalid(String message) {
    return new OrcSieveException(Kind.INVALID_ARGUMENT, message);
  }

  /** What went wrong. Branch on this, never on the message. */
  public Kind kind() {
    return kind;
  }

  /** The file in which it arose, if that is known. */
  public Optional<String> file() {
    return Optional.ofNullable(file);
  }

  /** The number of the stripe in which it arose, from 0, if that is known. */
  public OptionalInt stripe() {
    return stripe == null ? OptionalInt.empty() : OptionalInt.of(stripe);
  }

  /** The column in which it arose, if that is known; {@code a.b} for a nested one. */
  public Optional<String> column() {
    return Optional.ofNullable(column);
  }
}
