package io.orcsieve;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** What a table's {@link Index} did for a filter. */
public final class IndexUse {
  private final long filesIndexed;
  private final long filesPruned;
  private final long rowsPruned;
  private final long rowGroupsPruned;
  private final long bytesRead;
  private final long requests;
  private final List<String> notes;
  private final String warning;

  IndexUse(ByteBuffer input) {
    filesIndexed = input.getLong();
    filesPruned = input.getLong();
    rowsPruned = input.getLong();
    rowGroupsPruned = input.getLong();
    bytesRead = input.getLong();
    requests = input.getLong();
    notes = Wire.list(input, Wire::text);
    warning = Wire.optionalText(input);
  }

  /** The files for which it knew the row groups that can match. */
  public long filesIndexed() {
    return filesIndexed;
  }

  /** Those of them in which none can, and which are never opened. */
  public long filesPruned() {
    return filesPruned;
  }

  /** The rows in those. */
  public long rowsPruned() {
    return rowsPruned;
  }

  /** The row groups that it ruled out, in any file. */
  public long rowGroupsPruned() {
    return rowGroupsPruned;
  }

  /** The bytes read of the index. */
  public long bytesRead() {
    return bytesRead;
  }

  /** The byte ranges requested of it. */
  public long requests() {
    return requests;
  }

  /** What it looked up or passed over, as lines for a person. There are none without an index. */
  public List<String> notes() {
    return notes;
  }

  /** Why a part of it could not be read. The files of that part are scanned. */
  public Optional<String> warning() {
    return Optional.ofNullable(warning);
  }
}
