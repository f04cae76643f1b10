package com.example.zklock.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class SystemClockTest {
  private static final long HOUR = 3600 * Clock.SECOND;

  private final AtomicLong wallShift = new AtomicLong();
  private final AtomicLong suspended = new AtomicLong();

  private long wall() {
    return System.nanoTime() + wallShift.get();
  }

  private static long hours(Clock clock) {
    return Math.round((double) clock.now() / HOUR);
  }

  @Test
  void onLinuxASuspendCountsAndSettingTheClockDoesNot() {
    Clock clock = new SystemClock(this::wall, () -> Optional.of(Duration.ofNanos(System.nanoTime() + suspended.get())));
    wallShift.addAndGet(5 * HOUR);
    assertEquals(0, hours(clock));
    wallShift.addAndGet(2 * HOUR);
    suspended.addAndGet(2 * HOUR);
    assertEquals(2, hours(clock));
  }

  @Test
  void elsewhereEveryForwardJumpCounts() {
    Clock clock = new SystemClock(this::wall, Optional::empty);
    wallShift.addAndGet(-5 * HOUR);
    assertEquals(0, hours(clock));
    wallShift.addAndGet(2 * HOUR);
    assertEquals(2, hours(clock));
  }
}
