package com.example.zklock;

/** No replica gave a usable answer in time. The operation may or may not have happened. */
public class UnavailableException extends LockException {
  UnavailableException(Problem problem) {
    super(problem);
  }
}
