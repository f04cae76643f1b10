package com.example.zklock;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.SimulatedClient;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Renews all the leases of one client, and loses those whose time has come. Its thread waits for neither the network
 * nor a listener, so it acts on time whatever they do. Its monitor guards the state of every lease.
 */
final class Keeper {
  /** This bounds every sleep, because timers stand still during system suspend. */
  private static final long CLOCK_CHECK = 250 * Clock.MILLISECOND;
  private static final long LISTENER_PATIENCE = 10 * Clock.SECOND;

  private final Replicas replicas;
  private final Set<LeaseState> leases = new LinkedHashSet<>();
  private final List<RenewalBatch> batches = new ArrayList<>();
  /** The listeners that have yet to be given a thread. */
  private final Queue<Runnable> untold = new ArrayDeque<>();
  private final AtomicInteger unfinishedListeners = new AtomicInteger();
  private boolean running;
  private boolean closed;
  private long wakesAt;

  Keeper(Replicas replicas) {
    this.replicas = replicas;
  }

  /** Starts to renew a grant. */
  synchronized LeaseState add(Grant grant, LockOptions options) {
    LeaseState lease = new LeaseState(this, replicas, grant, options);
    if (closed) {
      lease.lose(LeaseLostException.Reason.CLOSED);
      return lease;
    }
    if (!running) {
      replicas.workers.start(this::run);
      running = true;
    }
    leases.add(lease);
    if (Math.min(lease.renewalDue(), lease.lossDue()) < wakesAt) {
      notifyAll();
    }
    return lease;
  }

  /** Stops renewing a lease, and returns its loss if it was lost. */
  synchronized Optional<LeaseLostException> release(LeaseState lease) {
    Optional<LeaseLostException> loss = lease.loss();
    lease.release();
    leases.remove(lease);
    return loss;
  }

  /** Has a listener called on a thread of its own. */
  synchronized void notifyOfLoss(Runnable listener) {
    unfinishedListeners.incrementAndGet();
    untold.add(() -> {
      try {
        listener.run();
      } catch (RuntimeException failure) {
        Log.warn("a listener for the loss of a lease failed", failure);
      } finally {
        unfinishedListeners.decrementAndGet();
      }
    });
    notifyAll();
  }

  synchronized void close() {
    closed = true;
    leases.forEach(lease -> lease.lose(LeaseLostException.Reason.CLOSED));
    leases.clear();
    batches.forEach(RenewalBatch::hangUp);
    startListeners();
    notifyAll();
  }

  private synchronized void run() {
    while (!closed) {
      long now = replicas.clock.now();
      try {
        wakesAt = now + CLOCK_CHECK;
        step(now);
      } catch (OutOfMemoryError passing) {
        // The program may recover its memory or its threads, and then its leases must still be looked after.
        wakesAt = now + CLOCK_CHECK;
      }
      try {
        NANOSECONDS.timedWait(this, Math.max(1, wakesAt - replicas.clock.now()));
      } catch (InterruptedException notOurs) {
        // Only close ends this thread, since work would otherwise go on with nobody to stop it.
      }
    }
  }

  private void step(long now) {
    boolean wasIdle = leases.isEmpty() && batches.isEmpty();
    leases.removeIf(lease -> !lease.isHeldAt(now));
    startListeners();
    Set<LeaseState> resting = new LinkedHashSet<>(leases);
    batches.forEach(batch -> resting.removeAll(batch.pending()));
    startBatches(now, resting);
    for (RenewalBatch batch : batches) {
      wakesAt = Math.min(wakesAt, batch.step(now));
    }
    batches.removeIf(RenewalBatch::isOver);
    resting.forEach(lease -> wakesAt = Math.min(wakesAt, lease.renewalDue()));
    leases.forEach(lease -> wakesAt = Math.min(wakesAt, lease.lossDue()));
    if (wasIdle) {
      wakesAt = now + Clock.FOREVER;
    }
  }

  private void startListeners() {
    while (!untold.isEmpty()) {
      replicas.workers.start(untold.element());
      untold.remove();
    }
  }

  /** A lease that is due takes along all that have used half of their interval, so that leases fall into step. */
  private void startBatches(long now, Set<LeaseState> resting) {
    while (resting.stream().anyMatch(lease -> now >= lease.renewalDue())) {
      List<LeaseState> chosen = resting.stream()
          .filter(lease -> now >= lease.renewalDue() - lease.pace().interval() / 2)
          .sorted(Comparator.comparingLong(LeaseState::renewalDue))
          .limit(Routes.MAX_RENEWALS)
          .toList();
      batches.add(new RenewalBatch(this, replicas, chosen));
      chosen.forEach(resting::remove);
    }
  }

  /** See {@link SimulatedClient#renewAhead}. */
  synchronized Map<Long, Long> renewAhead(long until) {
    long now = replicas.clock.now();
    Map<Long, Long> lastRenewals = new HashMap<>();
    for (LeaseState lease : leases) {
      if (lease.isHeldAt(now)) {
        lastRenewals.put(lease.id.token(), lease.renewAhead(until));
      }
    }
    return lastRenewals;
  }

  /** See {@link SimulatedClient#renewNow}. */
  void renewNow() {
    List<LeaseState> held;
    synchronized (this) {
      held = leases.stream().filter(lease -> lease.isHeldAt(replicas.clock.now())).toList();
    }
    for (LeaseState lease : held) {
      Caller.undisturbed(Clock.FOREVER).complete(caller -> renewOne(caller, lease, 0));
    }
    long deadline = System.nanoTime() + LISTENER_PATIENCE;
    while (unfinishedListeners.get() > 0 && deadline - System.nanoTime() > 0) {
      Caller.awaitUndisturbed(() -> false, Clock.MILLISECOND);
    }
  }

  /** Renews a lease out of turn, with a new TTL unless that is 0. It tells whether the service still has the lease. */
  boolean renewOne(Caller caller, LeaseState lease, long ttl) throws InterruptedException {
    try {
      Grant grant = new Routes(replicas).renew(caller, lease.id.name(), lease.id.token(), ttl);
      synchronized (this) {
        lease.renewed(grant.term, replicas.clock.now());
      }
      return true;
    } catch (NotHolderException gone) {
      synchronized (this) {
        lease.notRenewed(gone);
      }
      return false;
    }
  }
}
