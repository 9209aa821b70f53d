package io.orcsieve.trino;

import io.airlift.slice.Slice;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.expression.Call;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.Constant;
import io.trino.spi.expression.StandardFunctions;
import io.trino.spi.predicate.Range;
import io.trino.spi.predicate.ValueSet;
import io.trino.spi.type.BigintType;
import io.trino.spi.type.BooleanType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.IntegerType;
import io.trino.spi.type.SmallintType;
import io.trino.spi.type.TinyintType;
import io.trino.spi.type.Type;
import io.trino.spi.type.TypeUtils;
import io.trino.spi.type.VarcharType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Trino's expressions as {@link Condition}s. Whatever would not be true, false and null for exactly
 * the same rows is left to Trino, but for regular expressions, which may be true for more.
 */
record Conditions(Map<String, ColumnHandle> variables) {
  /** Well within the library's limit, whatever the leaves expand to. */
  private static final int MAX_DEPTH = 64;

  /** From the narrowest to the widest. */
  static final List<Type> INTEGERS =
      List.of(TinyintType.TINYINT, SmallintType.SMALLINT, IntegerType.INTEGER, BigintType.BIGINT);

  /** The parts of an {@code AND}, less the engine's opaque second copy of the whole filter. */
  static Stream<ConnectorExpression> conjuncts(ConnectorExpression expression) {
    return switch (name(expression)) {
      case "$and" -> expression.getChildren().stream().flatMap(Conditions::conjuncts);
      case "$engine_expression" -> Stream.empty();
      default -> expression.equals(Constant.TRUE) ? Stream.empty() : Stream.of(expression);
    };
  }

  static ConnectorExpression and(List<ConnectorExpression> parts) {
    return switch (parts.size()) {
      case 0 -> Constant.TRUE;
      case 1 -> parts.getFirst();
      default -> new Call(BooleanType.BOOLEAN, StandardFunctions.AND_FUNCTION_NAME, parts);
    };
  }

  /** The name of a built-in function that {@code expression} calls, or else empty. */
  private static String name(ConnectorExpression expression) {
    return expression instanceof Call call && call.getFunctionName().getCatalogSchema().isEmpty()
        ? call.getFunctionName().getName()
        : "";
  }

  Optional<Condition> translate(ConnectorExpression expression) {
    return translate(expression, 0);
  }

  private Optional<Condition> translate(ConnectorExpression expression, int depth) {
    if (depth > MAX_DEPTH) {
      return Optional.empty();
    }
    List<? extends ConnectorExpression> parts = expression.getChildren();
    Stream<Optional<Condition>> inner = parts.stream().map(part -> translate(part, depth + 1));
    return switch (name(expression)) {
      case "" -> in(expression, List.of(Constant.TRUE));
      case "$and" -> all(inner).map(Condition.And::new);
      case "$or" -> all(inner).map(Condition.Or::new);
      case "$not" ->
          translate(parts.getFirst(), depth + 1).filter(Condition::isExact).map(Condition.Not::new);
      case "$is_null" -> column(parts.getFirst()).map(Condition.IsNull::new);
      case "$equal" -> equal(parts);
      case "$not_equal" -> equal(parts).map(Condition.Not::new);
      case "$identical" -> equal(parts).map(Conditions::neverNull);
      case "$less_than" -> less(parts.get(0), parts.get(1), false);
      case "$less_than_or_equal" -> less(parts.get(0), parts.get(1), true);
      case "$greater_than" -> less(parts.get(1), parts.get(0), false);
      case "$greater_than_or_equal" -> less(parts.get(1), parts.get(0), true);
      case "$between" ->
          all(Stream.of(
                  less(parts.get(1), parts.get(0), true), less(parts.get(0), parts.get(2), true)))
              .map(Condition.And::new);
      case "$in" ->
          name(parts.get(1)).equals("$array")
              ? in(parts.get(0), parts.get(1).getChildren())
              : Optional.empty();
      case "$like" -> like(parts.getFirst(), likePattern(parts.subList(1, parts.size())));
      case "starts_with" ->
          like(parts.getFirst(), text(parts.getLast()).map(Conditions::startingWith));
      case "regexp_like" ->
          textColumn(parts.getFirst())
              .flatMap(
                  column ->
                      text(parts.getLast())
                          .flatMap(Regexes::widened)
                          .map(pattern -> new Condition.Regex(column, pattern)));
      default -> Optional.empty();
    };
  }

  private static <T> Optional<List<T>> all(Stream<Optional<T>> parts) {
    List<Optional<T>> list = parts.toList();
    return list.contains(Optional.<T>empty())
        ? Optional.empty()
        : Optional.of(list.stream().map(Optional::orElseThrow).toList());
  }

  private static Condition neverNull(Condition test) {
    Condition isNull = new Condition.IsNull(((Condition.In) test).column());
    return new Condition.And(List.of(new Condition.Not(isNull), test));
  }

  private Optional<Condition> equal(List<? extends ConnectorExpression> sides) {
    return in(sides.get(0), List.of(sides.get(1)))
        .or(() -> in(sides.get(1), List.of(sides.get(0))));
  }

  private Optional<Condition> in(
      ConnectorExpression tested, List<? extends ConnectorExpression> list) {
    return all(list.stream().map(Conditions::value))
        .filter(values -> !values.isEmpty())
        .flatMap(
            values ->
                column(tested)
                    .flatMap(column -> test(column, ValueSet.copyOf(tested.getType(), values))));
  }

  private Optional<Condition> less(
      ConnectorExpression low, ConnectorExpression high, boolean orEqual) {
    Type type = low.getType();
    Function<Object, Range> below =
        value -> orEqual ? Range.lessThanOrEqual(type, value) : Range.lessThan(type, value);
    Function<Object, Range> above =
        value -> orEqual ? Range.greaterThanOrEqual(type, value) : Range.greaterThan(type, value);
    return within(low, high, below).or(() -> within(high, low, above));
  }

  private Optional<Condition> within(
      ConnectorExpression tested, ConnectorExpression bound, Function<Object, Range> range) {
    return column(tested)
        .flatMap(
            column ->
                value(bound).flatMap(value -> test(column, ValueSet.ofRanges(range.apply(value)))));
  }

  private static Optional<Condition> test(SieveColumn column, ValueSet values) {
    boolean isTestable = !values.isAll() && !values.isNone() && Domains.isTestable(column, values);
    return isTestable ? Optional.of(new Condition.In(column, values)) : Optional.empty();
  }

  private Optional<Condition> like(ConnectorExpression tested, Optional<String> pattern) {
    return textColumn(tested)
        .flatMap(column -> pattern.map(text -> new Condition.Like(column, text)));
  }

  private Optional<SieveColumn> textColumn(ConnectorExpression expression) {
    return column(expression).filter(column -> column.type() instanceof VarcharType);
  }

  /** The pattern of a {@link Condition.Like} for all that begins with {@code start}. */
  static String startingWith(String start) {
    return start.replaceAll("[\\\\%_]", "\\\\$0") + "%";
  }

  /** A pattern and its escape, if any, as a pattern whose escape is a backslash. */
  private static Optional<String> likePattern(List<? extends ConnectorExpression> arguments) {
    List<String> texts = all(arguments.stream().map(Conditions::text)).orElse(List.of());
    if (texts.isEmpty() || texts.size() > 1 && texts.getLast().length() != 1) {
      return Optional.empty();
    }
    String given = texts.getFirst();
    int escape = texts.size() > 1 ? texts.getLast().charAt(0) : -1;
    StringBuilder pattern = new StringBuilder();
    for (int at = 0; at < given.length(); at++) {
      boolean isEscaped = given.charAt(at) == escape;
      if (isEscaped && ++at == given.length()) {
        return Optional.empty();
      }
      char letter = given.charAt(at);
      boolean isWildcard = letter == '%' || letter == '_';
      if (isEscaped && !isWildcard && letter != escape) {
        return Optional.empty();
      }
      pattern.append(letter == '\\' || isEscaped && isWildcard ? "\\" : "").append(letter);
    }
    return Optional.of(pattern.toString());
  }

  /** Sees through casts that change no value. */
  private Optional<SieveColumn> column(ConnectorExpression expression) {
    if (name(expression).equals("$cast")) {
      ConnectorExpression inner = expression.getChildren().getFirst();
      return widens(inner.getType(), expression.getType()) ? column(inner) : Optional.empty();
    }
    return SieveColumn.of(expression, variables).filter(column -> column.unsupported().isEmpty());
  }

  static boolean widens(Type from, Type to) {
    if (from instanceof VarcharType narrow && to instanceof VarcharType wide) {
      return narrow.getLength().orElse(Integer.MAX_VALUE)
          <= wide.getLength().orElse(Integer.MAX_VALUE);
    }
    if (from instanceof DecimalType narrow && to instanceof DecimalType wide) {
      int moreScale = wide.getScale() - narrow.getScale();
      return moreScale >= 0 && wide.getPrecision() - narrow.getPrecision() >= moreScale;
    }
    return INTEGERS.contains(from) && INTEGERS.indexOf(from) <= INTEGERS.indexOf(to);
  }

  /** A constant that a set of values can hold, so neither null nor NaN. */
  private static Optional<Object> value(ConnectorExpression expression) {
    Type type = expression.getType();
    return expression instanceof Constant constant && Domains.isScalar(type)
        ? Optional.ofNullable(constant.getValue())
            .filter(value -> !TypeUtils.isFloatingPointNaN(type, value))
        : Optional.empty();
  }

  private static Optional<String> text(ConnectorExpression expression) {
    return value(expression).orElse(null) instanceof Slice text && Domains.isUtf8(text)
        ? Optional.of(text.toStringUtf8())
        : Optional.empty();
  }
}
