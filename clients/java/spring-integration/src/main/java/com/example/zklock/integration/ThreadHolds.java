package com.example.zklock.integration;

import com.example.zklock.Lease;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The leases that a registry's threads hold, and the unlocks that they owe. It has nothing for a lock that is not held.
 *
 * <p>The client's FencedLock will not do, since its unlock may wait for the service past the lease's end. Spring's
 * leader initiator unlocks before it revokes, so a leader that is cut off would hear only when another already leads.
 */
final class ThreadHolds {
  private record Key(Thread thread, String name) {}

  private record Hold(Lease lease, Lease.Attachment attachment, long count) {
    Hold plus(int change) {
      return new Hold(lease, attachment, count + change);
    }
  }

  private final Map<Key, Hold> holds = new ConcurrentHashMap<>();

  /** Records a new lease as the calling thread's. */
  void enter(String name, Lease lease) {
    // A leader may sleep for a long heartbeat, or stay in onGranted. Only an interrupt revokes it then.
    holds.put(key(name), new Hold(lease, lease.attachInterrupting(), 1));
  }

  /** Counts one more hold if the calling thread has the lock. It throws if that lease is lost. */
  boolean reenter(String name) {
    Hold hold = holds.get(key(name));
    if (hold == null) {
      return false;
    }
    hold.lease().check();
    holds.put(key(name), hold.plus(1));
    return true;
  }

  /** Counts one hold less. The last releases the lease, and throws if it was lost. */
  void leave(String name) {
    Hold hold = own(name);
    if (hold.count() > 1) {
      holds.put(key(name), hold.plus(-1));
      return;
    }
    holds.remove(key(name));
    hold.attachment().close();
    Lease lease = hold.lease();
    boolean wasHeld = lease.isHeld();
    lease.releasePromptly();
    if (!wasHeld) {
      lease.check(); // The release throws nothing if somebody, such as a listener, had released the lease before.
    }
  }

  Lease lease(String name) {
    return own(name).lease();
  }

  private Hold own(String name) {
    Hold hold = holds.get(key(name));
    if (hold == null) {
      throw new IllegalMonitorStateException("this thread has not locked \"" + name + "\"");
    }
    return hold;
  }

  private static Key key(String name) {
    return new Key(Thread.currentThread(), name);
  }
}
