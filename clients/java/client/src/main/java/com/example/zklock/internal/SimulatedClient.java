package com.example.zklock.internal;

import java.util.Map;

/** What the test double needs of a client, beyond its API. */
public interface SimulatedClient {
  /** Returns how many of its calls have begun, and not yet returned. */
  int callsUnderWay();

  /**
   * Acts as if renewals went on until a time that the clock is about to jump to. Returns when each lease is last
   * renewed, by token. Repeating it changes nothing.
   */
  Map<Long, Long> renewAhead(long until);

  /** Renews every lease, and returns when the work of those that are lost has been told. */
  void renewNow();
}
