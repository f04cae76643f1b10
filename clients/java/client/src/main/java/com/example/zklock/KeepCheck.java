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

  /** Tries the keep on a lock of its own. Only a definite refusal is an error. */
  void run(Caller caller, String name, LockOptions options, String owner) throws InterruptedException {
    long keep = Clock.nanos(options.keep());
    if (keep <= Clock.nanos(options.ttl()) || keep <= longestPassed.get()) {
      return;
    }
    String trialName = trialName(name);
    Caller limited = new Caller(caller.interruptible(), caller.stopped(), System.nanoTime() + TIME_LIMIT);
    long token;
    try {
      token = new Acquisition(replicas, limited, trialName, LockOptions.defaults().withTtl(options.ttl()), owner).run().token();
    } catch (LockException saysNothingOfTheKeep) {
      return;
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
