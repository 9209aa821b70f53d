package io.orcsieve.hadoop;

import io.orcsieve.LocalFiles;
import io.orcsieve.Storage;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.ParentNotDirectoryException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.AccessControlException;

/**
 * Every file system that a Hadoop configuration knows, for a {@link io.orcsieve.Table} or a scan of
 * {@link io.orcsieve.FileTask}s. Files are read by {@link HadoopStorage}.
 *
 * <pre>{@code
 * HadoopFileSystem files = new HadoopFileSystem(new Configuration());
 * ScanOptions options = new ScanOptions().withFilter(Predicate.sql("day = '2019-01-24'"));
 * try (Table table = Table.open(files, Arrays.asList("hdfs:///warehouse/flows"), options);
 *     Scan scan = table.scan(options);
 *     Batch first = scan.next()) {
 *   System.out.println(first.rowCount());
 * }
 * }</pre>
 */
public final class HadoopFileSystem implements io.orcsieve.FileSystem {
  /** Such as {@code s3a://bucket}, which Hadoop would take for the user's home folder. */
  private static final Pattern BARE_ROOT = Pattern.compile("[\\w+.-]+:(//[^/]*)?");

  /** A part of an index. Its name is never used again, so no request need check its version. */
  private static final Pattern SEGMENT = Pattern.compile(".*/_orcsieve/[^/]+\\.keys");

  private final Configuration conf;
  private final Runnable beforeRead;

  /** A path without a scheme is on the configuration's default file system. */
  public HadoopFileSystem(Configuration conf) {
    this(conf, () -> {});
  }

  /** Runs {@code beforeRead} ahead of each batch of ranges, as {@link HadoopStorage} does. */
  public HadoopFileSystem(Configuration conf, Runnable beforeRead) {
    this.conf = conf;
    this.beforeRead = beforeRead;
  }

  @Override
  public Entry file(String path) throws IOException {
    Path file = toPath(path);
    if (isOutsideArchive(file)) {
      return null;
    }
    try {
      FileStatus status = file.getFileSystem(conf).getFileStatus(file);
      return status.isDirectory() ? null : entry(path, status);
    } catch (FileNotFoundException | ParentNotDirectoryException nothingThere) {
      return null;
    } catch (AccessControlException refusal) {
      throw denied(path, refusal);
    }
  }

  @Override
  public List<Entry> list(String folder) throws IOException {
    Path path = toPath(folder);
    if (isOutsideArchive(path)) {
      return null;
    }
    FileSystem fileSystem = path.getFileSystem(conf);
    FileStatus[] children;
    try {
      children = fileSystem.listStatus(path);
    } catch (FileNotFoundException | ParentNotDirectoryException nothingThere) {
      return null;
    } catch (AccessControlException refusal) {
      throw denied(folder, refusal);
    }
    // The listing of a file is that file.
    if (children.length == 1 && children[0].getPath().equals(fileSystem.makeQualified(path))) {
      return null;
    }
    String prefix = folder.endsWith("/") ? folder : folder + "/";
    List<Entry> entries = new ArrayList<>();
    for (FileStatus child : children) {
      entries.add(entry(prefix + child.getPath().getName(), child));
    }
    return entries;
  }

  @Override
  public String realPath(String folder) throws IOException {
    Path path = toPath(folder);
    return isOutsideArchive(path) ? folder : realPath(path.getFileSystem(conf).makeQualified(path));
  }

  /** Hadoop follows the local disk's links without saying so. */
  private static String realPath(Path qualified) throws IOException {
    File local = localFile(qualified);
    return local == null ? qualified.toString() : "file:" + local.getCanonicalPath();
  }

  static File localFile(Path qualified) {
    boolean isLocal = "file".equals(qualified.toUri().getScheme());
    return isLocal ? new File(qualified.toUri().getPath()) : null;
  }

  private static Entry entry(String path, FileStatus status) throws IOException {
    Entry entry = status.isDirectory() ? Entry.folder(path) : fileEntry(path, status);
    File local = localFile(status.getPath());
    String realPath = realPath(status.getPath());
    return local != null && Files.isSymbolicLink(local.toPath())
        ? entry.withLinkTarget(realPath)
        : entry.withRealPath(realPath);
  }

  static Entry fileEntry(String path, FileStatus status) throws IOException {
    String version = Long.toString(status.getModificationTime());
    return Tags.stamped(Entry.file(path, status.getLen()).withVersion(version), status);
  }

  /**
   * The files at {@code paths} as they are now, by path, for {@link io.orcsieve.Index#narrow}. All
   * lie below {@code folder}, and those that are gone are left out. It takes one flat listing on
   * S3, and elsewhere lists their folders in parallel.
   */
  public Map<String, Entry> files(String folder, Collection<String> paths) throws IOException {
    Path top = toPath(folder);
    return CurrentFiles.of(top.getFileSystem(conf), top, paths);
  }

  /** An entry's version is its modification time, in milliseconds since 1970. */
  @Override
  public Storage open(Entry file) throws IOException {
    if (SEGMENT.matcher(file.path()).matches()) {
      FileStatus listed = new FileStatus(file.sizeBytes(), false, 0, 0, 0, qualified(file.path()));
      // A look-up waits for a range for each of its keys, so it may take a quarter of a pool.
      return new HadoopStorage(listed, conf, beforeRead, new Connections(4));
    }
    HadoopStorage storage = new HadoopStorage(toPath(file.path()), conf, beforeRead);
    if (file.version() != null && !isOfTime(file.version(), storage.modifiedMillis())) {
      throw new IOException(file.path() + ": the file changed after it was listed");
    }
    return storage;
  }

  @Override
  public Upload create(String path) throws IOException {
    Path file = qualified(path);
    File local = localFile(file);
    return local != null
        ? LocalFiles.create(local.getPath())
        : new HadoopUpload(file.getFileSystem(conf), file);
  }

  @Override
  public void shareLike(String path, List<Entry> files) throws IOException {
    Path file = qualified(path);
    List<Path> models = new ArrayList<>();
    for (Entry model : files) {
      models.add(qualified(model.path()));
    }
    if (localFile(file) == null) {
      Sharing.shareLike(file.getFileSystem(conf), file, models);
    } else {
      List<String> onDisk =
          models.stream().map(model -> localFile(model).getPath()).collect(Collectors.toList());
      LocalFiles.shareLike(localFile(file).getPath(), onDisk);
    }
  }

  @Override
  public void delete(String path) throws IOException {
    Path file = qualified(path);
    FileSystem fileSystem = file.getFileSystem(conf);
    if (localFile(file) != null) {
      LocalFiles.delete(localFile(file).getPath());
    } else if (!fileSystem.delete(file, false) && fileSystem.exists(file)) {
      throw new IOException(path + ": it cannot be deleted");
    }
  }

  private Path qualified(String name) throws IOException {
    Path path = toPath(name);
    return path.getFileSystem(conf).makeQualified(path);
  }

  /** An S3 server may list a time in milliseconds, but HTTP gives it in whole seconds. */
  static boolean isOfTime(String version, long modifiedMillis) {
    if (!version.matches("-?\\d{1,18}")) {
      return false;
    }
    long difference = Math.abs(Long.parseLong(version) - modifiedMillis);
    return difference == 0 || modifiedMillis % 1000 == 0 && difference < 1000;
  }

  private static Path toPath(String path) {
    return new Path(BARE_ROOT.matcher(path).matches() ? path + "/" : path);
  }

  /** A table looks in the folders above its own, and above an archive Hadoop has no file system. */
  private static boolean isOutsideArchive(Path path) {
    return "har".equals(path.toUri().getScheme()) && !(path + "/").contains(".har/");
  }

  /** The library knows a refusal by this class. */
  private static IOException denied(String path, AccessControlException refusal) {
    IOException denied = new AccessDeniedException(path, null, refusal.getMessage());
    denied.initCause(refusal);
    return denied;
  }
}
