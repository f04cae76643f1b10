package com.example.zklock;

import java.io.Serializable;

/** What all errors have in common. */
record Problem(int status, String code, String detail, String requestId, long retryAfter)
    implements Serializable {

  /** Returns a problem that no replica reported. */
  static Problem local(String detail) {
    return new Problem(0, "", detail, "", 0);
  }

  Problem withDetail(String other) {
    return new Problem(status, code, other, requestId, retryAfter);
  }
}
