package com.example.zklock.internal;

import static java.util.Objects.requireNonNull;

import java.net.ConnectException;
import java.net.http.HttpClient;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One HttpClient, with a way to close it. Java 17 has none, but a client closes its connections when its selector
 * thread is interrupted. That thread is found by the group that it inherits from the thread that builds the client.
 */
final class Connections {
  private static final ThreadGroup SELECTORS = new ThreadGroup("zklock");
  private static final long PATIENCE = 5 * Clock.SECOND;

  private final List<Thread> selectors;
  /** It is dropped on closing. From Java 21, the JDK would otherwise pin our class loader for as long as we have it. */
  private @Nullable HttpClient http;
  private int requests;
  private boolean retired;

  private Connections(HttpClient http, List<Thread> selectors) {
    this.http = http;
    this.selectors = selectors;
  }

  /** Builds a client. It fails if the process has no file descriptor left. */
  static synchronized Connections open(HttpClient.Builder builder) throws ConnectException {
    List<Thread> earlier = threadsOfGroup();
    AtomicReference<HttpClient> built = new AtomicReference<>();
    AtomicReference<Throwable> failure = new AtomicReference<>();
    Thread thread = Workers.daemon(SELECTORS, () -> built.set(builder.build()));
    thread.setUncaughtExceptionHandler((failed, cause) -> failure.set(cause));
    thread.start();
    Workers.join(thread, System.nanoTime() + Clock.FOREVER); // Building waits for nothing.
    HttpClient http = built.get();
    if (http == null) {
      throw new ConnectException("cannot start an HTTP client: " + failure.get());
    }
    List<Thread> started = threadsOfGroup();
    started.removeAll(earlier);
    started.removeIf(each -> !each.getName().startsWith("HttpClient"));
    return new Connections(http, started);
  }

  private static List<Thread> threadsOfGroup() {
    Thread[] threads = new Thread[SELECTORS.activeCount() + 16];
    return new ArrayList<>(Arrays.asList(threads).subList(0, SELECTORS.enumerate(threads)));
  }

  /** Counts a request in, unless these connections are no longer to be used. */
  synchronized boolean enter() {
    // An OutOfMemoryError anywhere in the program can end a selector.
    if (retired || !selectors.stream().allMatch(Thread::isAlive)) {
      return false;
    }
    requests++;
    return true;
  }

  /** Returns the client, for a request that has entered. */
  synchronized HttpClient http() {
    return requireNonNull(http);
  }

  synchronized void leave() {
    requests--;
    closeIfUnused();
  }

  /** Closes the connections as soon as no request is open. */
  synchronized void retire() {
    retired = true;
    closeIfUnused();
  }

  private void closeIfUnused() {
    if (retired && requests == 0 && http != null) {
      if (http instanceof AutoCloseable) {
        shutDownNow(http);
      } else {
        selectors.forEach(Thread::interrupt);
      }
      selectors.forEach(selector -> Workers.join(selector, System.nanoTime() + PATIENCE));
      http = null;
    }
  }

  /** Calls the method that Java 21 has added. Its close may wait without a limit. */
  private static void shutDownNow(HttpClient http) {
    try {
      HttpClient.class.getMethod("shutdownNow").invoke(http);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("cannot shut the HTTP client down", e);
    }
  }
}
