package com.example.zklock.testing;

import java.util.List;

/** A grant, and later its record in the history. The monitor of {@link FakeLocks} guards it. */
final class FakeGrant {
  final long token;
  final Terms terms;
  final List<String> names;
  final int slot;
  final long acquired;

  long ttl;
  long renewed;
  long expires;
  boolean revoked;
  /** It is empty while the hold lasts. A grant that has ended and still holds its lock is being kept. */
  String end = "";
  long ended;
  String endReason = "";
  long cleared = -1;
  String clearReason = "";

  FakeGrant(long token, Terms terms, List<String> names, int slot, long now) {
    this.token = token;
    this.terms = terms;
    this.names = names;
    this.slot = slot;
    acquired = now;
    ttl = terms.ttl();
    renew(now);
  }

  /** It never shortens the lease, which may have been renewed ahead of a jump. */
  void renew(long now) {
    renewed = now;
    expires = Math.max(expires, now + ttl);
  }

  boolean hasEnded() {
    return !end.isEmpty();
  }

  boolean isOccupant() {
    return terms.key().isEmpty();
  }

  boolean blocks() {
    return (end.equals("expired") && !terms.blockOn().isEmpty()) || (end.equals("failed") && terms.blockOn().equals("failure"));
  }
}
