package io.orcsieve;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The functions of crates/jni, and the few that it calls back. A {@code long} is the address from a
 * {@link Handle}, and a {@code byte[]} is UTF-8 text or a {@link Wire} message.
 *
 * <p>Hosts and list sources are arguments of each call that may use them, so native code keeps no
 * reference to a Java object and calls Java only on the caller's thread.
 */
final class Native {
  private Native() {}

  static native byte[] start();

  static native void free(long handle);

  static native byte[] schemaParse(byte[] textAndUnit);

  static native long fileOpen(
      byte[] name, long sizeBytes, HostFiles host, int isCheap, int concurrency) throws IOException;

  static native long fileInbox(long file);

  /** The next read, or 0 once there can be no more. */
  static native long relayAwait(long inbox);

  static native void relayRead(long read, HostFiles host) throws IOException;

  static native long fileRows(long file);

  static native byte[] fileSchema(long file, byte[] settings);

  static native byte[] fileDescribe(long file, HostFiles host) throws IOException;

  static native long tableOpen(byte[] place, byte[] options, ListSource[] lists, HostFiles host)
      throws IOException;

  static native byte[] tableDescribe(long table);

  static native byte[] tableTask(long table, int number);

  static native byte[] tableMatchingTasks(
      long table, byte[] options, ListSource[] lists, HostFiles host) throws IOException;

  static native long tableScan(long table, byte[] options, ListSource[] lists, HostFiles host)
      throws IOException;

  static native byte[] indexCall(byte[] request, HostFiles host) throws IOException;

  static native byte[] indexNarrow(byte[] plan, byte[] options, ListSource[] lists, HostFiles host)
      throws IOException;

  static native byte[] localFile(byte[] path) throws IOException;

  static native long localCreate(byte[] path) throws IOException;

  static native void localWrite(long upload, byte[] bytes) throws IOException;

  static native void localCommit(long upload) throws IOException;

  static native void localShareLike(byte[] pathAndFiles) throws IOException;

  static native void localDelete(byte[] path) throws IOException;

  static native byte[] taskCreate(byte[] file);

  static native byte[] taskChange(byte[] task, byte[] change);

  static native byte[] taskWithConstants(byte[] task, Object[] row);

  static native byte[] taskDescribe(byte[] task);

  static native Object[] taskConstants(byte[] task);

  static native long scanTasks(byte[] plan, byte[] options, ListSource[] lists, boolean isHosted)
      throws IOException;

  static native long scanOpen(long file, byte[] rowGroups, byte[] options, ListSource[] lists)
      throws IOException;

  static native byte[] scanSchemas(long scan);

  static native byte[] scanExplain(long scan);

  static native byte[] scanIndexUse(long scan);

  static native Object[] scanStep(long scan, HostFiles host, long batchesTaken) throws IOException;

  static native void scanSubmitMask(long scan, byte[] mask, HostFiles host) throws IOException;

  static native byte[] scanMetrics(long scan);

  static native byte[] scanReached(long scan, long batchesTaken);

  static native void scanCancel(long scan);

  static native void batchExport(long batch, long arrayAddress, long schemaAddress);

  static native long sqlParse(byte[] text, boolean hasLists);

  static native byte[] listEntries(byte[] name, byte[] file, boolean areTexts);

  static native void listRefuseUnreadable(byte[] name, byte[] file, byte[] expectedAndEntries);

  static native byte[] listRanges(byte[] name, byte[] file);

  static native byte[] rangesParse(byte[] texts);

  static native long valuesCreate(Object[] rows);

  static native long matcherCreate(byte[] filter, ListSource[] lists) throws IOException;

  static native byte[] matcherTest(long matcher, Object[] rows);

  static native long writerCreate(byte[] schemaSettingsAndPath, Host stream) throws IOException;

  static native void writerWrite(long writer, Object[] rows, Host stream) throws IOException;

  static native void writerWriteArrow(
      long writer, long arrayAddress, long schemaAddress, Host stream) throws IOException;

  static native void writerFinish(long writer, Host stream) throws IOException;

  static native long packerCreate(byte[] layoutAndPlan);

  static native boolean packerAdd(long packer, int[] lengths, Object[] buffers);

  static native byte[] packerNext(long packer);

  static native long unpackerCreate(byte[] layoutAndOptions);

  static native void unpackerAdd(long unpacker, byte[] parcel, int length) throws IOException;

  static native byte[] unpackerNextFolder(long unpacker);

  static native long unpackerWriteFile(long unpacker, Host host) throws IOException;

  static native long unpackerSpilledBytes(long unpacker);

  static native long samplerCreate(byte[] options);

  static native void samplerUpdate(long sampler, Object[] rows);

  static native void samplerUpdateColumns(
      long sampler, byte[] schemas, int[] lengths, Object[] buffers);

  static native byte[] samplerFinish(long sampler, long weight);

  static native byte[] summaryMerge(byte[][] summaries);

  static native byte[] summaryInfo(byte[] summary);

  static native void planCheck(byte[] settings);

  static native byte[] planBuild(byte[] summary, byte[] settings);

  static native byte[] planInfo(byte[] plan);

  static native byte[] planJson(byte[] plan);

  static native long routerCreate(byte[] plan, long source);

  static native int[] routerRoute(long router, Object[] rows);

  private static byte[] answer(Host host, byte[] request) throws IOException {
    return host.answer(request);
  }

  private static void readRanges(HostFiles host, long storage, long[] offsets, Object[] targets)
      throws IOException {
    host.readRanges(storage, offsets, targets);
  }

  private static byte[] readList(ListSource[] lists, int index, byte[] path) throws IOException {
    byte[] list = lists[index].read(Wire.text(path));
    if (list == null) {
      throw new FileNotFoundException(Wire.text(path) + ": no such list");
    }
    return list;
  }

  private static Throwable failure(byte[] error) {
    ByteBuffer input = Wire.input(error);
    String kind = Wire.text(input);
    String message = Wire.text(input);
    switch (kind) {
      case "NOT_FOUND":
        return new FileNotFoundException(message);
      case "IO":
        return new IOException(message);
      default:
        String file = Wire.optionalText(input);
        Integer stripe = Wire.count(input) > 0 ? Wire.count(input) : null;
        String column = Wire.optionalText(input);
        return new OrcSieveException(
            OrcSieveException.Kind.valueOf(kind), message, file, stripe, column);
    }
  }
}
