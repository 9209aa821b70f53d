package io.orcsieve.trino;

import io.orcsieve.FileSystem;
import io.orcsieve.Storage;
import io.trino.filesystem.FileEntry;
import io.trino.filesystem.FileIterator;
import io.trino.filesystem.Location;
import io.trino.filesystem.TrinoFileSystem;
import io.trino.filesystem.TrinoInputFile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** A file system of Trino's as the library's, for one listing or scan on one thread. */
final class TrinoFiles implements FileSystem {
  private static final int TAILS_AT_ONCE = 64;

  private final TrinoFileSystem fileSystem;
  private final Executor executor;
  private final Location root;

  /** Trino lists all that is below a folder, so one listing also answers for those inside it. */
  private final Map<String, Set<Entry>> foldersInside = new HashMap<>();

  private final NavigableMap<String, FileEntry> listed = new TreeMap<>();
  private final Map<String, CompletableFuture<FileStorage>> tailsAhead = new HashMap<>();
  private boolean readsTailsAhead;

  /** Outside {@code root}, the library only looks for markers, and need not be allowed to. */
  TrinoFiles(TrinoFileSystem fileSystem, String root, Executor executor) {
    this.fileSystem = fileSystem;
    this.root = Location.of(root);
    this.executor = executor;
  }

  /** For a caller that opens the listed files in their order, and only for their tails. */
  TrinoFiles readingTailsAhead() {
    readsTailsAhead = true;
    return this;
  }

  static boolean isLocal(Location location) {
    return location.scheme().filter(Set.of("local", "file")::contains).isPresent();
  }

  /**
   * A store's listing and its answer about one file agree only on whole seconds. A local file's
   * time can be set at will, so it tells the index nothing.
   */
  static Entry entry(String path, long sizeBytes, Instant modified) {
    Entry entry = Entry.file(path, sizeBytes).withVersion(Long.toString(modified.getEpochSecond()));
    return isLocal(Location.of(path)) ? entry : entry.withChangeTime(modified);
  }

  @Override
  public Entry file(String path) throws IOException {
    try {
      Location location = Location.of(path);
      if (isLocal(location) && fileSystem.directoryExists(location).orElse(false)) {
        return null;
      }
      TrinoInputFile file = fileSystem.newInputFile(location);
      return path.equals(root.toString()) ? null : entry(path, file.length(), file.lastModified());
    } catch (FileNotFoundException nothingThere) {
      return null;
    } catch (IOException | IllegalArgumentException e) {
      throw failure(path, e);
    }
  }

  @Override
  public List<Entry> list(String folder) throws IOException {
    String top = folder.replaceFirst("/$", "");
    if (!foldersInside.containsKey(top)) {
      try {
        for (FileIterator files = fileSystem.listFiles(Location.of(top + "/")); files.hasNext(); ) {
          add(top, files.next());
        }
      } catch (IOException | IllegalArgumentException e) {
        throw failure(folder, e);
      }
    }
    Set<Entry> entries = foldersInside.remove(top);
    if (entries == null) {
      return folder.equals(root.toString()) ? List.of() : null;
    }
    return new ArrayList<>(entries);
  }

  /** Trino's file systems have no one exception for a refusal. */
  private IOException failure(String path, Exception cause) {
    if (!path.startsWith(root.toString())) {
      return new AccessDeniedException(path, null, cause.getMessage());
    }
    return cause instanceof IOException io ? io : new IOException(cause.getMessage(), cause);
  }

  private void add(String top, FileEntry file) {
    // A listing may spell the scheme and the host in its own way.
    int topLength = Location.of(top + "/").path().length();
    String path = top + "/" + file.location().path().substring(topLength);
    listed.put(path, file);
    Entry entry = entry(path, file.length(), file.lastModified());
    while (entry.path().length() > top.length()) {
      String parent = entry.path().substring(0, entry.path().lastIndexOf('/'));
      foldersInside.computeIfAbsent(parent, _ -> new LinkedHashSet<>()).add(entry);
      entry = Entry.folder(parent);
    }
  }

  @Override
  public Storage open(Entry file) throws IOException {
    FileEntry known = listed.get(file.path());
    if (known != null) {
      return readsTailsAhead ? withTail(file.path()) : storage(known);
    }
    TrinoInputFile now = fileSystem.newInputFile(Location.of(file.path()));
    if (!entry(file.path(), now.length(), now.lastModified()).equals(file)) {
      throw new IOException(file + ": the file changed during the scan");
    }
    return new FileStorage(now, file.sizeBytes(), executor);
  }

  private FileStorage storage(FileEntry file) {
    TrinoInputFile input =
        fileSystem.newInputFile(file.location(), file.length(), file.lastModified());
    return new FileStorage(input, file.length(), executor);
  }

  private FileStorage withTail(String path) {
    if (!tailsAhead.containsKey(path)) {
      tailsAhead.clear();
      listed.tailMap(path).entrySet().stream()
          .limit(TAILS_AT_ONCE)
          .forEach(
              next ->
                  tailsAhead.put(
                      next.getKey(),
                      CompletableFuture.supplyAsync(() -> fetchTail(next.getValue()), executor)));
    }
    return tailsAhead.remove(path).join();
  }

  private FileStorage fetchTail(FileEntry file) {
    FileStorage storage = storage(file);
    try {
      try {
        storage.keepEnd(FileStorage.TAIL_BYTES);
      } finally {
        storage.closeInputs();
      }
    } catch (IOException _) {
      // If the library wants this file, it asks again and reports the failure.
    }
    return storage;
  }
}
