package com.example.zklock;

import java.time.Instant;
import java.util.Optional;

/**
 * Selects a page of holds.
 *
 * @param limit the most holds in the page, up to 1,000
 * @param cursor the {@link HistoryPage#nextCursor} of the page before
 * @param at selects the holds that lasted at this time
 */
public record HistoryQuery(int limit, Optional<String> cursor, Optional<Instant> at) {
  /** Selects the latest 100. */
  public static HistoryQuery latest() {
    return new HistoryQuery(100, Optional.empty(), Optional.empty());
  }

  public HistoryQuery withLimit(int most) {
    return new HistoryQuery(most, cursor, at);
  }

  public HistoryQuery withCursor(String next) {
    return new HistoryQuery(limit, Optional.of(next), at);
  }

  public HistoryQuery withAt(Instant time) {
    return new HistoryQuery(limit, cursor, Optional.of(time));
  }
}
