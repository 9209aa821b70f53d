package io.orcsieve;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A local folder as a host's file system, under the name {@link #TOP}. It notes what is open. */
class Disk implements FileSystem {
  static final String TOP = "disk://é😀";

  final Path folder;
  final Set<Thread> threads = ConcurrentHashMap.newKeySet();
  final Set<Storage> open = ConcurrentHashMap.newKeySet();
  final List<String> listed = new ArrayList<>();
  int opens;
  int closes;
  int mostOpen;

  Disk(Path folder) {
    this.folder = folder;
  }

  /** Runs ahead of each call, whose name is {@code method}. */
  void before(String method, String path) throws IOException {}

  private Path enter(String method, String path) throws IOException {
    threads.add(Thread.currentThread());
    before(method, path);
    return folder.resolve("." + path.substring(TOP.length()));
  }

  private Entry entry(String path, Path local) throws IOException {
    Entry entry =
        Files.isDirectory(local)
            ? Entry.folder(path)
            : Entry.file(path, Files.size(local)).withVersion(version(local));
    String realPath = realPath(local);
    return Files.isSymbolicLink(local)
        ? entry.withLinkTarget(realPath)
        : entry.withRealPath(realPath);
  }

  private String realPath(Path local) throws IOException {
    return TOP + local.toRealPath().toString().substring(folder.toRealPath().toString().length());
  }

  @Override
  public String realPath(String path) throws IOException {
    Path local = enter("realPath", path);
    return Files.exists(local) ? realPath(local) : path;
  }

  private static String version(Path local) throws IOException {
    return Files.getLastModifiedTime(local).toString();
  }

  @Override
  public Entry file(String path) throws IOException {
    Path local = enter("file", path);
    return Files.isRegularFile(local) ? entry(path, local) : null;
  }

  @Override
  public List<Entry> list(String path) throws IOException {
    Path local = enter("list", path);
    if (!Files.isDirectory(local)) {
      return null;
    }
    listed.add(path);
    List<Entry> entries = new ArrayList<>();
    try (DirectoryStream<Path> children = Files.newDirectoryStream(local)) {
      for (Path child : children) {
        entries.add(entry(path.replaceAll("/$", "") + "/" + child.getFileName(), child));
      }
    }
    return entries;
  }

  @Override
  public Storage open(Entry file) throws IOException {
    Path local = enter("open", file.path());
    if (file.version() != null && !file.version().equals(version(local))) {
      throw new IOException(file + " is of another version");
    }
    Storage storage = new OpenFile(file.path(), local);
    opens++;
    open.add(storage);
    mostOpen = Math.max(mostOpen, open.size());
    return storage;
  }

  private final class OpenFile extends Support.Memory implements Closeable {
    private final String path;

    OpenFile(String path, Path local) throws IOException {
      super(local);
      this.path = path;
    }

    @Override
    public void readRanges(long[] offsets, ByteBuffer[] buffers) throws IOException {
      if (!open.contains(this)) {
        throw new AssertionError(path + " is closed");
      }
      enter("read", path);
      super.readRanges(offsets, buffers);
    }

    @Override
    public void close() throws IOException {
      closes++;
      open.remove(this);
      enter("close", path);
    }
  }
}
