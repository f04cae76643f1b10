package com.example.zklock.integration;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.LockClient;
import com.example.zklock.LockOptions;
import com.example.zklock.testing.FakeService;
import java.time.Duration;
import java.util.ConcurrentModificationException;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.dao.CannotAcquireLockException;
import org.springframework.integration.util.CheckedRunnable;

@SuppressWarnings("LockNotBeforeTry") // These tests are about the order of locks and unlocks.
@Timeout(60)
class RegistryTest {
  private static final Duration HOUR = Duration.ofHours(1);

  private final FakeService service = new FakeService();
  private final LockClient observer = service.client();
  private final ZklockRegistry registry = new ZklockRegistry(service.client());

  @AfterEach
  void close() {
    service.close();
  }

  @Test
  void allLocksForOneKeyAreOneReentrantLock() throws InterruptedException {
    registry.obtain("key").lock();
    registry.expireUnusedOlderThan(0);
    assertTrue(registry.obtain("key").tryLock());
    assertEquals(observer.inspect("key").holders().get(0).token(), registry.obtain("key").lease().token());
    registry.obtain("key").unlock();
    assertFalse(CompletableFuture.supplyAsync(registry.obtain("key")::tryLock).join());
    registry.obtain("key").unlock();
    assertFalse(observer.inspect("key").held());
    assertThrows(IllegalMonitorStateException.class, registry.obtain("key")::unlock);
  }

  @Test
  void keysAreNamedByTheirText() throws InterruptedException {
    ZklockRegistry orders = new ZklockRegistry(observer, "orders/", LockOptions.defaults());
    for (Object key : List.of("a", 42L, UUID.randomUUID(), TimeUnit.DAYS)) {
      assertEquals("orders/" + key, orders.executeLocked(key, () -> orders.obtain(key).lease().name()));
    }
    assertTrue(registry.obtain("").tryLock());
    registry.obtain("").unlock();
    assertThrows(IllegalArgumentException.class, () -> registry.obtain(new Object()));
  }

  @Test
  void aWaitThatEndsIsATimeout() {
    service.occupy("key", "rival");
    CheckedRunnable<RuntimeException> nothing = () -> {};
    assertThrows(TimeoutException.class, () -> registry.executeLocked("key", Duration.ofMillis(20), nothing));
  }

  @Test
  void anInterruptStopsOnlyTheInterruptibleCalls() {
    RegistryLock lock = registry.obtain("key");
    Thread.currentThread().interrupt();
    lock.lock();
    assertThrows(InterruptedException.class, lock::lockInterruptibly);
    Thread.currentThread().interrupt();
    lock.unlock();
    assertTrue(Thread.interrupted());
    assertThrows(IllegalMonitorStateException.class, lock::unlock);
  }

  @Test
  void aLockThatWouldWaitForItsOwnThreadIsAnError() throws InterruptedException {
    observer.hold("key", LockOptions.defaults(), lease -> {
      assertThrows(CannotAcquireLockException.class, registry.obtain("key")::lock);
    });
  }

  @Test
  void aRevokedLockIsFreedByItsUnlock() throws InterruptedException {
    RegistryLock lock = registry.obtain("key");
    lock.lock(HOUR);
    observer.revoke("key", lock.lease().token(), "");
    assertThrows(IllegalStateException.class, () -> registry.renewLock("key", HOUR.multipliedBy(2)));
    assertThrows(ConcurrentModificationException.class, lock::unlock);
    observer.acquire("key", LockOptions.waiting(HOUR)).release();
  }

  @Test
  void aRefusalIsAnErrorAndNotABusyLock() {
    assertThrows(CannotAcquireLockException.class, () -> registry.obtain("key").tryLock(Duration.ZERO, Duration.ofDays(30)));
  }

  @Test
  void aTtlIsRaisedAndNeverLowered() throws InterruptedException {
    assertThrows(IllegalMonitorStateException.class, () -> registry.renewLock("key"));
    registry.obtain("key").lock(HOUR);
    registry.renewLock("key");
    registry.renewLock("key", Duration.ofMinutes(1));
    assertEquals(HOUR, observer.inspect("key").holders().get(0).ttl());
    registry.renewLock("key", HOUR.multipliedBy(2));
    assertEquals(HOUR.multipliedBy(2), observer.inspect("key").holders().get(0).ttl());
    registry.obtain("key").unlock();
  }

  @Test
  void aLostLockInterruptsItsThreadAndCanBeTakenAgain() {
    RegistryLock lock = registry.obtain("key");
    lock.lock();
    service.lose("key");
    assertThrows(InterruptedException.class, () -> Thread.sleep(HOUR.toMillis()));
    assertThrows(IllegalStateException.class, () -> registry.renewLock("key"));
    assertThrows(CannotAcquireLockException.class, lock::tryLock);
    assertThrows(ConcurrentModificationException.class, lock::unlock);

    assertTrue(lock.tryLock());
    lock.unlock();
  }

  @Test
  void anInterruptThatTheWorkMissedEndsWithTheUnlock() {
    RegistryLock lock = registry.obtain("key");
    lock.lock();
    service.lose("key");
    assertThrows(ConcurrentModificationException.class, lock::unlock);
    assertFalse(Thread.interrupted());
  }
}
