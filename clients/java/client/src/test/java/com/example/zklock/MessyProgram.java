package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.PATIENCE;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.eventually;
import static com.example.zklock.Support.hang;
import static com.example.zklock.Support.inThread;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The programs of {@link MessyProgramTest}. Each prints what it has reached, and reads a line where it must wait. */
public final class MessyProgram {
  private static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in, UTF_8));
  private static final List<InputStream> OPEN_FILES = new ArrayList<>();

  private MessyProgram() {}

  public static void main(String[] args) throws Exception {
    switch (args[0]) {
      case "common-pool" -> exhaustCommonPool();
      case "pause" -> checkAfterPause();
      case "shutdown-hook" -> releaseInShutdownHook();
      case "undeploy" -> undeploy();
      case "many-waiters" -> manyWaiters();
      case "no-descriptors" -> useUpDescriptors();
      default -> throw new IllegalArgumentException(args[0]);
    }
  }

  private static LockClient connect() {
    return LockClient.builder().attemptTimeout(PATIENCE).retryFor(PATIENCE).build();
  }

  private static void pauseAt(String point) throws IOException {
    System.out.println(point);
    INPUT.readLine();
  }

  private static void exhaustCommonPool() throws Exception {
    CountDownLatch busy = new CountDownLatch(ForkJoinPool.getCommonPoolParallelism());
    for (int i = 0; i < ForkJoinPool.getCommonPoolParallelism(); i++) {
      ForkJoinPool.commonPool().execute(() -> {
        busy.countDown();
        new Semaphore(0).acquireUninterruptibly();
      });
    }
    busy.await();
    // This lease is renewed within seconds, and survives a pause of nearly an hour.
    LockOptions eager = LONG.withStopMargin(Duration.ZERO).withRideOut(Duration.ofSeconds(3561));
    connect().hold("a", eager, lease -> {
      AtomicReference<Duration> last = new AtomicReference<>(lease.remaining());
      eventually(() -> last.getAndSet(lease.remaining()).compareTo(last.get()) < 0);
    });
    System.out.println("renewed");
  }

  private static void checkAfterPause() throws Exception {
    try {
      LockClient.create().hold("a", WAITING.withTtl(Duration.ofSeconds(3)), lease -> {
        pauseAt("holding");
        System.out.println("held: " + lease.isHeld());
        hang();
      });
    } catch (LeaseLostException loss) {
      System.out.println("stopped");
    }
  }

  /** Main returns with its client open, a lease held and a daemon waiting. */
  private static void releaseInShutdownHook() throws Exception {
    LockClient locks = connect();
    Lease lease = locks.acquire("a", LONG.withHistory(true));
    inThread(() -> locks.acquire("occupied", WAITING));
    eventually(() -> locks.inspect("occupied").waiterCount() == 1);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      lease.release();
      locks.close();
      Lock late = connect().lock("b", LONG);
      System.out.println("locked in the hook: " + late.tryLock());
    }));
  }

  /** What an application does on a thread of its container. It is loaded anew by {@link #undeploy}. */
  public static void application() throws Exception {
    LockClient locks = connect();
    locks.hold("a", LONG, Lease::check);
    Lease late = locks.acquire("b", LONG);
    assertTrue(locks.lock("never unlocked", LONG).tryLock());
    Support.Task<Lease> waiter = inThread(() -> locks.acquire("b", WAITING));
    eventually(() -> locks.inspect("b").waiterCount() == 1);
    locks.close();
    waiter.thread().join();
    System.out.println("threads: " + threadsOfClients());
    assertThrows(LeaseLostException.class, late::release);
    eventually(() -> threadsOfClients().isEmpty());
  }

  private static List<String> threadsOfClients() {
    return Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(name -> name.startsWith("zklock") || name.startsWith("HttpClient"))
        .toList();
  }

  private static void undeploy() throws Exception {
    WeakReference<ClassLoader> loader = runApplication();
    eventually(() -> {
      System.gc();
      return loader.get() == null;
    });
    pauseAt("unloaded");
  }

  private static WeakReference<ClassLoader> runApplication() throws Exception {
    List<URL> path = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      path.add(Path.of(entry).toUri().toURL());
    }
    ClassLoader ofContainer = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader loader = new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Thread.currentThread().setContextClassLoader(loader);
      loader.loadClass(MessyProgram.class.getName()).getMethod("application").invoke(null);
      return new WeakReference<>(loader);
    } finally {
      Thread.currentThread().setContextClassLoader(ofContainer);
    }
  }

  /** Half of the waiters want one name, and the others a name each. */
  private static void manyWaiters() throws Exception {
    LockClient locks = connect();
    List<String> names = IntStream.range(0, 150).mapToObj(i -> "name-" + i).toList();
    List<Lease> held = new ArrayList<>();
    for (String name : names) {
      held.add(locks.acquire(name, LONG));
    }
    List<Support.Task<Long>> waiters = Stream.concat(Collections.nCopies(150, names.get(0)).stream(), names.stream())
        .map(name -> inThread(() -> locks.call(name, WAITING, Lease::token)))
        .toList();
    for (Support.Task<Long> waiter : waiters) {
      eventually(() -> waiter.thread().getState() == Thread.State.TIMED_WAITING);
    }
    eventually(() -> locks.usage().total().waiters() >= 64);

    locks.hold("free", WAITING, Lease::check);
    held.get(0).lengthen(Duration.ofHours(2));
    System.out.println("files that the program could open: " + openFiles(64));
    held.forEach(Lease::release);
    for (Support.Task<Long> waiter : waiters) {
      waiter.result();
    }
    System.out.println("all had their turns");
  }

  private static void useUpDescriptors() throws Exception {
    LockClient locks = connect();
    Lease lease = locks.acquire("a", LONG);
    inThread(() -> locks.acquire("a", WAITING)); // It takes the connection that the grant came by.
    pauseAt("holding");
    int files = openFiles(1000);
    lease.lengthen(Duration.ofHours(2));
    lease.release();
    pauseAt("renewed and released with no descriptor left: " + (files < 1000));
  }

  private static int openFiles(int most) {
    try {
      while (OPEN_FILES.size() < most) {
        OPEN_FILES.add(new FileInputStream("/dev/null"));
      }
    } catch (IOException noDescriptorLeft) {
      // The caller counts them.
    }
    return OPEN_FILES.size();
  }
}
