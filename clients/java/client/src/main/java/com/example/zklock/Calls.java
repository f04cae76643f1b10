package com.example.zklock;

import com.example.zklock.internal.Clock;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** The calls that are under way in one client, so that closing it can end them. */
final class Calls {
  private final Map<Object, Thread> threads = new ConcurrentHashMap<>();
  private volatile @Nullable Thread closer;

  <T> T interruptibly(Caller.Step<T> step) throws InterruptedException {
    return run(caller(true), step);
  }

  <T> T uninterruptibly(Caller.Step<T> step) {
    return caller(false).complete(caller -> run(caller, step));
  }

  int count() {
    return threads.size();
  }

  /** Makes every call throw, now and later. */
  void stop() {
    closer = Thread.currentThread();
    threads.values().forEach(LockSupport::unpark);
  }

  /** Waits for the calls to give up their places. The thread that has stopped them calls it. */
  void awaitEnd(long span) {
    Caller.awaitUndisturbed(threads::isEmpty, span);
  }

  private Caller caller(boolean interruptible) {
    return new Caller(interruptible, () -> closer != null, System.nanoTime() + Clock.FOREVER);
  }

  private <T> T run(Caller caller, Caller.Step<T> step) throws InterruptedException {
    Object call = new Object();
    threads.put(call, Thread.currentThread());
    try {
      caller.throwIfStopped();
      return step.run(caller);
    } finally {
      threads.remove(call);
      LockSupport.unpark(closer);
    }
  }
}
