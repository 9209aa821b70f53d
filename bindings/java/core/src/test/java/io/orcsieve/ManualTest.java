package io.orcsieve;

import static io.orcsieve.Support.FLOWS;
import static io.orcsieve.Support.ROOT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs the examples of docs/reference/java.md and the Javadoc. Each must print what its comments
 * say.
 */
class ManualTest {
  private static final String IMPORTS =
      Stream.of(
              "io.orcsieve",
              "java.nio",
              "java.nio.file",
              "java.util",
              "org.apache.arrow.c",
              "org.apache.arrow.memory",
              "org.apache.arrow.vector")
          .map(name -> "import " + name + ".*; ")
          .collect(Collectors.joining());

  @TempDir Path folder;
  private final Map<String, String> examples = new TreeMap<>();

  @TestFactory
  Stream<DynamicTest> examplesPrintWhatTheySay() throws IOException {
    add("Manual", find("(?s)```java\n(.*?)```", read(ROOT.resolve("docs/reference/java.md"))));
    List<String> entryPoints = new ArrayList<>();
    for (File file :
        ROOT.resolve("bindings/java/core/src/main/java/io/orcsieve").toFile().listFiles()) {
      String name = file.getName().replace(".java", "");
      String text = read(file.toPath());
      add(name, find("(?s)<pre>\\{@code\n(.*?)}</pre>", text.replaceAll("(?m)^ *\\*", "")));
      boolean isForUsers = !text.contains("Not promised");
      if (isForUsers && !find("(public (static \\S+ \\w+|" + name + ")\\()", text).isEmpty()) {
        entryPoints.add(name);
      }
    }
    assertFalse(entryPoints.isEmpty());
    String all = String.join("", examples.values());
    for (String name : entryPoints) {
      assertFalse(find("\\b(" + name + ")[.(]", all).isEmpty(), "no example uses " + name);
    }

    Files.copy(FLOWS, folder.resolve("flows.orc"));
    Files.copy(
        FLOWS,
        Files.createDirectories(folder.resolve("flows/day=2023-11-14")).resolve("part-0.orc"));
    String inFolder = "\"" + java.util.regex.Matcher.quoteReplacement(folder.toString()) + "/$1";
    List<Path> sources = new ArrayList<>();
    for (String name : examples.keySet()) {
      String source =
          String.format(
              "%s public class %s { public static void run() throws Exception { %s }}",
              IMPORTS, name, examples.get(name).replaceAll("\"(flows|web\\.orc)", inFolder));
      sources.add(Files.write(folder.resolve(name + ".java"), source.getBytes(UTF_8)));
    }
    Support.compile(folder, sources.stream());
    return examples.keySet().stream().map(name -> dynamicTest(name, () -> run(name)));
  }

  private void add(String page, List<String> blocks) {
    for (int i = 0; i < blocks.size(); i++) {
      examples.put(page + "Example" + i, blocks.get(i));
    }
  }

  private void run(String name) throws Exception {
    PrintStream console = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true));
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      loader.loadClass(name).getMethod("run").invoke(null);
    } finally {
      System.setOut(console);
    }
    assertEquals(
        find("// Prints (.+)", examples.get(name)), find("(.+)", printed.toString()), name);
  }

  private static String read(Path path) throws IOException {
    return new String(Files.readAllBytes(path), UTF_8);
  }

  /** The first group of each match. */
  private static List<String> find(String regex, String text) {
    List<String> found = new ArrayList<>();
    for (java.util.regex.Matcher match = Pattern.compile(regex).matcher(text); match.find(); ) {
      found.add(match.group(1));
    }
    return found;
  }
}
