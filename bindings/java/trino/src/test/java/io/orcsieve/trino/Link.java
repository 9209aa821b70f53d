package io.orcsieve.trino;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** A network in front of an HTTP server on 127.0.0.1, which can be slow or drop connections. */
final class Link {
  /** Short sleeps overshoot, so the link may run this far ahead. */
  private static final long SLACK_NANOS = 3_000_000;

  /** Longer than a listing, a tail or a row index of the tests' tables. */
  private static final int LONG_RESPONSE_BYTES = 40_000;

  /** How many more long responses are cut off. */
  final AtomicInteger drops = new AtomicInteger();

  private final AtomicLong requests = new AtomicLong();
  private final AtomicLong bytes = new AtomicLong();
  private final ServerSocket listener;
  private final int serverPort;
  private final long delayNanos;
  private final double bytesPerSecond;
  private final AtomicLong freeAtNanos = new AtomicLong(System.nanoTime());

  /** Each request waits for the delay, and all responses share the bandwidth. */
  Link(int serverPort, long delayMillis, double bytesPerSecond) throws IOException {
    this.serverPort = serverPort;
    this.bytesPerSecond = bytesPerSecond;
    delayNanos = delayMillis * 1_000_000;
    listener = new ServerSocket(0, 1024, InetAddress.getByName("127.0.0.1"));
    Thread.ofPlatform().daemon().start(this::accept);
  }

  int port() {
    return listener.getLocalPort();
  }

  /** The requests, and the bytes of their responses, since this was last called. */
  long[] takeCounts() {
    return new long[] {requests.getAndSet(0), bytes.getAndSet(0)};
  }

  private void accept() {
    try (listener) {
      while (true) {
        Socket client = listener.accept();
        Socket server = new Socket("127.0.0.1", serverPort);
        client.setTcpNoDelay(true);
        server.setTcpNoDelay(true);
        AtomicLong responseBytes = new AtomicLong();
        Thread.ofPlatform().daemon().start(() -> relay(client, server, responseBytes, true));
        Thread.ofPlatform().daemon().start(() -> relay(server, client, responseBytes, false));
      }
    } catch (IOException e) {
      throw new IllegalStateException("the link is down", e);
    }
  }

  private void relay(Socket from, Socket to, AtomicLong responseBytes, boolean isRequest) {
    try (from;
        to) {
      InputStream input = from.getInputStream();
      OutputStream output = to.getOutputStream();
      byte[] buffer = new byte[256 << 10];
      for (int length; (length = input.read(buffer)) > 0; ) {
        if (!isRequest) {
          if (responseBytes.addAndGet(length) > LONG_RESPONSE_BYTES
              && drops.getAndUpdate(left -> Math.max(0, left - 1)) > 0) {
            output.write(buffer, 0, length / 2);
            return;
          }
          carry(length);
        } else if (new String(buffer, 0, 5, StandardCharsets.US_ASCII).matches("GET /|HEAD ")) {
          requests.incrementAndGet();
          responseBytes.set(0);
          LockSupport.parkNanos(delayNanos);
        }
        output.write(buffer, 0, length);
      }
    } catch (IOException _) {
      // One end has hung up, and now both are closed.
    }
  }

  private void carry(int length) {
    bytes.addAndGet(length);
    long now = System.nanoTime();
    long nanos = (long) (length / bytesPerSecond * 1e9);
    long freeAt = freeAtNanos.updateAndGet(before -> Math.max(before, now) + nanos);
    LockSupport.parkNanos(freeAt - now - SLACK_NANOS);
  }
}
