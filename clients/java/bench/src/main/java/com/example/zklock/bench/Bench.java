package com.example.zklock.bench;

import com.example.zklock.LockClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.RetryOneTime;

/** Measures the client beside Curator's InterProcessMutex, on one ensemble and in alternating rounds. */
public final class Bench {
  private static final String USAGE = """
      Give a replica's URL and its ZooKeeper servers, as "make run" prints them:
        make -C clients/java bench URL=http://127.0.0.1:8080 ZK=HOST:PORT,HOST:PORT,HOST:PORT
      ROUND_MS (1500) is the length of a round. The whole takes about 110 times that.""";

  private static final int ROUNDS = 6;
  /** On two cores, the JVM spends a quarter of them for some 25 s on compiling the JDK's HTTP client. */
  private static final int WARM_UP_ROUNDS = 6;
  private static final int HOLDING_ROUNDS = 12;

  private interface Workload {
    double measure(Locker locker, Duration length) throws Exception;
  }

  private record Row(String title, Workload workload) {}

  private static final List<Row> ROWS = List.of(
      new Row("Jobs a second, " + Workloads.JOB_THREADS + " threads, own names", Workloads::jobsOnOwnNames),
      new Row("Jobs a second, " + Workloads.JOB_THREADS + " threads, new names", Workloads::jobsOnNewNames),
      new Row("Hand-overs a second, " + Workloads.RIVALS + " threads", Workloads::handOvers),
      new Row("One idle acquire, ms (lower is better)", Workloads::idleAcquire));

  private Bench() {}

  /** Takes the replica's URL, ZooKeeper's addresses, and a round's length in milliseconds. */
  public static void main(String[] args) throws Exception {
    if (args.length != 3 || args[1].isBlank() || !args[2].matches("[1-9][0-9]{0,5}")) {
      System.err.println(USAGE);
      System.exit(2);
    }
    String url = args[0];
    Duration round = Duration.ofMillis(Long.parseLong(args[2]));
    String name = "java-bench-" + UUID.randomUUID();

    try (LockClient client = LockClient.create(url);
        CuratorFramework curator = CuratorFrameworkFactory.newClient(args[1], new RetryOneTime(100))) {
      curator.start();
      if (!curator.blockUntilConnected(30, TimeUnit.SECONDS)) {
        throw new IllegalStateException("ZooKeeper does not answer at " + args[1]);
      }
      // Curator's nodes are containers, which ZooKeeper removes by itself.
      compare(Locker.of(client, name), Locker.of(curator, "/" + name), round);
    }
    Holding.measure(url, name, round.multipliedBy(HOLDING_ROUNDS));
  }

  private static void compare(Locker zklock, Locker curator, Duration round) throws Exception {
    System.out.println("Warming up");
    for (Row row : ROWS) {
      row.workload().measure(zklock, round.multipliedBy(WARM_UP_ROUNDS));
      row.workload().measure(curator, round.multipliedBy(WARM_UP_ROUNDS));
    }
    System.out.printf("%n%-42s %9s %9s  %s%n", "Medians of " + ROUNDS + " rounds", "zklock", "Curator", "ratio (range)");
    for (Row row : ROWS) {
      compare(row, zklock, curator, round);
    }
  }

  private static void compare(Row row, Locker zklock, Locker curator, Duration round) throws Exception {
    List<Double> ours = new ArrayList<>();
    List<Double> theirs = new ArrayList<>();
    List<Double> ratios = new ArrayList<>();
    for (int i = 0; i < ROUNDS; i++) {
      // The sides take turns to go first, since each may leave the ensemble some work.
      if (i % 2 == 0) {
        ours.add(row.workload().measure(zklock, round));
        theirs.add(row.workload().measure(curator, round));
      } else {
        theirs.add(row.workload().measure(curator, round));
        ours.add(row.workload().measure(zklock, round));
      }
      ratios.add(ours.get(i) / theirs.get(i));
    }
    System.out.printf(
        "%-42s %9.2f %9.2f  %.2f (%.2f to %.2f)%n",
        row.title(),
        Workloads.median(ours),
        Workloads.median(theirs),
        Workloads.median(ratios),
        Collections.min(ratios),
        Collections.max(ratios));
  }
}
