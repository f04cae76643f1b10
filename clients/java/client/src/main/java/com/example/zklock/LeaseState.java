package com.example.zklock;

import com.example.zklock.internal.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one lease. It is held at first, and then either lost or released, for good. Its {@link Keeper}'s
 * monitor guards it.
 */
final class LeaseState {
  final LeaseId id;
  final long granted;

  private final Keeper keeper;
  private final Replicas replicas;
  private final long margin;
  private final long rideOut;
  private final List<Consumer<? super LeaseLostException>> listeners = new ArrayList<>();
  private Term term;
  private Pace pace;
  private long maxHoldEnds;
  private boolean released;
  private LeaseLostException.@Nullable Reason loss;
  /** The latest failure to renew, which explains a loss. */
  private @Nullable LockException failure;

  LeaseState(Keeper keeper, Replicas replicas, Grant grant, LockOptions options) {
    this.keeper = keeper;
    this.replicas = replicas;
    id = new LeaseId(grant.name(), grant.token());
    granted = replicas.clock.now();
    margin = Clock.nanos(options.stopMargin());
    rideOut = Clock.nanos(options.rideOut());
    maxHoldEnds = granted + Clock.nanos(options.maxHold());
    term = grant.term;
    pace = Pace.of(term, margin, rideOut, replicas.settings.attemptTimeout());
  }

  Term term() {
    return term;
  }

  Pace pace() {
    return pace;
  }

  long renewalDue() {
    return term.deadline() - Term.safePartOf(term.ttl()) + pace.interval();
  }

  /** Returns when the lease is lost unless something happens. */
  long lossDue() {
    return Math.min(term.deadline() - margin, maxHoldEnds);
  }

  /** Loses the lease if its time has come, and tells whether it is still held. */
  boolean isHeldAt(long now) {
    if (now >= lossDue()) {
      lose(lossDue() == maxHoldEnds ? LeaseLostException.Reason.MAX_HOLD : LeaseLostException.Reason.NOT_RENEWED);
    }
    return !isOver();
  }

  /** Returns a new exception each time, so that each has its caller's stack. */
  Optional<LeaseLostException> loss() {
    isHeldAt(replicas.clock.now());
    return Optional.ofNullable(loss).map(reason -> new LeaseLostException(id.name(), reason, failure));
  }

  /** A renewal that comes after the loss does not count, nor does one that a later one has overtaken. */
  void renewed(Term next, long now) {
    if (isHeldAt(now) && next.deadline() >= term.deadline()) {
      term = next;
      pace = Pace.of(term, margin, rideOut, replicas.settings.attemptTimeout());
      failure = null;
    }
  }

  /** Any refusal but a 410 leaves the lease standing. Silence says less than any error, so it replaces none. */
  void notRenewed(LockException cause) {
    if (isOver() || (failure != null && NoAnswerException.is(NoAnswerException.Kind.SILENT, cause))) {
      return;
    }
    failure = cause;
    if (cause instanceof NotHolderException gone) {
      lose(gone.revoked() ? LeaseLostException.Reason.REVOKED : LeaseLostException.Reason.GONE);
    }
  }

  void endMaxHoldAt(long time) {
    maxHoldEnds = time;
  }

  /** Moves the deadline as renewals until a later time would, and returns the time of the last one. */
  long renewAhead(long until) {
    long last = Math.min(until, maxHoldEnds);
    long deadline = Math.max(term.deadline(), last + Term.safePartOf(term.ttl()));
    term = new Term(deadline, term.ttl(), term.renewAfter());
    return last;
  }

  /** Adds a listener, which is never called if the lease is over already. */
  void listen(Consumer<? super LeaseLostException> listener) {
    if (!isOver()) {
      listeners.add(listener);
    }
  }

  void stopListening(Consumer<? super LeaseLostException> listener) {
    listeners.remove(listener);
  }

  void lose(LeaseLostException.Reason reason) {
    if (isOver()) {
      return;
    }
    loss = reason;
    for (Consumer<? super LeaseLostException> listener : listeners) {
      LeaseLostException news = new LeaseLostException(id.name(), reason, failure);
      keeper.notifyOfLoss(() -> listener.accept(news));
    }
    listeners.clear();
  }

  void release() {
    released = true;
    listeners.clear();
  }

  private boolean isOver() {
    return released || loss != null;
  }
}
