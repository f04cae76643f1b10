package com.example.zklock.shedlock;

import com.example.zklock.Ending;
import com.example.zklock.Lease;
import com.example.zklock.LeaseLostException;
import com.example.zklock.LockClient;
import com.example.zklock.LockException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Optional;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;

/** One run of a job, from its grant to its unlock. */
final class Run {
  private static final System.Logger LOG = System.getLogger(ZklockProvider.class.getName());

  private final LockClient client;
  private final Lease lease;
  private final AtLeastLock atLeast;
  private final Lease.Attachment attachment;

  private Limits limits;
  /** How long the lease had been held when the limits began. */
  private Duration limitsBegan = Duration.ZERO;

  private Run(LockClient client, Lease lease, AtLeastLock atLeast, Limits limits) {
    this.client = client;
    this.lease = lease;
    this.atLeast = atLeast;
    this.limits = limits;
    attachment = lease.attachInterruptingExceptAtMaxHold(); // Any release closes it.
  }

  /** Begins a run on the calling thread, unless an earlier run's lockAtLeastFor lasts. If none begins, it releases the lease. */
  static Optional<Run> start(LockClient client, Lease lease, AtLeastLock atLeast, Limits limits)
      throws InterruptedException {
    boolean started = false;
    try {
      if (atLeast.isHeld()) {
        return Optional.empty();
      }
      atLeast.holdFor(limits.atLeast());
      Run run = new Run(client, lease, atLeast, limits); // From here on, a loss interrupts this thread.
      run.enforceAtMost();
      started = true;
      return Optional.of(run);
    } finally {
      if (!started) {
        release(lease, Ending.released().withReason("the job was not run"));
        atLeast.release();
      }
    }
  }

  private synchronized void enforceAtMost() {
    lease.holdAtMost(limits.atMost());
    lease.onLoss(this::onLoss);
  }

  /** Replaces both limits, counting from now. It returns false if the lock is no longer this run's. */
  synchronized boolean extend(Duration lockAtMostFor, Duration lockAtLeastFor) throws InterruptedException {
    Limits extended = new Limits(new LockConfiguration(ClockProvider.now(), job(), lockAtMostFor, lockAtLeastFor));
    if (limits.isOverdue()) {
      unlock();
      return false;
    }
    Duration began = lease.heldFor();
    try {
      lease.holdAtMost(extended.atMost());
    } catch (LeaseLostException e) {
      return false;
    }
    atLeast.holdFor(extended.atLeast());
    limits = extended;
    limitsBegan = began;
    return true;
  }

  /** Ends the run. It throws nothing, since that would hide what the job threw. */
  void end() {
    attachment.close(); // This takes back an interrupt that the job did not notice.
    boolean interrupted = Thread.interrupted();
    try {
      unlock();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  synchronized String job() {
    return limits.configuration().getName();
  }

  private synchronized void unlock() {
    Duration rest = limits.restOfAtLeast(lease.heldFor().minus(limitsBegan));
    if (rest.isZero()) {
      release(lease, lease.isHeld() ? Ending.released() : Ending.failed());
      atLeast.release();
    } else if (!lease.isHeld()) {
      release(lease, Ending.failed());
    } else {
      release(lease, Ending.released().withKeep(rest));
      if (isKept()) {
        atLeast.release(); // The job's own lock now does its work.
      }
    }
  }

  /** The service keeps no lock that was revoked, and none for less than ZooKeeper's shortest session. */
  private boolean isKept() {
    try {
      return client.inspect(lease.name()).holders().stream()
          .anyMatch(holder -> holder.token() == lease.token() && holder.finished());
    } catch (LockException | IllegalStateException e) { // A closed client throws the latter.
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private static void release(Lease lease, Ending ending) {
    try {
      lease.release(ending);
    } catch (LeaseLostException e) {
      LOG.log(Level.WARNING, "a job outlasted its lock: " + e.getMessage());
    } catch (LockException e) {
      LOG.log(Level.WARNING, "\"" + lease.name() + "\" was not released, and is left to expire", e);
    }
  }

  private void onLoss(LeaseLostException loss) {
    if (loss.reason() == LeaseLostException.Reason.MAX_HOLD) {
      unlock();
    }
  }
}
