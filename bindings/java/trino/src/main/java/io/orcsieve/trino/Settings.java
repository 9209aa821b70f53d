package io.orcsieve.trino;

import io.trino.spi.StandardErrorCode;
import io.trino.spi.TrinoException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A catalog's properties.
 *
 * @param root of a folder catalog, without a slash at the end unless it is the disk's root
 * @param others those that are for Trino's own code
 */
record Settings(
    String root, long splitBytes, long dynamicFilterWaitMillis, Map<String, String> others) {
  private static final String PREFIX = "orcsieve.";
  private static final String ROOT = PREFIX + "root";
  private static final String SPLIT_BYTES = PREFIX + "split-bytes";
  private static final String WAIT_MILLIS = PREFIX + "dynamic-filter-wait-millis";

  static Settings ofHive(Map<String, String> config) {
    return parse(config, "", List.of(WAIT_MILLIS));
  }

  static Settings ofFolders(Map<String, String> config) {
    String root = config.getOrDefault(ROOT, "");
    Settings settings =
        parse(config, root.replaceFirst("(?<=.)/$", ""), List.of(ROOT, SPLIT_BYTES, WAIT_MILLIS));
    if (settings.isOnDisk()) {
      if (!Path.of(root).isAbsolute()) {
        throw invalid(
            ROOT + " must be the absolute path of a folder, or a URL, not '" + root + "'");
      }
      if (!Files.isDirectory(Path.of(root))) {
        throw invalid(ROOT + " names no folder on this node: '" + root + "'");
      }
      if (!settings.others.isEmpty()) {
        throw invalid("unknown properties for a folder on a disk: " + settings.others.keySet());
      }
    }
    return settings;
  }

  boolean isOnDisk() {
    return !root.matches("[a-zA-Z][\\w+.-]*:/.*");
  }

  private static Settings parse(Map<String, String> config, String root, List<String> known) {
    Map<String, String> others = new HashMap<>(config);
    others.keySet().removeAll(known);
    for (String name : others.keySet()) {
      if (name.startsWith(PREFIX)) {
        throw invalid("unknown property " + name + "; there are " + String.join(", ", known));
      }
    }
    return new Settings(
        root, number(config, SPLIT_BYTES, 32 << 20), number(config, WAIT_MILLIS, 1000), others);
  }

  private static long number(Map<String, String> config, String name, long otherwise) {
    String text = config.get(name);
    if (text != null && !text.matches("[0-9]{1,18}")) {
      throw invalid(name + " must be a whole number, not '" + text + "'");
    }
    return text == null ? otherwise : Long.parseLong(text);
  }

  /** The others may hold keys. */
  @Override
  public String toString() {
    return "settings with " + others.keySet();
  }

  static TrinoException invalid(String message) {
    return new TrinoException(StandardErrorCode.CONFIGURATION_INVALID, message);
  }
}
