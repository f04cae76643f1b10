package com.example.zklock;

import static com.example.zklock.Support.PATIENCE;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.example.zklock.internal.Response;
import com.example.zklock.internal.SystemClock;
import com.example.zklock.internal.Transport;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FailureTest extends WithFake {
  private static LockClient withoutRetries(Transport transport) {
    return new LockClient(new Settings(List.of("one", "two"), PATIENCE.toNanos(), 0, Settings.WAIT_SLICE), transport, new SystemClock());
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "{}", "[]", "<html>", "{\"name\":\"a\",\"token\":{},\"ttl_seconds\":1,\"state\":[]}"})
  void anotherServersSuccessIsNoGrant(String body) {
    try (LockClient client = withoutRetries((url, request) -> new Response(200, body, ""))) {
      assertContains("check the URL", assertThrows(UnavailableException.class, () -> client.acquire("a")).getMessage());
      assertThrows(UnavailableException.class, () -> client.inspect("a"));
      assertThrows(LockException.class, () -> client.release("a", 1));
    }
  }

  @Test
  void aReplicaThatIsDownDoesNotHideAQuota() {
    Transport transport = (url, request) -> {
      if (url.equals("two")) {
        throw new ConnectException();
      }
      return refusal(429, "over_quota");
    };
    try (LockClient client = withoutRetries(transport)) {
      assertEquals(429, assertThrows(OverQuotaException.class, () -> client.acquire("a")).status());
    }
  }

  @Test
  void aStaleReleaseSucceedsOnlyIfAnEarlierAttemptMayHaveWorked() throws Exception {
    Function<IOException, LockClient> failingFirstWith = failure -> withoutRetries((url, request) -> {
      if (url.equals("one")) {
        throw failure;
      }
      return real.send(url, request);
    });
    try (LockClient cut = failingFirstWith.apply(new IOException("reset"));
        LockClient refused = failingFirstWith.apply(new ConnectException())) {
      cut.release("a", 7);
      assertThrows(NotHolderException.class, () -> refused.release("a", 7));
    }
  }

  @Test
  void aDenialIsNotRetried() {
    AtomicInteger requests = new AtomicInteger();
    try (LockClient client = withoutRetries((url, request) -> {
      requests.incrementAndGet();
      return refusal(401, "unauthorized");
    })) {
      assertEquals("unauthorized", assertThrows(DeniedException.class, () -> client.acquire("a", WAITING)).code());
      assertEquals(1, requests.get());
    }
  }

  @Test
  void aListFollowsItsCursorPastAnEmptyPage() throws Exception {
    service.occupy("a", "other");
    Transport paging = (url, request) -> request.query().containsKey("cursor")
        ? real.send(url, request)
        : new Response(200, "{\"locks\":[],\"next_cursor\":\"more\"}", "");
    try (LockClient client = withoutRetries(paging)) {
      assertEquals(List.of("a"), client.list("").stream().map(LockState::name).toList());
    }
  }

  @Test
  void eachPageIsUsedBeforeTheNextIsFetched() throws Exception {
    service.occupy("a", "other");
    List<String> events = new CopyOnWriteArrayList<>();
    Transport paging = (url, request) -> {
      events.add("page");
      String body = real.send(url, request).body();
      return new Response(200, events.size() == 1 ? "{\"next_cursor\":\"more\"," + body.substring(1) : body, "");
    };
    try (LockClient client = withoutRetries(paging)) {
      client.forEachLock("", lock -> events.add(lock.name()));
    }
    assertEquals(List.of("page", "a", "page", "a"), events);
  }

  @Test
  void anOutageDoesNotSkipTheTrialOfAKeep() {
    AtomicInteger requests = new AtomicInteger();
    Transport recovering = (url, request) -> {
      if (requests.incrementAndGet() <= 2) {
        throw new ConnectException();
      }
      return request.query().containsKey("keep_seconds") ? refusal(400, "ttl_out_of_range") : real.send(url, request);
    };
    try (LockClient client = withoutRetries(recovering)) {
      assertThrows(InvalidRequestException.class, () -> client.acquire("a", WAITING.withKeep(Duration.ofDays(1))));
    }
  }
}
