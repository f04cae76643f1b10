package com.example.zklock.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import org.jspecify.annotations.Nullable;

/** The threads of one client. They are daemons, and each ends when it has been idle for a while. */
public final class Workers {
  private static final long IDLE_SECONDS = 10;

  private final Set<Thread> threads = ConcurrentHashMap.newKeySet();
  // A task that comes after close, such as a late release, gets a thread that ends with it.
  private final ThreadPoolExecutor pool = new ThreadPoolExecutor(
      0, Integer.MAX_VALUE, IDLE_SECONDS, SECONDS, new SynchronousQueue<>(), this::newThread,
      (task, closed) -> newThread(task).start());

  /** Runs a task at once, on a thread that has no other. */
  public void start(Runnable task) {
    pool.execute(task);
  }

  /** Lets the threads end, and waits for them until the deadline, which is a System.nanoTime. */
  public void close(long deadline) {
    pool.shutdown();
    for (Thread thread : threads) {
      join(thread, deadline);
    }
  }

  /** Waits for another thread to end. An interrupt does not end the wait, and is kept. */
  static void join(Thread thread, long deadline) {
    boolean interrupted = false;
    while (thread.isAlive() && !thread.equals(Thread.currentThread()) && deadline - System.nanoTime() > 0) {
      try {
        NANOSECONDS.timedJoin(thread, deadline - System.nanoTime());
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Returns a thread that has neither the thread-locals nor the class loader of whoever happens to start it. */
  static Thread daemon(@Nullable ThreadGroup group, Runnable task) {
    Thread thread = new Thread(group, task, "zklock", 0, false);
    thread.setDaemon(true);
    thread.setContextClassLoader(Workers.class.getClassLoader());
    return thread;
  }

  private Thread newThread(Runnable task) {
    threads.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
    Thread thread = daemon(null, task);
    threads.add(thread);
    return thread;
  }
}
