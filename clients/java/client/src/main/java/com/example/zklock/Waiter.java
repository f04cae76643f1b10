package com.example.zklock;

import java.time.Instant;
import java.util.Optional;

/** A place in a lock's queue. */
public record Waiter(boolean shared, String owner, Optional<Instant> since, int priority) {}
