package com.example.zklock;

/** The token's lease has expired, or was released or revoked. */
public final class NotHolderException extends LockException {
  private final boolean revoked;

  NotHolderException(Problem problem, boolean revoked) {
    super(problem);
    this.revoked = revoked;
  }

  /** Tells whether the lease was revoked. It is then good until the deadline that it had. */
  public boolean revoked() {
    return revoked;
  }
}
