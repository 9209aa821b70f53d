package io.orcsieve;

import java.io.Closeable;
import java.io.IOException;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/**
 * Folders and files for a {@link Table} or a scan of {@link FileTask}s, named by paths whose parts
 * are separated by {@code /}. It is called only on the thread that called the library, and whatever
 * it throws comes back out of that call as it is, unless a scan can do without: an {@link Index}
 * that cannot be read is passed over with a {@link IndexUse#warning warning}.
 *
 * <p>A table also looks for markers, such as {@code _delta_log}, in the folders above its paths.
 * There an {@link java.nio.file.AccessDeniedException}, {@link java.nio.file.NoSuchFileException},
 * {@link java.nio.file.NotDirectoryException} or {@link java.io.FileNotFoundException} counts as no
 * marker.
 *
 * <pre>{@code
 * byte[] bytes = Files.readAllBytes(Paths.get("flows.orc"));
 * class Memory implements io.orcsieve.FileSystem, Storage {
 *   final Entry only = Entry.file("memory:/day=1/a.orc", bytes.length);
 *
 *   public Entry file(String path) { return path.equals(only.path()) ? only : null; }
 *
 *   public List<Entry> list(String folder) {
 *     return folder.equals("memory:/day=1") ? Arrays.asList(only) : null;
 *   }
 *
 *   public Storage open(Entry file) { return this; }
 *
 *   public String name() { return only.path(); }
 *
 *   public long sizeBytes() { return bytes.length; }
 *
 *   public void readRanges(long[] offsets, ByteBuffer[] buffers) {
 *     for (int i = 0; i < offsets.length; i++) {
 *       buffers[i].put(bytes, (int) offsets[i], buffers[i].remaining());
 *     }
 *   }
 * }
 * try (Table table = Table.open(new Memory(), Arrays.asList("memory:/day=1"), new ScanOptions())) {
 *   System.out.println(table.partitionColumns()); // Prints [day]
 * }
 * }</pre>
 */
public interface FileSystem {
  /** The file at {@code path}, or null if a folder or nothing is there. */
  Entry file(String path) throws IOException;

  /**
   * What is directly inside {@code folder}, in any order, or null if there is no such folder. An
   * entry's path is the folder's with the entry's name joined on.
   */
  List<Entry> list(String folder) throws IOException;

  /**
   * Opens a file that was listed, or that a task names. If the entry has a version and the file has
   * another, this call or a later read must fail. The library compares the sizes itself.
   *
   * <p>If the storage is {@link AutoCloseable}, the library closes it as soon as it has done with
   * the file: at the latest when the table is open, or the scan ends, fails or is closed. An
   * exception from closing is ignored, since no row depends on it.
   */
  Storage open(Entry file) throws IOException;

  /**
   * The one name of {@code folder}, which need not exist, where links or relative paths give it
   * several. A file system that overrides this also gives each entry {@link Entry#withRealPath its
   * real path}. Then a file that two paths reach counts once, and a cycle of links ends.
   */
  default String realPath(String folder) throws IOException {
    return folder;
  }

  /**
   * Begins a file at {@code path}, where nothing is yet, and makes its folder if need be. Only an
   * {@link Index} is written this way. Where files have owners, no one else may read it at first.
   */
  default Upload create(String path) throws IOException {
    throw new IOException(path + ": this file system cannot write");
  }

  /**
   * Lets those read the file at {@code path}, which {@link #create} made, who can read all of
   * {@code files}, and no one else. The default does nothing, which suits a store whose policy goes
   * by folders.
   */
  default void shareLike(String path, List<Entry> files) throws IOException {}

  /** Deletes a file or an empty folder. If nothing is there, that is no error. */
  default void delete(String path) throws IOException {
    throw new IOException(path + ": this file system cannot write");
  }

  /** A file being written, which appears whole or not at all. The library always closes it. */
  interface Upload extends Closeable {
    /**
     * What its name starts with, if it must have one meanwhile. Tables skip such a file, and the
     * builder of an index deletes one that was abandoned.
     */
    String UNFINISHED_PREFIX = ".orcsieve-";

    /** Adds all of {@code bytes}. */
    void write(byte[] bytes) throws IOException;

    /** Makes the file durable, and gives it its name. */
    void commit() throws IOException;

    /** Leaves nothing behind, unless the file was committed. */
    @Override
    void close() throws IOException;
  }

  /** A file or a folder. Each {@code with} method returns a changed copy. */
  final class Entry implements Serializable {
    private static final long serialVersionUID = 1;
    private static final long FOLDER = -1;

    private final String path;
    private final long sizeBytes;
    private String version;
    private String tag;
    private Instant changeTime;
    private String realPath;
    private boolean isLink;

    private Entry(String path, long sizeBytes) {
      this.path = Objects.requireNonNull(path);
      this.sizeBytes = sizeBytes;
    }

    private Entry copy() {
      Entry copy = new Entry(path, sizeBytes);
      copy.version = version;
      copy.tag = tag;
      copy.changeTime = changeTime;
      copy.realPath = realPath;
      copy.isLink = isLink;
      return copy;
    }

    /** A file of that length. */
    public static Entry file(String path, long sizeBytes) {
      if (sizeBytes < 0) {
        throw OrcSieveException.invalid(path + ": its length is " + sizeBytes);
      }
      return new Entry(path, sizeBytes);
    }

    /** A folder. */
    public static Entry folder(String path) {
      return new Entry(path, FOLDER);
    }

    /** Attaches what tells later that the file has changed, such as its time or its ETag. */
    public Entry withVersion(String version) {
      Entry copy = copy();
      copy.version = Objects.requireNonNull(version);
      return copy;
    }

    /**
     * Attaches text that is sure to differ once the content does, and that every client of the
     * store spells alike, such as an ETag without its quotes. An {@link Index} covers only files
     * with a tag or a change time.
     */
    public Entry withTag(String tag) {
      Entry copy = copy();
      copy.tag = Objects.requireNonNull(tag);
      return copy;
    }

    /** Attaches when the store itself last saw the file change. It stands in for a missing tag. */
    public Entry withChangeTime(Instant changeTime) {
      Entry copy = copy();
      copy.changeTime = Objects.requireNonNull(changeTime);
      return copy;
    }

    /** Attaches the name that all paths to this file or folder share. */
    public Entry withRealPath(String realPath) {
      Entry copy = copy();
      copy.realPath = Objects.requireNonNull(realPath);
      copy.isLink = false;
      return copy;
    }

    /** Marks this as a symbolic link to what has that real path. */
    public Entry withLinkTarget(String realPath) {
      Entry copy = withRealPath(realPath);
      copy.isLink = true;
      return copy;
    }

    /** The whole path or URL. */
    public String path() {
      return path;
    }

    /** Whether this is a folder. */
    public boolean isFolder() {
      return sizeBytes == FOLDER;
    }

    /** The length of a file; 0 for a folder. */
    public long sizeBytes() {
      return isFolder() ? 0 : sizeBytes;
    }

    /** What {@link #withVersion} attached, or null. */
    public String version() {
      return version;
    }

    /** What {@link #withTag} attached, or null. */
    public String tag() {
      return tag;
    }

    /** What {@link #withChangeTime} attached, or null. */
    public Instant changeTime() {
      return changeTime;
    }

    /** Native code sends back no real path. */
    static Entry read(ByteBuffer input) {
      Entry entry = new Entry(Wire.text(input), input.getLong());
      entry.version = Wire.optionalText(input);
      entry.tag = Wire.optionalText(input);
      if (Wire.count(input) > 0) {
        entry.changeTime = Instant.ofEpochSecond(input.getLong(), input.getLong());
      }
      return entry;
    }

    Wire write(Wire wire) {
      wire.string(path).number(sizeBytes).optional(version, Wire::string);
      wire.optional(tag, Wire::string);
      wire.optional(
          changeTime, (to, time) -> to.number(time.getEpochSecond()).number(time.getNano()));
      return wire.optional(realPath, Wire::string).number(isLink ? 1 : 0);
    }

    /** Entries are equal in path, size and version. */
    @Override
    public boolean equals(Object other) {
      if (!(other instanceof Entry)) {
        return false;
      }
      Entry entry = (Entry) other;
      return path.equals(entry.path)
          && sizeBytes == entry.sizeBytes
          && Objects.equals(version, entry.version);
    }

    @Override
    public int hashCode() {
      return Objects.hash(path, sizeBytes, version);
    }

    @Override
    public String toString() {
      return path;
    }
  }
}
