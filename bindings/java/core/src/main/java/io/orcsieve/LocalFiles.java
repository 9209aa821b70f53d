package io.orcsieve;

import io.orcsieve.FileSystem.Entry;
import io.orcsieve.FileSystem.Upload;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * The local disk as the library itself treats it. A {@link FileSystem} whose paths lead there takes
 * its tags from here and writes through here, so that it shares an {@link Index} with the command.
 * Each method is that of {@link FileSystem}, for a plain path.
 *
 * <pre>{@code
 * System.out.println(LocalFiles.file("flows.orc").tag() != null); // Prints true
 * }</pre>
 */
public final class LocalFiles {
  private LocalFiles() {}

  /** The file at {@code path} with its tag and change time, or null. */
  public static Entry file(String path) throws IOException {
    OrcSieve.load();
    ByteBuffer input = Wire.input(Native.localFile(Wire.utf8(path)));
    return Wire.count(input) > 0 ? Entry.read(input) : null;
  }

  /** Begins a file that only its owner can read. */
  public static Upload create(String path) throws IOException {
    OrcSieve.load();
    return new LocalUpload(Native.localCreate(Wire.utf8(path)));
  }

  /** Lets those read the file at {@code path} who can read all of {@code files}. */
  public static void shareLike(String path, List<String> files) throws IOException {
    OrcSieve.load();
    Native.localShareLike(new Wire().string(path).list(files, Wire::string).toBytes());
  }

  /** Deletes a file or an empty folder, if it is there. */
  public static void delete(String path) throws IOException {
    OrcSieve.load();
    Native.localDelete(Wire.utf8(path));
  }

  private static final class LocalUpload implements Upload {
    private final Handle handle;

    LocalUpload(long address) {
      handle = new Handle(this, "file", address);
    }

    @Override
    public void write(byte[] bytes) throws IOException {
      handle.run(upload -> Native.localWrite(upload, bytes));
    }

    @Override
    public void commit() throws IOException {
      handle.run(Native::localCommit);
    }

    @Override
    public void close() {
      handle.close();
    }
  }
}
