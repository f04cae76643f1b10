package com.example.zklock.integration;

import com.example.zklock.LockClient;
import com.example.zklock.LockOptions;
import com.example.zklock.names.LockNames;
import java.time.Duration;
import java.util.UUID;
import org.springframework.integration.support.locks.ExpirableLockRegistry;
import org.springframework.integration.support.locks.RenewableLockRegistry;

/**
 * Spring Integration's locks, as leases that renew themselves. It also serves a {@code LockRegistryLeaderInitiator}.
 *
 * <p>The registry caches nothing, so any number of keys may pass through it. All locks for one key are the same lock.
 */
public final class ZklockRegistry
    implements ExpirableLockRegistry<RegistryLock>, RenewableLockRegistry<RegistryLock>, AutoCloseable {
  private final LockClient client;
  private final boolean ownsClient;
  private final LockNames names;
  private final LockOptions options;
  private final ThreadHolds holds = new ThreadHolds();

  /** Makes a client of its own from the {@code ZKLOCK_*} variables. */
  public ZklockRegistry() {
    this(LockClient.create(), true, "", LockOptions.defaults());
  }

  /** Makes a client of its own for replicas whose URLs are separated by commas. */
  public ZklockRegistry(String urls) {
    this(LockClient.create(urls), true, "", LockOptions.defaults());
  }

  /** Uses a client that the caller closes. */
  public ZklockRegistry(LockClient client) {
    this(client, "", LockOptions.defaults());
  }

  /**
   * Uses a client that the caller closes.
   *
   * @param prefix goes before every key, such as {@code billing/}
   * @param options give the TTL, the owner and the like
   */
  public ZklockRegistry(LockClient client, String prefix, LockOptions options) {
    this(client, false, prefix, options);
  }

  private ZklockRegistry(LockClient client, boolean ownsClient, String prefix, LockOptions options) {
    this.client = client;
    this.ownsClient = ownsClient;
    this.names = new LockNames(prefix);
    this.options = options;
  }

  /**
   * Returns the lock of a string, a UUID, a number or an enum's constant. Keys with the same text have the same lock.
   *
   * @throws IllegalArgumentException for another type, whose text might differ from one JVM to the next
   */
  @Override
  public RegistryLock obtain(Object lockKey) {
    return new RegistryLock(client, holds, names.of(textOf(lockKey)), options);
  }

  /**
   * Checks that the calling thread still holds the lock. The lease renews itself.
   *
   * @throws IllegalMonitorStateException if the thread has not locked it
   * @throws IllegalStateException if the lease is lost
   */
  @Override
  public void renewLock(Object lockKey) {
    renewLock(lockKey, Duration.ofNanos(1));
  }

  /** Is {@link #renewLock(Object)}, and also raises the lease's TTL. It never lowers it. */
  @Override
  public void renewLock(Object lockKey, Duration ttl) {
    obtain(lockKey).renew(ttl);
  }

  /** Has nothing to remove, since a lock that is not locked takes no memory. */
  @Override
  public void expireUnusedOlderThan(long age) {}

  /** Closes the client if the registry made it. Spring calls this by itself. */
  @Override
  public void close() {
    if (ownsClient) {
      client.close();
    }
  }

  private static String textOf(Object key) {
    if (key instanceof Enum<?> constant) {
      return constant.name();
    }
    if (key instanceof CharSequence || key instanceof UUID || key instanceof Number) {
      return key.toString();
    }
    throw new IllegalArgumentException("a lock's key cannot be a " + key.getClass().getName()
        + "; use a string, a UUID, a number or an enum, which is the same in every JVM");
  }
}
