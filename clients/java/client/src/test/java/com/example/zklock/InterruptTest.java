package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.PATIENCE;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.eventually;
import static com.example.zklock.Support.hang;
import static com.example.zklock.Support.inThread;
import static com.example.zklock.Support.patientClient;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.internal.Response;
import com.example.zklock.internal.Transport;
import com.example.zklock.testing.FakeServer;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InterruptTest extends WithFake {
  private static final LockOptions BLOCKING = LONG.withBlockOn(BlockOn.FAILURE);

  @ParameterizedTest
  @CsvSource({"0,true", "0,false", "60,true", "60,false"})
  void aGrantThatCrossesAnInterruptIsGivenBack(int waitSeconds, boolean answered) throws Exception {
    Thread caller = Thread.currentThread();
    AtomicBoolean first = new AtomicBoolean(true);
    Transport interrupting = (url, request) -> {
      Response response = real.send(url, request);
      if (first.getAndSet(false)) {
        caller.interrupt();
        if (!answered) {
          hang();
        }
      }
      return response;
    };
    try (LockClient client = patientClient(interrupting, "one")) {
      LockOptions options = BLOCKING.withWait(Duration.ofSeconds(waitSeconds));
      assertThrows(InterruptedException.class, () -> client.acquire("a", options));
    }
    assertFalse(Thread.interrupted());
    assertUnused("a");
    assertEquals("the grant was not used", locks.history("a").holds().get(0).endReason());
  }

  @Test
  void anInterruptAtAnyMomentIsNotLostAndLeavesNothingBehind() throws Exception {
    try (LockClient client = patientClient(real, "one")) {
      for (int micros = 0; micros < 1500; micros += 5) {
        AtomicBoolean sent = new AtomicBoolean();
        Support.Task<Boolean> task = inThread(() -> {
          try {
            client.hold("a", WAITING, lease -> {});
          } catch (InterruptedException e) {
            return true;
          }
          while (!sent.get()) {
            LockSupport.parkNanos(10_000);
          }
          return Thread.interrupted();
        });
        LockSupport.parkNanos(micros * 1000L);
        task.thread().interrupt();
        sent.set(true);
        assertTrue(task.result());
        assertUnused("a");
      }
    }
  }

  @Test
  void cancellingAWaitHangsUp() throws Exception {
    ClientBuilder patient = new ClientBuilder(Map.of()).attemptTimeout(PATIENCE).waitSlice(Duration.ofHours(1));
    try (FakeServer server = new FakeServer(); LockClient client = patient.urls(server.url()).build()) {
      server.service.occupy("a", "other");
      LockClient observer = server.service.client();
      Support.Task<Grant> waiter = inThread(() -> client.grant("a", WAITING));
      eventually(() -> observer.inspect("a").waiterCount() == 1);
      waiter.thread().interrupt();
      assertInstanceOf(InterruptedException.class, waiter.failure());
      eventually(() -> server.hangUps.get() == 1);
    }
  }
}
