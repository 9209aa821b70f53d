package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.ROWS;
import static io.orcsieve.spark.read.Sessions.same;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.spark.read.Sessions.Run;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every line of Spark runs, to show that the native reader works there. */
class ShortReadTest {
  @Test
  void aFilterAndAUdfRunInTheScanOfEveryType() {
    Run run = same("select hash(*) from t where text like '%432%' and rare(id)");
    assertEquals(1, run.rows.size());
    assertEquals(1, run.total("numOutputRows"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"broadcast", "merge"})
  void aJoinSievesTheTable(String kind) {
    Run run =
        same(
            "select /*+ "
                + kind
                + "(list) */ text, ip from t join (select id * 999 n from range(3)) list on id = n");
    assertEquals(3, run.rows.size());
    assertTrue(run.total("numOutputRows") < ROWS / 100);
  }
}
