package com.example.zklock;

import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a release says about its hold. It is immutable. */
public final class Ending {
  private final End end;
  private final String reason;
  private final @Nullable Duration keep;

  private Ending(End end, String reason, @Nullable Duration keep) {
    this.end = end;
    this.reason = reason;
    this.keep = keep;
  }

  /** The work is complete. */
  public static Ending released() {
    return new Ending(End.RELEASED, "", null);
  }

  /** The work is not complete. */
  public static Ending failed() {
    return new Ending(End.FAILED, "", null);
  }

  /** The caller is not the holder. */
  public static Ending forced() {
    return new Ending(End.FORCED, "", null);
  }

  /** Adds up to 255 bytes for the history and the service's audit line. */
  public Ending withReason(String text) {
    return new Ending(end, Checks.text("the reason", text), keep);
  }

  /** Leaves the lock taken for this long from the release, up to 7 days. It goes only with {@link #released}. */
  public Ending withKeep(Duration span) {
    if (end != End.RELEASED && !span.isZero()) {
      throw new InvalidRequestException("only a hold that ends as released can be kept");
    }
    return new Ending(end, reason, Checks.keep(span));
  }

  public End end() {
    return end;
  }

  public String reason() {
    return reason;
  }

  public Optional<Duration> keep() {
    return Optional.ofNullable(keep);
  }
}
