package com.example.zklock;

/** The storage or the waiting slots of the API key's principal had run out, for as long as the call retried. */
public final class OverQuotaException extends UnavailableException {
  OverQuotaException(Problem problem) {
    super(problem);
  }
}
