package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.ends;
import static com.example.zklock.Support.inThread;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** The conformance suite plays the rules of a lock on the double. These tests are about the rest of it. */
class FakeServiceTest extends WithFake {
  @Test
  void aWaiterKeepsItsTurnAndItsWholeLeaseThroughJumps() throws Exception {
    locks.grant("a", LockOptions.defaults().withTtl(Duration.ofDays(6)));
    LockOptions recorded = WAITING.withTtl(Duration.ofMinutes(5)).withHistory(true);
    Support.Task<Lease> first = inThread(() -> locks.acquire("a", recorded));
    awaitWaiters("a", 1);
    inThread(() -> locks.acquire("a", recorded));
    awaitWaiters("a", 2);
    for (int hour = 0; hour < 300; hour++) {
      service.advance(Duration.ofHours(1));
    }
    first.result().check();
    assertEquals(1, locks.history("a").holds().size());
  }

  @Test
  void aJumpWaitsForAGrantThatIsOnItsWay() throws Exception {
    for (int i = 0; i < 50; i++) {
      long occupant = service.occupy("a", "other");
      Support.Task<Lease> waiter = inThread(() -> locks.acquire("a", WAITING));
      awaitWaiters("a", 1);
      service.free("a");
      LockSupport.parkNanos(i * 20_000L);
      service.advance(Duration.ofDays(1));
      assertEquals(occupant + 1, waiter.result().token());
      waiter.result().release();
    }
  }

  @Test
  void aJumpEndsALeaseThatWasRevoked() throws Exception {
    Lease lease = locks.acquire("a", LONG);
    assertTrue(locks.revoke("a", lease.token(), "stuck").revoked());
    service.advance(Duration.ofMinutes(1));
    assertEquals(LeaseLostException.Reason.REVOKED, assertThrows(LeaseLostException.class, lease::check).reason());
    service.advance(Duration.ofHours(1));
    assertUnused("a");
  }

  @Test
  void aWatchSeesTheNextChange() throws Exception {
    LockState seen = locks.inspect("a");
    Support.Task<LockState> watcher = inThread(() -> locks.watch("a", seen));
    service.occupy("a", "other");
    assertEquals("other", watcher.result().holders().get(0).owner());
  }

  @Test
  void theHistoryHasPagesAndTimes() throws Exception {
    for (String owner : List.of("first", "second", "third")) {
      locks.hold("a", LONG.withHistory(true).withOwner(owner), lease -> service.advance(Duration.ofDays(1)));
    }
    HistoryPage page = locks.history("a", HistoryQuery.latest().withLimit(2));
    HistoryPage rest = locks.history("a", HistoryQuery.latest().withCursor(page.nextCursor().orElseThrow()));
    assertEquals(List.of("first"), rest.holds().stream().map(Hold::owner).toList());
    Hold second = page.holds().get(1);
    Instant during = second.acquiredAt().orElseThrow().plusSeconds(3600);
    assertEquals(List.of(second), locks.history("a", HistoryQuery.latest().withAt(during)).holds());
  }

  @Test
  void aControlThatWouldDoNothingSaysSo() {
    assertThrows(IllegalStateException.class, () -> service.free("a"));
    assertThrows(IllegalStateException.class, () -> service.lose("a"));
    service.occupy("a", "other");
    assertThrows(IllegalStateException.class, () -> service.occupy("a", "third"));
    assertThrows(IllegalArgumentException.class, () -> service.occupy("a//b", "other"));
    assertThrows(IllegalArgumentException.class, () -> service.advance(Duration.ofSeconds(-1)));
  }

  @Test
  void aJumpEndsAWaitThatIsOverBeforeTheLockIsFree() throws Exception {
    locks.grant("a", LONG.withTtl(Duration.ofHours(2)));
    Support.Task<Lease> waiter = inThread(() -> locks.acquire("a", LONG.withWait(Duration.ofHours(1))));
    awaitWaiters("a", 1);
    service.advance(Duration.ofHours(3));
    assertInstanceOf(HeldException.class, waiter.failure());
  }

  @Test
  void aJumpGrantsEachWaitWhenItsTurnComes() throws Exception {
    locks.grant("a", LONG);
    inThread(() -> locks.grant("a", WAITING));
    awaitWaiters("a", 1);
    Support.Task<Lease> last = inThread(() -> locks.acquire("a", LONG.withWait(Duration.ofHours(3))));
    awaitWaiters("a", 2);
    service.advance(Duration.ofHours(24));
    last.result().check();
    assertEquals(22, last.result().heldFor().plusMinutes(30).toHours());
  }

  @Test
  void aJumpWaitsForAReleaseThatIsOnItsWay() throws Exception {
    for (int i = 0; i < 50; i++) {
      Lease lease = locks.acquire("a", LONG.withHistory(true));
      Support.Task<Object> release = inThread(Executors.callable(() -> lease.release()));
      while (lease.isHeld()) {
        Thread.onSpinWait();
      }
      service.advance(Duration.ofDays(1));
      release.result();
    }
    assertEquals(Collections.nCopies(50, End.RELEASED), ends(locks, "a"));
  }
}
