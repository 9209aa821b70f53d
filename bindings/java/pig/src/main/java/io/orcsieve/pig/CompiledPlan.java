package io.orcsieve.pig;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.pig.backend.executionengine.ExecutionEngine;
import org.apache.pig.backend.hadoop.executionengine.HExecutionEngine;
import org.apache.pig.impl.logicalLayer.FrontendException;
import org.apache.pig.newplan.Operator;
import org.apache.pig.newplan.logical.expression.LogicalExpression;
import org.apache.pig.newplan.logical.relational.LOFilter;
import org.apache.pig.newplan.logical.relational.LOLoad;
import org.apache.pig.tools.pigstats.ScriptState;

/**
 * The optimised plan of the script that Pig is about to run. A loader finds its filter here,
 * because neither of Pig's own interfaces is safe:
 *
 * <ul>
 *   <li>{@code LoadPredicatePushdown} leaves out casts, so {@code (int) big == 1L} arrives as
 *       {@code big == 1L}, and {@code (chararray) (int) s == '7'} as {@code s == '7'}.
 *   <li>Partition keys make Pig multiply out an {@code OR}, which then calls the filter's functions
 *       twice, and on rows that a test before them kept away.
 * </ul>
 */
final class CompiledPlan {
  private CompiledPlan() {}

  /**
   * The condition that every row of the load with this signature goes through first. Null if there
   * is none, and where the plan is not at hand: before it is compiled, and in a task.
   */
  static LogicalExpression filterOf(String signature) throws FrontendException {
    for (Operator operator : operators()) {
      if (operator instanceof LOLoad && ((LOLoad) operator).getSignature().equals(signature)) {
        return filterAfter((LOLoad) operator);
      }
    }
    return null;
  }

  private static Set<Operator> operators() {
    ScriptState script = ScriptState.get();
    if (script == null || script.getPigContext() == null) {
      return Collections.emptySet();
    }
    ExecutionEngine engine = script.getPigContext().getExecutionEngine();
    Map<Operator, ?> compiled =
        engine instanceof HExecutionEngine ? ((HExecutionEngine) engine).getLogToPhyMap() : null;
    return compiled == null ? Collections.emptySet() : compiled.keySet();
  }

  private static LogicalExpression filterAfter(LOLoad load) throws FrontendException {
    // A loader that wraps ours may change the rows before the filter sees them.
    if (!(load.getLoadFunc() instanceof OrcSieveLoader)) {
      return null;
    }
    List<Operator> next = load.getPlan().getSuccessors(load);
    if (next == null || next.size() != 1 || !(next.get(0) instanceof LOFilter)) {
      return null;
    }
    return (LogicalExpression) ((LOFilter) next.get(0)).getFilterPlan().getSources().get(0);
  }
}
