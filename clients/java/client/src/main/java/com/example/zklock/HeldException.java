package com.example.zklock;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Others had the lock until the wait ended. If the call could not queue, the reason is a suppressed exception. */
public class HeldException extends LockException {
  private final transient @Nullable List<Holder> holders;

  HeldException(Problem problem, List<Holder> holders) {
    super(problem);
    this.holders = holders;
  }

  /** Returns who had the lock. Between two holders, that is nobody. */
  public List<Holder> holders() {
    return holders == null ? List.of() : holders;
  }
}
