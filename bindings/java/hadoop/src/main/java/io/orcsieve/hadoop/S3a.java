package io.orcsieve.hadoop;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;

/** What is known of Hadoop's S3 client. Its own configuration includes a bucket's settings. */
final class S3a {
  static final String CLASS_NAME = "org.apache.hadoop.fs.s3a.S3AFileSystem";

  private S3a() {}

  /** A subclass or a wrapper may behave otherwise. */
  static boolean is(FileSystem fileSystem) {
    return fileSystem.getClass().getName().equals(CLASS_NAME);
  }

  static int connections(FileSystem s3a) {
    return s3a.getConf().getInt("fs.s3a.connection.maximum", Connections.USUAL_SHARE);
  }

  /** Whether a stream that is opened with {@code status} fails on any other version of the file. */
  static boolean holdsToVersion(FileSystem fileSystem, FileStatus status) {
    if (!is(fileSystem)) {
      return false;
    }
    Configuration conf = fileSystem.getConf();
    return conf.getTrimmed("fs.s3a.change.detection.source", "").equalsIgnoreCase("etag")
        && conf.getTrimmed("fs.s3a.change.detection.mode", "").matches("(?i)server|client")
        && Tags.etag(status) != null;
  }
}
