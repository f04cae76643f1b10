package com.example.zklock.integration;

import com.example.zklock.HeldException;
import com.example.zklock.Lease;
import com.example.zklock.LeaseLostException;
import com.example.zklock.LockClient;
import com.example.zklock.LockException;
import com.example.zklock.LockOptions;
import java.time.Duration;
import java.util.ConcurrentModificationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import org.springframework.dao.CannotAcquireLockException;
import org.springframework.integration.support.locks.DistributedLock;

/**
 * A lock of a {@link ZklockRegistry}. It is re-entrant for its thread, which is interrupted if the lease is lost.
 *
 * <p>As with Spring's JDBC registry, a failure to lock is a {@link CannotAcquireLockException}, and unlocking a lost
 * lock is a {@link ConcurrentModificationException}. A {@code ttl} says how long the lock outlasts a holder that dies.
 */
public final class RegistryLock implements DistributedLock {
  private interface Acquisition<E extends Exception> {
    Lease acquire(String name, LockOptions options) throws E;
  }

  private final LockClient client;
  private final ThreadHolds holds;
  private final String name;
  private final LockOptions options;

  RegistryLock(LockClient client, ThreadHolds holds, String name, LockOptions options) {
    this.client = client;
    this.holds = holds;
    this.name = name;
    this.options = options;
  }

  /**
   * Returns the calling thread's lease, which has the fencing token.
   *
   * @throws IllegalMonitorStateException if the thread has not locked this
   */
  public Lease lease() {
    return holds.lease(name);
  }

  @Override
  public void lock() {
    lock(options.ttl());
  }

  @Override
  public void lock(Duration ttl) {
    acquire(LockOptions.FOREVER, ttl, client::acquireUninterruptibly);
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    tryLock(LockOptions.FOREVER, options.ttl());
  }

  @Override
  public boolean tryLock() {
    return acquire(Duration.ZERO, options.ttl(), client::acquireUninterruptibly);
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    return tryLock(Duration.ofNanos(unit.toNanos(time)), options.ttl());
  }

  @Override
  public boolean tryLock(Duration waitTime, Duration ttl) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    return acquire(waitTime.isNegative() ? Duration.ZERO : waitTime, ttl, client::acquire);
  }

  @Override
  public void unlock() {
    try {
      holds.leave(name);
    } catch (LeaseLostException e) {
      throw new ConcurrentModificationException(
          "the lock \"" + name + "\" was lost while it was held: " + e.getMessage(), e);
    }
  }

  @Override
  public Condition newCondition() {
    throw new UnsupportedOperationException("a lock of the service has no conditions");
  }

  @Override
  public String toString() {
    return "RegistryLock[" + name + "]";
  }

  void renew(Duration ttl) {
    Lease lease = lease();
    try {
      lease.lengthen(ttl); // It checks the lease, and sends nothing if the TTL is that long already.
    } catch (LockException e) {
      throw new IllegalStateException("cannot renew the lock \"" + name + "\": " + e.getMessage(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted while renewing the lock \"" + name + "\"", e);
    }
  }

  /** Returns false if others had the lock throughout the wait. A wait for ever returns true or throws. */
  private <E extends Exception> boolean acquire(Duration wait, Duration ttl, Acquisition<E> acquisition) throws E {
    try {
      if (!holds.reenter(name)) {
        holds.enter(name, acquisition.acquire(name, options.withWait(wait).withTtl(ttl)));
      }
      return true;
    } catch (LockException e) {
      if (e instanceof HeldException && !wait.equals(LockOptions.FOREVER)) {
        return false;
      }
      throw new CannotAcquireLockException("cannot lock \"" + name + "\": " + e.getMessage(), e);
    }
  }
}
