package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Fields;

/**
 * How long one answer of the service lets a holder count on its lock. Our clock may run slower than the service's, so
 * that is 99.9% of the wait and 99% of the TTL, from when the request was sent.
 */
record Term(long deadline, long ttl, long renewAfter) {
  static Term of(Fields answer, long sent) {
    long waited = Clock.nanos(answer.seconds("waited_seconds"));
    long ttl = Clock.nanos(answer.seconds("ttl_seconds"));
    long deadline = sent + waited - waited / 1000 + safePartOf(ttl);
    return new Term(deadline, ttl, Clock.nanos(answer.seconds("renew_after_seconds")));
  }

  static long safePartOf(long ttl) {
    return ttl - ttl / 100;
  }
}
