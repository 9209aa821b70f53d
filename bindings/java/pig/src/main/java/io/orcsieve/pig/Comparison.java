package io.orcsieve.pig;

import static java.time.ZoneOffset.UTC;

import io.orcsieve.ColumnPath;
import io.orcsieve.Predicate;
import io.orcsieve.Type;
import io.orcsieve.Type.Kind;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.concurrent.TimeUnit;
import org.apache.pig.newplan.logical.expression.EqualExpression;
import org.apache.pig.newplan.logical.expression.GreaterThanEqualExpression;
import org.apache.pig.newplan.logical.expression.GreaterThanExpression;
import org.apache.pig.newplan.logical.expression.LessThanEqualExpression;
import org.apache.pig.newplan.logical.expression.LessThanExpression;
import org.apache.pig.newplan.logical.expression.LogicalExpression;
import org.apache.pig.newplan.logical.expression.NotEqualExpression;
import org.apache.pig.newplan.logical.expression.RegexExpression;
import org.joda.time.DateTime;

/** A column, an operator and a constant, in that order, which the library compares as Pig does. */
final class Comparison {
  /** What neither of Pig's regex engines gives a meaning to, besides letters and digits. */
  private static final String PLAIN_IN_REGEX = " -_/:=,;%!'";

  enum Operator {
    EQUAL,
    NOT_EQUAL,
    LESS,
    LESS_OR_EQUAL,
    GREATER,
    GREATER_OR_EQUAL,
    MATCHES;

    /** Null if {@code test} is no comparison. */
    static Operator of(LogicalExpression test) {
      if (test instanceof EqualExpression) {
        return EQUAL;
      } else if (test instanceof NotEqualExpression) {
        return NOT_EQUAL;
      } else if (test instanceof LessThanExpression) {
        return LESS;
      } else if (test instanceof LessThanEqualExpression) {
        return LESS_OR_EQUAL;
      } else if (test instanceof GreaterThanExpression) {
        return GREATER;
      } else if (test instanceof GreaterThanEqualExpression) {
        return GREATER_OR_EQUAL;
      }
      return test instanceof RegexExpression ? MATCHES : null;
    }

    /** The same test with its sides swapped. Null if there is none. */
    Operator mirrored() {
      switch (this) {
        case LESS:
          return GREATER;
        case LESS_OR_EQUAL:
          return GREATER_OR_EQUAL;
        case GREATER:
          return LESS;
        case GREATER_OR_EQUAL:
          return LESS_OR_EQUAL;
        case MATCHES:
          return null;
        default:
          return this;
      }
    }
  }

  final String name;
  final Object value;
  private final Type type;
  private final Operator operator;

  private Comparison(String name, Type type, Operator operator, Object value) {
    this.name = name;
    this.type = type;
    this.operator = operator;
    this.value = value;
  }

  /** Null where the two would differ, as they do on NaN and -0.0. */
  static Comparison of(String name, Type type, Operator operator, Object value) {
    return fits(value, type) ? new Comparison(name, type, operator, value) : null;
  }

  private static boolean fits(Object value, Type type) {
    switch (type.kind()) {
      case BOOLEAN:
        return value instanceof Boolean;
      case TINYINT:
      case SMALLINT:
      case INT:
      case BIGINT:
        return value instanceof Integer || value instanceof Long;
      case STRING:
        // Pig's order, that of UTF-16, is that of UTF-8 up to the surrogates. It sees char(n)
        // padded.
        return value instanceof String
            && !type.isChar()
            && ((String) value).chars().allMatch(unit -> unit < Character.MIN_SURROGATE);
      case DATE:
      case TIMESTAMP:
        return value instanceof DateTime
            && ((DateTime) value).getYear() > 1
            && ((DateTime) value).getYear() < 9999;
      default:
        return false;
    }
  }

  /** Whether this is one of the tests that Pig spells {@code IN} with, and a set can hold. */
  boolean isMemberOfSet() {
    return operator == Operator.EQUAL && isPlain();
  }

  private boolean isPlain() {
    return !(value instanceof DateTime);
  }

  /** True for at least the rows where the comparison has the value {@code wanted}. */
  Predicate where(boolean wanted) {
    ColumnPath column = ColumnPath.of(name);
    switch (operator) {
      case MATCHES:
        String pattern = wanted ? likePattern((String) value) : null;
        return pattern == null ? Pushdown.ANY_ROW : column.like(pattern);
      case EQUAL:
      case NOT_EQUAL:
        Predicate equal =
            isPlain() ? column.equalTo(value) : Predicate.and(atLeast(), Predicate.not(above()));
        return Pushdown.is(equal, wanted == (operator == Operator.EQUAL));
      case GREATER_OR_EQUAL:
      case LESS:
        return Pushdown.is(atLeast(), wanted == (operator == Operator.GREATER_OR_EQUAL));
      default:
        return Pushdown.is(above(), wanted == (operator == Operator.GREATER));
    }
  }

  private Predicate atLeast() {
    return isPlain()
        ? ColumnPath.of(name).greaterOrEqual(value)
        : from(((DateTime) value).getMillis());
  }

  /** Pig sees times rounded down to a millisecond. */
  private Predicate above() {
    return isPlain()
        ? ColumnPath.of(name).greaterThan(value)
        : from(((DateTime) value).getMillis() + 1);
  }

  private Predicate from(long millis) {
    Instant instant = Instant.ofEpochMilli(millis);
    Object start =
        type.kind() == Kind.DATE
            ? LocalDate.ofEpochDay(-Math.floorDiv(-millis, TimeUnit.DAYS.toMillis(1)))
            : type.timeZone() == null ? LocalDateTime.ofInstant(instant, UTC) : instant;
    return ColumnPath.of(name).greaterOrEqual(start);
  }

  /**
   * A {@code LIKE} pattern that matches at least what {@code regex} does, or null unless the regex
   * is only literal text and dots.
   */
  private static String likePattern(String regex) {
    StringBuilder pattern = new StringBuilder();
    for (int at = 0; at < regex.length(); at++) {
      char letter = regex.charAt(at);
      char next = at + 1 < regex.length() ? regex.charAt(at + 1) : 'a';
      if (letter == '.') {
        // Not `_` for a lone dot, which to one of the engines is half of a surrogate pair.
        pattern.append('%');
        at += "*+?".indexOf(next) >= 0 ? 1 : 0;
        continue;
      }
      if (letter == '\\' && !Character.isLetterOrDigit(next)) {
        letter = next;
        at++;
      } else if (!Character.isLetterOrDigit(letter) && PLAIN_IN_REGEX.indexOf(letter) < 0) {
        return null;
      }
      pattern.append("%_\\".indexOf(letter) >= 0 ? "\\" : "").append(letter);
    }
    return pattern.toString();
  }
}
