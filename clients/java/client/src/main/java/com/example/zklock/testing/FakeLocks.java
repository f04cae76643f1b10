package com.example.zklock.testing;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.example.zklock.internal.Clock;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The state and the rules of the fake service. Its monitor guards all of it, and is notified of every change. */
final class FakeLocks {
  private static final int HOLDS_PER_NAME = 1000;

  /** A place in the queues of all its names. */
  static final class Place {
    final Terms terms;
    final long since;
    /** The System.nanoTime at which it is given up, while no request waits in it. No jump costs a place. */
    Optional<Long> lapses = Optional.empty();

    Place(Terms terms, long since) {
      this.terms = terms;
      this.since = since;
    }
  }

  final FakeClock clock;

  private final Map<Long, FakeGrant> live = new LinkedHashMap<>();
  /** In the order in which they are served. */
  private final List<Place> places = new ArrayList<>();
  private final Map<String, FakeGrant> blocks = new HashMap<>();
  private final Map<String, Deque<FakeGrant>> histories = new HashMap<>();
  /** The threads of the requests that have seen the latest change, and wait for the next. */
  private final Set<Thread> resting = new HashSet<>();
  private long lastToken;

  FakeLocks(FakeClock clock) {
    this.clock = clock;
  }

  /** Ends what has run out. Every request starts with this. */
  synchronized void settle() {
    long now = clock.now();
    for (FakeGrant grant : live.values().stream().filter(each -> each.expires <= now).toList()) {
      remove(grant, "expired", "", grant.expires);
    }
    if (places.removeIf(place -> place.lapses.filter(time -> System.nanoTime() - time >= 0).isPresent())) {
      changed();
    }
  }

  /** Waits for a change, or until a time on the clock. */
  synchronized void awaitChange(long until) throws InterruptedException {
    long nextExpiry = live.values().stream().mapToLong(grant -> grant.expires).min().orElse(until);
    long span = Math.min(Math.min(until, nextExpiry) - clock.now(), Clock.SECOND); // A place may lapse too.
    resting.add(Thread.currentThread());
    try {
      NANOSECONDS.timedWait(this, span);
    } finally {
      resting.remove(Thread.currentThread());
    }
    settle();
  }

  synchronized int restingRequests() {
    return resting.size();
  }

  /** Returns the grant, or nothing if the wait ends first. */
  synchronized Optional<FakeGrant> acquire(Terms terms, long wait, long keepPlace) throws InterruptedException {
    for (FakeGrant earlier : live.values()) {
      if (earlier.terms.key().equals(terms.key())) {
        return Optional.of(renew(earlier.names.get(0), earlier.token, 0));
      }
    }
    long waitEnds = clock.now() + wait;
    Place place = takePlace(terms);
    try {
      while (true) {
        Optional<List<String>> names = terms.choices().stream().filter(choice -> mayHave(place, choice)).findFirst();
        if (names.isPresent()) {
          return Optional.of(grant(terms, names.get()));
        }
        if (clock.now() >= waitEnds) {
          place.lapses = Optional.of(System.nanoTime() + keepPlace);
          return Optional.empty();
        }
        awaitChange(waitEnds);
      }
    } finally {
      if (place.lapses.isEmpty() || keepPlace == 0) {
        places.remove(place);
      }
      changed();
    }
  }

  /** A TTL of 0 leaves it as it is. */
  synchronized FakeGrant renew(String name, long token, long ttl) {
    FakeGrant grant = find(name, token);
    if (grant.revoked || grant.hasEnded()) {
      throw Refusal.notHolder(grant.revoked);
    }
    Refusal.require(ttl == 0 || ttl >= grant.ttl, "a renewal may raise ttl_seconds, but not lower it");
    grant.ttl = Math.max(grant.ttl, ttl);
    grant.renew(clock.now());
    return grant;
  }

  synchronized void release(String name, long token, String end, String reason, long keep) {
    FakeGrant grant = find(name, token);
    if (keep == 0 || grant.revoked) {
      remove(grant, end, reason, clock.now());
    } else if (!grant.hasEnded()) {
      recordEnd(grant, end, reason, clock.now());
      grant.expires = clock.now() + keep;
      changed();
    }
  }

  synchronized FakeGrant revoke(String name, long token) {
    FakeGrant grant = find(name, token);
    grant.revoked = true;
    return grant;
  }

  synchronized void clear(String name, long token, String reason) {
    FakeGrant grant = blockOf(name).filter(each -> each.token == token).orElseThrow(() -> Refusal.notHolder(false));
    grant.cleared = clock.now();
    grant.clearReason = reason;
    grant.names.forEach(blocks::remove);
    changed();
  }

  synchronized long occupy(Terms terms) {
    settle();
    List<String> names = terms.choices().get(0);
    if (!holdersOf(names.get(0)).isEmpty() || blocks.containsKey(names.get(0))) {
      throw new IllegalStateException("\"" + names.get(0) + "\" is held or blocked, so it cannot be occupied");
    }
    FakeGrant grant = grant(terms, names);
    grant.expires = Clock.FOREVER;
    changed();
    return grant.token;
  }

  synchronized void free(String name) {
    FakeGrant occupant = holdersOf(name).stream().filter(FakeGrant::isOccupant).findAny()
        .orElseThrow(() -> new IllegalStateException("\"" + name + "\" is not occupied"));
    remove(occupant, "released", "", clock.now());
  }

  synchronized void lose(String name) {
    settle();
    List<FakeGrant> holders = holdersOf(name);
    if (holders.isEmpty()) {
      throw new IllegalStateException("nobody holds \"" + name + "\", so no lease can be lost");
    }
    holders.forEach(grant -> remove(grant, "expired", "", clock.now()));
  }

  /** Takes, by token, when a client will last have renewed each lease during a jump. */
  synchronized void renewAhead(Map<Long, Long> lastRenewals) {
    for (FakeGrant grant : live.values()) {
      Long last = lastRenewals.get(grant.token);
      if (last != null && !grant.revoked && !grant.hasEnded()) {
        grant.expires = Math.max(grant.expires, last + grant.ttl);
      }
    }
  }

  /** With waiters, it stops just before the next expiry, for waits that end first, and then at it, for the next holder. */
  synchronized void jumpTowards(long end) {
    long expiry = live.values().stream().mapToLong(grant -> grant.expires).min().orElse(Clock.FOREVER);
    long stop = clock.now() < expiry - 1 ? expiry - 1 : expiry;
    clock.jumpTo(places.isEmpty() ? end : Math.min(stop, end));
    settle();
    changed();
  }

  synchronized List<FakeGrant> holdersOf(String name) {
    return live.values().stream().filter(grant -> grant.names.contains(name)).toList();
  }

  synchronized List<Place> waitersOf(String name) {
    return places.stream().filter(place -> place.terms.wants(name)).toList();
  }

  synchronized Optional<FakeGrant> blockOf(String name) {
    return Optional.ofNullable(blocks.get(name));
  }

  /** Returns the recorded holds, newest first. */
  synchronized List<FakeGrant> historyOf(String name) {
    return List.copyOf(histories.getOrDefault(name, new ArrayDeque<>()));
  }

  synchronized Set<String> namesInUse() {
    Set<String> names = new TreeSet<>(blocks.keySet());
    live.values().forEach(grant -> names.addAll(grant.names));
    places.forEach(place -> place.terms.choices().forEach(names::addAll));
    return names;
  }

  synchronized int leaseCount() {
    return live.size();
  }

  synchronized int waiterCount() {
    return places.size();
  }

  private void changed() {
    resting.clear();
    notifyAll();
  }

  private Place takePlace(Terms terms) {
    for (Place kept : places) {
      if (kept.terms.key().equals(terms.key())) {
        kept.lapses = Optional.empty();
        return kept;
      }
    }
    Place place = new Place(terms, clock.now());
    int ahead = (int) places.stream().filter(other -> other.terms.priority() >= terms.priority()).count();
    places.add(ahead, place);
    changed();
    return place;
  }

  /** A request may have a name if there would be room for it, its holders and all who are ahead in its queue. */
  private boolean mayHave(Place place, List<String> names) {
    for (String name : names) {
      List<Terms> together = new ArrayList<>(List.of(place.terms));
      holdersOf(name).forEach(grant -> together.add(grant.terms));
      waitersOf(name).stream().takeWhile(other -> !other.equals(place)).forEach(other -> together.add(other.terms));
      if (blocks.containsKey(name) || together.stream().anyMatch(terms -> terms.allowedHolders() < together.size())) {
        return false;
      }
    }
    return true;
  }

  private FakeGrant grant(Terms terms, List<String> names) {
    lastToken++;
    FakeGrant grant = new FakeGrant(lastToken, terms, names, terms.maxHolders() > 0 ? freeSlot(names.get(0)) : -1, clock.now());
    live.put(grant.token, grant);
    if (terms.history()) {
      names.forEach(name -> addToHistory(name, grant));
    }
    return grant;
  }

  private int freeSlot(String name) {
    Set<Integer> taken = holdersOf(name).stream().map(grant -> grant.slot).collect(Collectors.toSet());
    return IntStream.rangeClosed(0, taken.size()).filter(slot -> !taken.contains(slot)).findFirst().orElseThrow();
  }

  private void addToHistory(String name, FakeGrant grant) {
    Deque<FakeGrant> history = histories.computeIfAbsent(name, first -> new ArrayDeque<>());
    history.addFirst(grant);
    if (history.size() > HOLDS_PER_NAME) {
      history.removeLast();
    }
  }

  private FakeGrant find(String name, long token) {
    FakeGrant grant = live.get(token);
    if (grant == null || !grant.names.contains(name)) {
      throw Refusal.notHolder(false);
    }
    return grant;
  }

  private void remove(FakeGrant grant, String end, String reason, long time) {
    if (!grant.hasEnded()) {
      recordEnd(grant, end, reason, time);
    }
    live.remove(grant.token);
    changed();
  }

  private void recordEnd(FakeGrant grant, String end, String reason, long time) {
    grant.end = end;
    grant.endReason = reason;
    grant.ended = time;
    if (grant.blocks()) {
      grant.names.forEach(name -> blocks.put(name, grant));
    }
  }
}
