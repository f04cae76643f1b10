package com.example.zklock.shedlock;

import com.example.zklock.InvalidRequestException;
import com.example.zklock.LockClient;
import com.example.zklock.LockOptions;
import com.example.zklock.NotHolderException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import net.javacrumbs.shedlock.support.LockException;
import org.jspecify.annotations.Nullable;

/**
 * A second lock, which makes lockAtLeastFor outlive a run that dies or loses its lease.
 *
 * <p>The job's own lock cannot do that: its TTL is short, and it is kept only by a release. So a run also takes this
 * one, with lockAtLeastFor as its TTL, and never renews it. No run starts while it is held. Only the holder of the job's
 * own lock looks at it or takes it.
 */
final class AtLeastLock {
  private static final System.Logger LOG = System.getLogger(ZklockProvider.class.getName());

  private record Taken(long token, Future<?> timedRelease) {}

  private final LockClient client;
  private final String name;
  private final LockOptions jobOptions;
  private final ScheduledExecutorService timer;
  private @Nullable Taken taken;

  AtLeastLock(LockClient client, String name, LockOptions jobOptions, ScheduledExecutorService timer) {
    this.client = client;
    this.name = name;
    this.jobOptions = jobOptions;
    this.timer = timer;
  }

  boolean isHeld() throws InterruptedException {
    return client.inspect(name).held();
  }

  /** Holds the lock for this long from now, in place of any earlier time. */
  void holdFor(Duration atLeast) throws InterruptedException {
    if (atLeast.isZero()) {
      release();
      return;
    }
    long token = grant(atLeast);
    release();
    Future<?> timedRelease = timer.schedule(() -> release(token), atLeast.toNanos(), TimeUnit.NANOSECONDS);
    taken = new Taken(token, timedRelease);
  }

  void release() {
    if (taken != null && !taken.timedRelease().isDone() && release(taken.token())) {
      taken.timedRelease().cancel(false);
    }
    taken = null;
  }

  /** Returns whether the grant is gone. If not, it expires by itself. */
  private boolean release(long token) {
    try {
      client.release(name, token);
      return true;
    } catch (NotHolderException e) {
      return true;
    } catch (com.example.zklock.LockException | IllegalStateException e) { // A closed client throws the latter.
      LOG.log(Level.WARNING, "\"" + name + "\" was not released, and is left to expire", e);
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private long grant(Duration atLeast) throws InterruptedException {
    // The ensemble may refuse a TTL that is shorter than the job's. The timer then releases the lock early.
    Duration ttl = atLeast.compareTo(jobOptions.ttl()) > 0 ? atLeast : jobOptions.ttl();
    try {
      // It is shared so that an extension can take the new grant before it releases the old.
      LockOptions options = LockOptions.defaults().withShared(true).withTtl(ttl);
      return client.grant(name, jobOptions.owner().map(options::withOwner).orElse(options)).token();
    } catch (InvalidRequestException e) {
      throw new LockException(
          "the service cannot hold \"" + name + "\" for a lockAtLeastFor of " + atLeast + ": " + e.getMessage(), e);
    }
  }
}
