package com.example.zklock;

import com.example.zklock.internal.Clock;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** The calls that are under way in one client, so that closing it can end them. */
final class Calls {
  private final Map<Object, Thread> threads = new ConcurrentHashMap<>();
  private final Set<Thread> closers = ConcurrentHashMap.newKeySet();
  private volatile boolean stopped;

  <T> T interruptibly(Caller.Step<T> step) throws InterruptedException {
    return run(caller(true), step);
  }

  <T> T uninterruptibly(Caller.Step<T> step) {
    return caller(false).complete(caller -> run(caller, step));
  }

  /** Runs a release, which counts as a call and works after {@link #stop} too. */
  void unstoppably(Runnable release) {
    Object call = begin();
    try {
      release.run();
    } finally {
      end(call);
    }
  }

  int count() {
    return threads.size();
  }

  /** Makes every call throw, now and later. */
  void stop() {
    stopped = true;
    threads.values().forEach(LockSupport::unpark);
  }

  /** Waits for the calls to give up their places. */
  void awaitEnd(long span) {
    closers.add(Thread.currentThread());
    Caller.awaitUndisturbed(threads::isEmpty, span);
    closers.remove(Thread.currentThread());
  }

  private Caller caller(boolean interruptible) {
    return new Caller(interruptible, () -> stopped, System.nanoTime() + Clock.FOREVER);
  }

  private <T> T run(Caller caller, Caller.Step<T> step) throws InterruptedException {
    Object call = begin();
    try {
      caller.throwIfStopped();
      return step.run(caller);
    } finally {
      end(call);
    }
  }

  private Object begin() {
    Object call = new Object();
    threads.put(call, Thread.currentThread());
    return call;
  }

  private void end(Object call) {
    threads.remove(call);
    closers.forEach(LockSupport::unpark);
  }
}
