package com.example.zklock;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * A grant that has not ended. Its times come from other machines' clocks, and are only for display.
 *
 * @param name the lock that it has, in the refusal of a request for several; otherwise it may be empty
 * @param names all the names of a grant of several
 * @param maxHolders the size of the semaphore, or 0
 * @param slot a number from 0 that no other holder of the semaphore has
 * @param finished whether the work is done, and a keep has left the lock taken
 */
public record Holder(
    long token, String name, List<String> names, boolean shared, String owner, Map<String, String> metadata,
    String principal, Duration ttl, Optional<Instant> acquiredAt, Optional<Instant> renewedAt,
    Optional<Instant> expiresAt, int maxHolders, OptionalInt slot, boolean revoked, boolean finished,
    boolean history, Optional<BlockOn> blockOn) {}
