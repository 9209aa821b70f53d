package io.orcsieve.trino;

import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Trino's regular expressions in the library's syntax. Trino has two engines, which disagree about
 * line ends and about classes outside ASCII. So a translation matches all that either of them
 * matches, and perhaps more. One with flags, look-around or references has none.
 */
final class Regexes {
  private static final int MAX_LENGTH = 1000;

  private static final String ESCAPED = "\\\\[\\p{Punct}]";
  private static final String SHORTHAND = "\\\\[dws]";
  private static final String MEMBER =
      "\\p{Alnum}-\\p{Alnum}|[^\\[\\]\\\\&^-]|" + ESCAPED + "|" + SHORTHAND;
  private static final Pattern MEMBERS = Pattern.compile(MEMBER + "|-");

  private static final Pattern TOKEN =
      Pattern.compile(
          "(?:(?<letter>[^\\\\\\[\\](){}^$.|*+?]|%s)|(?<shorthand>%s)|(?<any>\\.)"
                  .formatted(ESCAPED, SHORTHAND)
              + "|\\[(?<not>\\^)?(?<members>(?:%s)++-?)\\])".formatted(MEMBER)
              + "(?<count>(?:[*+?]|\\{(?<least>\\d\\d?)(?:,(?<most>\\d\\d?)?)?\\})?)"
              + "|(?<mark>\\((?:\\?:)?|\\)[*+?]?|[|^])|(?<end>\\$\\z)");

  private static final Map<String, String> SHORTHANDS =
      Map.of(
          "\\d", "0-9[:^ascii:]",
          "\\w", "0-9A-Za-z_[:^ascii:]",
          "\\s", "\\x09-\\x0D\\x1C-\\x20[:^ascii:]");

  private Regexes() {}

  /** {@code pattern} is one that Trino has accepted. */
  static Optional<String> widened(String pattern) {
    if (pattern.length() > MAX_LENGTH) {
      return Optional.empty();
    }
    StringBuilder result = new StringBuilder();
    Matcher token = TOKEN.matcher(pattern);
    for (int at = 0; at < pattern.length(); at = token.end()) {
      Optional<String> part =
          token.region(at, pattern.length()).lookingAt() ? translate(token) : Optional.empty();
      if (part.isEmpty()) {
        return part;
      }
      result.append(part.get());
    }
    return Optional.of(result.toString());
  }

  private static Optional<String> translate(Matcher token) {
    if (token.group("mark") != null) {
      return Optional.of(token.group());
    }
    if (token.group("end") != null) {
      return Optional.of("\\n?$");
    }
    if (token.group("most") != null
        && Integer.parseInt(token.group("most")) < Integer.parseInt(token.group("least"))) {
      return Optional.empty();
    }
    return atom(token).map(atom -> atom + token.group("count"));
  }

  private static Optional<String> atom(Matcher token) {
    if (token.group("any") != null) {
      return Optional.of("(?s:.)");
    }
    if (token.group("letter") != null) {
      return Optional.of(member(token.group("letter")));
    }
    if (token.group("shorthand") != null) {
      return Optional.of("[" + member(token.group("shorthand")) + "]");
    }
    boolean isNegated = token.group("not") != null;
    StringBuilder members = new StringBuilder(isNegated ? "[^" : "[");
    for (Matcher each = MEMBERS.matcher(token.group("members")); each.find(); ) {
      // Leaving out a wider class would match less.
      if (isNegated && SHORTHANDS.containsKey(each.group())) {
        return Optional.empty();
      }
      members.append(member(each.group()));
    }
    return Optional.of(members + "]");
  }

  private static String member(String text) {
    boolean isRange = text.length() == 3;
    if (isRange || SHORTHANDS.containsKey(text)) {
      return SHORTHANDS.getOrDefault(text, text);
    }
    return "\\x{%x}".formatted(text.codePointBefore(text.length()));
  }
}
