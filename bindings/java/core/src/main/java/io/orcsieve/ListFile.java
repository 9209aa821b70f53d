package io.orcsieve;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/**
 * Reads a list as {@code VALUE_EXIST_IN_FILE} and {@code IP_IN_CIDR_FILE} do, for an engine that
 * tests rows itself. A file of another shape is an {@link OrcSieveException} that names the file,
 * the line and the cause, and never an entry.
 *
 * <pre>{@code
 * byte[] file = "\"Oslo\"\r\n\"Pune, India\"\r\n".getBytes("UTF-8");
 * System.out.println(new ListFile("cities.csv", file).texts().get(1)); // Prints Pune, India
 * }</pre>
 */
public final class ListFile {
  private final byte[] name;
  private final byte[] file;

  /** {@code file} is the whole file, and is not copied. Errors start with {@code name}. */
  public ListFile(String name, byte[] file) {
    OrcSieve.load();
    this.name = Wire.utf8(name);
    this.file = file;
  }

  /** The entries, to compare with text. */
  public List<String> texts() {
    return entries(true);
  }

  /**
   * The entries as values, without a header. {@code read} gives null for an entry that is not
   * {@code expected}, which is a phrase for errors, such as {@code "a date"}.
   */
  public <T> List<T> values(String expected, Function<String, T> read) {
    List<String> entries = entries(false);
    List<T> values = new ArrayList<>(entries.size());
    List<Integer> unreadable = new ArrayList<>();
    // Only one entry can be a header, so two are enough for an error.
    for (int entry = 0; entry < entries.size() && unreadable.size() < 2; entry++) {
      T value = read.apply(entries.get(entry));
      if (value == null) {
        unreadable.add(entry);
      } else {
        values.add(value);
      }
    }
    if (!unreadable.isEmpty()) {
      Wire message = new Wire().string(expected).list(unreadable, (wire, at) -> wire.number(at));
      Native.listRefuseUnreadable(name, file, message.toBytes());
    }
    return values;
  }

  /**
   * The entries as address ranges: the first and then the last address of each, as 4 or 16 bytes.
   * They ascend, IPv4 before IPv6, and no two ranges overlap.
   */
  public byte[][] ranges() {
    return addresses(Native.listRanges(name, file));
  }

  /** As {@link #ranges()}, for ranges that a filter spells out, such as {@code 10.1.0.0/16}. */
  public static byte[][] ranges(List<String> texts) {
    OrcSieve.load();
    return addresses(Native.rangesParse(new Wire().list(texts, Wire::string).toBytes()));
  }

  Wire write(Wire wire) {
    return wire.bytes(name).bytes(file);
  }

  private List<String> entries(boolean areTexts) {
    return Arrays.asList(Wire.text(Native.listEntries(name, file, areTexts)).split("\n"));
  }

  private static byte[][] addresses(byte[] message) {
    ByteBuffer input = Wire.input(message);
    byte[][] addresses = new byte[Wire.count(input)][];
    for (int i = 0; i < addresses.length; i++) {
      addresses[i] = new byte[Wire.count(input)];
      input.get(addresses[i]);
    }
    return addresses;
  }
}
