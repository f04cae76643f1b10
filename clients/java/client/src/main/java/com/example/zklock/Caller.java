package com.example.zklock;

import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * A thread inside a call, and what may cut its waits short. A wait parks the thread, and so never runs a pool's other
 * tasks on it, as waiting for a CompletableFuture can.
 *
 * @param stopped tells whether the call must end because its client was closed
 * @param deadline the System.nanoTime after which the call makes no more attempts
 */
record Caller(boolean interruptible, BooleanSupplier stopped, long deadline) {
  private static final Set<Thread> OWED_AN_INTERRUPT = new HashSet<>();

  /** A call that may throw InterruptedException. */
  interface Step<T> {
    T run(Caller caller) throws InterruptedException;
  }

  /** Returns a caller that neither an interrupt nor the closing of the client stops. */
  static Caller undisturbed(long limit) {
    return new Caller(false, () -> false, System.nanoTime() + limit);
  }

  /** Runs a step for a caller that is not interruptible. */
  <T> T complete(Step<T> step) {
    try {
      return step.run(this);
    } catch (InterruptedException impossible) {
      throw new AssertionError(impossible);
    }
  }

  long timeLeft() {
    return deadline - System.nanoTime();
  }

  boolean mustStop() {
    return stopped.getAsBoolean() || (interruptible && Thread.currentThread().isInterrupted());
  }

  void throwIfStopped() throws InterruptedException {
    if (interruptible && Thread.interrupted()) {
      throw new InterruptedException();
    }
    if (stopped.getAsBoolean()) {
      throw new IllegalStateException("the client is closed");
    }
  }

  void sleep(long span) throws InterruptedException {
    await(() -> false, span);
  }

  /** Waits for a condition, and tells whether it came in time. Whoever brings it about must unpark this thread. */
  boolean await(BooleanSupplier condition, long span) throws InterruptedException {
    park(() -> condition.getAsBoolean() || stopped.getAsBoolean(), span, interruptible);
    if (condition.getAsBoolean()) {
      return true;
    }
    throwIfStopped();
    return false;
  }

  /** Is {@link #await} that nothing cuts short. An interrupt is kept. */
  static void awaitUndisturbed(BooleanSupplier condition, long span) {
    park(condition, span, false);
  }

  /** Tells whether a thread has an interrupt pending, also while one of these waits has cleared its flag to park. */
  static boolean hasPendingInterrupt(Thread thread) {
    synchronized (OWED_AN_INTERRUPT) {
      return thread.isInterrupted() || OWED_AN_INTERRUPT.contains(thread);
    }
  }

  private static void park(BooleanSupplier condition, long span, boolean endsOnInterrupt) {
    Thread thread = Thread.currentThread();
    long end = System.nanoTime() + span;
    boolean cleared = false;
    while (!condition.getAsBoolean() && end - System.nanoTime() > 0) {
      if (thread.isInterrupted()) {
        if (endsOnInterrupt) {
          return;
        }
        synchronized (OWED_AN_INTERRUPT) {
          OWED_AN_INTERRUPT.add(thread);
          cleared = Thread.interrupted();
        }
      } else {
        LockSupport.parkNanos(end - System.nanoTime());
      }
    }
    if (cleared) {
      synchronized (OWED_AN_INTERRUPT) {
        thread.interrupt();
        OWED_AN_INTERRUPT.remove(thread);
      }
    }
  }
}
