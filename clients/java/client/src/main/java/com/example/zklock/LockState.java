package com.example.zklock;

import java.util.List;
import java.util.Optional;

/**
 * A lock at one moment.
 *
 * @param state "free", "held" or "blocked"
 * @param holders the first 100
 * @param waiters the first 100, in the order in which they will be served
 * @param version changes when a holder, a waiter or a block comes or goes
 */
public record LockState(
    String name, String state, List<Holder> holders, int holderCount, List<Waiter> waiters, int waiterCount,
    String version, Optional<Hold> blockedBy) {

  /** Tells whether anybody holds the lock. */
  public boolean held() {
    return holderCount > 0;
  }
}
