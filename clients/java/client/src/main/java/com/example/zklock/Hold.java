package com.example.zklock;

import java.time.Instant;
import java.util.Optional;

/**
 * What a lock's history says of one grant.
 *
 * @param name the lock that it blocks, in the refusal of a request for several; otherwise it may be empty
 * @param reason the entry "reason" of its metadata
 * @param end empty while the hold lasts
 * @param clearedAt when the block that it left was cleared
 */
public record Hold(
    long token, String name, boolean shared, String owner, String principal, String reason,
    Optional<Instant> acquiredAt, Optional<BlockOn> blockOn, Optional<End> end, Optional<Instant> endedAt,
    String endReason, String endedBy, Optional<Instant> clearedAt, String clearReason, String clearedBy) {}
