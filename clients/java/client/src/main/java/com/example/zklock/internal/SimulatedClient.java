package com.example.zklock.internal;

import java.util.Map;

/** What the test double needs of a client, beyond its API. */
public interface SimulatedClient {
  /** Returns how many of its calls have begun, and not yet returned. */
  int callsUnderWay();

  /**
   * Acts as if renewals had gone on for a span that the clock is about to skip. Returns how far that has moved each
   * deadline, by token.
   */
  Map<Long, Long> renewAhead(long span);

  /** Renews every lease, and returns when the work of those that are lost has been told. */
  void renewNow();
}
