package com.example.zklock.shedlock;

import static java.time.Duration.ZERO;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.BlockOn;
import com.example.zklock.BlockedException;
import com.example.zklock.Lease;
import com.example.zklock.LeaseLostException;
import com.example.zklock.LockOptions;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;
import org.junit.jupiter.api.Test;

class LockingTest extends ProviderFixture {
  @Test
  void oneRunHasTheLockUntilItUnlocks() throws InterruptedException {
    SimpleLock lock = lock(DAY, ZERO);
    assertEquals(observer.inspect("job").holders().get(0).token(), Lease.current().orElseThrow().token());
    service.advance(HOUR);
    assertRivalSkips();
    assertTrue(provider.lock(job(DAY, ZERO)).isEmpty());

    lock.unlock();
    assertTrue(Lease.current().isEmpty());
    assertRivalRuns();
    assertThrows(IllegalStateException.class, lock::unlock);
  }

  @Test
  void anotherThreadMayUnlock() {
    SimpleLock lock = lock(DAY, ZERO);
    CompletableFuture.runAsync(lock::unlock).join();
    assertTrue(Lease.current().isEmpty());
    assertRivalRuns();
  }

  @Test
  void anInterruptedJobUnlocksAndStaysInterrupted() {
    SimpleLock lock = lock(DAY, MINUTE);
    stopShedLocksClockAt(ClockProvider.now().plus(HOUR));
    Thread.currentThread().interrupt();
    lock.unlock();
    assertTrue(Thread.interrupted());
    assertRivalRuns();
  }

  @Test
  void aLostLeaseInterruptsTheJob() {
    run(DAY, ZERO, () -> {
      service.lose("job");
      assertThrows(InterruptedException.class, () -> Thread.sleep(DAY.toMillis()));
      assertThrows(LeaseLostException.class, Lease.current().orElseThrow()::check);
    });
    assertRivalRuns();
  }

  @Test
  void anInterruptThatTheJobMissedDoesNotReachTheNextJob() {
    run(DAY, ZERO, () -> {
      service.lose("job");
      while (!Thread.currentThread().isInterrupted()) {
        LockSupport.park(); // Unlike a sleep, this leaves the interrupt pending.
      }
    });
    assertFalse(Thread.interrupted());
  }

  @Test
  void lockAtMostForFreesTheLockAndLeavesTheJobRunning() throws InterruptedException {
    // With this TTL, only a release frees the lock.
    try (ZklockProvider patient = new ZklockProvider(service.client(), "", LockOptions.defaults().withTtl(DAY))) {
      SimpleLock overdue = patient.lock(job(HOUR, ZERO)).orElseThrow();
      Lease lease = Lease.current().orElseThrow();
      service.advance(HOUR);
      assertFalse(observer.inspect("job").held());
      assertFalse(Thread.interrupted());
      assertThrows(LeaseLostException.class, lease::check);

      SimpleLock next = lock(DAY, ZERO);
      overdue.unlock();
      assertRivalSkips();
      next.unlock();
    }
  }

  @Test
  void lockAtMostForMayBeZeroOrCenturies() throws InterruptedException {
    lock(ZERO, ZERO);
    awaitFree("job");
    SimpleLock lock = lock(DAY.multipliedBy(365_000), ZERO);
    service.advance(DAY);
    assertRivalSkips();
    lock.unlock();
  }

  @Test
  void namesThatZklockRefusesOrConfusesAreSeparateLocks() {
    for (String name : List.of("é", "e" + Character.toString(0x301), " ", "/a", "a/../b", "x".repeat(999), "x".repeat(998))) {
      LockConfiguration configuration = new LockConfiguration(ClockProvider.now(), name, DAY, HOUR);
      provider.lock(configuration).orElseThrow().unlock();
      assertTrue(rival.lock(configuration).isEmpty(), name);
    }
  }

  @Test
  void thePrefixAndTheOptionsAreUsed() throws InterruptedException {
    LockOptions options = LockOptions.waiting(DAY).withOwner("node-1");
    try (ZklockProvider billing = new ZklockProvider(service.client(), "billing/", options)) {
      SimpleLock lock = billing.lock(job(DAY, ZERO)).orElseThrow();
      assertEquals("node-1", observer.inspect("billing/job").holders().get(0).owner());
      assertTrue(billing.lock(job(DAY, ZERO)).isEmpty(), "ShedLock never waits");
      lock.unlock();
    }
    assertThrows(IllegalArgumentException.class, () -> new ZklockProvider(observer, "", options.withShared(true)));
  }

  @Test
  void aBlockedLockIsAnErrorAndNotASkip() throws InterruptedException {
    observer.acquire("job", LockOptions.defaults().withBlockOn(BlockOn.FAILURE)).fail(new Exception("broken"));
    LockException error = assertThrows(LockException.class, () -> lock(DAY, Duration.ZERO));
    assertInstanceOf(BlockedException.class, error.getCause());
  }
}
