package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Request;
import com.example.zklock.internal.SimulatedClient;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/** Turns grants into leases that renew themselves. */
final class Leases implements SimulatedClient {
  /** A connection that has been idle for longer may have been closed by the other side. */
  private static final long CONNECTION_LIFE = 30 * Clock.SECOND;
  private static final long TIME_TO_CONNECT = 250 * Clock.MILLISECOND;

  private final Keeper keeper;
  private final Replicas replicas;
  private final Calls calls;
  private final KeepCheck keepCheck;
  private final String defaultOwner = hostName() + ":" + ProcessHandle.current().pid();
  private final AtomicReference<Exchange> connecting = new AtomicReference<>();

  Leases(Replicas replicas, Calls calls) {
    this.replicas = replicas;
    this.calls = calls;
    keeper = new Keeper(replicas);
    keepCheck = new KeepCheck(replicas);
  }

  Grant grant(Caller caller, String name, LockOptions options) throws InterruptedException {
    return new Acquisition(replicas, caller, name, options, defaultOwner).run();
  }

  Lease acquire(Caller caller, String name, LockOptions options) throws InterruptedException {
    Deadlocks.check(replicas, Checks.name(name), options);
    long waitEnds = replicas.clock.now() + Clock.nanos(options.maxWait());
    keepCheck.run(caller, name, options, options.owner().orElse(defaultOwner));
    Duration waitLeft = Duration.ofNanos(Math.max(0, waitEnds - replicas.clock.now()));
    Lease lease = new Lease(calls, replicas, keeper, grant(caller, name, options.withWait(waitLeft)), options);
    connectForRenewals();
    return lease;
  }

  /** Opens the connection for renewals before the work begins, which may use up the process's file descriptors. */
  private void connectForRenewals() {
    Exchange last = connecting.get();
    if (last != null && last.age() < CONNECTION_LIFE) {
      return;
    }
    Thread thread = Thread.currentThread();
    Request request = Request.health(Request.Purpose.RENEWAL);
    Exchange next = new Exchange(replicas, replicas.current(), request, over -> LockSupport.unpark(thread));
    if (connecting.compareAndSet(last, next)) {
      replicas.workers.start(next);
      Caller.awaitUndisturbed(next::isOver, TIME_TO_CONNECT);
      if (last != null) {
        last.hangUp();
      }
    }
  }

  void close() {
    keeper.close();
    Optional.ofNullable(connecting.get()).ifPresent(Exchange::hangUp);
  }

  @Override
  public int callsUnderWay() {
    return calls.count();
  }

  @Override
  public Map<Long, Long> renewAhead(long until) {
    return keeper.renewAhead(until);
  }

  @Override
  public void renewNow() {
    keeper.renewNow();
  }

  /** Asks Linux directly, because Java's way looks the name up, which can take seconds. */
  private static String hostName() {
    try {
      Path ofLinux = Path.of("/proc/sys/kernel/hostname");
      return Files.exists(ofLinux) ? Files.readAllLines(ofLinux).get(0) : InetAddress.getLocalHost().getHostName();
    } catch (IOException onlyALabel) {
      return "unknown";
    }
  }
}
