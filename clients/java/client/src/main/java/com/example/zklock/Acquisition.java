package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Request;
import com.example.zklock.internal.Slots;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The requests of one attempt to get a lock. A long wait is cut into slices, and each slice is one request. All have
 * the same Idempotency-Key, which gives them one place in the lock's queue and at most one grant.
 */
final class Acquisition {
  /** How long the service keeps a place between two requests, and so how long a waiter that dies holds others up. */
  static final long KEEP_PLACE = 10 * Clock.SECOND;
  /** How often a waiter asks while the process has no connection to spare for a request that waits. */
  static final long POLL_WITHOUT_SLOT = 2 * Clock.SECOND;

  /** A thousandth of a wait is deducted from the lease. After this many TTLs, that is nearly a quarter of it. */
  private static final int MAX_SLICE_IN_TTLS = 240;
  /** A request that fails after this long was waiting. One that fails sooner may never have begun to. */
  private static final long MIN_CUT_WAIT = Clock.SECOND;
  private static final String UNUSED = "the grant was not used";

  private final Replicas replicas;
  private final Routes routes;
  private final Caller caller;
  private final String name;
  private final LockOptions options;
  private final String owner;
  private final Retrier retrier;
  private final long waitEnds;
  /** For each name, the latest grant that was released unused. */
  private final Map<String, Grant> dropped = new HashMap<>();

  private String key = Requests.newKey();
  /** The service may be keeping a place for the key. */
  private boolean mayHavePlace;
  /** A request that kept no place may have been granted without our hearing of it. */
  private boolean mayHaveGrant;
  /** Why the latest request that was to wait did not. */
  private @Nullable UnavailableException notQueued;

  Acquisition(Replicas replicas, Caller caller, String name, LockOptions options, String defaultOwner) {
    if (Clock.nanos(options.stopMargin()) > Clock.nanos(options.ttl()) / 2) {
      throw new InvalidRequestException("a stop margin of " + options.stopMargin()
          + " leaves no time to renew a lease of " + options.ttl() + "; give at most half the TTL");
    }
    this.replicas = replicas;
    this.caller = caller;
    this.name = Checks.name(name);
    this.options = options;
    owner = options.owner().orElse(defaultOwner);
    routes = new Routes(replicas);
    retrier = new Retrier(replicas, caller);
    waitEnds = replicas.clock.now() + Clock.nanos(options.maxWait());
  }

  Grant run() throws InterruptedException {
    try (Slots.Ticket ticket = Slots.WAITS.request(name)) {
      Optional<Grant> grant = Optional.empty();
      while (grant.isEmpty()) {
        caller.throwIfStopped();
        grant = attempt(ticket);
      }
      return grant.get();
    } catch (InterruptedException | RuntimeException failure) {
      cleanUp(!(failure instanceof LockException));
      throw failure;
    }
  }

  /** Sends one request. Unless that ends the acquisition, it returns when it is time for the next. */
  private Optional<Grant> attempt(Slots.Ticket ticket) throws InterruptedException {
    long wait = ticket.hasSlot() ? Math.min(waitLeft(), slice()) : 0;
    long sent = replicas.clock.now();
    if (wait > 0) {
      notQueued = null;
    }
    try {
      return accept(ask(wait));
    } catch (HeldException | BlockedException taken) {
      // When the wait is over, it takes one more request to give up the place.
      if (waitLeft() == 0 && !mayHavePlace) {
        if (notQueued != null) {
          taken.addSuppressed(notQueued);
        }
        throw taken;
      }
      retrier.forgetFailures();
      if (wait == 0) {
        caller.await(ticket::hasSlot, Math.min(waitLeft(), POLL_WITHOUT_SLOT));
      } else {
        caller.sleep(Math.min(waitLeft(), Retrier.pollGap() - (replicas.clock.now() - sent)));
      }
    } catch (NotHolderException gone) {
      if (!gone.revoked()) {
        throw gone;
      }
      startAfresh(); // The key's grant was revoked before its answer reached us.
      retrier.failed(new UnavailableException(gone.problem()), waitLeft());
    } catch (UnavailableException failure) {
      boolean wasWaiting = wait > 0 && replicas.clock.now() - sent >= MIN_CUT_WAIT;
      if (wait > 0 && !wasWaiting) {
        notQueued = retrier.blame(failure);
      }
      if (wasWaiting && !NoAnswerException.is(NoAnswerException.Kind.SILENT, failure)) {
        // Something cut the wait, such as a proxy's timeout. Our turn may have come, so the pauses must not grow.
        retrier.forgetFailures();
      }
      retrier.failed(failure, waitLeft());
    }
    return Optional.empty();
  }

  /** A request that does not wait also gives up the place. */
  private Grant ask(long wait) throws InterruptedException {
    boolean hadPlace = mayHavePlace;
    if (wait > 0) {
      mayHavePlace = true;
    } else {
      mayHavePlace = false;
      mayHaveGrant = true;
    }
    try {
      return read(retrier.send(request(wait)));
    } catch (InvalidRequestException | DeniedException didNothing) {
      mayHavePlace = hadPlace;
      throw didNothing;
    } catch (HeldException | BlockedException taken) {
      mayHaveGrant = false;
      throw taken;
    }
  }

  /** Drops a grant that nobody wants any more, or that came too late to use. */
  private Optional<Grant> accept(Grant answer) throws InterruptedException {
    Grant grant = skipDropped(answer);
    if (!caller.mustStop() && grant.remaining().compareTo(options.stopMargin()) > 0) {
      return Optional.of(grant);
    }
    drop(grant);
    dropped.put(grant.name(), grant);
    startAfresh();
    Problem late = Problem.local("the grant arrived too late to use; try a longer TTL");
    retrier.failed(new UnavailableException(late), waitLeft());
    return Optional.empty();
  }

  /** Keeps a grant that was dropped from hiding how the last real hold ended. */
  private Grant skipDropped(Grant grant) {
    Grant unused = dropped.get(grant.name());
    if (unused != null && grant.previous().filter(hold -> hold.token() == unused.token()).isPresent()) {
      return grant.withPrevious(unused.previous());
    }
    return grant;
  }

  /** Releases a grant under which no work began. It must not block the lock, so any block that it left is cleared. */
  private void drop(Grant grant) {
    Request release = Requests.release(grant.name(), grant.token(), Ending.released().withReason(UNUSED));
    if (grant.holder().blockOn().isEmpty()) {
      routes.tryDelete(replicas.briefly(), release); // Failing this, it expires.
      return;
    }
    // A failure here needs an operator, so this is worth the usual retries.
    Caller patient = Caller.undisturbed(Clock.FOREVER);
    if (!(routes.tryDelete(patient, release).orElse(null) instanceof UnavailableException)) {
      routes.tryDelete(patient, Requests.clear(grant.name(), grant.token(), UNUSED)); // Mostly there is no block.
    }
  }

  /**
   * Follows an acquisition that failed. One more request, which neither waits nor keeps its place, removes the place,
   * and is the only way to learn the token of a grant whose answer was on its way. If no replica answers, both expire.
   */
  private void cleanUp(boolean wasStopped) {
    if (!mayHavePlace && !(mayHaveGrant && wasStopped)) {
      return;
    }
    Caller brief = replicas.briefly();
    int replica = replicas.current();
    // The extra attempt is for a single URL that has several replicas behind it.
    for (int attempts = 0; attempts <= replicas.count() && brief.timeLeft() > 0; attempts++) {
      int target = (replica + attempts) % replicas.count();
      try {
        drop(read(brief.complete(
            same -> replicas.send(same, target, request(0), replicas.settings.attemptTimeout()))));
        return;
      } catch (LockException refusal) {
        if (!(refusal instanceof UnavailableException)) {
          return;
        }
      }
    }
  }

  /** The service has neither a place nor a grant for a new key. */
  private void startAfresh() {
    key = Requests.newKey();
    mayHavePlace = false;
    mayHaveGrant = false;
  }

  private Request request(long wait) {
    return Requests.acquire(name, options, owner, key, wait, wait > 0 ? KEEP_PLACE : 0);
  }

  private Grant read(Exchange exchange) {
    return exchange.read(200, (json, sent) -> Answers.grant(json, replicas.clock, sent));
  }

  private long waitLeft() {
    return Math.max(0, waitEnds - replicas.clock.now());
  }

  private long slice() {
    long ttl = Math.min(Clock.nanos(options.ttl()), Settings.MAX_WAIT);
    return Math.min(replicas.settings.waitSlice(), ttl * MAX_SLICE_IN_TTLS);
  }
}
