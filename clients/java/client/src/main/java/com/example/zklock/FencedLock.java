package com.example.zklock;

import java.util.concurrent.locks.Lock;

/**
 * A {@link Lock} on a name of the service. It is re-entrant for its thread, also through another object for the same
 * name from the same client.
 *
 * <p>Unlike a local lock, it can be lost while it is locked. That interrupts nobody, so pass {@link #token} to the
 * resource, and ask {@link #isHeldByCurrentThread} between steps. Locking it again then throws
 * {@link LeaseLostException}, and so does the last {@link #unlock}, after which the thread may lock it anew.
 *
 * <p>{@link #lock} waits through outages and blocks. {@code tryLock} returns false if the lock is held or blocked, and
 * throws {@link UnavailableException} if no replica answers. {@link #unlock} cannot see an exception, so it ends the
 * hold as {@link Lease#close} does. There are no conditions.
 */
public interface FencedLock extends Lock {
  String name();

  /**
   * Returns the calling thread's lease.
   *
   * @throws IllegalMonitorStateException if this thread has not locked it
   */
  Lease lease();

  /**
   * Returns the calling thread's fencing token.
   *
   * @throws IllegalMonitorStateException if this thread has not locked it
   */
  default long token() {
    return lease().token();
  }

  /** Tells whether this thread has locked it, and the lease is still safely held. */
  boolean isHeldByCurrentThread();

  /** Returns how many unlocks this thread owes, whether or not the lease is lost. */
  int getHoldCount();
}
