package io.orcsieve.trino;

import io.orcsieve.ColumnPath;
import io.orcsieve.Predicate;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.DateTimeEncoding;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.TimestampType;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Where Trino's reader and the library may make different dates and times of one split. Filters
 * keep such values, and meeting one is a {@link Mismatch}.
 *
 * @param zones the writer's. Finding them may take a request
 */
record HiveTimes(Supplier<Set<ZoneId>> zones) implements Blocks.Doubts {
  private static final long DAY_MICROS = 86_400_000_000L;

  /** More than any zone has ever moved its clocks at once. */
  private static final Duration LONGEST_SHIFT = Duration.ofDays(2);

  /** More than rounding moves a time. */
  private static final Duration ROUNDING = Duration.ofMillis(1);

  /** Each is a test of its own, so more are taken as one from the first to the last. */
  private static final int MAX_RANGES = 64;

  /** Trino ignores a file's calendar. */
  @Override
  public void oldDay() {
    throw new Mismatch(Mismatch.Reason.VALUE);
  }

  /** Readers differ on fractions before 1970, and their tables of zones on the years before it. */
  @Override
  public void oldTime(long micros, boolean hasFraction, boolean isInstant) {
    if (hasFraction
        || micros < (FIRST_PLAIN_DAY + 2) * DAY_MICROS
        || micros < -DAY_MICROS && !isInstant && !isFixed()) {
      throw new Mismatch(Mismatch.Reason.VALUE);
    }
  }

  /** Trino rounds the instant, and only then asks what the clock showed. */
  @Override
  public void roundedUp(long micros) {
    LocalDateTime time = LocalDateTime.ofInstant(instant(micros), ZoneOffset.UTC);
    for (ZoneId zone : zones.get()) {
      if (zone.getRules().getTransition(time) != null
          || zone.getRules().getTransition(time.minusSeconds(1)) != null) {
        throw new Mismatch(Mismatch.Reason.VALUE);
      }
    }
  }

  private boolean isFixed() {
    return zones.get().stream().allMatch(zone -> zone.getRules().isFixedOffset());
  }

  /** {@code test} of a date, and every old day. */
  static Predicate keepingOldDays(ColumnPath column, Predicate test) {
    return Predicate.or(test, column.lessThan(LocalDate.ofEpochDay(FIRST_PLAIN_DAY)));
  }

  /** Keeps every timestamp that Trino may read as one of {@code values}, if that can be said. */
  Optional<Predicate> keeping(ColumnPath column, ValueSet values) {
    boolean isWallClock = values.getType() instanceof TimestampType;
    List<Range> ranges = values.getRanges().getOrderedRanges();
    List<Predicate> parts = new ArrayList<>(List.of(column.lessThan(instant(FIRST_PLAIN_MICROS))));
    for (Range range :
        ranges.size() > MAX_RANGES ? List.of(values.getRanges().getSpan()) : ranges) {
      Optional<Instant> low = range.getLowValue().map(bound -> instant(bound, isWallClock));
      Optional<Instant> high = range.getHighValue().map(bound -> instant(bound, isWallClock));
      if (isWallClock && (isNearShift(low) || isNearShift(high))) {
        return Optional.empty();
      }
      List<Predicate> bounds = new ArrayList<>();
      low.ifPresent(time -> bounds.add(column.greaterOrEqual(time.minus(ROUNDING))));
      high.ifPresent(time -> bounds.add(column.lessOrEqual(time.plus(ROUNDING))));
      parts.add(Predicate.and(bounds));
    }
    return Optional.of(Predicate.or(parts));
  }

  /** There, rounding can carry a time across a bound that is an hour away. */
  private boolean isNearShift(Optional<Instant> bound) {
    for (ZoneId zone : bound.isEmpty() ? Set.<ZoneId>of() : zones.get()) {
      ZoneOffsetTransition next = zone.getRules().nextTransition(bound.get().minus(LONGEST_SHIFT));
      if (next != null && next.getInstant().isBefore(bound.get().plus(LONGEST_SHIFT))) {
        return true;
      }
    }
    return false;
  }

  /** Rounded down by less than {@link #ROUNDING}. */
  private static Instant instant(Object value, boolean isWallClock) {
    return switch (value) {
      case LongTimestamp time -> instant(time.getEpochMicros());
      case LongTimestampWithTimeZone time ->
          Instant.ofEpochMilli(time.getEpochMillis()).plusNanos(time.getPicosOfMilli() / 1000);
      default ->
          isWallClock
              ? instant((long) value)
              : Instant.ofEpochMilli(DateTimeEncoding.unpackMillisUtc((long) value));
    };
  }

  private static Instant instant(long micros) {
    return Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
  }
}
