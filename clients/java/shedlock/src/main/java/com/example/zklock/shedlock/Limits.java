package com.example.zklock.shedlock;

import java.time.Duration;
import java.time.Instant;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;

/**
 * A job's lockAtLeastFor and lockAtMostFor.
 *
 * @param atLeast what was left of lockAtLeastFor when the lock was asked for
 * @param atMost the same for lockAtMostFor
 */
record Limits(LockConfiguration configuration, Duration atLeast, Duration atMost) {
  Limits(LockConfiguration configuration) {
    this(configuration, until(configuration.getLockAtLeastUntil()), until(configuration.getLockAtMostUntil()));
  }

  /** Returns what is left of lockAtLeastFor by ShedLock's clock or by the time that has passed, whichever is less. */
  Duration restOfAtLeast(Duration passed) {
    Duration byClock = until(configuration.getLockAtLeastUntil());
    Duration byTimePassed = notNegative(atLeast.minus(passed));
    return byClock.compareTo(byTimePassed) < 0 ? byClock : byTimePassed;
  }

  /** Says whether lockAtMostFor is over by ShedLock's clock. */
  boolean isOverdue() {
    return until(configuration.getLockAtMostUntil()).isZero();
  }

  private static Duration until(Instant end) {
    return notNegative(Duration.between(ClockProvider.now(), end));
  }

  private static Duration notNegative(Duration duration) {
    return duration.isNegative() ? Duration.ZERO : duration;
  }
}
