package com.example.zklock;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** A lease's tie to one thread. As a listener for the loss, it interrupts that thread. */
final class ThreadLease implements Lease.Attachment, Consumer<LeaseLostException> {
  /** Which losses interrupt the thread. */
  enum Interrupts {
    NEVER,
    ON_ANY_LOSS,
    EXCEPT_AT_MAX_HOLD;

    boolean on(LeaseLostException loss) {
      return switch (this) {
        case NEVER -> false;
        case ON_ANY_LOSS -> true;
        case EXCEPT_AT_MAX_HOLD -> loss.reason() != LeaseLostException.Reason.MAX_HOLD;
      };
    }
  }

  /**
   * Each thread's attachments, outermost first. It is no ThreadLocal, since any thread may close one, and since a value
   * that is left in a pool's thread would pin our class loader.
   */
  private static final Map<Thread, List<ThreadLease>> BY_THREAD = new HashMap<>();

  private final Thread thread = Thread.currentThread();
  private final Lease lease;
  private final Interrupts interrupts;
  private final boolean onlyThisThreadReleases;
  private boolean closed;
  private boolean heardOfLoss;
  private boolean interrupted;
  /** Only the attached thread uses it. */
  private boolean interruptWasCleared;

  ThreadLease(Lease lease, Interrupts interrupts, boolean onlyThisThreadReleases) {
    this.lease = lease;
    this.interrupts = interrupts;
    this.onlyThisThreadReleases = onlyThisThreadReleases;
    synchronized (BY_THREAD) {
      BY_THREAD.computeIfAbsent(thread, first -> new ArrayList<>()).add(this);
    }
  }

  static Optional<Lease> innermost() {
    List<ThreadLease> all = ofCurrentThread();
    return all.isEmpty() ? Optional.empty() : Optional.of(all.get(all.size() - 1).lease);
  }

  /** Returns the leases on a service that are held until the calling thread moves on. */
  static List<Lease> enclosing(Replicas service) {
    return ofCurrentThread().stream()
        .filter(each -> each.onlyThisThreadReleases)
        .map(each -> each.lease)
        .filter(lease -> lease.replicas.identity.equals(service.identity) && lease.isHeld())
        .toList();
  }

  private static List<ThreadLease> ofCurrentThread() {
    synchronized (BY_THREAD) {
      return List.copyOf(BY_THREAD.getOrDefault(Thread.currentThread(), List.of()));
    }
  }

  /** An interrupt that is pending already is somebody else's, and stays so. */
  @Override
  public synchronized void accept(LeaseLostException loss) {
    if (heardOfLoss || !interrupts.on(loss)) {
      return;
    }
    heardOfLoss = true;
    if (!closed && !Caller.hasPendingInterrupt(thread)) {
      interrupted = true;
      thread.interrupt();
    }
  }

  /** Precedes the release of a lost lease. Another thread's release may overtake the listener, and the work must stop. */
  void beforeRelease(LeaseLostException loss) {
    if (!thread.equals(Thread.currentThread())) {
      accept(loss);
    }
  }

  /** Tells whether the loss has interrupted the thread. */
  synchronized boolean hasInterrupted() {
    return interrupted;
  }

  @Override
  public void close() {
    if (markClosed()) {
      synchronized (BY_THREAD) {
        List<ThreadLease> all = requireNonNull(BY_THREAD.get(thread));
        all.remove(this);
        if (all.isEmpty()) {
          BY_THREAD.remove(thread);
        }
      }
      lease.detach(this);
    }
    // Another thread may have closed it first, but only this one can clear its flag.
    if (thread.equals(Thread.currentThread()) && hasInterrupted() && !interruptWasCleared) {
      interruptWasCleared = true;
      Thread.interrupted();
      ofCurrentThread().forEach(ThreadLease::interruptAgainIfLost); // One flag may have stood for several losses.
    }
  }

  /** Tells whether it was open. */
  private synchronized boolean markClosed() {
    boolean wasOpen = !closed;
    closed = true;
    return wasOpen;
  }

  private synchronized void interruptAgainIfLost() {
    if (heardOfLoss && !closed) {
      interrupted = true;
      thread.interrupt();
    }
  }
}
