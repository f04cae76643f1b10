package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Request;
import com.example.zklock.internal.SimulatedClient;
import com.example.zklock.internal.Transport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Talks to the replicas of one service. It is thread-safe, and a program needs only one.
 *
 * <pre>{@code
 * LockClient locks = LockClient.create();
 * locks.hold("account-42", LockOptions.waiting(Duration.ofSeconds(30)), lease -> save(lease.token()));
 * }</pre>
 *
 * <p>Every call fails over and retries, and throws a {@link LockException} if that does not help. Its threads are
 * daemons. No client can stop a process that is paused between checking its lease and using it, so have the protected
 * resource check the token.
 */
public final class LockClient implements AutoCloseable {
  private final Replicas replicas;
  private final Routes routes;
  private final Leases leases;
  private final Calls calls = new Calls();
  private final Map<ReentrantLease.Key, ReentrantLease.Entry> locked = new ConcurrentHashMap<>();

  LockClient(Settings settings, Transport transport, Clock clock) {
    replicas = new Replicas(settings, transport, clock);
    routes = new Routes(replicas);
    leases = new Leases(replicas, calls);
  }

  /** Returns a client whose settings come from the ZKLOCK_* variables. */
  public static LockClient create() {
    return builder().build();
  }

  /** Returns a client of these replicas, which are separated by commas. The rest comes from the variables. */
  public static LockClient create(String urls) {
    return builder().urls(urls).build();
  }

  public static ClientBuilder builder() {
    return new ClientBuilder(System.getenv());
  }

  /**
   * Runs work on this thread under a lock, and releases it afterwards. If the lease is lost, the thread is interrupted
   * before the lock can pass on. That interrupt does not outlive the call.
   *
   * <p>The hold ends as released only if the work returns with its lease held and its thread not interrupted. Otherwise
   * it ends as failed, and is not kept.
   *
   * @throws LeaseLostException if the lock was not safely held throughout. What the work threw is suppressed in it.
   * @see #acquire(String, LockOptions)
   */
  public <E extends Exception> void hold(String name, LockOptions options, VoidWork<E> work)
      throws E, InterruptedException {
    call(name, options, lease -> {
      work.run(lease);
      return lease;
    });
  }

  /** Is {@link #hold} for work that has a result. */
  public <T extends @Nullable Object, E extends Exception> T call(String name, LockOptions options, Work<T, E> work)
      throws E, InterruptedException {
    return Holding.run(acquire(name, options), work);
  }

  /** Tries once for an exclusive lock with a TTL of 10 s. */
  public Lease acquire(String name) throws InterruptedException {
    return acquire(name, LockOptions.defaults());
  }

  /**
   * Takes a lock, and renews it until it is released.
   *
   * @throws HeldException if others have the lock until the wait ends
   * @throws DeadlockException at once, if this thread has it in a hold or a {@link FencedLock}
   * @throws BlockedException if it is blocked when the wait ends
   * @throws InterruptedException once the place in the queue is given up, which can take seconds in an outage
   */
  public Lease acquire(String name, LockOptions options) throws InterruptedException {
    return calls.interruptibly(caller -> leases.acquire(caller, name, options));
  }

  /** Is {@link #acquire(String, LockOptions)} that keeps its place through an interrupt, and leaves the flag set. */
  public Lease acquireUninterruptibly(String name, LockOptions options) {
    return calls.uninterruptibly(caller -> leases.acquire(caller, name, options));
  }

  /** Returns an exclusive {@link Lock} with a TTL of 10 s. */
  public FencedLock lock(String name) {
    return lock(name, LockOptions.defaults());
  }

  /** Returns a {@link Lock}. Its methods say how long to wait, so the options' wait is not used. */
  public FencedLock lock(String name, LockOptions options) {
    return new ReentrantLease(this, locked, name, options);
  }

  /** Returns a {@link ReadWriteLock} with a TTL of 10 s. */
  public FencedReadWriteLock readWriteLock(String name) {
    return readWriteLock(name, LockOptions.defaults());
  }

  /** Returns a {@link ReadWriteLock}. The options' wait and mode are not used. */
  public FencedReadWriteLock readWriteLock(String name, LockOptions options) {
    if (options.maxHolders() != 0 || options.blockOn().isPresent()) {
      throw new InvalidRequestException("a read-write lock can neither be a semaphore nor block; use lock for those");
    }
    return new ReentrantLease.Pair(lock(name, options.withShared(true)), lock(name, options.withShared(false)));
  }

  /** Takes a lock as {@link #acquire(String, LockOptions)} does, and leaves renewing and releasing to the caller. */
  public Grant grant(String name, LockOptions options) throws InterruptedException {
    if (!options.keep().isZero() || !options.maxHold().equals(LockOptions.FOREVER)) {
      throw new InvalidRequestException("a bare grant has no keep or max hold; use acquire, or give the keep to release");
    }
    return calls.interruptibly(caller -> leases.grant(caller, name, options));
  }

  /** Restarts a lease from {@link #grant}. That counts only if the last grant still has time remaining afterwards. */
  public Grant renew(String name, long token) throws InterruptedException {
    return calls.interruptibly(caller -> routes.renew(caller, name, token, 0));
  }

  /** Is {@link #renew} with a longer TTL, which later renewals keep. */
  public Grant lengthen(String name, long token, Duration ttl) throws InterruptedException {
    return calls.interruptibly(caller -> routes.renew(caller, name, token, Clock.nanos(Checks.positive("the TTL", ttl))));
  }

  /**
   * Renews up to 1,000 leases in one request, and returns their results in the same order. One failure fails no other,
   * so check each, and send again those that failed with {@link UnavailableException}.
   */
  public List<Renewal> renewMany(List<LeaseId> ids) throws InterruptedException {
    return calls.interruptibly(caller -> routes.renewMany(caller, List.copyOf(ids)));
  }

  /** Ends the lease that has this token, or throws {@link NotHolderException} if it had ended before. */
  public void release(String name, long token) throws InterruptedException {
    release(name, token, Ending.released());
  }

  /** Is {@link #release(String, long)} that says how the hold ended. */
  public void release(String name, long token, Ending ending) throws InterruptedException {
    calls.interruptibly(caller -> routes.delete(caller, Requests.release(name, token, ending)));
  }

  /** Stops the renewals of a lease. Unlike a release of somebody else's token, it never lets two holders overlap. */
  public Holder revoke(String name, long token, String reason) throws InterruptedException {
    return calls.interruptibly(caller -> routes.fetch(caller, Requests.revoke(name, token, reason), 202, Answers::holder));
  }

  /** Opens a blocked lock. The token is that of the hold that blocked it. */
  public void clear(String name, long token, String reason) throws InterruptedException {
    calls.interruptibly(caller -> routes.delete(caller, Requests.clear(name, token, reason)));
  }

  /** Returns a lock's state. A name that was never used is free. */
  public LockState inspect(String name) throws InterruptedException {
    return calls.interruptibly(caller -> routes.inspect(caller, name));
  }

  /** Waits until a holder, a waiter or a block has come or gone since a state was seen. It may miss states in between. */
  public LockState watch(String name, LockState seen) throws InterruptedException {
    return calls.interruptibly(caller -> routes.watch(caller, name, seen.version()));
  }

  /** Returns the locks in use whose names begin so, by name. It is not one snapshot. */
  public List<LockState> list(String prefix) throws InterruptedException {
    return collect(prefix, false);
  }

  /** Is {@link #list} for very many locks. It has one page in memory at a time, and runs the action on this thread. */
  public void forEachLock(String prefix, Consumer<? super LockState> action) throws InterruptedException {
    visit(prefix, false, action);
  }

  /** Is {@link #list} for the blocked locks alone. */
  public List<LockState> listBlocked(String prefix) throws InterruptedException {
    return collect(prefix, true);
  }

  /** Returns the latest 100 holds that were taken with history. */
  public HistoryPage history(String name) throws InterruptedException {
    return history(name, HistoryQuery.latest());
  }

  /** Returns a page of the holds that were taken with history. */
  public HistoryPage history(String name, HistoryQuery query) throws InterruptedException {
    return calls.interruptibly(caller -> routes.fetch(caller, Requests.history(name, query), 200, Answers::historyPage));
  }

  /** Returns the use of the API key's principal, or everybody's for an admin's key. */
  public Usage usage() throws InterruptedException {
    return calls.interruptibly(caller -> routes.fetch(caller, Request.get("/usage", "", Map.of()), 200, Answers::usage));
  }

  /**
   * Ends the client's threads and connections. Calls that are under way give up their places, and throw
   * IllegalStateException like all later ones. Leases that are still held are lost. They are not released, since their
   * work may be running, but releasing them still works.
   */
  @Override
  public void close() {
    long patience = 3 * (replicas.settings.attemptTimeout() + Clock.SECOND);
    long deadline = System.nanoTime() + patience;
    calls.stop();
    leases.close();
    calls.awaitEnd(patience);
    replicas.transport.close();
    replicas.workers.close(deadline);
  }

  SimulatedClient forDouble() {
    return leases;
  }

  private List<LockState> collect(String prefix, boolean onlyBlocked) throws InterruptedException {
    List<LockState> locks = new ArrayList<>();
    visit(prefix, onlyBlocked, locks::add);
    return Collections.unmodifiableList(locks);
  }

  private void visit(String prefix, boolean onlyBlocked, Consumer<? super LockState> action) throws InterruptedException {
    String cursor = "";
    do {
      Request request = Requests.list(prefix, onlyBlocked, cursor);
      Answers.LockPage page = calls.interruptibly(caller -> routes.fetch(caller, request, 200, Answers::lockPage));
      page.locks().forEach(action);
      cursor = page.nextCursor();
    } while (!cursor.isEmpty());
  }
}
