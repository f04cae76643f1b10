package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.assertContains;
import static com.example.zklock.Support.ends;
import static com.example.zklock.Support.eventually;
import static com.example.zklock.Support.inThread;
import static com.example.zklock.Support.patientClient;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.internal.Transport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class LeaseTest extends WithFake {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  @Test
  void closingAloneNeverCountsAsASuccess() throws Exception {
    locks.acquire("recorded", LONG.withHistory(true)).close();
    assertEquals(List.of(End.FAILED), ends(locks, "recorded"));
    locks.acquire("kept", LONG.withKeep(MINUTE)).close();
    assertUnused("kept");
    locks.acquire("blocking", LONG.withBlockOn(BlockOn.FAILURE)).close();
    assertThrows(BlockedException.class, () -> locks.acquire("blocking"));
  }

  @Test
  void aReleaseBeforeClosingIsOne() throws Exception {
    try (Lease lease = locks.acquire("a", LONG.withHistory(true).withKeep(Duration.ofDays(2)))) {
      service.advance(Duration.ofDays(1));
      lease.release();
      assertThrows(IllegalStateException.class, lease::check);
    }
    assertEquals(List.of(End.RELEASED), ends(locks, "a"));
    service.advance(Duration.ofHours(23));
    assertTrue(locks.inspect("a").holders().get(0).finished());
    service.advance(Duration.ofHours(2));
    assertUnused("a");
  }

  @Test
  void anotherThreadMayReleaseWithAKeepOfItsOwn() throws Exception {
    Lease lease = locks.acquire("a", LONG);
    lease.attach();
    inThread(() -> {
      lease.release(Ending.released().withKeep(Duration.ofDays(1)));
      return true;
    }).result();
    assertEquals(Optional.empty(), Lease.current());
    assertTrue(locks.inspect("a").holders().get(0).finished());
  }

  @Test
  void closingThrowsALossUnlessTheCheckHas() throws Exception {
    Lease unchecked = locks.acquire("a", LONG);
    Lease checked = locks.acquire("b", LONG);
    service.lose("a");
    service.lose("b");
    assertThrows(LeaseLostException.class, unchecked::close);
    assertThrows(LeaseLostException.class, checked::check);
    checked.close();
  }

  @Test
  void aLossThatOnlyTheReleaseFindsIsReported() throws Exception {
    Lease lease = locks.acquire("a", LONG);
    locks.release("a", lease.token(), Ending.forced());
    assertEquals(LeaseLostException.Reason.GONE, assertThrows(LeaseLostException.class, lease::release).reason());
  }

  @Test
  void theMaxHoldCanBeMoved() throws Exception {
    Lease lease = locks.acquire("a", LONG.withHistory(true).withMaxHold(Duration.ofDays(1)));
    lease.holdAtMost(Duration.ofDays(3));
    service.advance(Duration.ofDays(2));
    lease.check();
    service.advance(Duration.ofDays(1));
    assertContains("max_hold", assertThrows(LeaseLostException.class, () -> lease.holdAtMost(MINUTE)).getMessage());
    assertThrows(LeaseLostException.class, lease::release);
    assertEquals(List.of(End.FAILED), ends(locks, "a"));
  }

  @Test
  void lengtheningOnlyRaises() throws Exception {
    try (Lease lease = locks.acquire("a", LONG)) {
      lease.lengthen(Duration.ofDays(1));
      lease.lengthen(MINUTE);
      assertEquals(Duration.ofDays(1), locks.inspect("a").holders().get(0).ttl());
      assertTrue(lease.remaining().toHours() >= 23);
    }
  }

  @Test
  void aListenerThatHangsDelaysNoOther() throws Exception {
    Lease lease = locks.acquire("a", LONG);
    Semaphore letGo = new Semaphore(0);
    CompletableFuture<LeaseLostException> heard = new CompletableFuture<>();
    lease.onLoss(loss -> letGo.acquireUninterruptibly());
    lease.onLoss(heard::complete);
    lease.holdAtMost(Duration.ZERO);
    assertEquals(LeaseLostException.Reason.MAX_HOLD, heard.get().reason());
    letGo.release();

    List<LeaseLostException> late = new ArrayList<>();
    lease.onLoss(late::add);
    assertEquals(1, late.size());
  }

  @Test
  void closingTheClientEndsWaitsAndLosesLeasesButFreesNoLock() throws Exception {
    LockClient closing = service.client();
    Lease lease = closing.acquire("a", LONG);
    Support.Task<Lease> waiter = inThread(() -> closing.acquireUninterruptibly("a", WAITING));
    awaitWaiters("a", 1);
    closing.close();
    assertInstanceOf(IllegalStateException.class, waiter.failure());
    assertEquals(0, locks.inspect("a").waiterCount());
    assertFalse(lease.isHeld());
    assertTrue(locks.inspect("a").held());
    assertThrows(IllegalStateException.class, () -> closing.inspect("a"));

    assertEquals(LeaseLostException.Reason.CLOSED, assertThrows(LeaseLostException.class, lease::release).reason());
    assertUnused("a");
  }

  @Test
  void aKeepIsTriedOnceAlsoForTheLongestName() throws Exception {
    List<String> trials = new CopyOnWriteArrayList<>();
    Transport counting = (url, request) -> {
      if (request.name().contains(".keep-check-") && request.query().containsKey("keep_seconds")) {
        trials.add(request.name());
      }
      return real.send(url, request);
    };
    try (LockClient client = patientClient(counting, "one")) {
      client.acquire("é".repeat(127), LONG.withKeep(Duration.ofDays(2))).close();
      assertEquals(1, trials.size());
      client.acquire("b", LONG.withKeep(Duration.ofDays(1))).close();
      assertEquals(1, trials.size());
    }
  }

  @Test
  void aRefusedKeepThatIsShorterThanTheTtlIsNoError() throws Exception {
    Transport refusing = (url, request) ->
        request.query().containsKey("keep_seconds") ? refusal(400, "ttl_out_of_range") : real.send(url, request);
    try (LockClient client = patientClient(refusing, "one")) {
      client.acquire("a", LONG).release(Ending.released().withKeep(MINUTE));
      Lease lease = client.acquire("a", LONG);
      assertThrows(InvalidRequestException.class, () -> lease.release(Ending.released().withKeep(Duration.ofDays(1))));
      assertUnused("a");
    }
  }

  @Test
  void badInputIsRefusedWithItsCause() {
    Map<String, Executable> calls = Map.of(
        "is empty", () -> locks.acquire(""),
        "surrogate", () -> locks.acquire("a\uD800"),
        "cannot be negative", () -> LockOptions.waiting(MINUTE.negated()),
        "at most 7 days", () -> LONG.withKeep(Duration.ofDays(8)),
        "at most half the TTL", () -> locks.acquire("a", LONG.withStopMargin(Duration.ofMinutes(31))),
        "from 1 to 604800", () -> locks.acquire("a", LONG.withTtl(Duration.ofSeconds(Long.MAX_VALUE))),
        "no keep or max hold", () -> locks.grant("a", LONG.withMaxHold(MINUTE)),
        "ends as released", () -> Ending.failed().withKeep(MINUTE));
    calls.forEach((cause, call) -> assertContains(cause, assertThrows(InvalidRequestException.class, call).getMessage()));
  }

  @Test
  void anEndingsOwnKeepIsNotRoundedToSeconds() throws Exception {
    List<String> keeps = new CopyOnWriteArrayList<>();
    Transport recording = (url, request) -> {
      if (request.method().equals("DELETE")) {
        keeps.add(request.query().getOrDefault("keep_seconds", "none"));
      }
      return real.send(url, request);
    };
    try (LockClient client = patientClient(recording, "one")) {
      client.acquire("a", LONG).release(Ending.released().withKeep(Duration.ofMillis(58_250)));
    }
    assertEquals(List.of("58.25"), keeps);
  }

  @Test
  void everyThreadThatClosesTheClientReturnsWhenItsCallsHaveEnded() throws Exception {
    Semaphore answer = new Semaphore(0);
    LockClient client = patientClient((url, request) -> {
      answer.acquireUninterruptibly();
      return refusal(503, "unavailable");
    }, "one");
    inThread(client::usage);
    eventually(answer::hasQueuedThreads);
    List<Support.Task<Object>> closers = Stream.generate(() -> inThread(Executors.callable(client::close))).limit(2).toList();
    eventually(() -> closers.stream().allMatch(closer -> closer.thread().getState() == Thread.State.TIMED_WAITING));
    answer.release();
    for (Support.Task<Object> closer : closers) {
      closer.result();
    }
  }
}
