package com.example.zklock;

/** A name or an option is wrong, and repeating the call will not help. */
public final class InvalidRequestException extends LockException {
  InvalidRequestException(Problem problem) {
    super(problem);
  }

  InvalidRequestException(String detail) {
    this(Problem.local(detail));
  }
}
