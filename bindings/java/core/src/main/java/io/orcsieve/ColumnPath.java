package io.orcsieve;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collection;
import java.util.StringJoiner;

/**
 * A column, or a field inside struct columns, and the tests of it that make a {@link Predicate}.
 *
 * <p>A value is null, a {@code Boolean}, {@code Byte}, {@code Short}, {@code Integer}, {@code
 * Long}, {@code Float}, {@code Double}, {@code BigDecimal}, {@code String}, {@code byte[]}, {@code
 * LocalDate}, {@code LocalDateTime} (for a timestamp without a zone) or {@code Instant} (for one
 * with). Numbers compare exactly with integer and decimal columns. NaN equals NaN and is above
 * every number, and -0.0 equals 0.0. Strings are in the order of their UTF-8 bytes.
 */
public final class ColumnPath implements Serializable {
  private static final long serialVersionUID = 1;

  private final String[] names;

  private ColumnPath(String[] names) {
    this.names = names;
  }

  /**
   * One name for each level, outermost first. If no column has a lone name, its dots are tried as
   * field separators.
   */
  public static ColumnPath of(String... names) {
    if (names.length == 0) {
      throw OrcSieveException.invalid("a column needs a name");
    }
    return new ColumnPath(names.clone());
  }

  /** {@code column = value}. */
  public Predicate equalTo(Object value) {
    return compare("=", value);
  }

  /** {@code column <> value}. */
  public Predicate notEqualTo(Object value) {
    return compare("<>", value);
  }

  /** {@code column < value}. */
  public Predicate lessThan(Object value) {
    return compare("<", value);
  }

  /** {@code column <= value}. */
  public Predicate lessOrEqual(Object value) {
    return compare("<=", value);
  }

  /** {@code column > value}. */
  public Predicate greaterThan(Object value) {
    return compare(">", value);
  }

  /** {@code column >= value}. */
  public Predicate greaterOrEqual(Object value) {
    return compare(">=", value);
  }

  /** {@code column <=> value}, which is never null: two nulls are equal. */
  public Predicate nullSafeEqualTo(Object value) {
    return compare("<=>", value);
  }

  /** {@code column IS NULL}, for a column of any type. */
  public Predicate isNull() {
    return Predicate.leaf(test("null"));
  }

  /** {@code column IN (values)}. A null among them makes every other row null, as in SQL. */
  public Predicate in(Collection<?> values) {
    return Predicate.leaf(test("in").list(values, Literals::write));
  }

  /**
   * {@code IN} for a long list, such as a join's keys, given as the only column of {@code values}.
   * They are copied now, cross to native code once however many scans use the predicate, and never
   * show in plans or errors.
   */
  public Predicate in(RowBuffer values) {
    if (values.schema().children().size() != 1) {
      throw OrcSieveException.invalid("a list has one column, not " + values.schema());
    }
    return Predicate.inValues(test("values"), values.copyOfParts());
  }

  /**
   * {@code column LIKE pattern}: {@code %} is any text, {@code _} any one character, and a
   * backslash makes the next character literal. A binary value that is not UTF-8 is matched byte by
   * byte, and only by a pattern without {@code _}.
   */
  public Predicate like(String pattern) {
    return Predicate.leaf(test("like").string(pattern));
  }

  /** True where {@code pattern}, in the syntax of Rust's regex crate, matches anywhere. */
  public Predicate regex(String pattern) {
    return Predicate.leaf(test("regex").string(pattern));
  }

  /** {@code IP_IN_CIDR(column, range)}. */
  public Predicate inCidr(String range) {
    return Predicate.sql("IP_IN_CIDR(" + this + ", '" + range.replace("'", "''") + "')");
  }

  /** {@code IP_IN_CIDR_FILE(column, list)}, for a list that has been read. */
  public Predicate inCidr(ListFile ranges) {
    return Predicate.leaf(ranges.write(test("ranges")));
  }

  private Predicate compare(String operator, Object value) {
    Wire wire = test(operator);
    Literals.write(wire, value);
    return Predicate.leaf(wire);
  }

  private Wire test(String name) {
    return write(new Wire().string(name));
  }

  Wire write(Wire wire) {
    return wire.list(Arrays.asList(names), Wire::string);
  }

  /** The path as SQL. */
  @Override
  public String toString() {
    StringJoiner text = new StringJoiner(".");
    for (String name : names) {
      text.add(Type.quote(name));
    }
    return text.toString();
  }
}
