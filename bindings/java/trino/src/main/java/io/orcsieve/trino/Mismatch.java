package io.orcsieve.trino;

/** The native reader should not go on with a split, and Trino's should. */
final class Mismatch extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Why a split is left to Trino's reader. Its name is that of a metric. */
  enum Reason {
    TURNED_OFF,
    NO_FILTER,
    FORMAT,
    ACID,
    BUCKET_CONVERSION,
    COLUMNS,
    FILTER,
    TIME_ZONE,
    VALUE,
    UNREADABLE;

    /** Any failure but a mismatch is the library's refusal of the file. */
    static Reason of(RuntimeException failure) {
      return failure instanceof Mismatch mismatch ? mismatch.reason : UNREADABLE;
    }
  }

  final Reason reason;

  Mismatch(Reason reason) {
    super(reason.name(), null, false, false);
    this.reason = reason;
  }
}
