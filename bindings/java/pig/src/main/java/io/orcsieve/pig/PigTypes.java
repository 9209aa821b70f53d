package io.orcsieve.pig;

import io.orcsieve.Column;
import io.orcsieve.Type;
import io.orcsieve.Type.Kind;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import org.apache.pig.ResourceSchema;
import org.apache.pig.ResourceSchema.ResourceFieldSchema;
import org.apache.pig.data.BagFactory;
import org.apache.pig.data.DataByteArray;
import org.apache.pig.data.DataType;
import org.apache.pig.data.Tuple;
import org.apache.pig.data.TupleFactory;
import org.joda.time.DateTime;

/** ORC's types and values as Pig's, in the forms that {@code OrcStorage} gives them. */
final class PigTypes {
  private static final TupleFactory TUPLES = TupleFactory.getInstance();

  private PigTypes() {}

  /** Fails for a column that Pig has no type for, naming {@code file}. */
  static ResourceSchema schema(Type struct, String file) throws IOException {
    for (int i = 0; i < struct.children().size(); i++) {
      if (hasUnion(struct.children().get(i))) {
        throw new IOException(
            String.format(
                "%s: column %s is %s, and Pig has no type for a union; give a schema without it",
                file, struct.names().get(i), struct.children().get(i)));
      }
    }
    return field(struct).getSchema();
  }

  private static boolean hasUnion(Type type) {
    return type.kind() == Kind.UNION || type.children().stream().anyMatch(PigTypes::hasUnion);
  }

  private static ResourceFieldSchema field(Type type) throws IOException {
    List<Type> children = type.children();
    switch (type.kind()) {
      case STRUCT:
        ResourceFieldSchema[] fields = new ResourceFieldSchema[children.size()];
        for (int i = 0; i < fields.length; i++) {
          fields[i] = field(children.get(i)).setName(type.names().get(i));
        }
        return nested(DataType.TUPLE, fields);
      case ARRAY:
        ResourceFieldSchema item = field(children.get(0));
        return nested(
            DataType.BAG, item.getType() == DataType.TUPLE ? item : nested(DataType.TUPLE, item));
      case MAP:
        return nested(DataType.MAP, field(children.get(1)));
      default:
        return new ResourceFieldSchema().setType(primitive(type));
    }
  }

  private static ResourceFieldSchema nested(byte type, ResourceFieldSchema... fields)
      throws IOException {
    return new ResourceFieldSchema()
        .setType(type)
        .setSchema(new ResourceSchema().setFields(fields));
  }

  private static byte primitive(Type type) throws IOException {
    switch (type.kind()) {
      case BOOLEAN:
        return DataType.BOOLEAN;
      case TINYINT:
      case SMALLINT:
      case INT:
        return DataType.INTEGER;
      case BIGINT:
        return DataType.LONG;
      case FLOAT:
        return DataType.FLOAT;
      case DOUBLE:
        return DataType.DOUBLE;
      case DECIMAL:
        return DataType.BIGDECIMAL;
      case STRING:
        return DataType.CHARARRAY;
      case BINARY:
        return DataType.BYTEARRAY;
      case DATE:
      case TIMESTAMP:
        return DataType.DATETIME;
      default:
        throw new IOException("Pig has no type for " + type);
    }
  }

  /** Reads a column's value at a row. Timestamps must be in milliseconds or finer. */
  static IntFunction<Object> values(Column column) {
    IntFunction<Object> present = presentValues(column);
    return column.nullCount() == 0
        ? present
        : row -> column.isNull(row) ? null : present.apply(row);
  }

  private static IntFunction<Object> presentValues(Column column) {
    Type type = column.type();
    switch (type.kind()) {
      case TINYINT:
      case SMALLINT:
        return column::getInt;
      case DECIMAL:
        return row -> trimmed(column.getDecimal(row));
      case STRING:
        return type.isChar()
            ? row -> padded(column.getString(row), type.maxLength())
            : column::getString;
      case BINARY:
        return row -> new DataByteArray(column.getBytes(row));
      case DATE:
        return row -> new DateTime(TimeUnit.DAYS.toMillis(column.getInt(row)));
      case TIMESTAMP:
        // Files' times come in milliseconds, and those of partition folders in a finer unit.
        long unitsInAMilli = type.timeUnit().convert(1, TimeUnit.MILLISECONDS);
        return row -> new DateTime(Math.floorDiv(column.getLong(row), unitsInAMilli));
      case STRUCT:
        List<IntFunction<Object>> fields = new ArrayList<>();
        for (int i = 0; i < type.children().size(); i++) {
          fields.add(values(column.child(i)));
        }
        return row -> tuple(fields, row);
      case ARRAY:
        return bags(column);
      case MAP:
        return maps(column);
      default:
        return column::get;
    }
  }

  static Tuple tuple(List<IntFunction<Object>> fields, int row) {
    List<Object> values = new ArrayList<>(fields.size());
    for (IntFunction<Object> field : fields) {
      values.add(field.apply(row));
    }
    return TUPLES.newTupleNoCopy(values);
  }

  private static IntFunction<Object> bags(Column column) {
    Type itemType = column.child(0).type();
    boolean isStruct = itemType.kind() == Kind.STRUCT;
    int width = isStruct ? itemType.children().size() : 1;
    IntFunction<Object> items = values(column.child(0));
    return row -> {
      List<Tuple> tuples = new ArrayList<>(column.length(row));
      for (int at = column.offset(row), end = at + column.length(row); at < end; at++) {
        Object item = items.apply(at);
        // A bag cannot hold a null tuple.
        tuples.add(
            item == null
                ? TUPLES.newTuple(width)
                : isStruct ? (Tuple) item : TUPLES.newTuple(item));
      }
      return BagFactory.getInstance().newDefaultBag(tuples);
    };
  }

  private static IntFunction<Object> maps(Column column) {
    IntFunction<Object> keys = values(column.child(0));
    IntFunction<Object> values = values(column.child(1));
    return row -> {
      Map<String, Object> map = new HashMap<>();
      for (int at = column.offset(row), end = at + column.length(row); at < end; at++) {
        map.put(keys.apply(at).toString(), values.apply(at));
      }
      return map;
    };
  }

  /** Pig groups and joins decimals by their digits, so 1.50 must be the 1.5 that Hive makes it. */
  private static BigDecimal trimmed(BigDecimal value) {
    BigDecimal trimmed = value.stripTrailingZeros();
    return trimmed.scale() < 0 ? trimmed.setScale(0) : trimmed;
  }

  private static String padded(String text, int length) {
    StringBuilder padded = new StringBuilder(text);
    for (int count = text.codePointCount(0, text.length()); count < length; count++) {
      padded.append(' ');
    }
    return padded.toString();
  }
}
