package io.orcsieve.hadoop;

import io.orcsieve.FileSystem.Entry;
import io.orcsieve.LocalFiles;
import java.io.File;
import java.io.IOException;
import java.time.Instant;
import org.apache.hadoop.fs.EtagSource;
import org.apache.hadoop.fs.FileStatus;

/** What tells an index that a file has changed, spelled as the command spells it. */
final class Tags {
  private Tags() {}

  /** {@code file} with the tag and the change time that {@code status} stands for. */
  static Entry stamped(Entry file, FileStatus status) throws IOException {
    File local = HadoopFileSystem.localFile(status.getPath());
    if (local != null) {
      Entry onDisk = local.isFile() ? LocalFiles.file(local.getPath()) : null;
      return onDisk == null ? file : file.withTag(onDisk.tag()).withChangeTime(onDisk.changeTime());
    }
    Entry timed = file.withChangeTime(Instant.ofEpochMilli(status.getModificationTime()));
    String etag = etag(status);
    String tag = etag != null ? etag : inodeTag(status);
    return tag == null ? timed : timed.withTag(tag);
  }

  /** Without its quotes, or null. */
  static String etag(FileStatus status) {
    try {
      String etag = status instanceof EtagSource ? ((EtagSource) status).getEtag() : null;
      String bare = etag == null ? "" : etag.replaceFirst("^W/", "").replace("\"", "");
      return bare.isEmpty() ? null : bare;
    } catch (NoClassDefFoundError olderThanHadoop332) {
      return null;
    }
  }

  /** On HDFS a renamed file keeps its time, but a file that replaces another has another inode. */
  private static String inodeTag(FileStatus status) {
    if (!status.getClass().getName().startsWith("org.apache.hadoop.hdfs.")) {
      return null;
    }
    try {
      long inode = (Long) status.getClass().getMethod("getFileId").invoke(status);
      return inode > 0 ? inode + " " + status.getModificationTime() : null;
    } catch (ReflectiveOperationException notGiven) {
      return null;
    }
  }
}
