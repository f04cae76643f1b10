package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Request;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Paces the attempts of one call. It tries each replica once, which makes a round, and pauses between rounds. */
final class Retrier {
  /** A longer pause would cost a waiter its place. */
  private static final long MAX_PAUSE_IN_WAIT = Acquisition.KEEP_PLACE / 5;

  private final Replicas replicas;
  private final Caller caller;
  private int replica;
  private int failures;
  private int untrusted;
  private long firstFailure;
  /** The longest pause that a replica has asked for in this round. */
  private long retryAfter;
  /** The latest refusal of that kind, until the replica that made it fails otherwise. */
  private @Nullable OverQuotaException overQuota;
  private int refusedBy;

  Retrier(Replicas replicas, Caller caller) {
    this.replicas = replicas;
    this.caller = caller;
    replica = replicas.current();
  }

  /** Repeats a request until it has a definite answer. */
  static <T> T fetch(Replicas replicas, Caller caller, Request request, int status, Exchange.Reader<T> reader)
      throws InterruptedException {
    Retrier retrier = new Retrier(replicas, caller);
    while (true) {
      try {
        return retrier.send(request).read(status, reader);
      } catch (UnavailableException failure) {
        retrier.failed(failure, 0);
      }
    }
  }

  /** Makes the next attempt. Its timeout grows, so that a service that is slow everywhere still gets to answer. */
  Exchange send(Request request) throws InterruptedException {
    return replicas.send(caller, replica, request, replicas.settings.attemptTimeout() << Math.min(rounds(), 2));
  }

  void forgetFailures() {
    failures = 0;
    untrusted = 0;
    retryAfter = 0;
    overQuota = null;
  }

  /** Returns the cause to report. A replica that is down must not hide that another one refuses for a quota. */
  UnavailableException blame(UnavailableException failure) {
    if (failure instanceof OverQuotaException refusal) {
      overQuota = refusal;
      refusedBy = replica;
    } else if (replica == refusedBy) {
      overQuota = null;
    }
    return overQuota == null ? failure : overQuota;
  }

  /** Returns when it is time for another attempt, or else throws. A call that waits goes on for waitLeft at least. */
  void failed(UnavailableException failure, long waitLeft) throws InterruptedException {
    caller.throwIfStopped();
    UnavailableException blamed = blame(failure);
    replica = replicas.failOver(replica);
    failures++;
    if (failures == 1) {
      firstFailure = System.nanoTime();
    }
    if (NoAnswerException.is(NoAnswerException.Kind.UNTRUSTED, failure)) {
      untrusted++;
    }
    retryAfter = Math.max(retryAfter, failure.problem().retryAfter());
    long pause = failures % replicas.count() == 0 ? endRound(waitLeft > 0) : 0;

    long left = Math.max(replicas.settings.retryFor() - (System.nanoTime() - firstFailure), waitLeft);
    boolean trustsNone = untrusted == failures; // Waiting does not cure a bad certificate.
    if (pause >= caller.timeLeft() || (rounds() > 0 && (pause >= left || trustsNone))) {
      throw blamed instanceof OverQuotaException ? blamed : unavailable(failure);
    }
    caller.sleep(pause);
  }

  private long endRound(boolean waiting) {
    long asked = waiting ? Math.min(retryAfter, MAX_PAUSE_IN_WAIT) : retryAfter;
    retryAfter = 0;
    return asked + backoff(rounds());
  }

  private int rounds() {
    return failures / replicas.count();
  }

  private static UnavailableException unavailable(UnavailableException last) {
    String detail = "the lock service is unavailable: " + last.getMessage();
    UnavailableException result = new UnavailableException(last.problem().withDetail(detail));
    result.initCause(last);
    return result;
  }

  /** Is random, so that clients that failed together do not return together. */
  static long backoff(int rounds) {
    long most = (50 * Clock.MILLISECOND) << Math.min(rounds, 5);
    return ThreadLocalRandom.current().nextLong(most / 2, most);
  }

  /** Returns the least time between two requests that a replica should have held back, and answered at once instead. */
  static long pollGap() {
    return backoff(3);
  }
}
