package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.ends;
import static com.example.zklock.Support.hang;
import static com.example.zklock.Support.inThread;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.testing.FakeService;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class HoldTest extends WithFake {
  private static final LockOptions RECORDED = LONG.withHistory(true).withKeep(Duration.ofMinutes(5));

  @Test
  void givesTheWorkItsLeaseAndReturnsItsResult() throws Exception {
    String result = locks.call("outer", LONG, outer -> {
      locks.hold("inner", LONG, inner -> assertSame(inner, Lease.current().orElseThrow()));
      return Lease.current().orElseThrow().name();
    });
    assertEquals("outer", result);
    assertEquals(Optional.empty(), Lease.current());
    assertUnused("");
  }

  @Test
  void passesOnWhatTheWorkThrowsAndDoesNotKeep() throws Exception {
    IOException failure = new IOException("é".repeat(300));
    assertSame(failure, assertThrows(IOException.class, () -> locks.hold("a", RECORDED, lease -> {
      throw failure;
    })));
    assertEquals(List.of(End.FAILED), ends(locks, "a"));
    assertEquals("java.io.IOException: " + "é".repeat(117), locks.history("a").holds().get(0).endReason());
    assertUnused("a");
  }

  @Test
  void interruptsTheWorkOfALostLease() {
    LeaseLostException loss = assertThrows(LeaseLostException.class, () -> locks.hold("a", LONG, lease -> {
      inThread(() -> {
        service.lose("a");
        return true;
      });
      hang();
    }));
    assertInstanceOf(InterruptedException.class, loss.getSuppressed()[0]);
    assertFalse(Thread.interrupted());
  }

  @Test
  void clearsItsInterruptIfTheWorkIgnoresIt() {
    LeaseLostException loss = assertThrows(LeaseLostException.class, () -> locks.hold("a", LONG, lease -> {
      service.lose("a");
      assertTrue(Thread.currentThread().isInterrupted());
    }));
    assertEquals(LeaseLostException.Reason.GONE, loss.reason());
    assertFalse(Thread.interrupted());
  }

  @Test
  void keepsAnInterruptThatIsSomebodyElses() {
    assertThrows(LeaseLostException.class, () -> locks.hold("a", LONG, lease -> {
      Thread.currentThread().interrupt();
      service.lose("a");
    }));
    assertTrue(Thread.interrupted());
  }

  @Test
  void aReleaseByAnotherThreadHidesNoLossAndLeavesNoInterrupt() {
    assertThrows(LeaseLostException.class, () -> locks.hold("a", LONG, lease -> {
      service.lose("a");
      CompletableFuture<LeaseLostException> released = new CompletableFuture<>();
      inThread(() -> released.complete(assertThrows(LeaseLostException.class, lease::release)));
      released.join();
    }));
    assertFalse(Thread.interrupted());
  }

  @Test
  void anInnerHoldDoesNotSwallowTheOuterOnesInterrupt() {
    assertThrows(LeaseLostException.class, () -> locks.hold("outer", LONG, outer -> {
      assertThrows(LeaseLostException.class, () -> locks.hold("inner", LONG, inner -> {
        service.lose("inner");
        service.lose("outer");
      }));
      assertTrue(Thread.currentThread().isInterrupted());
    }));
    assertFalse(Thread.interrupted());
  }

  @Test
  void workThatReturnsInterruptedHasFailed() throws Exception {
    locks.hold("a", RECORDED, lease -> Thread.currentThread().interrupt());
    assertTrue(Thread.interrupted());
    assertEquals(List.of(End.FAILED), ends(locks, "a"));
    assertUnused("a");
  }

  @Test
  void aLossAsTheWorkEndsLeavesNoInterrupt() throws Exception {
    for (int i = 0; i < 200; i++) {
      assertThrows(LeaseLostException.class, () -> locks.hold("a", LONG, lease -> lease.holdAtMost(Duration.ZERO)));
      service.advance(Duration.ZERO); // Every listener has run when this returns.
      assertFalse(Thread.interrupted());
    }
  }

  @Test
  void waitingForItselfFailsAtOnceThroughAnyClientOfTheService() throws Exception {
    try (FakeService another = new FakeService()) {
      locks.hold("a", LONG, lease -> {
        assertThrows(DeadlockException.class, () -> service.client().acquire("a", WAITING));
        assertThrowsExactly(HeldException.class, () -> locks.grant("a", LONG));
        assertEquals(HeldException.class, inThread(() -> locks.acquire("a")).failure().getClass());
        another.client().acquire("a", LONG).release();
      });
    }
  }

  @Test
  void aLeaseThatAnotherThreadMayReleaseIsNoDeadlock() throws Exception {
    try (Lease lease = locks.acquire("a", LONG); Lease.Attachment attached = lease.attach()) {
      assertThrowsExactly(HeldException.class, () -> locks.acquire("a"));
    }
  }
}
