package com.example.zklock;

import com.example.zklock.internal.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;

/** The answer to a bare grant or renewal. Nothing renews it. */
public final class Grant {
  final Term term;
  private final Clock clock;
  private final Holder holder;
  private final Optional<Hold> previous;

  Grant(Clock clock, Term term, Holder holder, Optional<Hold> previous) {
    this.clock = clock;
    this.term = term;
    this.holder = holder;
    this.previous = previous;
  }

  /** Returns the name to renew and release by. With {@link LockOptions#withOr}, it is the one that was granted. */
  public String name() {
    return holder.name();
  }

  /** Returns the fencing token. */
  public long token() {
    return holder.token();
  }

  /** Returns a number from 0 that no other holder of the semaphore has. */
  public OptionalInt slot() {
    return holder.slot();
  }

  /** Returns the grant as the service shows it to others. */
  public Holder holder() {
    return holder;
  }

  /** Returns the name's last recorded hold. Only an exclusive grant with history has it, and no renewal does. */
  public Optional<Hold> previous() {
    return previous;
  }

  /** Returns how much longer nobody else can be granted the lock. It is negative once the lease has run out. */
  public Duration remaining() {
    return Duration.ofNanos(term.deadline() - clock.now());
  }

  /** Returns how often the service advises to renew. */
  public Duration renewAfter() {
    return Duration.ofNanos(term.renewAfter());
  }

  Grant withPrevious(Optional<Hold> other) {
    return new Grant(clock, term, holder, other);
  }
}
