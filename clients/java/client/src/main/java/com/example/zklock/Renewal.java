package com.example.zklock;

import com.example.zklock.internal.Clock;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What became of one lease in {@link LockClient#renewMany}. */
public final class Renewal {
  final Term term;
  private final Clock clock;
  private final LeaseId lease;
  private final @Nullable LockException failure;

  Renewal(Clock clock, LeaseId lease, Term term, @Nullable LockException failure) {
    this.clock = clock;
    this.lease = lease;
    this.term = term;
    this.failure = failure;
  }

  public LeaseId lease() {
    return lease;
  }

  /** Returns what a single renewal would have thrown. The lease then has only the deadline that it had before. */
  public Optional<LockException> failure() {
    return Optional.ofNullable(failure);
  }

  /** Returns how much longer nobody else can be granted the lock. After a failure it is never positive. */
  public Duration remaining() {
    return Duration.ofNanos(term.deadline() - clock.now());
  }

  /** Returns the lease's length, or zero after a failure. */
  public Duration ttl() {
    return Duration.ofNanos(term.ttl());
  }

  /** Returns when to renew next, or zero after a failure. */
  public Duration renewAfter() {
    return Duration.ofNanos(term.renewAfter());
  }
}
