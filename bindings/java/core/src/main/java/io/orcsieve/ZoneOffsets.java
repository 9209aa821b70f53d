package io.orcsieve;

import java.time.Instant;
import java.time.zone.ZoneOffsetTransition;
import java.time.zone.ZoneRules;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A zone's offsets as this JVM has them. Java's ORC reader checks statistics by those, and the
 * library's own copy of the time zone database may be of another date.
 */
final class ZoneOffsets {
  private static final Map<String, byte[]> KNOWN = new ConcurrentHashMap<>();

  /** Where the history of {@link TimeZone} begins, and how far the library needs to be told. */
  private static final Instant START = Instant.parse("1900-01-01T00:00:00Z");

  private static final Instant END = Instant.parse("2500-01-01T00:00:00Z");

  private ZoneOffsets() {}

  /** A message: a list of seconds since 1970, each with the offset in seconds from then on. */
  static byte[] of(TimeZone zone) {
    return KNOWN.computeIfAbsent(zone.getID(), id -> list(zone));
  }

  private static byte[] list(TimeZone zone) {
    TreeSet<Long> changes = new TreeSet<>();
    changes.add(START.getEpochSecond());
    ZoneRules rules = zone.toZoneId().getRules();
    ZoneOffsetTransition next = rules.nextTransition(START);
    while (next != null && next.getInstant().isBefore(END)) {
      changes.add(next.toEpochSecond());
      next = rules.nextTransition(next.getInstant());
    }
    List<long[]> offsets = new ArrayList<>();
    offsets.add(new long[] {Long.MIN_VALUE, offsetAt(zone, START.getEpochSecond() - 1)});
    for (long second : changes) {
      if (offsetAt(zone, second) != offsets.get(offsets.size() - 1)[1]) {
        offsets.add(new long[] {second, offsetAt(zone, second)});
      }
    }
    return new Wire().list(offsets, (to, pair) -> to.number(pair[0]).number(pair[1])).toBytes();
  }

  private static long offsetAt(TimeZone zone, long second) {
    return zone.getOffset(second * 1000) / 1000;
  }
}
