package io.orcsieve.trino;

import io.airlift.slice.Slice;
import io.airlift.slice.Slices;
import io.orcsieve.ColumnPath;
import io.orcsieve.Predicate;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.TupleDomain;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.CharType;
import io.trino.spi.type.DateType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.DoubleType;
import io.trino.spi.type.Int128;
import io.trino.spi.type.LongTimestamp;
import io.trino.spi.type.LongTimestampWithTimeZone;
import io.trino.spi.type.MapType;
import io.trino.spi.type.RealType;
import io.trino.spi.type.RowType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarbinaryType;
import io.trino.spi.type.VarcharType;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Trino's sets of values as the library's predicates, which keep exactly the same rows. */
final class Domains {
  private Domains() {}

  /** The columns' domains that {@link #predicate(TupleDomain)} takes. */
  static TupleDomain<SieveColumn> testable(TupleDomain<ColumnHandle> domains) {
    return domains
        .transformKeys(SieveColumn.class::cast)
        .filter((column, domain) -> isTestable(column, domain.getValues()));
  }

  static boolean isTestable(SieveColumn column, ValueSet values) {
    if (column.unsupported().isPresent()) {
      return false;
    }
    if (values.isAll() || values.isNone()) {
      return true;
    }
    Type type = values.getType();
    // Trino orders char values with their padding, and the library without.
    if (!isScalar(type)
        || type instanceof CharType
            && !values.isDiscreteSet()
            && !values.complement().isDiscreteSet()) {
      return false;
    }
    return !(type instanceof VarcharType || type instanceof CharType)
        || values.getRanges().getOrderedRanges().stream()
            .flatMap(
                range -> Stream.concat(range.getLowValue().stream(), range.getHighValue().stream()))
            .allMatch(bound -> isUtf8((Slice) bound));
  }

  static boolean isScalar(Type type) {
    return !(type instanceof ArrayType || type instanceof MapType || type instanceof RowType);
  }

  static boolean isUtf8(Slice text) {
    return Slices.utf8Slice(text.toStringUtf8()).equals(text);
  }

  static Predicate predicate(TupleDomain<SieveColumn> domains) {
    if (domains.isNone()) {
      return Predicate.constant(false);
    }
    List<Predicate> parts = new ArrayList<>();
    domains
        .getDomains()
        .orElseThrow()
        .forEach((column, domain) -> parts.add(Condition.of(column, domain).predicate()));
    return Predicate.and(parts);
  }

  /** Null for a null. {@code values} is neither empty nor everything. */
  static Predicate predicate(ColumnPath column, ValueSet values) {
    Type type = values.getType();
    if (values.isDiscreteSet()) {
      return in(column, type, values.getDiscreteSet());
    }
    boolean isFloat = type instanceof DoubleType || type instanceof RealType;
    if (!isFloat && values.complement().isDiscreteSet()) {
      return Predicate.not(predicate(column, values.complement()));
    }
    List<Object> points = new ArrayList<>();
    List<Predicate> parts = new ArrayList<>();
    for (Range range : values.getRanges().getOrderedRanges()) {
      if (range.isSingleValue()) {
        points.add(range.getSingleValue());
        continue;
      }
      List<Predicate> bounds = new ArrayList<>();
      if (!range.isLowUnbounded()) {
        Object low = literal(type, range.getLowBoundedValue());
        bounds.add(range.isLowInclusive() ? column.greaterOrEqual(low) : column.greaterThan(low));
      }
      if (!range.isHighUnbounded()) {
        Object high = literal(type, range.getHighBoundedValue());
        bounds.add(range.isHighInclusive() ? column.lessOrEqual(high) : column.lessThan(high));
      } else if (isFloat) {
        // NaN is in no range of Trino's, and above every number in the library.
        bounds.add(column.lessOrEqual(Double.POSITIVE_INFINITY));
      }
      parts.add(Predicate.and(bounds));
    }
    if (!points.isEmpty()) {
      parts.add(in(column, type, points));
    }
    return Predicate.or(parts);
  }

  private static Predicate in(ColumnPath column, Type type, List<Object> values) {
    List<Object> literals = values.stream().map(value -> literal(type, value)).toList();
    return literals.size() == 1 ? column.equalTo(literals.getFirst()) : column.in(literals);
  }

  private static Object literal(Type type, Object value) {
    return switch (value) {
      case Long bits when type instanceof RealType -> Float.intBitsToFloat(bits.intValue());
      case Long days when type instanceof DateType -> LocalDate.ofEpochDay(days);
      case Long digits when type instanceof DecimalType decimal ->
          BigDecimal.valueOf(digits, decimal.getScale());
      case Int128 digits -> new BigDecimal(digits.toBigInteger(), ((DecimalType) type).getScale());
      case Slice bytes -> type instanceof VarbinaryType ? bytes.getBytes() : bytes.toStringUtf8();
      case LongTimestamp time ->
          Instant.EPOCH
              .plus(time.getEpochMicros(), ChronoUnit.MICROS)
              .plusNanos(time.getPicosOfMicro() / 1000);
      case LongTimestampWithTimeZone time ->
          Instant.ofEpochMilli(time.getEpochMillis()).plusNanos(time.getPicosOfMilli() / 1000);
      default -> value;
    };
  }
}
