package io.orcsieve.hadoop;

import io.orcsieve.FileSystem.Upload;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.UUID;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.IOUtils;

/** A new file that is private and hidden until it is whole. */
final class HadoopUpload implements Upload {
  private static final FsPermission PRIVATE = new FsPermission("600");
  private static final int BUFFER_BYTES = 64 << 10;

  private final FileSystem fileSystem;
  private final Path path;

  /** On S3 that is {@link #path}: an object appears when it is closed, and a rename is a copy. */
  private final Path unfinished;

  private final FSDataOutputStream output;
  private boolean isCommitted;

  HadoopUpload(FileSystem fileSystem, Path path) throws IOException {
    this.fileSystem = fileSystem;
    this.path = path;
    if (S3a.is(fileSystem)) {
      unfinished = path;
    } else {
      unfinished = new Path(path.getParent(), UNFINISHED_PREFIX + UUID.randomUUID());
      // A folder that is made on the way takes its permissions from the one above, not the umask.
      fileSystem.mkdirs(path.getParent());
    }
    short copies = fileSystem.getDefaultReplication(path);
    long blockBytes = fileSystem.getDefaultBlockSize(path);
    output = fileSystem.create(unfinished, PRIVATE, false, BUFFER_BYTES, copies, blockBytes, null);
  }

  @Override
  public void write(byte[] bytes) throws IOException {
    output.write(bytes);
  }

  @Override
  public void commit() throws IOException {
    output.close();
    if (!unfinished.equals(path) && !fileSystem.rename(unfinished, path)) {
      String message = "cannot rename " + unfinished + " to " + path;
      // Another builder may have taken it for abandoned, which the library gets over.
      throw fileSystem.exists(unfinished)
          ? new IOException(message)
          : new FileNotFoundException(message);
    }
    isCommitted = true;
  }

  @Override
  public void close() throws IOException {
    if (!isCommitted) {
      abort();
      IOUtils.closeStream(output);
      fileSystem.delete(unfinished, false);
    }
  }

  private void abort() {
    try {
      output.abort();
    } catch (UnsupportedOperationException | NoSuchMethodError onlyClosing) {
      // Whoever reads the part before it is deleted finds that it has no footer.
    }
  }
}
