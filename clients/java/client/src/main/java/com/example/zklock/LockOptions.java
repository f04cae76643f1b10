package com.example.zklock;

import static java.util.Objects.requireNonNull;

import com.example.zklock.internal.Clock;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The terms of an acquisition. They are immutable, so each {@code with} method returns a copy. */
public final class LockOptions {
  /** A wait that never ends. */
  public static final Duration FOREVER = Duration.ofNanos(Long.MAX_VALUE);

  private static final LockOptions DEFAULTS = new LockOptions(new Values());

  private final Values values;

  private LockOptions(Values values) {
    this.values = values;
  }

  /** Tries once for an exclusive lock with a TTL of 10 s. */
  public static LockOptions defaults() {
    return DEFAULTS;
  }

  /** Is short for {@code defaults().withWait(wait)}. */
  public static LockOptions waiting(Duration wait) {
    return DEFAULTS.withWait(wait);
  }

  /** Sets how long the lease lasts without a renewal, from 1 s to 7 days. */
  public LockOptions withTtl(Duration ttl) {
    return with(copy -> copy.ttl = Checks.positive("the TTL", ttl));
  }

  /** Sets how long to queue for the lock. It may be {@link #FOREVER}. */
  public LockOptions withWait(Duration wait) {
    return with(copy -> copy.maxWait = Checks.notNegative("the wait", wait));
  }

  /** Asks to hold the lock together with other shared holders. */
  public LockOptions withShared(boolean shared) {
    return with(copy -> copy.shared = shared);
  }

  /** Makes the lock a semaphore of 1 to 10,000 shared holders, each with a slot of its own. 0 undoes that. */
  public LockOptions withMaxHolders(int maxHolders) {
    return with(copy -> copy.maxHolders = maxHolders);
  }

  /** Adds up to 15 names. All are granted at once with one token, or none is. */
  public LockOptions withAlso(String... names) {
    return with(copy -> copy.also = Stream.of(names).map(Checks::name).toList());
  }

  /** Gives up to 63 other names, any of which will do instead. {@link Lease#name} says which was granted. */
  public LockOptions withOr(String... names) {
    return with(copy -> copy.or = Stream.of(names).map(Checks::name).toList());
  }

  /** Sets the rank in the queue, from -100 to 100. A higher one goes first, so a low one can wait for ever. */
  public LockOptions withPriority(int priority) {
    return with(copy -> copy.priority = priority);
  }

  /** Sets a label for people. The default is "host:pid". */
  public LockOptions withOwner(String owner) {
    return with(copy -> copy.owner = Checks.text("the owner", owner));
  }

  /** Sets texts that are shown to whoever inspects the lock. */
  public LockOptions withMetadata(Map<String, String> metadata) {
    Map<String, String> checked = new TreeMap<>();
    metadata.forEach((key, value) -> checked.put(Checks.text("a key", key), Checks.text("the metadata", value)));
    return with(copy -> copy.metadata = Collections.unmodifiableMap(checked));
  }

  /**
   * Sets the time that the work needs to stop. A lease that cannot be renewed is lost this long before it ends. The
   * default is a fifth of the TTL, and the most is half.
   */
  public LockOptions withStopMargin(Duration margin) {
    return with(copy -> copy.stopMargin = Checks.notNegative("the stop margin", margin));
  }

  /**
   * Renews often enough for the work to survive an outage of this length. It has no effect unless 99% of the TTL is at
   * least 2 s more than the outage and the stop margin together.
   */
  public LockOptions withRideOut(Duration outage) {
    return with(copy -> copy.rideOut = Checks.notNegative("the outage to ride out", outage));
  }

  /** Records the hold and how it ends, and gives an exclusive one {@link Lease#previous}. */
  public LockOptions withHistory(boolean history) {
    return with(copy -> copy.history = history);
  }

  /** Leaves the lock blocked for everybody if the hold ends that way. It implies history. */
  public LockOptions withBlockOn(BlockOn blockOn) {
    return with(copy -> copy.blockOn = requireNonNull(blockOn));
  }

  /** After a success, leaves the lock taken until this long after the grant, up to 7 days. Zero undoes that. */
  public LockOptions withKeep(Duration keep) {
    return with(copy -> copy.keep = Checks.keep(keep));
  }

  /** Loses the lease this long after the grant, so that work that hangs cannot keep the lock for ever. */
  public LockOptions withMaxHold(Duration maxHold) {
    return with(copy -> copy.maxHold = Checks.positive("the max hold", maxHold));
  }

  public Duration ttl() {
    return values.ttl;
  }

  public Duration maxWait() {
    return values.maxWait;
  }

  /** Tells whether the lock is shared, as a semaphore also is. */
  public boolean shared() {
    return values.shared || values.maxHolders != 0;
  }

  public int maxHolders() {
    return values.maxHolders;
  }

  public List<String> also() {
    return values.also;
  }

  public List<String> or() {
    return values.or;
  }

  public int priority() {
    return values.priority;
  }

  public Optional<String> owner() {
    return Optional.of(values.owner).filter(owner -> !owner.isEmpty());
  }

  public Map<String, String> metadata() {
    return values.metadata;
  }

  public Duration stopMargin() {
    return values.stopMargin == null ? Duration.ofNanos(Clock.nanos(values.ttl) / 5) : values.stopMargin;
  }

  public Duration rideOut() {
    return values.rideOut;
  }

  /** Tells whether the hold is recorded, as one that may block also is. */
  public boolean history() {
    return values.history || values.blockOn != null;
  }

  public Optional<BlockOn> blockOn() {
    return Optional.ofNullable(values.blockOn);
  }

  public Duration keep() {
    return values.keep;
  }

  public Duration maxHold() {
    return values.maxHold;
  }

  private LockOptions with(Consumer<Values> change) {
    Values copy = values.copy();
    change.accept(copy);
    return new LockOptions(copy);
  }

  private static final class Values implements Cloneable {
    Duration ttl = Duration.ofSeconds(10);
    Duration maxWait = Duration.ZERO;
    boolean shared;
    int maxHolders;
    List<String> also = List.of();
    List<String> or = List.of();
    int priority;
    String owner = "";
    Map<String, String> metadata = Map.of();
    @Nullable Duration stopMargin;
    Duration rideOut = Duration.ZERO;
    boolean history;
    @Nullable BlockOn blockOn;
    Duration keep = Duration.ZERO;
    Duration maxHold = FOREVER;

    Values copy() {
      try {
        return (Values) clone();
      } catch (CloneNotSupportedException impossible) {
        throw new AssertionError(impossible);
      }
    }
  }
}
