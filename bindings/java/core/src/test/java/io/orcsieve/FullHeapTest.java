package io.orcsieve;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FullHeapTest {
  private static Object[] ballast;
  private static boolean isArmed;

  private static void fillHeap() {
    for (int size = 1 << 16; size > 0; size /= 2) {
      try {
        while (true) {
          Object[] more = new Object[size];
          more[0] = ballast;
          ballast = more;
        }
      } catch (OutOfMemoryError full) {
        // Smaller arrays may still fit.
      }
    }
  }

  /** Leaves no heap at the end of a read, so that the next to allocate is the native code. */
  public static void main(String[] args) throws IOException {
    Storage storage =
        new Support.Memory(Support.FLOWS) {
          @Override
          public void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException {
            super.readRanges(offsets, buffers);
            if (isArmed) {
              fillHeap();
            }
          }
        };
    try (OrcFile file = OrcFile.open(storage);
        Scan scan = file.scan(Support.ALL)) {
      Object outcome;
      isArmed = true;
      try {
        outcome = scan.next();
      } catch (OutOfMemoryError | IOException | RuntimeException failure) {
        outcome = failure;
      }
      ballast = null;
      System.out.println(outcome == null ? "no rows" : outcome.getClass().getName());
    }
  }

  /** Asks for the second batch again and again, with a little more room each time. */
  static final class Retry {
    private Retry() {}

    public static void main(String[] args) throws IOException {
      try (OrcFile file = OrcFile.open(Support.FLOWS);
          Scan scan = file.scan(Support.ALL.withSetting("batch_rows", 10))) {
        scan.next().close();
        Object[] crumbs = new Object[10];
        Arrays.setAll(crumbs, at -> new byte[50]);
        fillHeap();
        for (int at = 0; at < crumbs.length; at++) {
          crumbs[at] = null;
          try {
            scan.next();
          } catch (OutOfMemoryError | OrcSieveException failure) {
            // There is never room for a whole batch.
          }
        }
        ballast = null;
        try {
          System.out.println("went on from " + scan.next().column(0).get(0));
        } catch (OrcSieveException failure) {
          System.out.println("failed at " + scan.rowReached());
        }
      }
    }
  }

  @Test
  void aBatchThatFindsNoRoomIsNotSkipped(@TempDir Path folder) throws Exception {
    String outcome = Support.java(folder, "-Xmx16m", "-XX:+UseSerialGC", Retry.class.getName());
    assertTrue(outcome.matches("(failed at|went on from) 10"), outcome);
  }

  @Test
  void aFullHeapIsNeitherTheEndOfTheRowsNorAFaultOfTheFile(@TempDir Path folder) throws Exception {
    assertEquals(
        OutOfMemoryError.class.getName(),
        Support.java(folder, "-Xmx16m", "-XX:+UseSerialGC", FullHeapTest.class.getName()));
  }
}
