package io.orcsieve;

import io.orcsieve.FileSystem.Entry;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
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
  private long lastNumber = GIVEN_STORAGE;

  /** Those of failed look-ups, until native code knows whether one of them fails the call. */
  private final List<Exception> heldExceptions = new ArrayList<>();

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

  @Override
  public byte[] answer(byte[] request) throws IOException {
    ByteBuffer input = Wire.input(request);
    String method = Wire.text(input);
    switch (method) {
      case "open":
        return open(Entry.read(input)).toBytes();
      case "close":
        close(input.getLong());
        return new byte[0];
      case "throw":
        throw HostFiles.<IOException>unchanged(heldExceptions.get(Wire.count(input)));
      default:
        return lookUp(method, Wire.text(input)).toBytes();
    }
  }

  /** Other JVM languages throw checked exceptions that no signature declares. */
  @SuppressWarnings("unchecked")
  private static <E extends Exception> E unchanged(Exception exception) throws E {
    throw (E) exception;
  }

  private Wire lookUp(String method, String path) {
    Wire answer = new Wire().string("answer");
    try {
      switch (method) {
        case "file":
          return answer.optional(fileSystem.file(path), HostFiles::write);
        case "list":
          List<Entry> entries = fileSystem.list(path);
          return answer.optional(entries, (wire, all) -> wire.list(all, HostFiles::write));
        case "real_path":
          return answer.string(fileSystem.realPath(path));
        default:
          throw new AssertionError(method);
      }
    } catch (AccessDeniedException e) {
      return hold("denied", e);
    } catch (FileNotFoundException | NoSuchFileException | NotDirectoryException e) {
      return hold("missing", e);
    } catch (Exception e) {
      return hold("failed", e);
    }
  }

  private static void write(Wire wire, Entry entry) {
    entry.write(wire);
  }

  private Wire hold(String kind, Exception exception) {
    heldExceptions.add(exception);
    return new Wire().string(kind).number(heldExceptions.size() - 1);
  }

  private Wire open(Entry file) throws IOException {
    try {
      Storage storage = fileSystem.open(file);
      opened.put(++lastNumber, Objects.requireNonNull(storage, "FileSystem.open gave null"));
      // The tail is found by the length, so with another one the file would pass for corrupt.
      if (storage.sizeBytes() != file.sizeBytes()) {
        throw new IOException(file + ": the file changed during the scan");
      }
      return new Wire().number(lastNumber).number(storage.hasCheapRequests() ? 1 : 0);
    } catch (Throwable failure) {
      // It ends the listing or the scan, and native code cannot call back while it is pending.
      close();
      throw failure;
    }
  }

  void readRanges(long number, long[] offsets, Object[] targets) throws IOException {
    try {
      fill(number == GIVEN_STORAGE ? given : opened.get(number), offsets, targets);
    } catch (Throwable failure) {
      // As in open.
      close();
      throw failure;
    }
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
  }

  private void close(long number) {
    Storage storage = opened.remove(number);
    if (storage instanceof AutoCloseable) {
      try {
        ((AutoCloseable) storage).close();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      } catch (Exception ignored) {
        // The file was only read, and this must not hide the failure that led here.
      }
    }
  }
}
