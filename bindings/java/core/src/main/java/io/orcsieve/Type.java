package io.orcsieve;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/**
 * The type of a column. A schema is a {@link Kind#STRUCT}. Every value may be null.
 *
 * <pre>{@code
 * Type schema = Type.parseSchema("id bigint, tags array<string>");
 * System.out.println(schema.children().get(1).kind()); // Prints ARRAY
 * }</pre>
 */
public final class Type implements Serializable {
  private static final long serialVersionUID = 1;

  /** ORC's types. Later releases may add more. */
  public enum Kind {
    BOOLEAN,
    TINYINT,
    SMALLINT,
    INT,
    BIGINT,
    FLOAT,
    DOUBLE,
    DECIMAL,
    /** UTF-8 text; also {@code varchar(n)}, and {@code char(n)} without its padding. */
    STRING,
    BINARY,
    /** Days since 1970-01-01 in the proleptic Gregorian calendar. */
    DATE,
    /** A count of {@link Type#timeUnit}s since 1970; an instant if it has a time zone. */
    TIMESTAMP,
    ARRAY,
    MAP,
    STRUCT,
    UNION
  }

  private final Kind kind;
  private final int precision;
  private final int scale;
  private final TimeUnit timeUnit;
  private final String timeZone;
  private final String boundedText;
  private final TreeMap<String, String> attributes;
  private final String[] names;
  private final Type[] children;

  Type(ByteBuffer input) {
    kind = Kind.valueOf(Wire.text(input));
    precision = kind == Kind.DECIMAL ? Wire.count(input) : 0;
    scale = kind == Kind.DECIMAL ? Wire.count(input) : 0;
    timeUnit = kind == Kind.TIMESTAMP ? TimeUnit.valueOf(Wire.text(input)) : null;
    timeZone = kind == Kind.TIMESTAMP ? Wire.text(input) : "";
    boundedText = kind == Kind.STRING ? Wire.text(input) : "";
    attributes = new TreeMap<>();
    for (int left = Wire.count(input); left > 0; left--) {
      attributes.put(Wire.text(input), Wire.text(input));
    }
    names = new String[Wire.count(input)];
    children = new Type[names.length];
    for (int i = 0; i < names.length; i++) {
      names[i] = Wire.text(input);
      children[i] = new Type(input);
    }
  }

  private Type(Type type, TreeMap<String, String> attributes, Type[] children) {
    kind = type.kind;
    precision = type.precision;
    scale = type.scale;
    timeUnit = type.timeUnit;
    timeZone = type.timeZone;
    boundedText = type.boundedText;
    names = type.names;
    this.attributes = attributes;
    this.children = children;
  }

  /**
   * Reads a schema as ORC writes it, {@code struct<id:bigint,tags:array<string>>}, or as a column
   * list, {@code id bigint, tags array<string>}. Unusual names go in backticks: see {@link #quote}.
   * Its timestamps are in microseconds.
   */
  public static Type parseSchema(String text) {
    return parseSchema(text, TimeUnit.MICROSECONDS);
  }

  /** Reads a schema whose timestamps are in {@code unit}, from seconds to nanoseconds. */
  public static Type parseSchema(String text, TimeUnit unit) {
    OrcSieve.load();
    return new Type(
        Wire.input(Native.schemaParse(new Wire().string(text).string(unit.name()).toBytes())));
  }

  /** {@code name} in backticks, as schema text and SQL filters take any name. */
  public static String quote(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  /** Which of ORC's types this is. */
  public Kind kind() {
    return kind;
  }

  /** A decimal's digits; otherwise 0. */
  public int precision() {
    return precision;
  }

  /** A decimal's digits after the point; otherwise 0. */
  public int scale() {
    return scale;
  }

  /** What a timestamp counts; otherwise null. */
  public TimeUnit timeUnit() {
    return timeUnit;
  }

  /** The zone of a timestamp that is an instant; null for a wall clock and for other types. */
  public String timeZone() {
    return timeZone.isEmpty() ? null : timeZone;
  }

  /** The n of {@code varchar(n)} or {@code char(n)}; otherwise 0. */
  public int maxLength() {
    return boundedText.isEmpty() ? 0 : Integer.parseUnsignedInt(boundedText.replaceAll("\\D", ""));
  }

  /** Whether this is {@code char(n)}. */
  public boolean isChar() {
    return boundedText.startsWith("char");
  }

  /** A struct's fields, an array's item, a map's key and value, or a union's variants. */
  public List<Type> children() {
    return Collections.unmodifiableList(Arrays.asList(children));
  }

  /** The name of each of the {@link #children}. */
  public List<String> names() {
    return Collections.unmodifiableList(Arrays.asList(names));
  }

  /**
   * What engines note about a column, such as {@code iceberg.id} and {@code
   * spark.sql.catalyst.type}. An {@link OrcWriter} stores them. {@link #toString} and {@link
   * #equals} leave them out.
   */
  public Map<String, String> attributes() {
    return Collections.unmodifiableMap(attributes);
  }

  /** A copy of a column's type with this attribute set. */
  public Type withAttribute(String name, String value) {
    return new Type(this, Wire.with(attributes, name, value), children);
  }

  /** A copy in which one of the {@link #children} has another type and keeps its name. */
  public Type withChild(int index, Type child) {
    Type[] changed = children.clone();
    changed[index] = Objects.requireNonNull(child);
    return new Type(this, attributes, changed);
  }

  Wire writeSchema(Wire wire) {
    if (kind != Kind.STRUCT) {
      throw OrcSieveException.invalid("a schema is a struct, not " + this);
    }
    return write(wire, true);
  }

  private Wire write(Wire wire, boolean withAttributes) {
    wire.string(kind.name());
    if (kind == Kind.DECIMAL) {
      wire.number(precision).number(scale);
    } else if (kind == Kind.TIMESTAMP) {
      wire.string(timeUnit.name()).string(timeZone);
    } else if (kind == Kind.STRING) {
      wire.string(boundedText);
    }
    wire.settings(withAttributes ? attributes : Collections.emptyMap()).number(names.length);
    for (int i = 0; i < names.length; i++) {
      children[i].write(wire.string(names[i]), withAttributes);
    }
    return wire;
  }

  /** The type in ORC's notation, which has no place for time units and the names of zones. */
  @Override
  public String toString() {
    String name = kind == Kind.UNION ? "uniontype" : kind.name().toLowerCase(Locale.ROOT);
    switch (kind) {
      case DECIMAL:
        return "decimal(" + precision + "," + scale + ")";
      case STRING:
        return boundedText.isEmpty() ? name : boundedText;
      case TIMESTAMP:
        return timeZone.isEmpty() ? name : "timestamp with local time zone";
      case ARRAY:
      case MAP:
      case STRUCT:
      case UNION:
        StringJoiner text = new StringJoiner(",", name + "<", ">");
        for (int i = 0; i < names.length; i++) {
          String field = names[i].matches("\\w+") ? names[i] : quote(names[i]);
          text.add((kind == Kind.STRUCT ? field + ":" : "") + children[i]);
        }
        return text.toString();
      default:
        return name;
    }
  }

  private byte[] identity() {
    return write(new Wire(), false).toBytes();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Type && Arrays.equals(identity(), ((Type) other).identity());
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(identity());
  }
}
