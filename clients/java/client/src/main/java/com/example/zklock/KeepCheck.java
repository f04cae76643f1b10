package com.example.zklock;

import com.example.zklock.internal.Clock;
import java.util.concurrent.atomic.AtomicLong;

/** Finds out, before any work runs, whether the ensemble can keep a lock for as long as the options ask. */
final class KeepCheck {
  private static final long TIME_LIMIT = 10 * Clock.SECOND;
  private static final int MAX_NAME_BYTES = 255;

  private final Replicas replicas;
  private final AtomicLong longestPassed = new AtomicLong();

  KeepCheck(Replicas replicas) {
    this.replicas = replicas;
  }

  /** Tries the keep on a lock of its own. It waits through an outage as the acquisition would. */
  void run(Caller caller, String name, LockOptions options, String owner) throws InterruptedException {
    long keep = Clock.nanos(options.keep());
    if (keep <= Clock.nanos(options.ttl()) || keep <= longestPassed.get()) {
      return;
    }
    String trialName = trialName(name);
    LockOptions trial = LockOptions.waiting(options.maxWait()).withTtl(options.ttl());
    long token;
    try {
      token = new Acquisition(replicas, caller, trialName, trial, owner).run().token();
    } catch (InvalidRequestException | DeniedException saysNothingOfTheKeep) {
      return; // The acquisition reports it under the real name.
    }
    Routes routes = new Routes(replicas);
    Ending kept = Ending.released().withKeep(Release.wholeSeconds(keep));
    LockException failure =
        routes.tryDelete(Caller.undisturbed(TIME_LIMIT), Requests.release(trialName, token, kept)).orElse(null);
    // Failing this, the trial expires, and is in nobody's way.
    routes.tryDelete(replicas.briefly(), Requests.release(trialName, token, Ending.released()));
    if (failure == null) {
      longestPassed.accumulateAndGet(keep, Math::max);
    } else if (failure instanceof InvalidRequestException) {
      String detail = "the service cannot keep a lock for " + options.keep() + ": " + failure.getMessage();
      throw new InvalidRequestException(failure.problem().withDetail(detail));
    }
  }

  /** It starts like the real name, and so is within the same prefixes of an API key. */
  private static String trialName(String name) {
    String suffix = ".keep-check-" + Requests.newKey().substring(0, 8);
    return Release.cut(Checks.normalized(name), MAX_NAME_BYTES - suffix.length()) + suffix;
  }
}
