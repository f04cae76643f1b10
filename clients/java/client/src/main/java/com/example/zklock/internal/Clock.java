package com.example.zklock.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;

/** The time by which leases and waits are counted. All times and spans inside the client are nanoseconds. */
public interface Clock {
  long MILLISECOND = 1_000_000;
  long SECOND = 1000 * MILLISECOND;
  /** About 73 years. A few such spans can be added without overflow. */
  long FOREVER = Long.MAX_VALUE / 4;

  /** Returns a time that is never negative, and never goes back. */
  long now();

  /** Converts a span that is not negative. The result is at most {@link #FOREVER}. */
  static long nanos(Duration span) {
    return Math.min(NANOSECONDS.convert(span), FOREVER);
  }

  static long nanos(double seconds) {
    return Math.min(Math.round(seconds * SECOND), FOREVER);
  }

  static double seconds(long nanos) {
    return (double) nanos / SECOND;
  }
}
