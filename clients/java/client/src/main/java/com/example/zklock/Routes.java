package com.example.zklock;

import com.example.zklock.internal.Fields;
import com.example.zklock.internal.Request;
import com.example.zklock.internal.Response;
import com.example.zklock.internal.Slots;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The calls that are one request, repeated until it has a definite answer, or a plain series of such. */
final class Routes {
  static final int MAX_RENEWALS = 1000;

  private final Replicas replicas;

  Routes(Replicas replicas) {
    this.replicas = replicas;
  }

  <T> T fetch(Caller caller, Request request, int status, Function<Fields, T> reader) throws InterruptedException {
    return Retrier.fetch(replicas, caller, request, status, (json, sent) -> reader.apply(json));
  }

  Grant renew(Caller caller, String name, long token, long ttl) throws InterruptedException {
    Request request = Requests.renew(name, token, ttl);
    return Retrier.fetch(replicas, caller, request, 200, (json, sent) -> Answers.grant(json, replicas.clock, sent));
  }

  /** Retries only while no lease has a definite result, since those that were renewed would run out meanwhile. */
  List<Renewal> renewMany(Caller caller, List<LeaseId> leases) throws InterruptedException {
    if (leases.size() > MAX_RENEWALS) {
      throw new InvalidRequestException("there are " + leases.size() + " leases; renew at most 1000 in one call");
    }
    if (leases.isEmpty()) {
      return List.of();
    }
    Request request = Requests.renewMany(leases);
    Retrier retrier = new Retrier(replicas, caller);
    while (true) {
      try {
        List<Renewal> renewals =
            retrier.send(request).read(200, (json, sent) -> Answers.renewals(json, leases, replicas.clock, sent));
        if (renewals.stream().allMatch(each -> each.failure().orElse(null) instanceof UnavailableException)) {
          throw renewals.get(0).failure().orElseThrow();
        }
        return renewals;
      } catch (UnavailableException failure) {
        retrier.failed(failure, 0);
      }
    }
  }

  /**
   * Sends a release or a clearing. Its key makes the repeat of one that worked succeed too, but only for some seconds,
   * so this also keeps track of its own repeats. A lease that is kept is still there for a repeat to find.
   */
  Response delete(Caller caller, Request request) throws InterruptedException {
    boolean mayHaveWorked = false;
    Retrier retrier = new Retrier(replicas, caller);
    while (true) {
      try {
        return retrier.send(request).expect(204);
      } catch (NotHolderException gone) {
        if (mayHaveWorked && !request.query().containsKey("keep_seconds")) {
          return new Response(204, "", "");
        }
        throw gone;
      } catch (UnavailableException failure) {
        mayHaveWorked |= !hadNoEffect(failure);
        retrier.failed(failure, 0);
      }
    }
  }

  /** Is {@link #delete} for a caller that is not interruptible. It returns the failure, if any. */
  Optional<LockException> tryDelete(Caller caller, Request request) {
    try {
      caller.complete(same -> delete(same, request));
      return Optional.empty();
    } catch (LockException failure) {
      return Optional.of(failure);
    }
  }

  private static boolean hadNoEffect(UnavailableException failure) {
    return failure.status() == 429
        || NoAnswerException.is(NoAnswerException.Kind.NOT_SENT, failure)
        || NoAnswerException.is(NoAnswerException.Kind.UNTRUSTED, failure);
  }

  LockState inspect(Caller caller, String name) throws InterruptedException {
    return fetch(caller, Requests.inspect(name), 200, Answers::state);
  }

  /** Returns the first state that has another version. */
  LockState watch(Caller caller, String name, String version) throws InterruptedException {
    Request request = Requests.watch(name, version, replicas.settings.waitSlice());
    try (Slots.Ticket ticket = Slots.WAITS.request(name)) {
      while (true) {
        long started = System.nanoTime();
        LockState state = ticket.hasSlot() ? watchOnce(caller, request) : inspect(caller, name);
        if (!state.version().equals(version)) {
          return state;
        }
        caller.await(ticket::hasSlot, Acquisition.POLL_WITHOUT_SLOT);
        caller.sleep(Math.min(request.maxWait(), Retrier.pollGap()) - (System.nanoTime() - started));
      }
    }
  }

  private LockState watchOnce(Caller caller, Request request) throws InterruptedException {
    int replica = replicas.current();
    try {
      Exchange exchange = replicas.send(caller, replica, request, replicas.settings.attemptTimeout());
      return exchange.read(200, (json, sent) -> Answers.state(json));
    } catch (UnavailableException failure) {
      // A read that does not wait shows whether the service is there, or a proxy merely cuts every long request.
      replicas.failOver(replica);
      return inspect(caller, request.name());
    }
  }
}
