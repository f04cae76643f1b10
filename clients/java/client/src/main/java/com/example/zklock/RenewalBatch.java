package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Request;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Leases that are being renewed together, until each has a definite answer or is over. If an attempt has no answer in
 * time, another starts on the next replica. The earlier one stays open, so that a service that is merely slow renews
 * too. The {@link Keeper}'s monitor guards a batch.
 */
final class RenewalBatch {
  private final Keeper keeper;
  private final Replicas replicas;
  private final Set<LeaseState> pending;
  /** For each attempt that is open, when to hang up. */
  private final Map<Exchange, Long> open = new HashMap<>();
  private @Nullable Exchange latest;
  private int attempts;
  private long nextAttempt;

  RenewalBatch(Keeper keeper, Replicas replicas, List<LeaseState> leases) {
    this.keeper = keeper;
    this.replicas = replicas;
    pending = new LinkedHashSet<>(leases);
  }

  Set<LeaseState> pending() {
    return pending;
  }

  boolean isOver() {
    return pending.isEmpty() && open.isEmpty();
  }

  /** Does what is due, and returns when there is more to do. */
  long step(long now) {
    pending.removeIf(lease -> !lease.isHeldAt(now));
    if (!pending.isEmpty() && now >= nextAttempt) {
      startAttempt(now);
    }
    long next = pending.isEmpty() ? Long.MAX_VALUE : nextAttempt;
    for (Map.Entry<Exchange, Long> attempt : open.entrySet()) {
      if (now >= attempt.getValue()) {
        attempt.getKey().hangUp();
      } else {
        next = Math.min(next, attempt.getValue());
      }
    }
    return next;
  }

  void hangUp() {
    open.keySet().forEach(Exchange::hangUp);
  }

  private void startAttempt(long now) {
    int replica = replicas.current();
    if (latest != null) {
      replica = replicas.failOver(latest.replica);
      if (open.containsKey(latest)) {
        LockException silence = NoAnswerException.silence(replicas.url(latest.replica));
        pending.forEach(lease -> lease.notRenewed(silence));
        replicas.transport.redial(latest.sentNanoTime);
      }
    }
    List<LeaseState> leases = List.copyOf(pending);
    List<LeaseId> ids = leases.stream().map(lease -> lease.id).toList();
    LeaseId first = ids.get(0);
    Request request = ids.size() == 1 ? Requests.renew(first.name(), first.token(), 0) : Requests.renewMany(ids);
    attempts++;
    nextAttempt = now + leases.stream().mapToLong(lease -> lease.pace().spacing()).min().orElseThrow();
    latest = replicas.start(replica, request, over -> finish(over, leases, read(over, ids)));
    open.put(latest, now + leases.stream().mapToLong(lease -> lease.pace().patience()).max().orElseThrow());
  }

  /** Runs on the attempt's thread, without the monitor. A failure of the request is that of each lease. */
  private List<Renewal> read(Exchange exchange, List<LeaseId> ids) {
    Clock clock = replicas.clock;
    try {
      return exchange.read(200, (json, sent) -> ids.size() == 1
          ? List.of(new Renewal(clock, ids.get(0), Answers.grant(json, clock, sent).term, null))
          : Answers.renewals(json, ids, clock, sent));
    } catch (LockException failure) {
      return ids.stream().map(id -> new Renewal(clock, id, new Term(0, 0, 0), failure)).toList();
    }
  }

  private void finish(Exchange exchange, List<LeaseState> leases, List<Renewal> results) {
    synchronized (keeper) {
      open.remove(exchange);
      long now = replicas.clock.now();
      long retryAfter = 0;
      for (int i = 0; i < leases.size(); i++) {
        LeaseState lease = leases.get(i);
        LockException failure = results.get(i).failure().orElse(null);
        if (failure == null) {
          lease.renewed(results.get(i).term, now);
          if (pending.remove(lease)) {
            replicas.prefer(exchange.replica);
          }
        } else {
          lease.notRenewed(failure);
          retryAfter = Math.max(retryAfter, failure.problem().retryAfter());
        }
      }
      if (exchange.equals(latest)) {
        // There is no pause until every replica has been tried.
        long pause = attempts % replicas.count() == 0 ? retryAfter + Retrier.backoff(attempts / replicas.count()) : 0;
        nextAttempt = Math.min(nextAttempt, now + pause);
      }
      keeper.notifyAll();
    }
  }
}
