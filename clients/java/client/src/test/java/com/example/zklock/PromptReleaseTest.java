package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.eventually;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Transport;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class PromptReleaseTest extends WithFake {
  @Test
  void itWaitsOnlyUntilTheLossIsDueAndFinishesInTheBackground() throws Exception {
    AtomicBoolean cutOff = new AtomicBoolean();
    CountDownLatch healed = new CountDownLatch(1);
    Transport network = (url, request) -> {
      if (cutOff.get()) {
        healed.await();
      }
      return real.send(url, request);
    };
    AtomicLong now = new AtomicLong();
    long day = 86_400 * Clock.SECOND;
    try (LockClient client = new LockClient(new Settings(List.of("one"), day, day, Settings.WAIT_SLICE), network, now::get)) {
      Lease lease = client.acquire("a", LONG);
      cutOff.set(true);
      now.set(lease.remaining().minus(LONG.stopMargin()).minusMillis(1).toNanos());
      lease.releasePromptly();
      assertTrue(locks.inspect("a").held());

      healed.countDown();
      eventually(() -> !locks.inspect("a").held());
    }
  }

  @Test
  void itThrowsALossThatTheServiceReportsInTime() throws Exception {
    Lease lease = locks.acquire("a", LONG);
    locks.release("a", lease.token());
    assertThrows(LeaseLostException.class, lease::releasePromptly);
  }
}
