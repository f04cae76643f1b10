package com.example.zklock;

import static java.util.Objects.requireNonNull;

import com.example.zklock.internal.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A held lock that is renewed in the background, until it is released or lost. Any thread may use or release it.
 *
 * <p>With the default options, and counting from the last renewal that worked: at 3 s a renewal is sent, and while
 * there is no answer, another goes to the next replica every second. At 7.9 s the lease is lost. At 9.9 s its deadline
 * passes, and the lock may go to somebody else.
 *
 * <p>Only the first of {@link #release}, {@link #fail} and {@link #close} counts. No interrupt disturbs them. They
 * throw {@link LeaseLostException} if the lease was lost. A release that cannot reach the service is only logged, since
 * the work is done and the lease expires; with a keep it is an {@link UnavailableException}.
 */
public final class Lease implements AutoCloseable {
  /** Ties a lease to a thread until it is closed. Any thread may close it, and releasing the lease does. */
  public interface Attachment extends AutoCloseable {
    @Override
    void close();
  }

  final Replicas replicas;
  final LockOptions options;
  final Grant grant;

  private final Calls calls;
  private final Keeper keeper;
  private final LeaseState state;
  private final List<ThreadLease> attachments = new CopyOnWriteArrayList<>();
  private final AtomicBoolean ended = new AtomicBoolean();
  /** Held throughout the release, so that a second one returns only after the first. */
  private final Lock ending = new ReentrantLock();
  private volatile boolean checkHasThrownLoss;

  Lease(Calls calls, Replicas replicas, Keeper keeper, Grant grant, LockOptions options) {
    this.calls = calls;
    this.replicas = replicas;
    this.keeper = keeper;
    this.grant = grant;
    this.options = options;
    state = keeper.add(grant, options);
  }

  /** Returns the calling thread's innermost lease: that of a hold, of a {@link FencedLock} or of {@link #attach}. */
  public static Optional<Lease> current() {
    return ThreadLease.innermost();
  }

  /** Returns the lock's name. With {@link LockOptions#withOr}, it is the one that was granted. */
  public String name() {
    return grant.name();
  }

  /** Returns the fencing token. */
  public long token() {
    return grant.token();
  }

  /** Returns a number from 0 that no other holder of the semaphore has. */
  public OptionalInt slot() {
    return grant.slot();
  }

  /** Returns the name's last recorded hold. Only an exclusive lease with history has it. */
  public Optional<Hold> previous() {
    return grant.previous();
  }

  /** Returns the time until the deadline of the last renewal. */
  public Duration remaining() {
    return Duration.ofNanos(term().deadline() - replicas.clock.now());
  }

  /** Returns the time since the grant. */
  public Duration heldFor() {
    return Duration.ofNanos(replicas.clock.now() - state.granted);
  }

  /** Tells whether work may go on. It reads the clock, so it is right even just after a pause. */
  public boolean isHeld() {
    synchronized (keeper) {
      return state.isHeldAt(replicas.clock.now());
    }
  }

  /**
   * Returns if work may go on. It reads the clock, so it is right even just after a pause.
   *
   * @throws LeaseLostException if the lease is lost
   * @throws IllegalStateException if it was released
   */
  public void check() {
    if (isHeld()) {
      return;
    }
    LeaseLostException loss = loss().orElseThrow(() -> new IllegalStateException("\"" + name() + "\" was released"));
    checkHasThrownLoss = true;
    throw loss;
  }

  /** Has a listener called once if the lease is lost, on a thread of the client, or on this one if it is lost already. */
  public void onLoss(Consumer<? super LeaseLostException> listener) {
    Optional<LeaseLostException> loss;
    synchronized (keeper) {
      loss = state.loss();
      state.listen(requireNonNull(listener));
    }
    loss.ifPresent(listener);
  }

  /** Makes this the calling thread's {@link #current} lease. */
  public Attachment attach() {
    return attach(ThreadLease.Interrupts.NEVER, false);
  }

  /**
   * Is {@link #attach} that also interrupts the calling thread if the lease is lost. Once the attachment is closed, no
   * interrupt comes. Closing it on that thread also clears one that it has sent.
   */
  public Attachment attachInterrupting() {
    return attach(ThreadLease.Interrupts.ON_ANY_LOSS, false);
  }

  /** Is {@link #attachInterrupting} for work that may go on once its max hold is over. */
  public Attachment attachInterruptingExceptAtMaxHold() {
    return attach(ThreadLease.Interrupts.EXCEPT_AT_MAX_HOLD, false);
  }

  ThreadLease attach(ThreadLease.Interrupts interrupts, boolean onlyThisThreadReleases) {
    ThreadLease attachment = new ThreadLease(this, interrupts, onlyThisThreadReleases);
    attachments.add(attachment);
    if (interrupts != ThreadLease.Interrupts.NEVER) {
      onLoss(attachment);
    }
    if (ended.get()) {
      attachment.close();
    }
    return attachment;
  }

  void detach(ThreadLease attachment) {
    attachments.remove(attachment);
    synchronized (keeper) {
      state.stopListening(attachment);
    }
  }

  /**
   * Moves the end of the max hold to this long from now, whether that is later or sooner.
   *
   * @throws LeaseLostException if the lease is lost
   */
  public void holdAtMost(Duration fromNow) {
    long span = Clock.nanos(Checks.notNegative("the max hold", fromNow));
    synchronized (keeper) {
      check();
      state.endMaxHoldAt(replicas.clock.now() + span);
      keeper.notifyAll();
    }
  }

  /** Raises the TTL, unless it is that long already. The pace of renewals follows, and the stop margin stays. */
  public void lengthen(Duration ttl) throws InterruptedException {
    long longer = Clock.nanos(Checks.positive("the TTL", ttl));
    check();
    if (longer > term().ttl()) {
      calls.interruptibly(caller -> keeper.renewOne(caller, state, longer));
      check();
    }
  }

  /** Frees the lock after work that is complete, or leaves it taken for the rest of its keep. A lost lease ends as failed. */
  public void release() {
    end(loss -> loss.map(this::failedWith).orElse(Ending.released()));
  }

  /** Is {@link #release} that waits for the service only until the lease would be lost, and goes on in the background. */
  public void releasePromptly() {
    end(loss -> loss.map(this::failedWith).orElse(Ending.released()), this::sendInBackground);
  }

  /**
   * Is {@link #release} that says how the hold ended. That stands even if the lease was lost, so give
   * {@link Ending#released} only for work that is known to be complete. The ending's keep replaces that of the options.
   * A reason that is too long is cut.
   *
   * @throws InvalidRequestException if the service refuses a keep that is no shorter than the TTL. The lock is freed.
   */
  public void release(Ending how) {
    requireNonNull(how);
    end(loss -> how);
  }

  /** Frees the lock after work that failed. With history, the start of the cause's text is recorded. */
  public void fail(Throwable cause) {
    end(loss -> failedWith(cause));
  }

  /**
   * Frees the lock. This cannot see an exception, so with history, a block or a keep, the hold ends as failed unless
   * {@link #release} came first. It does not throw a loss that {@link #check} has thrown.
   */
  @Override
  public void close() {
    boolean lossIsKnown = checkHasThrownLoss;
    try {
      releaseUnconfirmed();
    } catch (LeaseLostException loss) {
      if (!lossIsKnown) {
        throw loss;
      }
    }
  }

  @Override
  public String toString() {
    return "Lease[" + name() + ", token " + token() + "]";
  }

  /** Releases for a caller that cannot know whether the work is complete. */
  void releaseUnconfirmed() {
    boolean endMatters = options.history() || !options.keep().isZero();
    Ending usual = endMatters ? Ending.failed().withReason("the lease was closed without a call of release") : Ending.released();
    end(loss -> loss.map(this::failedWith).orElse(usual));
  }

  private void end(Function<Optional<LeaseLostException>, Ending> choose) {
    end(choose, Runnable::run);
  }

  private void end(Function<Optional<LeaseLostException>, Ending> choose, Executor sender) {
    ending.lock();
    try {
      if (!ended.getAndSet(true)) {
        calls.unstoppably(() -> endOnce(choose, sender));
      }
    } finally {
      ending.unlock();
    }
  }

  private void endOnce(Function<Optional<LeaseLostException>, Ending> choose, Executor sender) {
    Optional<LeaseLostException> loss = keeper.release(state);
    for (ThreadLease attachment : attachments) {
      loss.ifPresent(attachment::beforeRelease);
      attachment.close();
    }
    Ending how = choose.apply(loss);
    Release release = new Release(replicas, state.id, term(), options);
    if (loss.isPresent()) {
      sender.execute(() -> release.ofLost(how, keepLeft(how), loss.get()));
      throw loss.get();
    }
    sender.execute(() -> release.ofHeld(how, keepLeft(how)));
  }

  private void sendInBackground(Runnable release) {
    long patience;
    synchronized (keeper) {
      patience = state.loss().isPresent() ? 0 : state.lossDue() - replicas.clock.now();
    }
    BackgroundRelease.run(replicas.workers, name(), () -> calls.unstoppably(release), patience);
  }

  private long keepLeft(Ending how) {
    Duration left = how.keep().orElseGet(() -> options.keep().minus(heldFor()));
    return how.end() == End.RELEASED ? Math.max(0, left.toNanos()) : 0;
  }

  /** An error's text goes to the service only for a hold that is recorded. */
  private Ending failedWith(Throwable cause) {
    return options.history() ? Ending.failed().withReason(Release.cut(cause.toString(), 255)) : Ending.failed();
  }

  Optional<LeaseLostException> loss() {
    synchronized (keeper) {
      return state.loss();
    }
  }

  private Term term() {
    synchronized (keeper) {
      return state.term();
    }
  }
}
