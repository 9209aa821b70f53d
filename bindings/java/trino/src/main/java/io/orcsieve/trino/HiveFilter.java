package io.orcsieve.trino;

import io.airlift.slice.Slice;
import io.airlift.slice.SliceUtf8;
import io.orcsieve.ColumnPath;
import io.orcsieve.Predicate;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.predicate.NullableValue;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.DateType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.DoubleType;
import io.trino.spi.type.RealType;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarcharType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Turns conditions on the values that the Hive connector gives into a predicate on those that the
 * library reads. It keeps every row that passes, and where the two may differ, more.
 */
final class HiveFilter {
  /** A pattern costs more than a key, so a longer list of them is left to Trino. */
  private static final int MAX_PREFIXES = 1000;

  /** Where a column's values come from. */
  sealed interface Source {
    record Stored(ColumnPath path, Text text) implements Source {}

    record Constant(NullableValue value) implements Source {}

    record Unknown() implements Source {}
  }

  /** What Trino may do to a stored string that it reads as {@code varchar}. */
  enum Text {
    UNCHANGED,
    /** It cuts one that is too long for the column. */
    MAY_BE_CUT,
    /** Also, it keeps the padding if the file has a {@code char}. */
    OF_ANY_FILE
  }

  private final Function<SieveColumn, Source> sources;
  private final HiveTimes times;
  private final Set<SieveColumn> untested = new HashSet<>();

  /** {@code times} may be null if no timestamp is stored. */
  HiveFilter(Function<SieveColumn, Source> sources, HiveTimes times) {
    this.sources = sources;
    this.times = times;
  }

  /** Those of the stored columns' domains that can be tested. */
  static List<Condition> conditions(TupleDomain<? extends ColumnHandle> domains) {
    if (domains.isNone()) {
      return List.of(new Condition.Or(List.of()));
    }
    List<Condition> conditions = new ArrayList<>();
    for (var entry : domains.getDomains().orElse(Map.of()).entrySet()) {
      SieveColumn column = HiveColumns.of(entry.getKey());
      if (HiveColumns.isStored(entry.getKey())
          && Domains.isTestable(column, entry.getValue().getValues())) {
        conditions.add(Condition.of(column, entry.getValue()));
      }
    }
    return conditions;
  }

  /** The columns of the tests that have been left out so far. */
  Set<SieveColumn> untested() {
    return untested;
  }

  Predicate keeping(Condition condition) {
    return keeping(condition, false);
  }

  /** Negations go down to the leaves, so that a wider leaf always makes a wider whole. */
  private Predicate keeping(Condition condition, boolean isNegated) {
    return switch (condition) {
      case Condition.And(List<Condition> parts) -> joined(parts, !isNegated, isNegated);
      case Condition.Or(List<Condition> parts) -> joined(parts, isNegated, isNegated);
      case Condition.Not(Condition part) -> keeping(part, !isNegated);
      case Condition.Leaf leaf -> {
        Optional<Predicate> test =
            switch (sources.apply(leaf.column())) {
              case Source.Stored stored -> ofStored(leaf, stored, isNegated);
              case Source.Constant(NullableValue value) -> ofConstant(leaf, value, isNegated);
              case Source.Unknown _ -> Optional.empty();
            };
        if (test.isEmpty()) {
          untested.add(leaf.column());
        }
        yield test.orElse(Predicate.constant(true));
      }
    };
  }

  private Predicate joined(List<Condition> parts, boolean needsAll, boolean isNegated) {
    List<Predicate> tests = parts.stream().map(part -> keeping(part, isNegated)).toList();
    return needsAll ? Predicate.and(tests) : Predicate.or(tests);
  }

  private static Optional<Predicate> ofConstant(
      Condition.Leaf leaf, NullableValue value, boolean isNegated) {
    if (leaf instanceof Condition.IsNull) {
      return Optional.of(Predicate.constant(value.isNull() != isNegated));
    }
    if (value.isNull()) {
      return Optional.of(Predicate.constant(false));
    }
    // A set of wider integers or strings holds values of the same form, and one of decimals not.
    if (leaf instanceof Condition.In(_, ValueSet values)
        && !isFloat(values.getType())
        && (values.getType().equals(value.getType())
            || !(value.getType() instanceof DecimalType))) {
      return Optional.of(Predicate.constant(values.containsValue(value.getValue()) != isNegated));
    }
    return Optional.empty();
  }

  private Optional<Predicate> ofStored(
      Condition.Leaf leaf, Source.Stored stored, boolean isNegated) {
    ColumnPath path = stored.path;
    boolean isChanged =
        leaf.column().type() instanceof VarcharType && stored.text != Text.UNCHANGED;
    return switch (leaf) {
      case Condition.IsNull _ -> Optional.of(negated(path.isNull(), isNegated));
      case Condition.Like(_, String pattern) when isChanged ->
          isNegated ? Optional.empty() : prefixOf(pattern).map(path::like);
      case Condition.Like(_, String pattern) -> Optional.of(negated(path.like(pattern), isNegated));
      case Condition.Regex(_, String pattern) ->
          isChanged || isNegated ? Optional.empty() : Optional.of(path.regex(pattern));
      case Condition.In(SieveColumn column, ValueSet values) when isChanged ->
          ofChangedText(stored, (VarcharType) column.type(), complemented(values, isNegated));
      case Condition.In(_, ValueSet values) -> ofValues(path, values, isNegated);
    };
  }

  private Optional<Predicate> ofValues(ColumnPath path, ValueSet values, boolean isNegated) {
    Type type = values.getType();
    if (type instanceof TimestampType || type instanceof TimestampWithTimeZoneType) {
      return times.keeping(path, complemented(values, isNegated));
    }
    if (isFloat(type) && leavesOutJustZero(complemented(values, isNegated))) {
      return Optional.empty();
    }
    Predicate test = negated(Domains.predicate(path, values), isNegated);
    return Optional.of(type instanceof DateType ? HiveTimes.keepingOldDays(path, test) : test);
  }

  /** Trino may run that as {@code NOT IN}, which tells 0.0 from -0.0. */
  private static boolean leavesOutJustZero(ValueSet values) {
    return values.complement().getRanges().getOrderedRanges().stream()
        .filter(Range::isSingleValue)
        .map(Range::getSingleValue)
        .anyMatch(
            value ->
                value instanceof Long bits
                    ? Float.intBitsToFloat(bits.intValue()) == 0
                    : (double) value == 0);
  }

  /** Cutting lowers a string, so only what starts with a cut upper bound can come into a range. */
  private static Optional<Predicate> ofChangedText(
      Source.Stored stored, VarcharType type, ValueSet values) {
    boolean mayBePadded = stored.text == Text.OF_ANY_FILE;
    if (mayBePadded && !values.isDiscreteSet()) {
      return Optional.empty();
    }
    int maxLetters = type.getLength().orElse(Integer.MAX_VALUE);
    List<Predicate> parts = new ArrayList<>(List.of(Domains.predicate(stored.path, values)));
    for (Range range : values.getRanges().getOrderedRanges()) {
      if (range.isHighUnbounded()) {
        continue;
      }
      Slice high = (Slice) range.getHighBoundedValue();
      if (mayBePadded && high.length() > 0 && high.getByte(high.length() - 1) == ' ') {
        return Optional.empty();
      }
      if (high.length() >= maxLetters && SliceUtf8.countCodePoints(high) >= maxLetters) {
        String start = SliceUtf8.substring(high, 0, maxLetters).toStringUtf8();
        parts.add(stored.path.like(Conditions.startingWith(start)));
      }
    }
    return parts.size() > MAX_PREFIXES ? Optional.empty() : Optional.of(Predicate.or(parts));
  }

  /** A pattern for the letters that all matches start with, which neither change can touch. */
  private static Optional<String> prefixOf(String pattern) {
    String start = pattern.split("[%_\\\\ ]", 2)[0];
    return start.isEmpty() ? Optional.empty() : Optional.of(start + "%");
  }

  private static boolean isFloat(Type type) {
    return type instanceof DoubleType || type instanceof RealType;
  }

  private static Predicate negated(Predicate test, boolean isNegated) {
    return isNegated ? Predicate.not(test) : test;
  }

  private static ValueSet complemented(ValueSet values, boolean isNegated) {
    return isNegated ? values.complement() : values;
  }
}
