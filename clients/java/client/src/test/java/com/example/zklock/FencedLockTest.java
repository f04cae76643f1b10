package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.inThread;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

@SuppressWarnings("LockNotBeforeTry") // These tests are about the calls themselves.
class FencedLockTest extends WithFake {
  private final FencedLock lock = locks.lock("é", LONG);

  @Test
  void isReentrantThroughAnyObjectForTheName() throws Exception {
    FencedLock same = locks.lock("e\u0301", LONG);
    lock.lock();
    assertTrue(same.tryLock());
    assertEquals(2, lock.getHoldCount());
    assertEquals(locks.inspect("é").holders().get(0).token(), same.token());
    assertSame(lock.lease(), Lease.current().orElseThrow());
    lock.unlock();
    assertFalse(inThread(lock::tryLock).result());
    same.unlock();
    assertUnused("é");
    assertEquals(Optional.empty(), Lease.current());
  }

  @Test
  void reentryNeverStandsInForANameThatIsNotHeld() {
    lock.lock();
    assertThrows(DeadlockException.class, locks.lock("é", LONG.withAlso("b"))::lock);
  }

  @Test
  void aStrangerCannotUnlock() throws Exception {
    assertThrows(IllegalMonitorStateException.class, lock::unlock);
    lock.lock();
    assertInstanceOf(IllegalMonitorStateException.class, inThread(Executors.callable(lock::unlock)).failure());
    assertInstanceOf(IllegalMonitorStateException.class, inThread(lock::token).failure());
    assertTrue(lock.isHeldByCurrentThread());
    assertTrue(locks.inspect("é").held());
  }

  @Test
  void lockWaitsThroughAnInterruptInItsPlaceAndKeepsTheFlag() throws Exception {
    service.occupy("é", "other");
    Support.Task<Boolean> first = inThread(() -> {
      lock.lock();
      return Thread.interrupted();
    });
    awaitWaiters("é", 1);
    inThread(() -> locks.acquire("é", WAITING));
    awaitWaiters("é", 2);
    first.thread().interrupt();
    service.free("é");
    assertTrue(first.result());
  }

  @Test
  void lockInterruptiblyLeavesTheQueue() throws Exception {
    service.occupy("é", "other");
    Support.Task<Boolean> waiter = inThread(() -> {
      assertThrows(InterruptedException.class, lock::lockInterruptibly);
      return Thread.interrupted();
    });
    awaitWaiters("é", 1);
    waiter.thread().interrupt();
    assertFalse(waiter.result());
    assertEquals(0, locks.inspect("é").waiterCount());
  }

  @Test
  void aPendingInterruptStopsOnlyTheInterruptibleCalls() throws Exception {
    Thread.currentThread().interrupt();
    assertTrue(lock.tryLock());
    assertThrows(InterruptedException.class, () -> lock.tryLock(0, SECONDS));
    assertFalse(Thread.currentThread().isInterrupted());
    Thread.currentThread().interrupt();
    lock.unlock();
    assertTrue(Thread.interrupted());
    assertUnused("é");
  }

  @Test
  void aTimedTryEndsWithItsTime() throws Exception {
    service.occupy("é", "other");
    assertFalse(lock.tryLock(-1, SECONDS));
    Support.Task<Boolean> waiter = inThread(() -> lock.tryLock(1, TimeUnit.DAYS));
    awaitWaiters("é", 1);
    service.advance(Duration.ofDays(1));
    assertFalse(waiter.result());
  }

  @Test
  void aLostLockSaysSoAndCanBeLockedAnew() {
    lock.lock();
    long first = lock.token();
    service.lose("é");
    assertFalse(lock.isHeldByCurrentThread());
    assertFalse(Thread.interrupted());
    assertThrows(LeaseLostException.class, lock::lock);
    assertThrows(LeaseLostException.class, lock::unlock);
    lock.lock();
    assertTrue(lock.token() > first);
  }

  @Test
  void readersShareAndCannotBecomeWriters() throws Exception {
    FencedReadWriteLock both = locks.readWriteLock("a", LONG);
    both.readLock().lock();
    assertTrue(inThread(both.readLock()::tryLock).result());
    assertFalse(inThread(both.writeLock()::tryLock).result());
    assertFalse(both.writeLock().tryLock(1, TimeUnit.DAYS));
    assertThrows(DeadlockException.class, both.writeLock()::lock);
    assertThrows(IllegalMonitorStateException.class, both.writeLock()::unlock);
  }

  @Test
  void aWriterMayGoOnAsAReader() throws Exception {
    FencedReadWriteLock both = locks.readWriteLock("a", LONG);
    both.writeLock().lock();
    both.readLock().lock();
    both.writeLock().unlock();
    assertFalse(inThread(both.writeLock()::tryLock).result());
    both.readLock().unlock();
    assertUnused("a");
  }

  @Test
  void threadsExcludeEachOther() throws Exception {
    int[] counter = {0};
    Callable<Boolean> adder = () -> {
      for (int i = 0; i < 25; i++) {
        lock.lock();
        int seen = counter[0];
        Thread.sleep(1);
        counter[0] = seen + 1;
        lock.unlock();
      }
      return true;
    };
    for (Support.Task<Boolean> task : Stream.generate(() -> inThread(adder)).limit(4).toList()) {
      task.result();
    }
    assertEquals(100, counter[0]);
  }
}
