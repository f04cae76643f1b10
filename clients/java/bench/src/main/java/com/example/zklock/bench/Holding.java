package com.example.zklock.bench;

import com.example.zklock.Lease;
import com.example.zklock.LockClient;
import com.example.zklock.LockOptions;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLConnection;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Measures what it costs to hold many leases, and do nothing else. */
final class Holding {
  private static final int LEASES = 1000;
  private static final Duration TTL = Duration.ofSeconds(10);

  private Holding() {}

  static void measure(String url, String prefix, Duration length) throws IOException, InterruptedException {
    Set<Thread> otherThreads = Thread.getAllStackTraces().keySet();
    try (LockClient client = LockClient.create(url)) {
      List<Lease> leases = new ArrayList<>();
      for (int i = 0; i < LEASES; i++) {
        leases.add(client.acquire(prefix + "/held-" + i, LockOptions.defaults().withTtl(TTL)));
      }
      Thread.sleep(length.dividedBy(3).toMillis()); // The renewals fall into step.

      String metricsBefore = metrics(url);
      long start = System.nanoTime();
      Duration cpuBefore = cpu();
      Thread.sleep(length.toMillis());
      Duration cpu = cpu().minus(cpuBefore);
      double seconds = (System.nanoTime() - start) / 1e9;
      String metricsAfter = metrics(url);
      long threads = Thread.getAllStackTraces().keySet().stream()
          .filter(thread -> !otherThreads.contains(thread))
          .count();
      leases.forEach(Lease::release); // It throws if one was lost, which would make the figures worthless.

      double requests = count(metricsAfter, "renew_many") - count(metricsBefore, "renew_many");
      double renewals = count(metricsAfter, "renew") - count(metricsBefore, "renew");
      System.out.printf("%nHolding %d leases of %d s, for %.0f s:%n", LEASES, TTL.toSeconds(), seconds);
      System.out.printf("  %.2f%% of a core, for the whole JVM%n", cpu.toNanos() / 1e9 / seconds * 100);
      System.out.printf("  %.2f bulk requests a second, and %.0f renewals%n", requests / seconds, renewals / seconds);
      System.out.printf("  %d threads%n", threads);
    }
  }

  private static Duration cpu() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }

  private static String metrics(String url) throws IOException {
    URLConnection connection = URI.create(url).resolve("/metrics").toURL().openConnection();
    connection.setRequestProperty("Connection", "close"); // A kept connection would add a thread.
    connection.setReadTimeout(30_000);
    try (InputStream body = connection.getInputStream()) {
      return new String(body.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  /** Adds up the replica's count of an operation, whatever its results. */
  private static double count(String metrics, String operation) {
    return metrics.lines()
        .filter(line -> line.startsWith("zklock_requests_total{operation=\"" + operation + "\""))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' ') + 1)))
        .sum();
  }
}
