package io.orcsieve.trino;

import io.orcsieve.ColumnPath;
import io.trino.spi.connector.ColumnHandle;
import io.trino.spi.connector.ColumnMetadata;
import io.trino.spi.expression.ConnectorExpression;
import io.trino.spi.expression.FieldDereference;
import io.trino.spi.expression.Variable;
import io.trino.spi.type.RowType;
import io.trino.spi.type.Type;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A column, or a field inside struct columns.
 *
 * @param names as the files spell them, outermost first
 * @param unsupported the ORC type, if Trino has none like it and {@code type} only stands in
 */
public record SieveColumn(List<String> names, Type type, Optional<String> unsupported)
    implements ColumnHandle {
  /** The column or field that {@code expression} is, if it is one. */
  static Optional<SieveColumn> of(
      ConnectorExpression expression, Map<String, ColumnHandle> variables) {
    return switch (expression) {
      case Variable variable ->
          Optional.ofNullable((SieveColumn) variables.get(variable.getName()));
      case FieldDereference step ->
          of(step.getTarget(), variables).map(row -> row.field(step.getField()));
      default -> Optional.empty();
    };
  }

  private SieveColumn field(int index) {
    RowType.Field field = ((RowType) type).getFields().get(index);
    List<String> longer = Stream.concat(names.stream(), field.getName().stream()).toList();
    return new SieveColumn(longer, field.getType(), Optional.empty());
  }

  /** Whether one of the two is, or is inside, the other. */
  boolean overlaps(SieveColumn other) {
    return IntStream.range(0, Math.min(names.size(), other.names.size()))
        .allMatch(at -> names.get(at).equalsIgnoreCase(other.names.get(at)));
  }

  /** The positions of those {@code columns} that overlap none of {@code others}. */
  static List<Integer> channelsApartFrom(
      List<SieveColumn> columns, Collection<SieveColumn> others) {
    return IntStream.range(0, columns.size())
        .filter(at -> others.stream().noneMatch(columns.get(at)::overlaps))
        .boxed()
        .toList();
  }

  ColumnPath path() {
    return ColumnPath.of(names.toArray(String[]::new));
  }

  ColumnMetadata metadata() {
    return ColumnMetadata.builder()
        .setName(toString())
        .setType(type)
        .setComment(unsupported.map(own -> "unsupported type " + own))
        .build();
  }

  @Override
  public String toString() {
    return String.join(".", names);
  }
}
