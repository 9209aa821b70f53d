package io.orcsieve;

import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Does the reads that native threads ask of one file, since those never call Java. It has one more
 * thread than there have been reads at once, until the file and its scans are closed. The twin of
 * relay.rs.
 */
final class Relay {
  private final long inbox;
  private final HostFiles host;
  private final ThreadFactory factory;
  private final AtomicInteger threads = new AtomicInteger();
  private final AtomicInteger idleThreads = new AtomicInteger();

  /** The last thread to end frees {@code inbox}. */
  static void start(long inbox, HostFiles host, ThreadFactory factory) {
    new Relay(inbox, host, factory).addThread();
  }

  private Relay(long inbox, HostFiles host, ThreadFactory factory) {
    this.inbox = inbox;
    this.host = host;
    this.factory = factory;
  }

  private void addThread() {
    threads.incrementAndGet();
    idleThreads.incrementAndGet();
    try {
      factory.newThread(this::serve).start();
    } catch (RuntimeException | Error noThread) {
      leave();
      throw noThread;
    }
  }

  private void serve() {
    try {
      for (long read = Native.relayAwait(inbox); read != 0; read = Native.relayAwait(inbox)) {
        answer(read);
      }
    } finally {
      leave();
    }
  }

  /** Freeing {@code read} wakes the thread that asked for it. */
  private void answer(long read) {
    try {
      if (idleThreads.decrementAndGet() == 0) {
        addThread();
      }
      Native.relayRead(read, host);
    } catch (Throwable failure) {
      host.holdRelayed(failure);
    } finally {
      idleThreads.incrementAndGet();
      Native.free(read);
    }
  }

  private void leave() {
    idleThreads.decrementAndGet();
    if (threads.decrementAndGet() == 0) {
      Native.free(inbox);
    }
  }
}
