package com.example.zklock.internal;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/**
 * Bounds the requests of one kind that the whole process has open, so that together they leave half of its file
 * descriptors alone. Slots are given out in order of arrival. One lock may have half of them.
 */
public final class Slots {
  public static final Slots WAITS = new Slots(() -> descriptorLimit() / 4);
  public static final Slots RELEASES = new Slots(() -> descriptorLimit() / 8);
  public static final Slots OTHERS = new Slots(() -> descriptorLimit() / 8);

  /** Asking for the limit is slow, so that waits until this many slots are not enough. */
  private static final int LEAST = 32;

  private final LongSupplier findLimit;
  private final Set<Ticket> queue = new LinkedHashSet<>();
  private final Map<String, Integer> usedByName = new HashMap<>();
  private int used;
  private long limit = LEAST;
  private boolean limitIsKnown;

  Slots(LongSupplier findLimit) {
    this.findLimit = findLimit;
  }

  /** Asks for a slot. The calling thread is unparked when the ticket has one. */
  public synchronized Ticket request(String name) {
    if (!hasRoom(name) && !limitIsKnown) {
      limitIsKnown = true;
      limit = Math.max(LEAST, findLimit.getAsLong());
    }
    Ticket ticket = new Ticket(name);
    if (hasRoom(name)) {
      admit(ticket);
    } else {
      queue.add(ticket);
    }
    return ticket;
  }

  private boolean hasRoom(String name) {
    return used < limit && usedByName.getOrDefault(name, 0) < limit / 2;
  }

  private void admit(Ticket ticket) {
    used++;
    usedByName.merge(ticket.name, 1, Integer::sum);
    ticket.hasSlot = true;
  }

  private synchronized void giveBack(Ticket ticket) {
    if (queue.remove(ticket)) {
      return;
    }
    used--;
    usedByName.computeIfPresent(ticket.name, (name, count) -> count == 1 ? null : count - 1);
    for (Ticket next : queue) {
      if (hasRoom(next.name)) {
        queue.remove(next);
        admit(next);
        LockSupport.unpark(next.thread);
        return;
      }
    }
  }

  private static long descriptorLimit() {
    try {
      if (ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix) {
        long limit = unix.getMaxFileDescriptorCount();
        return limit > 0 ? limit : Integer.MAX_VALUE;
      }
      return Integer.MAX_VALUE;
    } catch (LinkageError | InternalError unknown) {
      return 1024; // The runtime lacks jdk.management, or has no descriptor left to load it with.
    }
  }

  /** A slot, or a place in the queue for one. Close it once. */
  public final class Ticket implements AutoCloseable {
    private final Thread thread = Thread.currentThread();
    private final String name;
    private volatile boolean hasSlot;

    private Ticket(String name) {
      this.name = name;
    }

    public boolean hasSlot() {
      return hasSlot;
    }

    @Override
    public void close() {
      giveBack(this);
    }
  }
}
