package io.orcsieve.pig;

import io.orcsieve.ColumnPath;
import io.orcsieve.Predicate;
import io.orcsieve.Type;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.pig.data.DataType;
import org.apache.pig.impl.logicalLayer.FrontendException;
import org.apache.pig.newplan.logical.expression.AndExpression;
import org.apache.pig.newplan.logical.expression.BinaryExpression;
import org.apache.pig.newplan.logical.expression.CastExpression;
import org.apache.pig.newplan.logical.expression.ConstantExpression;
import org.apache.pig.newplan.logical.expression.IsNullExpression;
import org.apache.pig.newplan.logical.expression.LogicalExpression;
import org.apache.pig.newplan.logical.expression.NotExpression;
import org.apache.pig.newplan.logical.expression.OrExpression;
import org.apache.pig.newplan.logical.expression.ProjectExpression;

/**
 * Turns a {@code FILTER} into a predicate that keeps at least its rows. Pig still runs the filter.
 */
final class Pushdown {
  static final Predicate ANY_ROW = Predicate.constant(true);

  private final Type schema;
  private final List<String> loaded;

  /** {@code loaded} names the columns of {@code schema} that the filter's rows have, in order. */
  Pushdown(Type schema, List<String> loaded) {
    this.schema = schema;
    this.loaded = loaded;
  }

  Predicate keeping(LogicalExpression filter) throws FrontendException {
    return where(filter, true);
  }

  static Predicate is(Predicate test, boolean wanted) {
    return wanted ? test : Predicate.not(test);
  }

  /** True for at least the rows where {@code test} has the value {@code wanted}. */
  private Predicate where(LogicalExpression test, boolean wanted) throws FrontendException {
    if (test instanceof NotExpression) {
      return where(((NotExpression) test).getExpression(), !wanted);
    }
    if (test instanceof AndExpression || test instanceof OrExpression) {
      return joined(test, wanted);
    }
    if (test instanceof IsNullExpression) {
      String name = columnName(((IsNullExpression) test).getExpression());
      return name == null ? ANY_ROW : is(ColumnPath.of(name).isNull(), wanted);
    }
    Comparison comparison = comparison(test);
    return comparison == null ? ANY_ROW : comparison.where(wanted);
  }

  private Predicate joined(LogicalExpression test, boolean wanted) throws FrontendException {
    boolean isOr = test instanceof OrExpression;
    List<LogicalExpression> operands = new ArrayList<>();
    addOperands(test, test.getClass(), operands);
    List<Predicate> parts = new ArrayList<>();
    // Pig spells IN as a chain of ORs, and a set takes one pass over the column.
    Map<String, List<Object>> sets = new LinkedHashMap<>();
    for (LogicalExpression operand : operands) {
      Comparison comparison = isOr ? comparison(operand) : null;
      if (comparison != null && comparison.isMemberOfSet()) {
        sets.computeIfAbsent(comparison.name, name -> new ArrayList<>()).add(comparison.value);
      } else {
        parts.add(where(operand, wanted));
      }
    }
    sets.forEach((name, values) -> parts.add(is(ColumnPath.of(name).in(values), wanted)));
    if (isOr == wanted) {
      return parts.contains(ANY_ROW) ? ANY_ROW : Predicate.or(parts);
    }
    parts.removeIf(ANY_ROW::equals);
    return parts.isEmpty() ? ANY_ROW : Predicate.and(parts);
  }

  private static void addOperands(
      LogicalExpression test, Class<?> operator, List<LogicalExpression> operands)
      throws FrontendException {
    if (operator.isInstance(test)) {
      addOperands(((BinaryExpression) test).getLhs(), operator, operands);
      addOperands(((BinaryExpression) test).getRhs(), operator, operands);
    } else {
      operands.add(test);
    }
  }

  /** Null unless {@code test} compares a column with a constant. */
  private Comparison comparison(LogicalExpression test) throws FrontendException {
    Comparison.Operator operator = Comparison.Operator.of(test);
    if (operator == null) {
      return null;
    }
    LogicalExpression left = ((BinaryExpression) test).getLhs();
    LogicalExpression right = ((BinaryExpression) test).getRhs();
    return left instanceof ConstantExpression
        ? comparison(right, operator.mirrored(), left)
        : comparison(left, operator, right);
  }

  private Comparison comparison(
      LogicalExpression column, Comparison.Operator operator, LogicalExpression constant)
      throws FrontendException {
    String name = columnName(column);
    if (name == null || operator == null || !(constant instanceof ConstantExpression)) {
      return null;
    }
    Type type = schema.children().get(schema.names().indexOf(name));
    return Comparison.of(name, type, operator, ((ConstantExpression) constant).getValue());
  }

  /** Null unless {@code operand} is a column with its values unchanged. */
  private String columnName(LogicalExpression operand) throws FrontendException {
    if (operand instanceof CastExpression) {
      LogicalExpression inner = ((CastExpression) operand).getExpression();
      return keepsValues(inner.getType(), operand.getType()) ? columnName(inner) : null;
    }
    if (!(operand instanceof ProjectExpression)) {
      return null;
    }
    ProjectExpression project = (ProjectExpression) operand;
    return project.isRangeOrStarProject() ? null : loaded.get(project.getColNum());
  }

  private static boolean keepsValues(byte from, byte to) {
    boolean widens = from == DataType.INTEGER && to == DataType.LONG;
    return widens || from == to && DataType.isAtomic(from);
  }
}
