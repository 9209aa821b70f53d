package io.orcsieve.trino;

import io.orcsieve.ColumnPath;
import io.orcsieve.Type.Kind;
import io.trino.plugin.hive.HiveColumnHandle;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.type.ArrayType;
import io.trino.spi.type.BigintType;
import io.trino.spi.type.BooleanType;
import io.trino.spi.type.CharType;
import io.trino.spi.type.DateType;
import io.trino.spi.type.DecimalType;
import io.trino.spi.type.DoubleType;
import io.trino.spi.type.IntegerType;
import io.trino.spi.type.MapType;
import io.trino.spi.type.RealType;
import io.trino.spi.type.RowType;
import io.trino.spi.type.SmallintType;
import io.trino.spi.type.TimestampType;
import io.trino.spi.type.TimestampWithTimeZoneType;
import io.trino.spi.type.TinyintType;
import io.trino.spi.type.Type;
import io.trino.spi.type.VarbinaryType;
import io.trino.spi.type.VarcharType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/**
 * Finds a Hive table's columns in one file, as Trino's reader does. It throws a {@link Mismatch}
 * where that reader would fail, or convert values in a way that the library does not.
 */
final class HiveColumns {
  private static final List<Kind> STORED_INTEGERS =
      List.of(Kind.TINYINT, Kind.SMALLINT, Kind.INT, Kind.BIGINT);

  /** A column or field, by the file's names and with the file's type. */
  record Stored(ColumnPath path, io.orcsieve.Type type) {}

  private final io.orcsieve.Type file;

  /** By the table's name, the file's position of each wanted column that it has. */
  private final Map<String, Integer> positions = new HashMap<>();

  /** By the file's name, the type to read each of those as. */
  private final Map<String, String> typeTexts = new LinkedHashMap<>();

  private boolean hasWallClocks;

  HiveColumns(io.orcsieve.Type file, List<HiveColumnHandle> wanted, boolean matchesNames) {
    this.file = file;
    Map<String, Integer> byName = positionsByName(file);
    // So the library shows a file whose root is no struct.
    require(!file.names().isEmpty() && !file.names().equals(List.of("value")));
    require(!matchesNames || !file.names().stream().allMatch(name -> name.matches("_col\\d+")));
    for (HiveColumnHandle column : wanted) {
      String name = lowerCase(column.getBaseColumnName());
      int at = matchesNames ? byName.getOrDefault(name, -1) : column.getBaseHiveColumnIndex();
      if (at >= 0 && at < file.names().size()) {
        positions.put(name, at);
        typeTexts.put(file.names().get(at), topText(file.children().get(at), column.getBaseType()));
      }
    }
  }

  static SieveColumn of(ColumnHandle handle) {
    HiveColumnHandle column = (HiveColumnHandle) handle;
    List<String> names = new ArrayList<>(List.of(column.getBaseColumnName()));
    column
        .getHiveColumnProjectionInfo()
        .ifPresent(info -> names.addAll(info.getDereferenceNames()));
    return new SieveColumn(List.copyOf(names), column.getType(), Optional.empty());
  }

  /** Whether its values come from the files, unlike a partition's or a hidden column's. */
  static boolean isStored(ColumnHandle column) {
    return ((HiveColumnHandle) column).getColumnType() == HiveColumnHandle.ColumnType.REGULAR;
  }

  static boolean isInteger(Type type) {
    return Conditions.INTEGERS.contains(type);
  }

  /** The wanted columns that the file has, for the library to match by their exact names. */
  String schemaText() {
    StringJoiner text = new StringJoiner(",", "struct<", ">");
    typeTexts.forEach((name, type) -> text.add(io.orcsieve.Type.quote(name) + ":" + type));
    return text.toString();
  }

  /** Whether any is or holds a timestamp without a zone. */
  boolean hasWallClocks() {
    return hasWallClocks;
  }

  /** Empty if the file lacks it, so that it is null. It is, or is inside, a wanted column. */
  Optional<Stored> find(SieveColumn column) {
    List<String> names = new ArrayList<>();
    io.orcsieve.Type type = file;
    for (String name : column.names()) {
      Integer at = (names.isEmpty() ? positions : positionsByName(type)).get(lowerCase(name));
      if (at == null) {
        return Optional.empty();
      }
      names.add(type.names().get(at));
      type = type.children().get(at);
    }
    return Optional.of(new Stored(ColumnPath.of(names.toArray(String[]::new)), type));
  }

  /** Inside a struct, Trino widens numbers only if the fields are in the same order. */
  private String topText(io.orcsieve.Type stored, Type type) {
    int storedWidth = STORED_INTEGERS.indexOf(stored.kind());
    boolean isWidened =
        storedWidth >= 0 && storedWidth < Conditions.INTEGERS.indexOf(type)
            || stored.kind() == Kind.FLOAT && type instanceof DoubleType;
    return isWidened ? plainText(type) : text(stored, type);
  }

  private String text(io.orcsieve.Type stored, Type type) {
    Kind kind = stored.kind();
    switch (type) {
      case ArrayType array:
        require(kind == Kind.ARRAY);
        return "array<" + text(stored.children().getFirst(), array.getElementType()) + ">";
      case MapType map:
        require(kind == Kind.MAP);
        return "map<%s,%s>"
            .formatted(
                text(stored.children().getFirst(), map.getKeyType()),
                text(stored.children().getLast(), map.getValueType()));
      case RowType row:
        require(kind == Kind.STRUCT);
        return structText(stored, row);
      case CharType text:
        require(stored.isChar() && stored.maxLength() <= text.getLength());
        return stored.toString();
      case VarcharType _:
        // Trino keeps the padding of a file's char, and the library takes it off.
        require(kind == Kind.STRING && !stored.isChar());
        return "string";
      default:
        hasWallClocks |= type instanceof TimestampType;
        require(stored.toString().equals(plainText(type)));
        return stored.toString();
    }
  }

  private String structText(io.orcsieve.Type stored, RowType row) {
    Map<String, Integer> byName = positionsByName(stored);
    StringJoiner text = new StringJoiner(",", "struct<", ">");
    for (RowType.Field field : row.getFields()) {
      String name = field.getName().orElseThrow();
      Integer at = byName.get(lowerCase(name));
      text.add(
          at == null
              ? io.orcsieve.Type.quote(name) + ":" + plainText(field.getType())
              : io.orcsieve.Type.quote(stored.names().get(at))
                  + ":"
                  + text(stored.children().get(at), field.getType()));
    }
    return text.toString();
  }

  /** ORC's name for a type. */
  private static String plainText(Type type) {
    return switch (type) {
      case BooleanType _, TinyintType _, SmallintType _, BigintType _ -> type.getDisplayName();
      case DoubleType _, DateType _, DecimalType _ -> type.getDisplayName();
      case IntegerType _ -> "int";
      case RealType _ -> "float";
      case VarcharType _, CharType _ -> "string";
      case VarbinaryType _ -> "binary";
      case TimestampType _ -> "timestamp";
      case TimestampWithTimeZoneType _ -> "timestamp with local time zone";
      default -> throw new Mismatch(Mismatch.Reason.COLUMNS);
    };
  }

  private static Map<String, Integer> positionsByName(io.orcsieve.Type struct) {
    Map<String, Integer> byName = new HashMap<>();
    for (String name : struct.names()) {
      require(byName.put(lowerCase(name), byName.size()) == null);
    }
    return byName;
  }

  private static String lowerCase(String name) {
    return name.toLowerCase(Locale.ENGLISH);
  }

  private static void require(boolean isMatched) {
    if (!isMatched) {
      throw new Mismatch(Mismatch.Reason.COLUMNS);
    }
  }
}
