package com.example.zklock.testing;

import com.example.zklock.internal.Clock;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;

/** A clock that runs at real speed, and can jump. */
final class FakeClock implements Clock {
  private final long started = System.nanoTime();
  private final Instant startedAt = Instant.now();
  private final AtomicLong skipped = new AtomicLong();

  @Override
  public long now() {
    return System.nanoTime() - started + skipped.get();
  }

  void skip(long span) {
    skipped.addAndGet(span);
  }

  Instant toInstant(long time) {
    return startedAt.plusNanos(time);
  }
}
