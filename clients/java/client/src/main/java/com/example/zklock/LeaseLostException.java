package com.example.zklock;

import org.jspecify.annotations.Nullable;

/**
 * The work must stop, or was not safely under its lock throughout. It may still have succeeded, so check the resource
 * before you repeat it.
 */
public final class LeaseLostException extends LockException {
  /** Why a lease is lost. */
  public enum Reason {
    /** No renewal worked in time. At most the stop margin was left. */
    NOT_RENEWED,
    /** It has expired, or somebody else has released it. Another holder may have the lock already. */
    GONE,
    /** Somebody has revoked it. The lock passes on at its release or its deadline. */
    REVOKED,
    /** It has been held for as long as it was allowed. */
    MAX_HOLD,
    /** Its client was closed. */
    CLOSED
  }

  private final Reason reason;

  LeaseLostException(String name, Reason reason, @Nullable LockException cause) {
    super(describe(name, reason, cause));
    this.reason = reason;
    if (cause != null) {
      initCause(cause);
    }
  }

  public Reason reason() {
    return reason;
  }

  private static Problem describe(String name, Reason reason, @Nullable LockException cause) {
    String why = switch (reason) {
      case NOT_RENEWED -> "it was not renewed in time";
      case GONE -> "it has ended";
      case REVOKED -> "it was revoked";
      case MAX_HOLD -> "its max_hold is over";
      case CLOSED -> "its client was closed";
    };
    String detail = "the lease on \"" + name + "\" is lost: " + why;
    return cause == null ? Problem.local(detail) : cause.problem().withDetail(detail + ": " + cause.getMessage());
  }
}
