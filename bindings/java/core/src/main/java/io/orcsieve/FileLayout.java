package io.orcsieve;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** How a file is laid out, for planning splits and scans. */
public final class FileLayout {
  /** One stripe. {@code withSplit(offset(), offset() + sizeBytes())} scans it alone. */
  public static final class Stripe {
    private final long offset;
    private final long sizeBytes;
    private final long rowCount;

    private Stripe(ByteBuffer input) {
      offset = input.getLong();
      sizeBytes = input.getLong();
      rowCount = input.getLong();
    }

    /** Where it starts in the file. */
    public long offset() {
      return offset;
    }

    /** Its length, with its indexes and footer. */
    public long sizeBytes() {
      return sizeBytes;
    }

    /** Its rows. */
    public long rowCount() {
      return rowCount;
    }
  }

  private final String writer;
  private final boolean hasHybridCalendar;
  private final List<Stripe> stripes = new ArrayList<>();
  private final long[] columnBytes;

  FileLayout(ByteBuffer input) {
    writer = Wire.text(input);
    hasHybridCalendar = input.getLong() == 1;
    for (int left = Wire.count(input); left > 0; left--) {
      stripes.add(new Stripe(input));
    }
    columnBytes = Wire.numbers(input);
  }

  /** The program that wrote the file, with its release if the file names it. */
  public String writer() {
    return writer;
  }

  /** Whether its dates before October 1582 are taken as days of the Julian calendar. */
  public boolean hasHybridCalendar() {
    return hasHybridCalendar;
  }

  /** The stripes, in file order. */
  public List<Stripe> stripes() {
    return Collections.unmodifiableList(stripes);
  }

  /** The stored size of the values of the column at {@code index} in the file's own schema. */
  public long columnBytes(int index) {
    return columnBytes[index];
  }
}
