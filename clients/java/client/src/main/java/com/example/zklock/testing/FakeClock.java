package com.example.zklock.testing;

import com.example.zklock.internal.Clock;
import java.time.Instant;

/** A clock that runs at real speed. It can be stopped, and then jump. */
final class FakeClock implements Clock {
  private final Instant startedAt = Instant.now();
  /** The time at which it was last stopped, or that it has jumped to since. */
  private long base;
  private long runningSince = System.nanoTime();
  private boolean running = true;

  @Override
  public synchronized long now() {
    return running ? base + (System.nanoTime() - runningSince) : base;
  }

  synchronized void stop() {
    base = now();
    running = false;
  }

  synchronized void jumpTo(long time) {
    base = Math.max(base, time);
  }

  synchronized void resume() {
    runningSince = System.nanoTime();
    running = true;
  }

  Instant toInstant(long time) {
    return startedAt.plusNanos(time);
  }
}
