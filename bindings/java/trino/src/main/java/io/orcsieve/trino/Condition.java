package io.orcsieve.trino;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import io.orcsieve.Predicate;
import io.trino.spi.predicate.Domain;
import io.trino.spi.predicate.ValueSet;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A filter that no tuple domain can express, in a form that travels to the workers. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
@JsonSubTypes({
  @JsonSubTypes.Type(value = Condition.And.class, name = "and"),
  @JsonSubTypes.Type(value = Condition.Or.class, name = "or"),
  @JsonSubTypes.Type(value = Condition.Not.class, name = "not"),
  @JsonSubTypes.Type(value = Condition.IsNull.class, name = "null"),
  @JsonSubTypes.Type(value = Condition.In.class, name = "in"),
  @JsonSubTypes.Type(value = Condition.Like.class, name = "like"),
  @JsonSubTypes.Type(value = Condition.Regex.class, name = "regex"),
})
public sealed interface Condition {
  /** The same three-valued test in the library's terms. */
  Predicate predicate();

  /** Whether it keeps just the rows that Trino would. Otherwise it may keep more. */
  @JsonIgnore
  default boolean isExact() {
    return leaves().noneMatch(Regex.class::isInstance);
  }

  default Stream<Leaf> leaves() {
    return switch (this) {
      case And(List<Condition> parts) -> parts.stream().flatMap(Condition::leaves);
      case Or(List<Condition> parts) -> parts.stream().flatMap(Condition::leaves);
      case Not(Condition part) -> part.leaves();
      case Leaf leaf -> Stream.of(leaf);
    };
  }

  /** True for the rows in {@code domain}. */
  static Condition of(SieveColumn column, Domain domain) {
    ValueSet values = domain.getValues();
    List<Condition> parts = new ArrayList<>();
    if (!values.isNone()) {
      parts.add(values.isAll() ? new Not(new IsNull(column)) : new In(column, values));
    }
    if (domain.isNullAllowed()) {
      parts.add(new IsNull(column));
    }
    return parts.size() == 1 ? parts.getFirst() : new Or(parts);
  }

  /** A test of one column. */
  sealed interface Leaf extends Condition {
    SieveColumn column();
  }

  record And(List<Condition> parts) implements Condition {
    /** Equal to this if it has all of {@code more} already. */
    And and(List<Condition> more) {
      return new And(Stream.concat(parts.stream(), more.stream()).distinct().toList());
    }

    @Override
    public Predicate predicate() {
      return Predicate.and(parts.stream().map(Condition::predicate).toList());
    }
  }

  record Or(List<Condition> parts) implements Condition {
    @Override
    public Predicate predicate() {
      return Predicate.or(parts.stream().map(Condition::predicate).toList());
    }
  }

  record Not(Condition part) implements Condition {
    @Override
    public Predicate predicate() {
      return Predicate.not(part.predicate());
    }
  }

  record IsNull(SieveColumn column) implements Leaf {
    @Override
    public Predicate predicate() {
      return column.path().isNull();
    }
  }

  /** Any comparison with constants. */
  record In(SieveColumn column, ValueSet values) implements Leaf {
    @Override
    public Predicate predicate() {
      return Domains.predicate(column.path(), values);
    }
  }

  /** The pattern's escape is a backslash. */
  record Like(SieveColumn column, String pattern) implements Leaf {
    @Override
    public Predicate predicate() {
      return column.path().like(pattern);
    }
  }

  /** What {@link Regexes#widened} gave, and so never inside a {@link Not}. */
  record Regex(SieveColumn column, String pattern) implements Leaf {
    @Override
    public Predicate predicate() {
      return column.path().regex(pattern);
    }
  }
}
