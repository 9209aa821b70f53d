package io.orcsieve.spark.read;

import static io.orcsieve.spark.read.Sessions.SPARK;
import static io.orcsieve.spark.read.Sessions.messages;
import static io.orcsieve.spark.read.Sessions.path;
import static io.orcsieve.spark.read.Sessions.run;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcsieve.ColumnPath;
import io.orcsieve.ListFile;
import io.orcsieve.Matcher;
import io.orcsieve.RowBuffer;
import io.orcsieve.Type;
import io.orcsieve.spark.read.Sessions.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.BitSet;
import java.util.Collections;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.Test;

/** The SQL functions. */
class ListsTest {
  private static String list(String name, String text) throws IOException {
    return "'" + Files.write(Paths.get(path(name)), text.getBytes(UTF_8)) + "'";
  }

  private static void assertIds(String expected, String condition) {
    Run run = run("select id from t where " + condition).assertNative();
    assertEquals(expected, run.rows.toString(), condition);
    assertEquals(run.rows.size(), run.total("numOutputRows"), condition);
  }

  private static String failureOf(String condition) {
    return messages(
        assertThrows(Exception.class, () -> run("select id from t where " + condition)));
  }

  @Test
  void listsAsPeopleSaveThem() throws IOException {
    String words = list("words", "\uFEFFk1\r\n\r\n  k22 \rk333\n\uFEFFabsent");
    assertIds("[1, 22, 333]", "VALUE_EXIST_IN_FILE(text, " + words + ")");
    assertIds("[1, 22, 333]", "value_exist_in_file(lower(text), " + words + ")");
    assertIds("[0, 2]", "id < 3 and not value_exist_in_file(text, " + words + ")");
    assertIds("[7]", "value_exist_in_file(id, " + list("numbers", "007\n-1\n") + ")");
    assertIds("[1]", "value_exist_in_file(price, " + list("prices", "-49.990") + ")");
    assertIds("[1]", "value_exist_in_file(day, " + list("days", "1500-01-21") + ")");
    assertIds("[1, 22]", "value_exist_in_file(text, " + list("quoted", "\"k1\"\n\"k22\"\n") + ")");
    assertIds("[7]", "value_exist_in_file(id, " + list("headed", "\"id\"\n\"7\"\n") + ")");
    String values = "select value_exist_in_file(x, " + words + ") from values 'k1', 'k', null v(x)";
    assertEquals("[false, null, true]", run(values).rows.toString());
  }

  @Test
  void aListIsFixedForAQueryAndReloadedForTheNext() throws IOException {
    Dataset<Row> rows =
        SPARK.table("t").where("value_exist_in_file(text, " + list("l", "k11") + ")");
    Dataset<Row> planned = rows.select("id");
    assertFalse(planned.queryExecution().toString().contains("k11"));
    list("l", "k12");
    assertEquals("[11]", new Run(planned).assertNative().rows.toString());
    assertEquals("[12]", new Run(rows.select("id")).assertNative().rows.toString());
  }

  @Test
  void faultsNameTheLineAndNeverTheValue() throws IOException {
    String failure = failureOf("value_exist_in_file(id, " + list("bad", "1\r\n\r\n4.04E+14") + ")");
    assertTrue(failure.contains("line 3: not a value of type bigint"), failure);
    assertFalse(failure.contains("4.04"), failure);
    assertTrue(
        failureOf("value_exist_in_file(price, " + list("fine", "0.001") + ")").contains("line 1"));
    Files.write(Paths.get(path("wide")), "k1".getBytes(UTF_16LE));
    assertTrue(failureOf("value_exist_in_file(text, '" + path("wide") + "')").contains("as UTF-8"));
    assertTrue(
        failureOf("value_exist_in_file(text, '" + path("nowhere") + "')").contains("nowhere"));
    assertTrue(failureOf("value_exist_in_file(text, word)").contains("the call is"));
    assertTrue(failureOf("ip_in_cidr(ip, '10.0.0.0/33')").contains("10.0.0.0/33"));
  }

  @Test
  void otherShapesOfFileAreRefused() throws IOException {
    String[][] cases = {
      {"text,id\nk1,1\n", "shape: line 1: a comma"},
      {"k1\t1\n", "shape: line 1: a tab"},
      {"[\"k1\"]", "shape: line 1: JSON"},
      {"k1\n4.04E+14", "shape: line 2: a long number"},
      {"\n", "shape: the list is empty"}
    };
    for (String[] shape : cases) {
      String failure = failureOf("value_exist_in_file(text, " + list("shape", shape[0]) + ")");
      assertTrue(failure.contains(shape[1]), failure);
    }
  }

  @Test
  void addressRanges() throws IOException {
    assertIds("[256, 257, 3]", "IP_IN_CIDR(ip, '10.1.0.0/23', '10.0.3.1', '::/0')");
    String nested = list("nets", "network\n10.0.1.1\n10.0.0.0/23\n10.0.0.9/24");
    assertIds("[0, 1]", "ip_in_cidr_file(ip, " + nested + ")");
  }

  @Test
  void addressesMeanWhatTheyDoInNativeFilters() throws IOException {
    String[] addresses =
        ("10.1.2.3 10.1.2 10.01.2.3 10.1.2.256 10.1.2.3. +1.2.3.4 0.0.0.0 255.255.255.255 :: ::1 1::"
                + " ::: 1::2::3 2001:DB8::1 2001:db9:: ::ffff:10.1.2.3 10.1.2.3::1 1:2:3:4:5:6:7:8"
                + " 1:2:3:4:5:6:7:: 1:2:3:4:5:6:7::8 1:2:3:4:5:6:7 :1::2 12345:: fe80::1%eth0 [::1]"
                + " 1:2:3:4:5:6:1.2.3.4 ::1.2.3.04 1.2.3.4:: 1.2.3.4.5 1..2.3 1.2.3.1000 g::1 localhost ١.2.3.4")
            .split(" ");
    Type schema = Type.parseSchema("ip string");
    RowBuffer rows = new RowBuffer(schema);
    for (String address : addresses) {
      rows.setString(0, address).endRow();
    }
    for (String range :
        "0.0.0.0/0 10.9.9.9/8 10.1.2.3 ::/0 2001:db8::/32 ::ffff:0:0/96".split(" ")) {
      Membership ranges = new RangeSet(ListFile.ranges(Collections.singletonList(range)));
      try (Matcher matcher = new Matcher(ColumnPath.of("ip").inCidr(range), schema)) {
        BitSet expected = matcher.test(rows);
        for (int i = 0; i < addresses.length; i++) {
          boolean found = ranges.contains(UTF8String.fromString(addresses[i]));
          assertEquals(expected.get(i), found, addresses[i] + " in " + range);
        }
      }
    }
  }
}
