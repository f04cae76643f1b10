package com.example.zklock;

/**
 * Work under a lock that has no result.
 *
 * @param <E> the checked exception that it may throw, beside InterruptedException
 */
@FunctionalInterface
public interface VoidWork<E extends Exception> {
  void run(Lease lease) throws E, InterruptedException;
}
