package com.example.zklock.integration;

import com.example.zklock.Lease;
import com.example.zklock.LockException;
import java.lang.System.Logger.Level;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The leases that a registry's threads hold, and the unlocks that they owe. It has nothing for a lock that is not held.
 *
 * <p>The client's FencedLock will not do, since its unlock of a lost lease waits for the service. Spring's leader
 * initiator unlocks before it revokes, so a leader that is cut off would hear only when another already leads.
 */
final class ThreadHolds {
  private static final System.Logger LOG = System.getLogger(ZklockRegistry.class.getName());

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
    if (lease.isHeld()) {
      lease.release();
    } else {
      releaseInBackground(lease);
      lease.check();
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

  private static void releaseInBackground(Lease lost) {
    Thread thread = new Thread(() -> releaseLost(lost), "zklock-release");
    thread.setDaemon(true);
    thread.start();
  }

  private static void releaseLost(Lease lost) {
    try {
      lost.release();
    } catch (LockException e) {
      LOG.log(Level.DEBUG, "gave up the lost lock \"" + lost.name() + "\"", e);
    }
  }
}
