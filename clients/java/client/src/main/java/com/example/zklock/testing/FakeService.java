package com.example.zklock.testing;

import com.example.zklock.ClientBuilder;
import com.example.zklock.LockClient;
import com.example.zklock.internal.SimulatedClient;
import com.example.zklock.internal.Transport;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A lock service in memory, beneath real clients. It opens no socket, and reads no ZKLOCK_* variable. Its clock runs at
 * real speed, and can jump. It has no API keys and no quotas.
 *
 * <pre>{@code
 * try (FakeService service = new FakeService()) {
 *   service.occupy("report", "another host");
 *   assertThrows(HeldException.class, () -> service.client().acquire("report"));
 * }
 * }</pre>
 */
public final class FakeService implements AutoCloseable {
  private static final AtomicLong SERVICES = new AtomicLong();
  private static final Duration MAX_SKIPPED = Duration.ofDays(20 * 365);
  /** Only clients that never stop calling make a jump wait this long. */
  private static final Duration TIME_TO_REST = Duration.ofSeconds(10);

  private final String url = "http://fake-" + SERVICES.incrementAndGet() + ".invalid";
  private final FakeClock clock = new FakeClock();
  private final FakeLocks locks = new FakeLocks(clock);
  private final List<LockClient> clients = new CopyOnWriteArrayList<>();
  private final List<SimulatedClient> simulated = new CopyOnWriteArrayList<>();
  /** Jumps take turns by it, since each lets go of the monitor of the locks while it waits. */
  private final Object jumping = new Object();
  private Duration skipped = Duration.ZERO;

  /** Returns a new client of this service. */
  public LockClient client() {
    LockClient client = ClientBuilder.simulated(url, routes(), clock, simulated::add);
    clients.add(client);
    return client;
  }

  /**
   * Makes somebody else hold a lock until {@link #free}, and returns that holder's token.
   *
   * @throws IllegalStateException if the lock is not free
   */
  public long occupy(String name, String owner) {
    return locks.occupy(Terms.ofOccupant(name, owner));
  }

  /**
   * Ends what {@link #occupy} began.
   *
   * @throws IllegalStateException if the lock is not occupied
   */
  public void free(String name) {
    locks.free(Terms.name(name));
  }

  /**
   * Ends the leases on a name as expired. When it returns, their checks fail, and their work has been told to stop.
   *
   * @throws IllegalStateException if there is none
   */
  public void lose(String name) {
    locks.lose(Terms.name(name));
    simulated.forEach(SimulatedClient::renewNow);
  }

  /**
   * Makes the clock of the service and its clients jump. When it returns, bare grants have expired, keeps are over and
   * max holds have struck. Waits end or are granted in the order of time. Leases that a client renews stay held,
   * however far it jumps.
   */
  public void advance(Duration span) {
    synchronized (jumping) {
      if (span.isNegative() || span.compareTo(MAX_SKIPPED.minus(skipped)) > 0) {
        throw new IllegalArgumentException("the clock cannot jump by " + span + "; it goes forward, by 20 years in all");
      }
      skipped = skipped.plus(span);
      clock.stop();
      try {
        jumpTo(clock.now() + span.toNanos());
      } finally {
        clock.resume();
      }
    }
    simulated.forEach(SimulatedClient::renewNow);
  }

  private void jumpTo(long end) {
    synchronized (locks) {
      do {
        renewAhead(end);
        locks.jumpTowards(end);
      } while (clock.now() < end);
      awaitRest();
    }
  }

  /** Repeats if a call has begun meanwhile, since a lease that is being released is no longer renewed. */
  private void renewAhead(long end) {
    boolean rested;
    do {
      rested = awaitRest();
      simulated.forEach(client -> locks.renewAhead(client.renewAhead(end)));
    } while (rested && !isAtRest());
  }

  /** Tells whether every call has come to return or wait in the service. A grant on its way in a jump would expire. */
  private boolean awaitRest() {
    long deadline = System.nanoTime() + TIME_TO_REST.toNanos();
    boolean interrupted = false;
    while (!isAtRest() && deadline - System.nanoTime() > 0) {
      try {
        locks.wait(1);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return deadline - System.nanoTime() > 0;
  }

  private boolean isAtRest() {
    return simulated.stream().mapToInt(SimulatedClient::callsUnderWay).sum() <= locks.restingRequests();
  }

  /** Closes every client. */
  @Override
  public void close() {
    clients.forEach(LockClient::close);
  }

  Transport routes() {
    return new FakeRoutes(locks);
  }
}
