package io.orcsieve.hadoop;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.AccessControlException;

/** Lets no one read a part of an index who cannot read every file whose keys it holds. */
final class Sharing {
  private static final FsPermission OWNER = new FsPermission("600");
  private static final FsPermission GROUP = new FsPermission("640");
  private static final FsPermission EVERYONE = new FsPermission("644");

  private Sharing() {}

  /** All paths are qualified. */
  static void shareLike(FileSystem fileSystem, Path segment, List<Path> files) throws IOException {
    if (!hasPermissions(fileSystem, segment)) {
      return;
    }
    try {
      FileStatus now = fileSystem.getFileStatus(segment);
      List<FileStatus> gates = gates(fileSystem, segment, files);
      // Under an ACL of its own, the group's bits would open it to everyone whom that names.
      FsPermission wanted = gates == null || hasAcl(now) ? OWNER : widest(gates, now.getGroup());
      change(fileSystem, now, wanted);
    } catch (FileNotFoundException gone) {
      // Another builder has replaced it, and shares what it wrote.
    }
  }

  /** Object stores make permissions up. */
  private static boolean hasPermissions(FileSystem fileSystem, Path path) throws IOException {
    try {
      return fileSystem.hasPathCapability(path, CommonPathCapabilities.FS_PERMISSIONS);
    } catch (NoSuchMethodError olderThanHadoop33) {
      return path.toUri().getScheme().matches("hdfs|viewfs|s?webhdfs");
    }
  }

  /** The files, and the folders that lead to them and not to the segment. Null if one is gone. */
  private static List<FileStatus> gates(FileSystem fileSystem, Path segment, List<Path> files)
      throws IOException {
    Set<Path> shared = new HashSet<>();
    for (Path folder = segment; folder != null; folder = folder.getParent()) {
      shared.add(folder);
    }
    Set<Path> paths = new HashSet<>();
    for (Path file : files) {
      for (Path path = file; path != null && !shared.contains(path); path = path.getParent()) {
        paths.add(path);
      }
    }
    List<FileStatus> gates = new ArrayList<>();
    Map<Path, Set<Path>> byFolder =
        paths.stream().collect(Collectors.groupingBy(Path::getParent, Collectors.toSet()));
    for (Map.Entry<Path, Set<Path>> folder : byFolder.entrySet()) {
      try {
        for (FileStatus child : fileSystem.listStatus(folder.getKey())) {
          if (folder.getValue().contains(child.getPath())) {
            gates.add(child);
          }
        }
      } catch (FileNotFoundException gone) {
        return null;
      }
    }
    return gates.size() == paths.size() ? gates : null;
  }

  private static FsPermission widest(List<FileStatus> gates, String group) {
    FsPermission widest = EVERYONE;
    for (FileStatus gate : gates) {
      FsAction needed = gate.isDirectory() ? FsAction.EXECUTE : FsAction.READ;
      FsPermission given = gate.getPermission();
      // The first class that fits a user decides, even where a later one allows more.
      if (hasAcl(gate) || !given.getUserAction().and(given.getGroupAction()).implies(needed)) {
        return OWNER;
      }
      if (!given.getOtherAction().implies(needed)) {
        if (!gate.getGroup().equals(group)) {
          return OWNER;
        }
        widest = GROUP;
      }
    }
    return widest;
  }

  /** Hadoop 2 has no other way to say so. */
  @SuppressWarnings("deprecation")
  private static boolean hasAcl(FileStatus status) {
    return status.getPermission().getAclBit();
  }

  private static void change(FileSystem fileSystem, FileStatus segment, FsPermission wanted)
      throws IOException {
    short given = segment.getPermission().toShort();
    if (given == wanted.toShort()) {
      return;
    }
    try {
      fileSystem.setPermission(segment.getPath(), wanted);
    } catch (AccessControlException anotherOwner) {
      boolean givesTooMuch = (given & ~wanted.toShort()) != 0;
      if (givesTooMuch) {
        throw anotherOwner;
      }
    }
  }
}
