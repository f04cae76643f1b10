package com.example.zklock.shedlock;

import static java.time.Duration.ZERO;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.Lease;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockExtender;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.Test;

class ExtendingTest extends ProviderFixture {
  @Test
  void anExtensionCountsFromNowAndKeepsTheToken() throws InterruptedException {
    SimpleLock lock = lock(HOUR, ZERO);
    long token = Lease.current().orElseThrow().token();
    service.advance(Duration.ofMinutes(50));
    // KeepAliveLockProvider extends from a thread of its own.
    assertTrue(CompletableFuture.supplyAsync(() -> lock.extend(HOUR, ZERO)).join().isPresent());
    service.advance(Duration.ofMinutes(50));
    assertRivalSkips();
    assertEquals(token, Lease.current().orElseThrow().token());
    service.advance(Duration.ofMinutes(10));
    awaitFree("job");
  }

  @Test
  void anExtensionOrAnUnlockUsesTheLockUp() {
    SimpleLock first = lock(HOUR, ZERO);
    SimpleLock second = first.extend(HOUR, ZERO).orElseThrow();
    assertThrows(IllegalStateException.class, first::unlock);
    assertThrows(IllegalStateException.class, () -> first.extend(HOUR, ZERO));
    assertRivalSkips();
    second.unlock();
    assertThrows(IllegalStateException.class, () -> second.extend(HOUR, ZERO));
    assertRivalRuns();
  }

  @Test
  void anExtensionRaisesLockAtLeastFor() {
    run(DAY, MINUTE, () -> {
      service.advance(HOUR);
      LockExtender.extendActiveLock(DAY, HOUR);
    });
    service.advance(HOUR.minus(MINUTE));
    assertRivalSkips();
    service.advance(MINUTE.plusSeconds(1));
    assertRivalRuns();
  }

  @Test
  void aRaisedLockAtLeastForOutlivesTheLease() {
    run(DAY, ZERO, () -> {
      LockExtender.extendActiveLock(DAY, HOUR);
      service.lose("job");
    });
    assertRivalSkips();
  }

  @Test
  void anExtensionLowersLockAtLeastFor() {
    run(DAY, HOUR, () -> LockExtender.extendActiveLock(DAY, ZERO));
    assertRivalRuns();
  }

  @Test
  void aLostLockCannotBeExtended() {
    assertThrows(LockExtender.LockCanNotBeExtendedException.class, () -> run(DAY, ZERO, () -> {
      service.lose("job");
      LockExtender.extendActiveLock(DAY, ZERO);
    }));
  }

  @Test
  void aLockThatIsOverdueByShedLocksClockCannotBeExtended() {
    SimpleLock lock = lock(HOUR, ZERO);
    stopShedLocksClockAt(ClockProvider.now().plus(HOUR));
    assertTrue(lock.extend(HOUR, ZERO).isEmpty());
    assertRivalRuns();
    lock.unlock();
  }
}
