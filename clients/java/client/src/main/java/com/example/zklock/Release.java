package com.example.zklock;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.example.zklock.internal.Clock;
import java.time.Duration;
import java.util.Optional;

/** Ends one lease at the service. No interrupt disturbs it. */
final class Release {
  private static final int MAX_REASON_BYTES = 255;

  private final Replicas replicas;
  private final LeaseId id;
  private final Term term;
  private final LockOptions options;

  Release(Replicas replicas, LeaseId id, Term term, LockOptions options) {
    this.replicas = replicas;
    this.id = id;
    this.term = term;
    this.options = options;
  }

  /** Releases a lease that was held until now. {@code keep} is what is left of its keep. */
  void ofHeld(Ending ending, long keep) {
    LockException failure = send(Caller.undisturbed(Clock.FOREVER), ending, keep).orElse(null);
    if (failure instanceof NotHolderException gone) {
      // A lease that ran out during the release still covered the work.
      if (keep > 0 || replicas.clock.now() < term.deadline()) {
        LeaseLostException.Reason reason = gone.revoked() ? LeaseLostException.Reason.REVOKED : LeaseLostException.Reason.GONE;
        throw new LeaseLostException(id.name(), reason, gone);
      }
    } else if (failure instanceof UnavailableException && keep > 0) {
      String detail = "\"" + id.name() + "\" may not be kept, so its work may run again: " + failure.getMessage();
      throw new UnavailableException(failure.problem().withDetail(detail));
    } else if (failure instanceof UnavailableException) {
      String result = options.blockOn().isPresent() ? ", which will block it" : "";
      Log.warn("\"" + id.name() + "\" was not released, and is left to expire" + result, failure);
    } else if (failure != null) {
      throw failure;
    }
  }

  /** Gives up what may be left of a lost lease. If that fails, it expires. */
  void ofLost(Ending ending, long keep, LeaseLostException loss) {
    if (loss.reason() == LeaseLostException.Reason.GONE) {
      return;
    }
    // Where much of the lease may be left, this is worth the usual retries.
    boolean littleIsLeft = loss.reason() == LeaseLostException.Reason.NOT_RENEWED;
    send(littleIsLeft ? replicas.briefly() : Caller.undisturbed(Clock.FOREVER), ending, keep).ifPresent(loss::addSuppressed);
  }

  /** Does not let a long reason or a refused keep turn the release into an expiry. */
  private Optional<LockException> send(Caller caller, Ending ending, long keep) {
    Routes routes = new Routes(replicas);
    Ending plain = ending.withReason(cut(ending.reason(), MAX_REASON_BYTES)).withKeep(Duration.ZERO);
    Ending kept = plain.withKeep(ending.keep().orElse(wholeSeconds(keep)));
    Optional<LockException> failure = routes.tryDelete(caller, Requests.release(id.name(), id.token(), kept));
    if (keep == 0 || !(failure.orElse(null) instanceof InvalidRequestException)) {
      return failure;
    }
    routes.tryDelete(caller, Requests.release(id.name(), id.token(), plain));
    // What is left of a keep may be shorter than ZooKeeper's shortest session, which is nobody's mistake.
    return keep < term.ttl() ? Optional.empty() : failure;
  }

  /** Rounds up. */
  static Duration wholeSeconds(long nanos) {
    return Duration.ofSeconds((nanos + Clock.SECOND - 1) / Clock.SECOND);
  }

  /** Returns the whole characters that fit into so many bytes. Half of a surrogate pair becomes a question mark. */
  static String cut(String text, int maxBytes) {
    byte[] bytes = text.getBytes(UTF_8);
    int end = Math.min(bytes.length, maxBytes);
    while (end < bytes.length && (bytes[end] & 0xc0) == 0x80) {
      end--;
    }
    return new String(bytes, 0, end, UTF_8);
  }
}
