package io.orcsieve;

import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

/**
 * A filter with SQL's three-valued logic; a scan keeps the rows where it is true. Names, types and
 * patterns are checked when a scan starts.
 *
 * <pre>{@code
 * Predicate filter =
 *     Predicate.and(ColumnPath.of("ip").like("97.134.%"), Predicate.sql("record_id % 2 = 1"));
 * try (OrcFile file = OrcFile.open(Paths.get("flows.orc"));
 *     Scan scan = file.scan(new ScanOptions().withFilter(filter));
 *     Batch first = scan.next()) {
 *   System.out.println(first.column(0).getLong(0)); // Prints 6203
 * }
 * }</pre>
 *
 * <p>One predicate can serve many scans at once, and should: it keeps its parsed SQL and its lists
 * in native memory from their first use until it is collected.
 */
public final class Predicate implements Serializable {
  private static final long serialVersionUID = 1;

  /** Bounds the recursion on both sides of the boundary. */
  private static final int MAX_DEPTH = 128;

  private static final byte[] AND = new Wire().string("and").toBytes();
  private static final byte[] OR = new Wire().string("or").toBytes();

  /** The start of this node's message. Its parts, or the address of what it holds, follow. */
  private final byte[] head;

  private final Predicate[] parts;
  private final int depth;

  /** The SQL text, or the parts of a {@link RowBuffer}, that {@link #held} is made of. */
  private final Serializable content;

  private final ListSource lists;
  private transient Handle held;

  private Predicate(byte[] head, Predicate[] parts, Serializable content, ListSource lists) {
    this.head = head;
    this.parts = parts;
    this.content = content;
    this.lists = lists;
    depth = parts == null ? 0 : 1 + Arrays.stream(parts).mapToInt(p -> p.depth).max().orElse(0);
    if (depth > MAX_DEPTH) {
      throw new OrcSieveException(
          OrcSieveException.Kind.LIMIT_EXCEEDED,
          "the filter nests more than " + MAX_DEPTH + " deep");
    }
  }

  static Predicate leaf(Wire head) {
    return new Predicate(head.toBytes(), null, null, null);
  }

  static Predicate inValues(Wire head, Object[] rows) {
    return new Predicate(head.toBytes(), null, rows, null);
  }

  /** True, false or null for every row. */
  public static Predicate constant(Boolean value) {
    return leaf(new Wire().string("constant").number(value == null ? -1 : value ? 1 : 0));
  }

  /**
   * The text of a {@code WHERE} clause, whose lists are local files. Bad syntax fails now. {@code
   * now()} is the moment when this object, or a deserialised copy, was first parsed.
   */
  public static Predicate sql(String text) {
    return parsed(text, null);
  }

  /** The text of a {@code WHERE} clause, whose lists come from {@code lists}. */
  public static Predicate sql(String text, ListSource lists) {
    return parsed(text, Objects.requireNonNull(lists));
  }

  private static Predicate parsed(String text, ListSource lists) {
    byte[] head = new Wire().string("sql").toBytes();
    Predicate predicate = new Predicate(head, null, Objects.requireNonNull(text), lists);
    predicate.held();
    return predicate;
  }

  /** All of {@code parts}; true if there are none. */
  public static Predicate and(Predicate... parts) {
    return and(Arrays.asList(parts));
  }

  /** All of {@code parts}; true if there are none. */
  public static Predicate and(Collection<Predicate> parts) {
    return joined(AND, parts);
  }

  /** Any of {@code parts}; false if there are none. */
  public static Predicate or(Predicate... parts) {
    return or(Arrays.asList(parts));
  }

  /** Any of {@code parts}; false if there are none. */
  public static Predicate or(Collection<Predicate> parts) {
    return joined(OR, parts);
  }

  /** The opposite of {@code part}, and null where that is null. */
  public static Predicate not(Predicate part) {
    return new Predicate(new Wire().string("not").toBytes(), new Predicate[] {part}, null, null);
  }

  /** Flattens, so that a chain built two at a time stays shallow. */
  private static Predicate joined(byte[] head, Collection<Predicate> parts) {
    List<Predicate> flat = new ArrayList<>();
    for (Predicate part : parts) {
      flat.addAll(
          Arrays.asList(Arrays.equals(part.head, head) ? part.parts : new Predicate[] {part}));
    }
    return new Predicate(head, flat.toArray(new Predicate[0]), null, null);
  }

  private synchronized Handle held() {
    if (held == null) {
      OrcSieve.load();
      long address =
          content instanceof String
              ? Native.sqlParse(Wire.utf8((String) content), lists != null)
              : Native.valuesCreate((Object[]) content);
      held = new Handle(this, "predicate", address);
    }
    return held;
  }

  /** A native call whose message ends with a predicate. */
  interface Binder<T> {
    T bind(byte[] message, ListSource[] lists) throws IOException;
  }

  /** Adds this predicate to {@code message}, and keeps what it holds alive for the call. */
  <T> T bind(Wire message, Binder<T> binder) throws IOException {
    List<Predicate> holders = new ArrayList<>();
    try {
      write(message, holders);
      return binder.bind(
          message.toBytes(), holders.stream().map(p -> p.lists).toArray(ListSource[]::new));
    } finally {
      holders.forEach(holder -> holder.held().release());
    }
  }

  private void write(Wire wire, List<Predicate> holders) {
    wire.raw(head);
    if (parts != null) {
      wire.number(parts.length);
      for (Predicate part : parts) {
        part.write(wire, holders);
      }
    } else if (content != null) {
      wire.number(held().acquire()).number(holders.size());
      holders.add(this);
    }
  }
}
