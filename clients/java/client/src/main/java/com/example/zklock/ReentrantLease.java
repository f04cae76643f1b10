package com.example.zklock;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A {@link FencedLock}. What each thread has locked is kept by the client, so this object has no state. */
final class ReentrantLease implements FencedLock {
  record Pair(FencedLock readLock, FencedLock writeLock) implements FencedReadWriteLock {}

  /** Locks with equal keys are one lock to one thread. */
  record Key(Thread thread, Set<String> names, boolean anyWillDo, int maxHolders) {}

  /** One thread's lease, and the unlocks that it owes. Only that thread uses it. */
  static final class Entry {
    private final Lease lease;
    private int reads;
    private int writes;

    private Entry(Lease lease) {
      this.lease = lease;
    }
  }

  private final LockClient client;
  private final Map<Key, Entry> entries;
  private final String name;
  private final LockOptions options;
  private final Set<String> names;

  ReentrantLease(LockClient client, Map<Key, Entry> entries, String name, LockOptions options) {
    this.client = client;
    this.entries = entries;
    this.name = Checks.name(name);
    this.options = options;
    names = Stream.of(List.of(name), options.also(), options.or())
        .flatMap(List::stream)
        .map(Checks::normalized)
        .collect(Collectors.toUnmodifiableSet());
  }

  @Override
  public void lock() {
    if (!reenter()) {
      enter(client.acquireUninterruptibly(name, options.withWait(LockOptions.FOREVER)));
    }
  }

  @Override
  public void lockInterruptibly() throws InterruptedException {
    lockWithin(LockOptions.FOREVER);
  }

  @Override
  public boolean tryLock() {
    try {
      if (!reenter()) {
        enter(client.acquireUninterruptibly(name, options.withWait(Duration.ZERO)));
      }
      return true;
    } catch (HeldException | BlockedException taken) {
      return false;
    }
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    try {
      lockWithin(Duration.ofNanos(Math.max(0, unit.toNanos(time))));
      return true;
    } catch (HeldException | BlockedException taken) {
      return false;
    }
  }

  @Override
  public void unlock() {
    Entry entry = owned();
    count(entry, -1);
    if (entry.reads == 0 && entry.writes == 0) {
      entries.remove(key());
      entry.lease.releaseUnconfirmed();
    }
  }

  @Override
  public Condition newCondition() {
    throw new UnsupportedOperationException("a lock of the service has no conditions");
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Lease lease() {
    return owned().lease;
  }

  @Override
  public boolean isHeldByCurrentThread() {
    return getHoldCount() > 0 && lease().isHeld();
  }

  @Override
  public int getHoldCount() {
    Entry entry = entries.get(key());
    if (entry == null) {
      return 0;
    }
    return options.shared() ? entry.reads : entry.writes;
  }

  @Override
  public String toString() {
    return "FencedLock[" + name + "]";
  }

  private void lockWithin(Duration wait) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    if (!reenter()) {
      enter(client.acquire(name, options.withWait(wait)));
    }
  }

  /** Counts one more hold if the thread's lease covers this lock. */
  private boolean reenter() {
    Entry entry = entries.get(key());
    if (entry == null) {
      return false;
    }
    entry.lease.check();
    if (entry.lease.options.shared() && !options.shared()) {
      throw new DeadlockException(name, List.of(entry.lease.grant.holder()));
    }
    count(entry, 1);
    return true;
  }

  private void enter(Lease lease) {
    lease.attach(ThreadLease.Interrupts.NEVER, true);
    Entry entry = new Entry(lease);
    count(entry, 1);
    entries.put(key(), entry);
  }

  private void count(Entry entry, int change) {
    if (options.shared()) {
      entry.reads = Math.addExact(entry.reads, change);
    } else {
      entry.writes = Math.addExact(entry.writes, change);
    }
  }

  private Entry owned() {
    if (getHoldCount() == 0) {
      throw new IllegalMonitorStateException("this thread has not locked \"" + name + "\"");
    }
    return requireNonNull(entries.get(key()));
  }

  private Key key() {
    return new Key(Thread.currentThread(), names, !options.or().isEmpty(), options.maxHolders());
  }
}
