package com.example.zklock;

import java.util.concurrent.locks.ReadWriteLock;

/**
 * A shared and an exclusive lock on one name. A writer may take the read lock too, and then others stay out until it
 * has unlocked both. A reader that asks for the write lock gets {@link DeadlockException}, or false from tryLock.
 */
public interface FencedReadWriteLock extends ReadWriteLock {
  @Override
  FencedLock readLock();

  @Override
  FencedLock writeLock();
}
