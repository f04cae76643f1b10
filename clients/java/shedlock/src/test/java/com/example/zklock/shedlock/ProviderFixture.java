package com.example.zklock.shedlock;

import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.LockClient;
import com.example.zklock.LockState;
import com.example.zklock.testing.FakeService;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.DefaultLockingTaskExecutor;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Isolated;

/** Two nodes on one service in memory, which compete for the lock "job". */
@Isolated("ShedLock's clock is global")
@Timeout(60)
abstract class ProviderFixture {
  static final Duration MINUTE = Duration.ofMinutes(1);
  static final Duration HOUR = Duration.ofHours(1);
  static final Duration DAY = Duration.ofDays(1);

  final FakeService service = new FakeService();
  final LockClient observer = service.client();
  final ZklockProvider provider = new ZklockProvider(service.client());
  final ZklockProvider rival = new ZklockProvider(service.client());

  @AfterEach
  void close() {
    ClockProvider.setClock(Clock.systemUTC());
    provider.close();
    rival.close();
    service.close();
  }

  static LockConfiguration job(Duration atMost, Duration atLeast) {
    return new LockConfiguration(ClockProvider.now(), "job", atMost, atLeast);
  }

  static void stopShedLocksClockAt(Instant now) {
    ClockProvider.setClock(Clock.fixed(now, ZoneOffset.UTC));
  }

  SimpleLock lock(Duration atMost, Duration atLeast) {
    return provider.lock(job(atMost, atLeast)).orElseThrow();
  }

  void run(Duration atMost, Duration atLeast, Runnable work) {
    new DefaultLockingTaskExecutor(provider).executeWithLock(work, job(atMost, atLeast));
  }

  void assertRivalSkips() {
    assertTrue(rival.lock(job(DAY, Duration.ZERO)).isEmpty(), "the rival got the lock");
  }

  void assertRivalRuns() {
    rival.lock(job(DAY, Duration.ZERO)).orElseThrow().unlock();
  }

  void awaitFree(String name) throws InterruptedException {
    LockState state = observer.inspect(name);
    while (state.held()) {
      state = observer.watch(name, state);
    }
  }
}
