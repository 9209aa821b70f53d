package io.orcsieve.spark;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

/** For tests of what only the newer lines of Spark have. */
public final class Lines {
  private Lines() {}

  /** Skips the test on a line before {@code first}, such as "4.1". */
  public static void assumeAtLeast(String first) {
    String running = org.apache.spark.package$.MODULE$.SPARK_VERSION();
    assumeTrue(running.compareTo(first) > 0, "Spark has this from " + first);
  }
}
