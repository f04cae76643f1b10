package com.example.zklock;

import com.example.zklock.internal.Workers;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.locks.LockSupport;

/** Runs a release on a thread of the client, so that its caller can stop waiting for it. */
final class BackgroundRelease {
  private BackgroundRelease() {}

  /** Throws what the release throws within the patience, and logs a later failure. No interrupt ends the wait. */
  @SuppressWarnings("FutureReturnValueIgnored") // Nobody needs to wait for the two callbacks.
  static void run(Workers workers, String name, Runnable release, long patience) {
    Thread caller = Thread.currentThread();
    CompletableFuture<Void> outcome = CompletableFuture.runAsync(release, workers::start);
    outcome.whenComplete((nothing, failure) -> LockSupport.unpark(caller));
    Caller.awaitUndisturbed(outcome::isDone, patience);
    if (!outcome.isDone()) {
      outcome.whenComplete((nothing, failure) -> {
        if (failure != null) {
          Log.warn("the release of \"" + name + "\" failed", failure);
        }
      });
      return;
    }
    try {
      outcome.join();
    } catch (CompletionException wrapped) {
      throw wrapped.getCause() instanceof LockException failure ? failure : wrapped;
    }
  }
}
