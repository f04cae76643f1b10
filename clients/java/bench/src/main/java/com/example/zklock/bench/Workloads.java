package com.example.zklock.bench;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** The workloads that both sides run. A job is one acquire and one release. */
final class Workloads {
  static final int JOB_THREADS = 64;
  static final int RIVALS = 8;

  private static final Duration IDLE_PAUSE = Duration.ofMillis(10);
  private static final AtomicLong NEXT_NAME = new AtomicLong();

  private interface Job {
    void run(int thread) throws Exception;
  }

  private Workloads() {}

  /** Returns jobs a second, when each thread has a name of its own. */
  static double jobsOnOwnNames(Locker locker, Duration length) throws Exception {
    return perSecond(JOB_THREADS, length, thread -> locker.lock("own-" + thread).close());
  }

  /** Returns jobs a second, when each job has a new name. */
  static double jobsOnNewNames(Locker locker, Duration length) throws Exception {
    return perSecond(JOB_THREADS, length, thread -> locker.lock("new-" + NEXT_NAME.incrementAndGet()).close());
  }

  /** Returns hand-overs a second, when all threads want one lock. A thread that follows itself does not count. */
  static double handOvers(Locker locker, Duration length) throws Exception {
    AtomicInteger lastHolder = new AtomicInteger(-1);
    AtomicLong handOvers = new AtomicLong();
    AtomicLong jobs = new AtomicLong();
    double jobsPerSecond = perSecond(RIVALS, length, thread -> {
      AutoCloseable held = locker.lock("contended");
      jobs.incrementAndGet();
      if (lastHolder.getAndSet(thread) != thread) {
        handOvers.incrementAndGet();
      }
      held.close();
    });
    return jobsPerSecond * handOvers.get() / jobs.get();
  }

  /** Returns the median milliseconds for one acquire, when nothing else goes on. */
  static double idleAcquire(Locker locker, Duration length) throws Exception {
    List<Double> times = new ArrayList<>();
    long start = System.nanoTime();
    do {
      Thread.sleep(IDLE_PAUSE.toMillis());
      long asked = System.nanoTime();
      AutoCloseable held = locker.lock("idle");
      times.add((System.nanoTime() - asked) / 1e6);
      held.close();
    } while (System.nanoTime() - start < length.toNanos());
    return median(times);
  }

  static double median(List<Double> values) {
    List<Double> sorted = values.stream().sorted().toList();
    return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
  }

  /** Repeats a job on several threads. The time includes the last jobs, and any failure ends the benchmark. */
  private static double perSecond(int threads, Duration length, Job job) throws Exception {
    long start = System.nanoTime();
    List<Callable<Long>> workers = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      int thread = i;
      workers.add(() -> {
        long jobs = 0;
        do {
          job.run(thread);
          jobs++;
        } while (System.nanoTime() - start < length.toNanos());
        return jobs;
      });
    }
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      long jobs = 0;
      for (Future<Long> worker : pool.invokeAll(workers)) {
        jobs += worker.get();
      }
      return jobs / ((System.nanoTime() - start) / 1e9);
    } finally {
      pool.shutdownNow();
    }
  }
}
