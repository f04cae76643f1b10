package com.example.zklock;

/** An earlier hold ended badly, and nobody had cleared the lock when the wait ended. It is no {@link HeldException}. */
public final class BlockedException extends LockException {
  private final transient Hold blockedBy;

  BlockedException(Problem problem, Hold blockedBy) {
    super(problem);
    this.blockedBy = blockedBy;
  }

  /** Returns that hold. {@link LockClient#clear} takes its token. */
  public Hold blockedBy() {
    return blockedBy;
  }
}
