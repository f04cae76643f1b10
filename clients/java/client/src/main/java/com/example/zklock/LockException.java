package com.example.zklock;

/** A call failed. The subclasses say how; this class itself is any other refusal, such as a proxy's 404. */
public class LockException extends RuntimeException {
  private final Problem problem;

  LockException(Problem problem) {
    super(problem.detail());
    this.problem = problem;
  }

  /** Returns the HTTP status, or 0 if there was no answer. */
  public int status() {
    return problem.status();
  }

  /** Returns the service's code for the error, or nothing if the service gave none. */
  public String code() {
    return problem.code();
  }

  /** Returns the id under which the replica logged the request, or nothing. */
  public String requestId() {
    return problem.requestId();
  }

  Problem problem() {
    return problem;
  }
}
