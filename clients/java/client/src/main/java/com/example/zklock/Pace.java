package com.example.zklock;

import com.example.zklock.internal.Clock;

/**
 * The timing of a lease's renewals.
 *
 * @param interval from the sending of one that worked to the next
 * @param spacing the most between two attempts
 * @param patience how long an attempt stays open
 */
record Pace(long interval, long spacing, long patience) {
  /** This keeps an outage to ride out from asking for more than a renewal a second. */
  private static final long MIN_SPARE = 2 * Clock.SECOND;

  static Pace of(Term term, long margin, long rideOut, long attemptTimeout) {
    long workingTime = term.ttl() - margin;
    long spacing = Math.min(attemptTimeout, workingTime / 8);
    // With a wide stop margin, we renew earlier than the service advises, to leave time to fail over.
    long interval = Math.max(Math.min(term.renewAfter(), workingTime / 8 * 3), term.ttl() / 10);
    // At worst an outage begins as a renewal is sent, and ends just after an attempt. The last quarter of the spare
    // time is for the answer to the next attempt.
    long spare = Term.safePartOf(term.ttl()) - margin - rideOut;
    if (rideOut > 0 && spare >= MIN_SPARE) {
      return new Pace(Math.min(interval, spare / 2), Math.min(spacing, spare / 4), 5 * spacing);
    }
    return new Pace(interval, spacing, 5 * spacing);
  }
}
