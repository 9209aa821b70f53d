package io.orcsieve.spark;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** How {@link OrcSieve#balance} divides rows. Each {@code with} method returns a changed copy. */
public final class BalanceOptions {
  private final List<Object> hintArguments;

  private BalanceOptions(List<Object> hintArguments) {
    this.hintArguments = hintArguments;
  }

  /** At most {@code tasks} tasks, from 1 to 100,000. */
  public static BalanceOptions tasks(int tasks, String... partitionColumns) {
    return new BalanceOptions(Collections.singletonList(tasks)).with("", partitionColumns);
  }

  /** As many tasks as give each about {@code bytes} of compressed, columnar output. */
  public static BalanceOptions targetFileBytes(long bytes, String... partitionColumns) {
    return new BalanceOptions(Collections.singletonList(bytes + "b")).with("", partitionColumns);
  }

  /**
   * Adds columns that order each file's rows, each {@code name [asc|desc] [nulls first|last]}. A
   * hot key is then cut into ranges of them.
   */
  public BalanceOptions withSortColumns(String... columns) {
    return with("sort=", columns);
  }

  /** Lets a task be heavier than the mean by this fraction, 0.03 by default, for fewer files. */
  public BalanceOptions withTolerance(double tolerance) {
    return with("tolerance=", Double.toString(tolerance));
  }

  /**
   * Routes by the plan at {@code path}, on any Hadoop file system, if a small sample shows that it
   * still fits. Otherwise, or if there is no such file, the job saves a new plan there.
   */
  public BalanceOptions withPlanFile(String path) {
    return with("plan=", path);
  }

  private BalanceOptions with(String prefix, String... values) {
    List<Object> arguments = new ArrayList<>(hintArguments);
    Arrays.stream(values).map(prefix::concat).forEach(arguments::add);
    return new BalanceOptions(arguments);
  }

  Object[] toHintArguments() {
    return hintArguments.toArray();
  }
}
