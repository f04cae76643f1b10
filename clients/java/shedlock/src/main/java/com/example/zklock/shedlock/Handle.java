package com.example.zklock.shedlock;

import java.time.Duration;
import java.util.Optional;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;

/**
 * ShedLock's hold on a run. An unlock uses it up, and so does an extension, which returns the next one.
 *
 * <p>Unlike ShedLock's AbstractSimpleLock, it is safe for several threads, and can still be unlocked after an extension
 * that failed. ShedLock's own executor does that.
 */
final class Handle implements SimpleLock {
  private final Run run;
  private boolean usedUp;

  Handle(Run run) {
    this.run = run;
  }

  @Override
  public synchronized void unlock() {
    checkNotUsedUp();
    usedUp = true;
    run.end();
  }

  @Override
  public synchronized Optional<SimpleLock> extend(Duration lockAtMostFor, Duration lockAtLeastFor) {
    checkNotUsedUp();
    try {
      usedUp = run.extend(lockAtMostFor, lockAtLeastFor);
    } catch (com.example.zklock.LockException e) {
      throw new LockException("cannot extend the lock \"" + run.job() + "\": " + e.getMessage(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockException("interrupted while extending the lock \"" + run.job() + "\"", e);
    }
    return usedUp ? Optional.of(new Handle(run)) : Optional.empty();
  }

  private void checkNotUsedUp() {
    if (usedUp) {
      throw new IllegalStateException("the lock \"" + run.job() + "\" has been unlocked or extended already");
    }
  }
}
