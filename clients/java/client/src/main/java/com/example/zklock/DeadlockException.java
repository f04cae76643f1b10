package com.example.zklock;

import java.util.List;

/** The calling thread itself holds the lock, so waiting could never end. */
public final class DeadlockException extends HeldException {
  DeadlockException(String name, List<Holder> holders) {
    super(Problem.local("this thread already holds \"" + name + "\", so it could only wait for itself"), holders);
  }
}
