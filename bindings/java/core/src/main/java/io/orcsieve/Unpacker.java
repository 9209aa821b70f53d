package io.orcsieve;

import java.io.IOException;
import java.io.OutputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.TimeZone;

/**
 * The reduce side of a write whose shuffle is an engine's: it takes all of a task's parcels, and
 * then writes its files one by one. They hold what Apache ORC's Java writer would store in this
 * JVM's time zone. Not promised: it is public only for orcsieve's connectors.
 */
public final class Unpacker implements AutoCloseable {
  private static final byte WRITE = 0;
  private static final byte REBASE_DAYS = 1;

  /** How the engine stores old dates and times in the hybrid calendar. */
  public interface Rebase {
    /** Of days since 1970. */
    int days(int proleptic);

    /** Of microseconds since 1970. */
    long micros(long proleptic);
  }

  private final Handle handle;

  /**
   * An unpacker that spills to files without a name in {@code spillFolder}.
   *
   * @param maxFileRows a folder with more rows gets several files
   * @param userMetadata for the footer of each file
   */
  public Unpacker(
      ParcelLayout layout,
      long maxFileRows,
      WriterOptions options,
      Map<String, String> userMetadata,
      long memoryBytes,
      String spillFolder) {
    OrcSieve.load();
    TimeZone zone = TimeZone.getDefault();
    Wire message = options.write(layout.forUnpacker().number(maxFileRows)).settings(userMetadata);
    message.string(zone.getID()).raw(ZoneOffsets.of(zone)).number(memoryBytes).string(spillFolder);
    handle = new Handle(this, "unpacker", Native.unpackerCreate(message.toBytes()));
  }

  /** Copies a parcel, which is the first {@code length} of these bytes. */
  public void add(byte[] parcel, int length) throws IOException {
    handle.run(unpacker -> Native.unpackerAdd(unpacker, parcel, length));
  }

  /**
   * The values that name the folder of the next file, or null if all have been written. Each is
   * null, the bytes of a string, or a {@link BigInteger}: 0 or 1, an integer, a decimal's digits,
   * days or nanoseconds.
   */
  public Object[] nextFolder() {
    byte[] message = handle.call(Native::unpackerNextFolder);
    if (message == null) {
      return null;
    }
    ByteBuffer input = Wire.input(message);
    Object[] values = new Object[Wire.count(input)];
    for (int at = 0; at < values.length; at++) {
      String kind = Wire.text(input);
      if (!kind.equals("null")) {
        byte[] bytes = new byte[Wire.count(input)];
        input.get(bytes);
        values[at] = kind.equals("number") ? new BigInteger(bytes) : bytes;
      }
    }
    return values;
  }

  /** Writes the next file, or one without rows if there is none, and gives its rows. */
  public long writeFile(OutputStream stream, Rebase rebase) throws IOException {
    Host host = request -> answer(request, stream, rebase);
    return handle.call(unpacker -> Native.unpackerWriteFile(unpacker, host));
  }

  private static byte[] answer(byte[] request, OutputStream stream, Rebase rebase)
      throws IOException {
    Wire answer = new Wire();
    if (request[0] == WRITE) {
      stream.write(request, 1, request.length - 1);
      return answer.toBytes();
    }
    ByteBuffer input = Wire.input(request);
    boolean areDays = input.get() == REBASE_DAYS;
    while (input.hasRemaining()) {
      long old = input.getLong();
      answer.number(areDays ? rebase.days(Math.toIntExact(old)) : rebase.micros(old));
    }
    return answer.toBytes();
  }

  /** What it has set aside on disk so far. */
  public long spilledBytes() {
    return handle.call(Native::unpackerSpilledBytes);
  }

  @Override
  public void close() {
    handle.close();
  }
}
