package com.example.zklock;

/** The API key is missing, unknown, or not allowed to do this. */
public final class DeniedException extends LockException {
  DeniedException(Problem problem) {
    super(problem);
  }
}
