package com.example.zklock.shedlock;

import com.example.zklock.HeldException;
import com.example.zklock.Lease;
import com.example.zklock.LockClient;
import com.example.zklock.LockOptions;
import com.example.zklock.names.LockNames;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;

/**
 * ShedLock's locks, as leases that renew themselves.
 *
 * <p>A dead node's lock is free after one TTL, or when its {@code lockAtLeastFor} is over if that is later. A job finds
 * its lease, and so its token, in {@link Lease#current()}. If the lease is lost, the thread that took the lock is
 * interrupted. At {@code lockAtMostFor} the lock is freed and the job goes on, as with any provider.
 */
public final class ZklockProvider implements ExtensibleLockProvider, AutoCloseable {
  private final LockClient client;
  private final boolean ownsClient;
  private final LockNames names;
  private final LockOptions options;
  private final ScheduledThreadPoolExecutor timer = newTimer();

  /** Makes a client of its own from the {@code ZKLOCK_*} variables. */
  public ZklockProvider() {
    this(LockClient.create(), true, "", LockOptions.defaults());
  }

  /** Makes a client of its own for replicas whose URLs are separated by commas. */
  public ZklockProvider(String urls) {
    this(LockClient.create(urls), true, "", LockOptions.defaults());
  }

  /** Uses a client that the caller closes. */
  public ZklockProvider(LockClient client) {
    this(client, "", LockOptions.defaults());
  }

  /**
   * Uses a client that the caller closes.
   *
   * @param prefix goes before every name, such as {@code billing/}
   * @param options give the TTL, the owner and the like. ShedLock decides the wait, the keep and the longest hold.
   * @throws IllegalArgumentException if the options ask for anything but one exclusive lock
   */
  public ZklockProvider(LockClient client, String prefix, LockOptions options) {
    this(client, false, prefix, options);
  }

  private ZklockProvider(LockClient client, boolean ownsClient, String prefix, LockOptions options) {
    if (options.shared() || options.maxHolders() > 0 || !options.also().isEmpty() || !options.or().isEmpty()) {
      throw new IllegalArgumentException(
          "a ShedLock job has one exclusive lock; take shared, maxHolders, also and or out of the options");
    }
    this.client = client;
    this.ownsClient = ownsClient;
    this.names = new LockNames(prefix);
    this.options = options.withWait(Duration.ZERO).withKeep(Duration.ZERO).withMaxHold(LockOptions.FOREVER);
  }

  /**
   * Returns the lock, or nothing if another run has it.
   *
   * @throws LockException for any other cause, such as a service that cannot be reached
   */
  @Override
  public Optional<SimpleLock> lock(LockConfiguration configuration) {
    String job = configuration.getName();
    Limits limits = new Limits(configuration);
    try {
      Lease lease = client.acquire(names.of(job), options);
      AtLeastLock atLeast = new AtLeastLock(client, names.companionOf(job, "at-least"), options, timer);
      return Run.start(client, lease, atLeast, limits).map(Handle::new);
    } catch (HeldException e) {
      return Optional.empty();
    } catch (com.example.zklock.LockException e) {
      throw new LockException("cannot lock \"" + job + "\": " + e.getMessage(), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LockException("interrupted while locking \"" + job + "\"", e);
    }
  }

  /** Ends this provider's thread, and closes the client if the provider made it. Spring calls this by itself. */
  @Override
  public void close() {
    timer.shutdownNow();
    if (ownsClient) {
      client.close();
    }
  }

  /** The timer only frees locks that would soon expire, so a closed one may drop its tasks. */
  private static ScheduledThreadPoolExecutor newTimer() {
    ScheduledThreadPoolExecutor timer =
        new ScheduledThreadPoolExecutor(1, ZklockProvider::newThread, new ThreadPoolExecutor.DiscardPolicy());
    timer.setRemoveOnCancelPolicy(true);
    timer.setKeepAliveTime(10, TimeUnit.SECONDS);
    timer.allowCoreThreadTimeOut(true);
    return timer;
  }

  private static Thread newThread(Runnable task) {
    Thread thread = new Thread(task, "zklock-shedlock");
    thread.setDaemon(true);
    return thread;
  }
}
