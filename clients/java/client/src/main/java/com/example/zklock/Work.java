package com.example.zklock;

import org.jspecify.annotations.Nullable;

/**
 * Work under a lock that has a result.
 *
 * @param <E> the checked exception that it may throw, beside InterruptedException
 */
@FunctionalInterface
public interface Work<T extends @Nullable Object, E extends Exception> {
  T run(Lease lease) throws E, InterruptedException;
}
