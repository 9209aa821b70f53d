package io.orcsieve.pig;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.pig.LoadFunc;

/** Spells the location of a {@code LOAD}, which has Hadoop's globs, as the paths of a table. */
final class Globs {
  private Globs() {}

  static List<String> tablePaths(String location, Configuration conf) throws IOException {
    List<String> paths = new ArrayList<>();
    for (String pattern : LoadFunc.getPathStrings(location)) {
      List<String> choices = withoutBraces(pattern);
      for (String choice : choices.size() > 1 ? thoseThatMatch(choices, conf) : choices) {
        paths.add(respelled(choice));
      }
    }
    return paths;
  }

  /**
   * Only one of a brace's choices need match. If none does, they are left for the table to name.
   */
  private static List<String> thoseThatMatch(List<String> choices, Configuration conf)
      throws IOException {
    List<String> found = new ArrayList<>();
    for (String choice : choices) {
      Path path = new Path(choice);
      FileStatus[] matches = path.getFileSystem(conf).globStatus(path);
      if (matches != null && matches.length > 0) {
        found.add(choice);
      }
    }
    return found.isEmpty() ? choices : found;
  }

  /** {@code a{b,c}} is {@code ab} and {@code ac}. */
  private static List<String> withoutBraces(String pattern) {
    List<String> choices = new ArrayList<>();
    String before = "";
    int choiceStart = 0;
    int depth = 0;
    for (int at = 0; at < pattern.length(); at++) {
      char letter = pattern.charAt(at);
      if (letter == '\\') {
        at++;
      } else if (letter == '{') {
        if (depth == 0) {
          before = pattern.substring(0, at);
          choiceStart = at + 1;
        }
        depth++;
      } else if (letter == '}' && depth > 1) {
        depth--;
      } else if ((letter == ',' || letter == '}') && depth == 1) {
        choices.add(pattern.substring(choiceStart, at));
        choiceStart = at + 1;
        if (letter == '}') {
          return joined(before, choices, pattern.substring(at + 1));
        }
      }
    }
    return Collections.singletonList(pattern);
  }

  private static List<String> joined(String before, List<String> choices, String after) {
    List<String> patterns = new ArrayList<>();
    for (String choice : choices) {
      patterns.addAll(withoutBraces(before + choice + after));
    }
    return patterns;
  }

  /** To Hadoop, {@code [^a]} is {@code [!a]}, {@code **} is {@code *}, and a backslash escapes. */
  private static String respelled(String pattern) {
    StringBuilder glob = new StringBuilder();
    for (int at = 0; at < pattern.length(); at++) {
      if (pattern.charAt(at) == '\\' && at + 1 < pattern.length()) {
        at++;
        char escaped = pattern.charAt(at);
        glob.append("*?[".indexOf(escaped) >= 0 ? "[" + escaped + "]" : String.valueOf(escaped));
      } else if (pattern.startsWith("[^", at)) {
        glob.append("[!");
        at++;
      } else if (!pattern.startsWith("**", at)) {
        glob.append(pattern.charAt(at));
      }
    }
    return glob.toString();
  }
}
