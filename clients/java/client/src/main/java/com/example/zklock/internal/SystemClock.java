package com.example.zklock.internal;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * A monotonic clock that also counts system suspend, during which {@link System#nanoTime} stands still and leases do
 * not. A suspend shows as a forward jump of the wall clock. Only Linux can tell that from a clock that was set.
 */
public final class SystemClock implements Clock {
  private static final long LEAST_JUMP = 100 * MILLISECOND;
  private static final Path UPTIME = Path.of("/proc/uptime");

  private final LongSupplier wall;
  private final Supplier<Optional<Duration>> uptime;
  private final long started = System.nanoTime();
  private final Optional<Duration> uptimeAtStart;
  private long wallLead;
  private long suspended;

  public SystemClock() {
    this(() -> System.currentTimeMillis() * MILLISECOND, SystemClock::readUptime);
  }

  SystemClock(LongSupplier wall, Supplier<Optional<Duration>> uptime) {
    this.wall = wall;
    this.uptime = uptime;
    uptimeAtStart = uptime.get();
    wallLead = readWallLead();
  }

  @Override
  public synchronized long now() {
    long lead = readWallLead();
    long jump = lead - wallLead;
    wallLead = lead;
    if (jump >= LEAST_JUMP) {
      suspended = suspendedAfter(jump);
    }
    return running() + suspended;
  }

  private long running() {
    return System.nanoTime() - started;
  }

  /** Reads again if the thread was paused between the clocks, which would look like a jump. */
  private long readWallLead() {
    while (true) {
      long before = running();
      long lead = wall.getAsLong() - before;
      if (running() - before < LEAST_JUMP / 2) {
        return lead;
      }
    }
  }

  private long suspendedAfter(long jump) {
    Optional<Duration> sinceStart = uptime.get().flatMap(current -> uptimeAtStart.map(current::minus));
    return sinceStart.map(passed -> Math.max(suspended, passed.toNanos() - running())).orElse(suspended + jump);
  }

  private static Optional<Duration> readUptime() {
    try {
      String seconds = Files.readString(UPTIME).split(" ", 2)[0];
      return Optional.of(Duration.ofNanos(Clock.nanos(Double.parseDouble(seconds))));
    } catch (IOException | NumberFormatException notLinux) {
      return Optional.empty();
    }
  }
}
