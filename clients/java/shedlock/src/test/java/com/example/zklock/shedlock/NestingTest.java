package com.example.zklock.shedlock;

import static java.time.Duration.ZERO;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.LeaseLostException;
import com.example.zklock.LockOptions;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.Test;

/** A thread has one interrupt flag, however many of its leases are lost. */
class NestingTest extends ProviderFixture {
  @Test
  void theEndOfAnInnerJobLeavesTheOuterJobInterrupted() {
    SimpleLock outer = lock(DAY, ZERO);
    SimpleLock inner = provider.lock(new LockConfiguration(ClockProvider.now(), "inner", DAY, ZERO)).orElseThrow();
    loseInnerAndOuter();
    inner.unlock();
    assertInterruptedUntilUnlock(outer);
  }

  @Test
  void soDoesTheEndOfAnInnerHold() {
    SimpleLock outer = lock(DAY, ZERO);
    assertThrows(LeaseLostException.class, () -> observer.hold("inner", LockOptions.defaults(), lease -> loseInnerAndOuter()));
    assertInterruptedUntilUnlock(outer);
  }

  private void loseInnerAndOuter() {
    service.lose("inner");
    service.lose("job");
  }

  private static void assertInterruptedUntilUnlock(SimpleLock outer) {
    boolean wasInterrupted = Thread.currentThread().isInterrupted();
    outer.unlock();
    assertTrue(wasInterrupted, "the outer job would carry on");
    assertFalse(Thread.interrupted(), "the interrupt outlived the outer job");
  }
}
