package io.orcsieve.hadoop;

import io.orcsieve.FileSystem.Entry;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.security.UserGroupInformation;

/** Looks up many files of one file system in few round trips. */
final class CurrentFiles {
  private static final int THREADS = 32;

  /** What one request of a flat listing gives. */
  private static final int PAGE_FILES = 1000;

  private final FileSystem fileSystem;

  /** By qualified path, the name that each was asked for by. */
  private final Map<Path, String> wanted = new HashMap<>();

  private final Map<String, Entry> found = new ConcurrentHashMap<>();

  private CurrentFiles(FileSystem fileSystem) {
    this.fileSystem = fileSystem;
  }

  /** Those of {@code paths}, all below {@code top}, that are files. */
  static Map<String, Entry> of(FileSystem fileSystem, Path top, Collection<String> paths)
      throws IOException {
    CurrentFiles files = new CurrentFiles(fileSystem);
    paths.forEach(path -> files.wanted.put(fileSystem.makeQualified(new Path(path)), path));
    int rounds = (files.foldersLeft().size() + THREADS - 1) / THREADS;
    if (rounds <= 1 || !S3a.is(fileSystem) || !files.listFlat(top, (long) rounds * PAGE_FILES)) {
      files.listFolders();
    }
    return files.found;
  }

  private Set<Path> foldersLeft() {
    return wanted.keySet().stream()
        .filter(path -> !found.containsKey(wanted.get(path)))
        .map(Path::getParent)
        .collect(Collectors.toSet());
  }

  /**
   * Its pages come one after another, and may be mostly of other files. So it gives up, with false,
   * once it has taken as many rounds as the folders would.
   */
  private boolean listFlat(Path top, long maxFiles) throws IOException {
    RemoteIterator<LocatedFileStatus> listing = fileSystem.listFiles(top, true);
    for (long files = 0; found.size() < wanted.size() && listing.hasNext(); files++) {
      if (files == maxFiles) {
        return false;
      }
      note(listing.next());
    }
    return true;
  }

  private void listFolders() throws IOException {
    List<Callable<Void>> listings = new ArrayList<>();
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    for (Path folder : foldersLeft()) {
      PrivilegedExceptionAction<Void> listing = () -> listFolder(folder);
      listings.add(() -> user.doAs(listing));
    }
    ExecutorService threads = Executors.newFixedThreadPool(THREADS);
    try {
      for (Future<Void> listing : threads.invokeAll(listings)) {
        listing.get();
      }
    } catch (InterruptedException interruption) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while listing files");
    } catch (ExecutionException failure) {
      throw new IOException(failure.getCause());
    } finally {
      threads.shutdownNow();
    }
  }

  private Void listFolder(Path folder) throws IOException {
    try {
      for (FileStatus child : fileSystem.listStatus(folder)) {
        note(child);
      }
    } catch (FileNotFoundException gone) {
      // So are its files.
    }
    return null;
  }

  private void note(FileStatus status) throws IOException {
    String path = wanted.get(status.getPath());
    if (path != null && !status.isDirectory()) {
      found.put(path, HadoopFileSystem.fileEntry(path, status));
    }
  }
}
