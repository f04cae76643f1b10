package com.example.zklock;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs work under a lease, and ends the lease as the work has ended. */
final class Holding {
  private Holding() {}

  static <T extends @Nullable Object, E extends Exception> T run(Lease lease, Work<T, E> work)
      throws E, InterruptedException {
    ThreadLease attachment = lease.attach(ThreadLease.Interrupts.ON_ANY_LOSS, true);
    T result;
    try {
      result = work.run(lease);
    } catch (Throwable failure) {
      attachment.close();
      fail(lease, failure, attachment.hasInterrupted());
      throw failure;
    }
    attachment.close();
    if (Thread.currentThread().isInterrupted()) {
      // Work that is told to stop may return half way.
      lease.fail(new InterruptedException("the work returned with its thread interrupted"));
    } else {
      lease.release();
    }
    throwIfLost(lease);
    return result;
  }

  /** A release reports no loss if the lease had been released before, such as by a listener. */
  private static void throwIfLost(Lease lease) {
    Optional<LeaseLostException> loss = lease.loss();
    if (loss.isPresent()) {
      throw loss.get();
    }
  }

  /** Throws the loss if the lease was lost, since that is the likely cause of the failure. It hides no Error. */
  private static void fail(Lease lease, Throwable failure, boolean interruptedByLoss) {
    try {
      lease.fail(failure);
      throwIfLost(lease);
    } catch (LeaseLostException loss) {
      if (failure instanceof Error) {
        failure.addSuppressed(loss);
        return;
      }
      if (failure instanceof InterruptedException && !interruptedByLoss) {
        Thread.currentThread().interrupt(); // Somebody else wants this thread to stop.
      }
      loss.addSuppressed(failure);
      throw loss;
    } catch (LockException refusal) {
      failure.addSuppressed(refusal);
    }
  }
}
