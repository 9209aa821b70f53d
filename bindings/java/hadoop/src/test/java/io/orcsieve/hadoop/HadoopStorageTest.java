package io.orcsieve.hadoop;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.EOFException;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FSInputStream;
import org.apache.hadoop.fs.FileRange;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.security.UserGroupInformation;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each way of reading, against what Hadoop's contract lets a stream do. */
class HadoopStorageTest {
  private static final byte[] BYTES = new byte[600_000];
  private static final AtomicInteger OPEN_STREAMS = new AtomicInteger();
  private static volatile Runnable onRead;
  private static volatile BiConsumer<FileRange, IntFunction<ByteBuffer>> onVectoredRange;

  @TempDir File folder;
  private final Configuration conf = new Configuration();

  /** Local files under another scheme. Their streams offer {@code readVectored}. */
  static final class Vectored extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("vectored:///");
    }

    @Override
    public FSDataInputStream open(Path path, int bufferBytes) throws IOException {
      return new FSDataInputStream(super.open(path, bufferBytes)) {
        @Override
        public void readVectored(List<? extends FileRange> ranges, IntFunction<ByteBuffer> allocate)
            throws IOException {
          super.readVectored(ranges, allocate);
          for (FileRange range : ranges) {
            range.getData().exceptionally(failure -> null).join();
            onVectoredRange.accept(range, allocate);
          }
        }
      };
    }
  }

  /** Its streams offer nothing, and give at most 1,000 bytes a call. */
  static final class Trickling extends RawLocalFileSystem {
    @Override
    public URI getUri() {
      return URI.create("trickling:///");
    }

    @Override
    public FSDataInputStream open(Path path, int bufferBytes) throws IOException {
      FSDataInputStream file = super.open(path, bufferBytes);
      OPEN_STREAMS.incrementAndGet();
      return new FSDataInputStream(
          new FSInputStream() {
            @Override
            public int read(byte[] target, int offset, int length) throws IOException {
              onRead.run();
              return file.read(target, offset, Math.min(length, 1000));
            }

            @Override
            public int read() throws IOException {
              return file.read();
            }

            @Override
            public void seek(long position) throws IOException {
              file.seek(position);
            }

            @Override
            public long getPos() throws IOException {
              return file.getPos();
            }

            @Override
            public boolean seekToNewSource(long position) {
              return false;
            }

            @Override
            public void close() throws IOException {
              OPEN_STREAMS.decrementAndGet();
              file.close();
            }
          });
    }
  }

  /** Overrides only {@code open}, as a wrapper that decrypts or checks access may. */
  static final class Guarded extends FilterFileSystem {
    Guarded() {
      super(new RawLocalFileSystem());
    }

    @Override
    public URI getUri() {
      return URI.create("guarded:///");
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      return super.getFileStatus(Path.getPathWithoutSchemeAndAuthority(path));
    }

    @Override
    public FSDataInputStream open(Path path, int bufferBytes) throws IOException {
      throw new AccessDeniedException(path.toString());
    }
  }

  @BeforeEach
  void writeAFileWithChecksums() throws IOException {
    onRead = () -> {};
    onVectoredRange = (range, allocate) -> {};
    conf.setClass("fs.vectored.impl", Vectored.class, FileSystem.class);
    conf.setClass("fs.trickling.impl", Trickling.class, FileSystem.class);
    new Random(1).nextBytes(BYTES);
    try (FSDataOutputStream output = FileSystem.getLocal(conf).create(path("file"))) {
      output.write(BYTES);
    }
  }

  /** A read that was abandoned closes its stream when it ends. */
  @AfterEach
  @Timeout(value = 10, unit = MINUTES)
  void awaitClosedStreams() throws InterruptedException {
    while (OPEN_STREAMS.get() > 0) {
      Thread.sleep(1);
    }
  }

  private Path path(String scheme) {
    return new Path(scheme + "://" + folder + "/bytes");
  }

  /** Reads ranges, each given as an offset and a length, and checks their bytes. */
  private static void read(HadoopStorage storage, int... ranges) throws IOException {
    long[] offsets = new long[ranges.length / 2];
    ByteBuffer[] buffers = new ByteBuffer[offsets.length];
    for (int i = 0; i < offsets.length; i++) {
      offsets[i] = ranges[2 * i];
      buffers[i] = ByteBuffer.allocateDirect(ranges[2 * i + 1]);
    }
    storage.readRanges(offsets, buffers);
    for (int i = 0; i < offsets.length; i++) {
      assertEquals(ByteBuffer.wrap(BYTES, ranges[2 * i], ranges[2 * i + 1]), buffers[i].flip());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"file", "vectored", "trickling"})
  void rangesOfAnyShapeAreFilled(String scheme) throws IOException {
    AtomicInteger batches = new AtomicInteger();
    try (HadoopStorage storage = new HadoopStorage(path(scheme), conf, batches::incrementAndGet)) {
      assertEquals(BYTES.length, storage.sizeBytes());
      assertEquals(scheme.equals("file"), storage.hasCheapRequests());
      read(storage, 0, BYTES.length);
      read(storage, 1, 511, 512, 1, 7000, 300_000, BYTES.length - 1, 1);
      read(storage, 9000, 5000, 10, 20, 9500, 5000, 9500, 5000);
      read(storage, 5, 0, BYTES.length, 0);
      read(storage, new Random(2).ints(200, 0, 20_000).toArray());
      read(storage);
    }
    assertTrue(batches.get() >= 6);
    assertEquals(0, OPEN_STREAMS.get());
  }

  @ParameterizedTest
  @ValueSource(strings = {"file", "vectored", "trickling"})
  void aShortOrMissingFileIsNamedByTheClassThrown(String scheme) throws IOException {
    try (HadoopStorage storage = new HadoopStorage(path(scheme), conf)) {
      assertThrows(EOFException.class, () -> read(storage, 0, 10, BYTES.length - 10, 11));
      assertThrows(EOFException.class, () -> read(storage, BYTES.length + 10, 1));
    }
    HadoopStorage storage = new HadoopStorage(path(scheme), conf);
    Files.delete(new File(folder, "bytes").toPath());
    assertThrows(FileNotFoundException.class, () -> read(storage, 0, 1));
    assertThrows(FileNotFoundException.class, () -> new HadoopStorage(path(scheme), conf));
    storage.close();
    assertThrows(IllegalStateException.class, () -> read(storage, 0, 1));
  }

  @ParameterizedTest
  @ValueSource(strings = {"file", "vectored", "trickling"})
  void aFileReplacedBeforeAStreamOpensIsRefused(String scheme) throws IOException {
    try (HadoopStorage storage = new HadoopStorage(path(scheme), conf)) {
      // These streams cannot be unbuffered, so each batch opens new ones.
      if (!scheme.equals("file")) {
        read(storage, 0, 1);
      }
      Files.delete(new File(folder, "bytes").toPath());
      writeAFileWithChecksums();
      assertTrue(new File(folder, "bytes").setLastModified(1000));
      for (int attempt = 0; attempt < 2; attempt++) {
        IOException failure = assertThrows(IOException.class, () -> read(storage, 0, 1, 10, 1));
        assertEquals(path(scheme) + ": the file changed during the scan", failure.getMessage());
        assertEquals(0, OPEN_STREAMS.get());
      }
    }
  }

  @Test
  void aDeferredCheckCoversEveryReadBeforeIt() throws IOException {
    try (HadoopStorage storage = new HadoopStorage(path("trickling"), conf)) {
      storage.deferChecks();
      read(storage, 0, 1);
      storage.checkUnchanged();
      assertTrue(new File(folder, "bytes").setLastModified(1000));
      storage.checkUnchanged();
      read(storage, 0, 1);
      assertThrows(IOException.class, storage::checkUnchanged);
    }
  }

  @Test
  void aWrappersOpenIsNotBypassed() throws IOException {
    conf.setClass("fs.guarded.impl", Guarded.class, FileSystem.class);
    try (HadoopStorage storage = new HadoopStorage(path("guarded"), conf)) {
      assertThrows(AccessDeniedException.class, () -> read(storage, 0, 10, 100, 20));
    }
  }

  @Test
  void aStreamThatCannotBeUnbufferedIsClosedAfterItsBatch() throws IOException {
    try (HadoopStorage storage = new HadoopStorage(path("trickling"), conf)) {
      read(storage, new Random(3).ints(40, 0, 20_000).toArray());
      assertEquals(0, OPEN_STREAMS.get());
    }
  }

  @Test
  void whenASecondStreamGetsNoConnectionOneReadsAlone() throws IOException {
    AtomicInteger reads = new AtomicInteger();
    CompletableFuture<Void> refused = new CompletableFuture<>();
    onRead =
        () -> {
          if (reads.incrementAndGet() == 2) {
            refused.complete(null);
            throw new UncheckedIOException(new InterruptedIOException("no free connection"));
          }
          refused.join();
        };
    try (HadoopStorage storage = new HadoopStorage(path("trickling"), conf)) {
      read(storage, 0, 10, 100, 20);
    }
    assertEquals(4, reads.get());
  }

  @Test
  @Timeout(value = 10, unit = MINUTES)
  void theFilesOfATaskShareItsConnections() throws Exception {
    AtomicInteger underWay = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    CompletableFuture<Void> allBusy = new CompletableFuture<>();
    onRead =
        () -> {
          if (most.accumulateAndGet(underWay.incrementAndGet(), Math::max) == 8) {
            allBusy.complete(null);
          }
          allBusy.join();
          underWay.decrementAndGet();
        };
    Connections connections = new Connections(1);
    List<FutureTask<Void>> files = new ArrayList<>();
    for (int i = 0; i < 5; i++) {
      HadoopStorage storage = new HadoopStorage(path("trickling"), conf, () -> {}, connections);
      files.add(
          new FutureTask<>(
              () -> {
                read(storage, new Random(4).ints(40, 1, 20_000).toArray());
                storage.close();
                return null;
              }));
    }
    files.forEach(file -> new Thread(file).start());
    for (FutureTask<Void> file : files) {
      file.get();
    }
    assertEquals(8, most.get());
    assertEquals(8, connections.of(path("trickling").getFileSystem(conf)).availablePermits());
  }

  @Test
  @Timeout(value = 10, unit = MINUTES)
  void aCancelledTaskDoesNotWaitForAStalledRead() throws IOException {
    AtomicBoolean isCancelled = new AtomicBoolean();
    CompletableFuture<Void> answered = new CompletableFuture<>();
    onRead =
        () -> {
          isCancelled.set(true);
          answered.join();
        };
    Runnable check =
        () -> {
          if (isCancelled.get()) {
            throw new CancellationException();
          }
        };
    try (HadoopStorage storage = new HadoopStorage(path("trickling"), conf, check)) {
      assertThrows(CancellationException.class, () -> read(storage, 0, 10));
    } finally {
      answered.complete(null);
    }
  }

  @Test
  void pooledThreadsReadAsTheCallersUser() throws Exception {
    List<String> readers = new CopyOnWriteArrayList<>();
    onRead =
        () -> {
          try {
            readers.add(UserGroupInformation.getCurrentUser().getUserName());
          } catch (IOException failure) {
            throw new UncheckedIOException(failure);
          }
        };
    List<String> users = Arrays.asList("ann", "bo", "cy", "di");
    for (String user : users) {
      PrivilegedExceptionAction<Void> work =
          () -> {
            try (HadoopStorage storage = new HadoopStorage(path("trickling"), conf)) {
              read(storage, 0, 10);
            }
            return null;
          };
      UserGroupInformation.createRemoteUser(user).doAs(work);
    }
    assertEquals(users, readers);
  }

  @Test
  void aRangeThatAVectoredReadLosesIsReadPlainly() throws IOException {
    AtomicInteger ranges = new AtomicInteger();
    onVectoredRange =
        (range, allocate) -> {
          if (ranges.incrementAndGet() == 2) {
            range.setData(new CompletableFuture<>());
            range.getData().completeExceptionally(new EOFException("the connection dropped"));
          }
        };
    try (HadoopStorage storage = new HadoopStorage(path("vectored"), conf)) {
      read(storage, 0, 10, 100, 20, 200, 30);
    }
    assertEquals(3, ranges.get());
  }

  @Test
  @Timeout(value = 10, unit = MINUTES)
  void aLackOfHeapOnTheStreamsOwnThreadEndsTheWait() throws IOException {
    onVectoredRange =
        (range, allocate) -> {
          range.setData(new CompletableFuture<>());
          CompletableFuture.runAsync(() -> allocate.apply(Integer.MAX_VALUE));
        };
    try (HadoopStorage storage = new HadoopStorage(path("vectored"), conf)) {
      assertThrows(OutOfMemoryError.class, () -> read(storage, 0, 10));
    }
  }

  @Test
  void rangesAreReadAtOnceAndAnotherThreadsErrorComesBackAsItIs() throws IOException {
    CountDownLatch underWay = new CountDownLatch(3);
    Error error = new InternalError("not a fault of the file");
    onRead =
        () -> {
          underWay.countDown();
          try {
            assertTrue(underWay.await(10, MINUTES));
          } catch (InterruptedException interrupted) {
            throw new AssertionError(interrupted);
          }
          throw error;
        };
    try (HadoopStorage storage = new HadoopStorage(path("trickling"), conf)) {
      assertSame(error, assertThrows(Error.class, () -> read(storage, 0, 1, 10, 1, 20, 1)));
    }
  }
}
