package io.orcsieve;

import io.orcsieve.FileSystem.Entry;
import io.orcsieve.FileSystem.Upload;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The caller's storages, which native code knows by number: the one that an {@link OrcFile} was
 * given, or those that one listing or scan opens. The twin of storage.rs.
 */
final class HostFiles implements Host, AutoCloseable {
  private static final long GIVEN_STORAGE = 0;

  private final Storage given;
  private final FileSystem fileSystem;
  private final Map<Long, Storage> opened = new ConcurrentHashMap<>();
  private final Map<Long, Upload> uploads = new ConcurrentHashMap<>();
  private long lastNumber = GIVEN_STORAGE;

  /** Whether those of opening and reading are held back too, and not only those of look-ups. */
  private boolean holdsExceptions;

  /** That of the last read, until native code has asked how it went. */
  private Exception failedRead;

  /** Those of failed requests, until native code knows whether one of them fails the call. */
  private final List<Exception> heldExceptions = new ArrayList<>();

  /** The last failure on a thread of the {@link Relay}, for the scan's caller. */
  private volatile Throwable relayedFailure;

  private HostFiles(Storage given, FileSystem fileSystem) {
    this.given = given;
    this.fileSystem = fileSystem;
  }

  /** Null for null, which stands for the local disk. */
  static HostFiles of(Storage storage) {
    return storage == null ? null : new HostFiles(storage, null);
  }

  /** Null for null, which stands for the local disk. */
  static HostFiles of(FileSystem fileSystem) {
    return fileSystem == null ? null : new HostFiles(null, fileSystem);
  }

  /** For a call that may get over a file which cannot be read, such as a part of an index. */
  static HostFiles holdingExceptions(FileSystem fileSystem) {
    HostFiles host = of(fileSystem);
    if (host != null) {
      host.holdsExceptions = true;
    }
    return host;
  }

  @Override
  public byte[] answer(byte[] request) throws IOException {
    ByteBuffer input = Wire.input(request);
    String method = Wire.text(input);
    switch (method) {
      case "open":
        Entry file = Entry.read(input);
        return holdsExceptions
            ? attempt(answer -> open(file, answer))
            : open(file, new Wire().string("answer")).toBytes();
      case "read_outcome":
        return attempt(this::readOutcome);
      case "close":
        close(input.getLong());
        return new byte[0];
      case "throw":
        throw HostFiles.<IOException>unchanged(heldExceptions.get(Wire.count(input)));
      case "throw_relayed":
        throw HostFiles.<IOException>unchanged(relayedFailure);
      default:
        return attempt(answer -> serve(method, input, answer));
    }
  }

  /** Other JVM languages throw checked exceptions that no signature declares. */
  @SuppressWarnings("unchecked")
  private static <E extends Throwable> E unchanged(Throwable exception) throws E {
    throw (E) exception;
  }

  void holdRelayed(Throwable failure) {
    relayedFailure = failure;
  }

  /** Adds its result to the start of an answer. */
  private interface Work {
    Wire answer(Wire answer) throws Exception;
  }

  private byte[] attempt(Work work) {
    try {
      return work.answer(new Wire().string("answer")).toBytes();
    } catch (AccessDeniedException e) {
      return hold("denied", e);
    } catch (FileNotFoundException | NoSuchFileException | NotDirectoryException e) {
      return hold("missing", e);
    } catch (Exception e) {
      return hold("failed", e);
    }
  }

  private byte[] hold(String kind, Exception exception) {
    heldExceptions.add(exception);
    byte[] text = exception.toString().getBytes(StandardCharsets.UTF_8);
    return new Wire().string(kind).number(heldExceptions.size() - 1).bytes(text).toBytes();
  }

  private Wire serve(String method, ByteBuffer input, Wire answer) throws IOException {
    switch (method) {
      case "file":
        return answer.optional(fileSystem.file(Wire.text(input)), HostFiles::write);
      case "list":
        List<Entry> entries = fileSystem.list(Wire.text(input));
        return answer.optional(entries, (wire, all) -> wire.list(all, HostFiles::write));
      case "real_path":
        return answer.string(fileSystem.realPath(Wire.text(input)));
      case "create":
        uploads.put(++lastNumber, fileSystem.create(Wire.text(input)));
        return answer.number(lastNumber);
      case "write":
        uploads.get(input.getLong()).write(Wire.bytes(input));
        return answer;
      case "commit":
        uploads.get(input.getLong()).commit();
        return answer;
      case "share_like":
        fileSystem.shareLike(Wire.text(input), Wire.list(input, Entry::read));
        return answer;
      case "delete":
        fileSystem.delete(Wire.text(input));
        return answer;
      default:
        throw new AssertionError(method);
    }
  }

  private static void write(Wire wire, Entry entry) {
    entry.write(wire);
  }

  private Wire open(Entry file, Wire answer) throws IOException {
    long number = ++lastNumber;
    try {
      Storage storage = fileSystem.open(file);
      opened.put(number, Objects.requireNonNull(storage, "FileSystem.open gave null"));
      // The tail is found by the length, so with another one the file would pass for corrupt.
      if (storage.sizeBytes() != file.sizeBytes()) {
        throw new IOException(file + ": the file changed during the scan");
      }
      answer.number(number).number(storage.hasCheapRequests() ? 1 : 0);
      return answer.number(holdsExceptions ? 1 : 0);
    } catch (Throwable failure) {
      close(number);
      if (!isHeld(failure)) {
        // It ends the scan, and native code cannot call back while it is pending.
        close();
      }
      throw failure;
    }
  }

  private boolean isHeld(Throwable failure) {
    return holdsExceptions && failure instanceof Exception;
  }

  void readRanges(long number, long[] offsets, Object[] targets) throws IOException {
    try {
      fill(number == GIVEN_STORAGE ? given : opened.get(number), offsets, targets);
    } catch (Throwable failure) {
      if (isHeld(failure)) {
        failedRead = (Exception) failure;
        return;
      }
      // As in open.
      close();
      throw failure;
    }
  }

  private Wire readOutcome(Wire answer) throws Exception {
    Exception failure = failedRead;
    failedRead = null;
    if (failure != null) {
      throw failure;
    }
    return answer;
  }

  private static void fill(Storage storage, long[] offsets, Object[] targets) throws IOException {
    ByteBuffer[] buffers = Arrays.copyOf(targets, targets.length, ByteBuffer[].class);
    try {
      storage.readRanges(offsets, buffers);
      for (Object target : targets) {
        Buffer buffer = (Buffer) target;
        if (buffer.position() != buffer.capacity()) {
          throw new EOFException(
              String.format(
                  "%s: the storage gave %s of a range's %s bytes",
                  storage.name(), buffer.position(), buffer.capacity()));
        }
      }
    } finally {
      // A buffer that is kept by mistake throws, where it would write to freed memory.
      for (Object target : targets) {
        ((Buffer) target).limit(0);
      }
    }
  }

  /** Closes the storages that the file system opened, and never a given one. */
  @Override
  public void close() {
    if (!opened.isEmpty()) {
      opened.keySet().forEach(this::close);
    }
    if (!uploads.isEmpty()) {
      uploads.keySet().forEach(this::close);
    }
  }

  private void close(long number) {
    Storage storage = opened.remove(number);
    Object file = storage != null ? storage : uploads.remove(number);
    if (file instanceof AutoCloseable) {
      try {
        ((AutoCloseable) file).close();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      } catch (Exception ignored) {
        // No row depends on it, and this must not hide the failure that led here.
      }
    }
  }
}
