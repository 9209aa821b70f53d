package io.orcsieve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * Messages to and from native code: little-endian 64-bit numbers, and bytes and lists after their
 * length. The twin of wire.rs.
 */
final class Wire {
  private final ByteArrayOutputStream output = new ByteArrayOutputStream();

  Wire number(long number) {
    for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE) {
      output.write((int) (number >>> shift));
    }
    return this;
  }

  Wire raw(byte[] bytes) {
    output.write(bytes, 0, bytes.length);
    return this;
  }

  Wire bytes(byte[] bytes) {
    return number(bytes.length).raw(bytes);
  }

  Wire string(String text) {
    return bytes(utf8(text));
  }

  <T> Wire list(Collection<T> items, BiConsumer<Wire, T> write) {
    number(items.size());
    items.forEach(item -> write.accept(this, item));
    return this;
  }

  /** A list of none for null, or of one. */
  <T> Wire optional(T item, BiConsumer<Wire, T> write) {
    return list(item == null ? Collections.emptyList() : Collections.singletonList(item), write);
  }

  Wire numbers(long[] numbers) {
    number(numbers.length);
    for (long number : numbers) {
      number(number);
    }
    return this;
  }

  Wire settings(Map<String, String> settings) {
    return list(settings.entrySet(), (wire, set) -> string(set.getKey()).string(set.getValue()));
  }

  /** A copy of {@code settings} with one more. */
  static TreeMap<String, String> with(Map<String, String> settings, String name, Object value) {
    TreeMap<String, String> copy = new TreeMap<>(settings);
    copy.put(name, value.toString());
    return copy;
  }

  byte[] toBytes() {
    return output.toByteArray();
  }

  /** Unlike {@link String#getBytes}, never puts a {@code ?} for what it cannot encode. */
  static byte[] utf8(String text) {
    try {
      ByteBuffer bytes = UTF_8.newEncoder().encode(CharBuffer.wrap(text));
      return Arrays.copyOf(bytes.array(), bytes.limit());
    } catch (CharacterCodingException e) {
      throw OrcSieveException.invalid("a string has half of a surrogate pair");
    }
  }

  static ByteBuffer input(byte[] message) {
    return ByteBuffer.wrap(message).order(ByteOrder.LITTLE_ENDIAN);
  }

  static int count(ByteBuffer input) {
    return Math.toIntExact(input.getLong());
  }

  static long[] numbers(ByteBuffer input) {
    long[] numbers = new long[count(input)];
    Arrays.setAll(numbers, at -> input.getLong());
    return numbers;
  }

  static byte[] bytes(ByteBuffer input) {
    byte[] bytes = new byte[count(input)];
    input.get(bytes);
    return bytes;
  }

  static String text(ByteBuffer input) {
    return text(bytes(input));
  }

  static <T> List<T> list(ByteBuffer input, Function<ByteBuffer, T> read) {
    List<T> items = new ArrayList<>();
    for (int left = count(input); left > 0; left--) {
      items.add(read.apply(input));
    }
    return Collections.unmodifiableList(items);
  }

  static String optionalText(ByteBuffer input) {
    return count(input) > 0 ? text(input) : null;
  }

  static String text(byte[] utf8) {
    return new String(utf8, UTF_8);
  }
}
