package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.PATIENCE;
import static com.example.zklock.Support.assertContains;
import static com.example.zklock.Support.eventually;
import static com.example.zklock.Support.hang;
import static com.example.zklock.Support.inThread;
import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.internal.Fields;
import com.example.zklock.internal.Transport;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

/** The client's clock is turned by hand here, so that only the test decides what is due. */
class RenewalTest extends WithFake {
  private final AtomicLong time = new AtomicLong();
  private final BlockingQueue<String> renewals = new LinkedBlockingQueue<>();

  private LockClient client(Transport beneath) {
    Transport recording = (url, request) -> {
      if (request.method().equals("POST")) {
        int count = new Fields(requireNonNull(request.body())).objects("leases", lease -> lease).size();
        renewals.add(url + " " + (count == 0 ? request.name() : count));
      }
      return beneath.send(url, request);
    };
    long patience = PATIENCE.toNanos();
    return new LockClient(new Settings(List.of("one", "two"), patience, 0, Settings.WAIT_SLICE), recording, time::get);
  }

  private void setMinute(int minute) {
    time.set(Duration.ofMinutes(minute).toNanos());
  }

  @Test
  void aLeaseThatIsDueTakesAlongThoseThatAreHalfDue() throws Exception {
    try (LockClient client = client(real)) {
      client.acquire("due", LONG);
      setMinute(8);
      client.acquire("half due", LONG);
      setMinute(11);
      client.acquire("fresh", LONG);
      setMinute(19);
      assertEquals("one 2", renewals.take());
    }
  }

  @Test
  void aRequestHasAtMostAThousand() throws Exception {
    try (LockClient client = client(real)) {
      for (int i = 0; i < 1002; i++) {
        client.acquire("a" + i, LONG);
      }
      setMinute(19);
      String first = renewals.take();
      assertEquals(Set.of("one 1000", "one 2"), Set.of(first, renewals.take()));
    }
  }

  @Test
  void aSlowAnswerStillCountsFromWhenItWasAskedFor() throws Exception {
    CountDownLatch answer = new CountDownLatch(1);
    Transport slow = (url, request) -> {
      if (request.method().equals("POST")) {
        (url.equals("one") ? answer : new CountDownLatch(1)).await();
      }
      return real.send(url, request);
    };
    try (LockClient client = client(slow)) {
      Lease lease = client.acquire("a", LONG);
      setMinute(19);
      assertEquals("one a", renewals.take());
      setMinute(22);
      assertEquals("two a", renewals.take());
      answer.countDown();
      eventually(() -> lease.remaining().toMinutes() > 40);
      assertEquals(56, lease.remaining().toMinutes());
    }
  }

  @Test
  void aStuckRequestDelaysNeitherAnotherLeaseNorTheLoss() throws Exception {
    Transport stuck = (url, request) -> {
      if (request.method().equals("POST") && request.name().equals("stuck")) {
        hang();
      }
      return real.send(url, request);
    };
    try (LockClient client = client(stuck)) {
      CompletableFuture<LeaseLostException> loss = new CompletableFuture<>();
      client.acquire("stuck", LONG).onLoss(loss::complete);
      setMinute(19);
      assertEquals("one stuck", renewals.take());
      Lease other = client.acquire("other", LONG);
      setMinute(38);
      eventually(() -> other.remaining().toMinutes() == 59);
      setMinute(48);
      assertContains("not renewed in time", loss.get().getMessage());
      other.check();
    }
  }

  @Test
  void ridingOutAnOutageRenewsSooner() throws Exception {
    try (LockClient client = client(real)) {
      client.acquire("a", LONG.withRideOut(Duration.ofMinutes(40)));
      setMinute(4);
      assertEquals("one a", renewals.take());
    }
  }

  @Test
  void workIsInterruptedEvenIfAnotherThreadsReleaseFindsTheLoss() {
    AtomicBoolean interrupted = new AtomicBoolean();
    try (LockClient client = client(real)) {
      assertThrows(LeaseLostException.class, () -> client.hold("a", LONG, lease -> {
        CompletableFuture<LeaseLostException> released = new CompletableFuture<>();
        inThread(() -> {
          setMinute(60);
          return released.complete(assertThrows(LeaseLostException.class, lease::release));
        });
        released.join();
        interrupted.set(Thread.currentThread().isInterrupted());
      }));
    }
    assertTrue(interrupted.get());
  }

  @Test
  void theTrialOfAKeepIsPartOfTheWait() {
    service.occupy("a", "other");
    Transport slow = (url, request) -> {
      if (request.query().containsKey("keep_seconds")) {
        setMinute(10);
      }
      return request.name().equals("a") && request.maxWait() > 0 ? refusal(400, "waited_again") : real.send(url, request);
    };
    try (LockClient client = client(slow)) {
      LockOptions options = LONG.withWait(Duration.ofMinutes(5)).withKeep(Duration.ofDays(1));
      assertThrows(HeldException.class, () -> client.acquire("a", options));
    }
  }
}
