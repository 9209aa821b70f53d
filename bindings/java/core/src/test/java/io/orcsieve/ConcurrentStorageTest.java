package io.orcsieve;

import static io.orcsieve.Support.ALL;
import static io.orcsieve.Support.firstColumn;
import static io.orcsieve.Support.rows;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** A storage that is called on several of its host's threads. */
@Timeout(value = 5, unit = MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ConcurrentStorageTest {
  private static final int ROWS = 8000;
  private static final int CONCURRENCY = 3;

  @TempDir Path folder;
  private Path path;
  private final List<Thread> threads = new CopyOnWriteArrayList<>();

  /** Is given the first offset of each call after the tail's. */
  private volatile LongConsumer onRead = offset -> {};

  /** Each stripe is longer than what comes with the tail. */
  @BeforeEach
  void writeEightStripes() throws IOException {
    path = folder.resolve("stripes.orc");
    RowBuffer rows = new RowBuffer(Type.parseSchema("id bigint, text string"));
    for (int id = 0; id < ROWS; id++) {
      rows.setLong(0, id).setString(1, String.format("%050d", id)).endRow();
    }
    WriterOptions options =
        new WriterOptions().withSetting("compression", "none").withSetting("stripe_rows", 1000);
    try (OrcWriter writer = OrcWriter.create(path, rows.schema(), options)) {
      writer.write(rows);
      writer.finish();
    }
  }

  @AfterEach
  @Timeout(value = 5, unit = MINUTES)
  void theThreadsEnd() throws InterruptedException {
    for (Thread thread : threads) {
      thread.join();
    }
  }

  private OrcFile open() throws IOException {
    Thread caller = Thread.currentThread();
    Storage storage =
        new Support.Memory(path) {
          @Override
          public void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException {
            if (Thread.currentThread() != caller) {
              assertTrue(ConcurrentStorageTest.this.threads.contains(Thread.currentThread()));
            }
            onRead.accept(offsets[0]);
            synchronized (this) {
              super.readRanges(offsets, buffers);
            }
          }
        };
    return OrcFile.open(
        storage,
        CONCURRENCY,
        work -> {
          Thread thread = new Thread(work);
          threads.add(thread);
          return thread;
        });
  }

  @Test
  void stripesAreReadTogetherAndComeInOrder() throws IOException {
    ScanOptions options = ALL.withFilter(ColumnPath.of("text").like("%7"));
    AtomicInteger underWay = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    CompletableFuture<Void> together = new CompletableFuture<>();
    Scan scan;
    try (OrcFile file = open()) {
      scan = file.scan(options);
    }
    onRead =
        offset -> {
          if (most.accumulateAndGet(underWay.incrementAndGet(), Math::max) == CONCURRENCY) {
            together.complete(null);
          }
          together.join();
          underWay.decrementAndGet();
        };
    try {
      assertEquals(rows(path, options), rows(scan));
    } finally {
      scan.close();
    }
    assertEquals(CONCURRENCY, most.get());
  }

  @Test
  void aFailureComesBackAsItIsAfterTheRowsBeforeIt() throws IOException {
    Error failure = new LinkageError("of the third stripe");
    try (OrcFile file = open();
        Scan scan = file.scan(ALL)) {
      FileLayout.Stripe third = file.describe().stripes().get(2);
      onRead =
          offset -> {
            if (third.offset() <= offset && offset < third.offset() + third.sizeBytes()) {
              throw failure;
            }
          };
      for (long firstId : new long[] {0, 1000}) {
        try (Batch batch = scan.next()) {
          assertEquals(firstId, firstColumn(rows(batch)).get(0));
        }
      }
      assertSame(failure, assertThrows(Error.class, scan::next));
      assertEquals(2000, scan.rowReached());
    }
  }
}
