package com.example.zklock;

import com.example.zklock.internal.Clock;
import java.util.List;

/** A client's settings, checked and with their defaults filled in. */
record Settings(List<String> urls, long attemptTimeout, long retryFor, long waitSlice) {
  static final long ATTEMPT_TIMEOUT = 2 * Clock.SECOND;
  static final long RETRY_FOR = 10 * Clock.SECOND;
  /** This is under the idle timeout of most proxies. */
  static final long WAIT_SLICE = 50 * Clock.SECOND;
  /** This is the longest wait that the service takes in one request. */
  static final long MAX_WAIT = 3600 * Clock.SECOND;
}
