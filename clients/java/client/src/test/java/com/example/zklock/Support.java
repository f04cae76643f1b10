package com.example.zklock;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.internal.SystemClock;
import com.example.zklock.internal.Transport;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** Ways to wait that do not depend on the machine's speed. */
final class Support {
  /** Nothing that works takes this long. */
  static final Duration PATIENCE = Duration.ofMinutes(2);
  /** A lease that no pause of the machine can cost. */
  static final LockOptions LONG = LockOptions.defaults().withTtl(Duration.ofHours(1));
  static final LockOptions WAITING = LONG.withWait(LockOptions.FOREVER);

  /** A task on a thread of its own. */
  record Task<T>(Thread thread, FutureTask<T> future) {
    T result() throws Exception {
      return future.get(PATIENCE.toSeconds(), SECONDS);
    }

    Throwable failure() {
      return requireNonNull(assertThrows(ExecutionException.class, this::result).getCause());
    }
  }

  private Support() {}

  static <T> Task<T> inThread(Callable<T> body) {
    FutureTask<T> future = new FutureTask<>(body);
    Thread thread = new Thread(future);
    thread.setDaemon(true);
    thread.start();
    return new Task<>(thread, future);
  }

  static void eventually(Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    while (!condition.call()) {
      assertTrue(deadline - System.nanoTime() > 0, "it never came about");
      Thread.sleep(5);
    }
  }

  static void assertContains(String part, @Nullable String text) {
    assertTrue(text != null && text.contains(part), text);
  }

  /** Waits to be interrupted. */
  static void hang() throws InterruptedException {
    new CountDownLatch(1).await();
  }

  static List<End> ends(LockClient locks, String name) throws InterruptedException {
    return locks.history(name).holds().stream().map(hold -> hold.end().orElseThrow()).toList();
  }

  /** Returns a client that no pause of the machine makes give up on a request. */
  static LockClient patientClient(Transport transport, String... urls) {
    long patience = PATIENCE.toNanos();
    return new LockClient(new Settings(List.of(urls), patience, patience, Settings.WAIT_SLICE), transport, new SystemClock());
  }
}
