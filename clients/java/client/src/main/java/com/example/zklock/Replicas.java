package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Request;
import com.example.zklock.internal.Slots;
import com.example.zklock.internal.Transport;
import com.example.zklock.internal.Workers;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** The replicas of one service, and single attempts on them. */
final class Replicas {
  /**
   * A request is left alone for this long before an interrupt hangs it up. Most are answered by then, and the rest
   * have arrived, so that the request that takes one back does not overtake it.
   */
  private static final long TIME_TO_ARRIVE = 250 * Clock.MILLISECOND;

  final Settings settings;
  final Transport transport;
  final Clock clock;
  final Workers workers = new Workers();
  /** Two clients with equal sets have the same locks. */
  final Set<String> identity;

  private final AtomicInteger current = new AtomicInteger();

  Replicas(Settings settings, Transport transport, Clock clock) {
    this.settings = settings;
    this.transport = transport;
    this.clock = clock;
    identity = Set.copyOf(settings.urls());
  }

  int count() {
    return settings.urls().size();
  }

  String url(int replica) {
    return settings.urls().get(replica);
  }

  /** Returns the replica to try first. */
  int current() {
    return current.get();
  }

  void prefer(int replica) {
    current.set(replica);
  }

  /** Moves on from a replica, unless another call has done so already. Returns the one after it. */
  int failOver(int replica) {
    int next = (replica + 1) % count();
    current.compareAndSet(replica, next);
    return next;
  }

  /** Returns a caller for tidying up, which has the time to try a second replica. */
  Caller briefly() {
    return Caller.undisturbed(settings.attemptTimeout() + Clock.SECOND);
  }

  Exchange start(int replica, Request request, Consumer<Exchange> whenOver) {
    Exchange exchange = new Exchange(this, replica, request, whenOver);
    workers.start(exchange);
    return exchange;
  }

  /** Starts an exchange that unparks the calling thread when it is over. */
  Exchange start(int replica, Request request) {
    Thread thread = Thread.currentThread();
    return start(replica, request, over -> LockSupport.unpark(thread));
  }

  /** Makes one attempt, and returns it when it is over or hung up. For a request that waits, the caller has a slot. */
  Exchange send(Caller caller, int replica, Request request, long timeout) throws InterruptedException {
    caller.throwIfStopped();
    if (request.maxWait() > 0 || request.purpose() == Request.Purpose.RENEWAL) {
      return exchange(caller, replica, request, timeout);
    }
    Slots slots = request.purpose() == Request.Purpose.RELEASE ? Slots.RELEASES : Slots.OTHERS;
    try (Slots.Ticket ticket = slots.request(request.name())) {
      if (!caller.await(ticket::hasSlot, Math.min(timeout, caller.timeLeft()))) {
        throw new NoAnswerException(
            NoAnswerException.Kind.NOT_SENT, url(replica), "too many requests are open for the limit on open files");
      }
      return exchange(caller, replica, request, timeout);
    }
  }

  private Exchange exchange(Caller caller, int replica, Request request, long timeout) throws InterruptedException {
    long limit = Math.min(request.maxWait() + timeout, caller.timeLeft());
    Exchange exchange = start(replica, request);
    try {
      Caller.awaitUndisturbed(exchange::isOver, Math.min(TIME_TO_ARRIVE, limit));
      if (request.maxWait() > timeout && count() > 1) {
        awaitWhileAlive(caller, exchange, limit, timeout);
      } else {
        caller.await(exchange::isOver, limit - exchange.age());
      }
      if (!exchange.isOver()) {
        // Whatever broke its connection, such as a firewall that lost its state, has probably broken the idle ones.
        transport.redial(exchange.sentNanoTime);
        exchange.hangUp();
      }
      return exchange;
    } catch (InterruptedException | RuntimeException stopped) {
      exchange.hangUp();
      Caller.awaitUndisturbed(exchange::isOver, timeout);
      throw stopped;
    }
  }

  /** Asks for /healthz during a wait. Otherwise a frozen replica would look like one on which our turn has not come. */
  private void awaitWhileAlive(Caller caller, Exchange waiting, long limit, long timeout) throws InterruptedException {
    while (!caller.await(waiting::isOver, Math.min(timeout, limit - waiting.age())) && waiting.age() < limit) {
      try (Slots.Ticket ticket = Slots.OTHERS.request("")) {
        caller.await(() -> ticket.hasSlot() || waiting.isOver(), timeout);
        if (ticket.hasSlot() && isSilent(caller, waiting, timeout)) {
          return;
        }
      }
    }
  }

  private boolean isSilent(Caller caller, Exchange waiting, long timeout) throws InterruptedException {
    Exchange probe = start(waiting.replica, Request.health(Request.Purpose.OTHER));
    try {
      if (caller.await(() -> probe.isOver() || waiting.isOver(), timeout)) {
        return false;
      }
      transport.redial(probe.sentNanoTime);
      return true;
    } finally {
      probe.hangUp();
    }
  }
}
