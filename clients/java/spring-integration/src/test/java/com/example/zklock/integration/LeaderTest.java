package com.example.zklock.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.LockClient;
import com.example.zklock.testing.FakeService;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.springframework.core.task.support.TaskExecutorAdapter;
import org.springframework.integration.leader.AbstractCandidate;
import org.springframework.integration.leader.Context;
import org.springframework.integration.support.leader.LockRegistryLeaderInitiator;

/** Runs Spring Integration's own initiator on the registry. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LeaderTest {
  private static final Duration DAY = Duration.ofDays(1);
  private static final Duration QUICK = Duration.ofMillis(20);
  private static final String REVOKED = "{'status':410,'code':'not_holder','detail':'the lease has ended','revoked':true}";

  private final FakeService service = new FakeService();
  private final List<Node> nodes = new ArrayList<>();

  private final class Node extends AbstractCandidate {
    final BlockingQueue<String> events = new LinkedBlockingQueue<>();
    final LockRegistryLeaderInitiator initiator;
    final ExecutorService thread = Executors.newSingleThreadExecutor();
    private final Duration work;

    /** The node stays in onGranted for as long as its work. */
    Node(LockClient client, Duration heartbeat, Duration work) {
      super("node", "leader");
      this.work = work;
      initiator = new LockRegistryLeaderInitiator(new ZklockRegistry(client), this);
      initiator.setHeartBeatMillis(heartbeat.toMillis());
      initiator.setApplicationEventPublisher(event -> {});
      // After an interrupt the initiator starts again. On one thread, its events stay in order.
      initiator.setTaskExecutor(new TaskExecutorAdapter(thread));
      nodes.add(this);
      initiator.start();
    }

    @Override
    public void onGranted(Context context) throws InterruptedException {
      events.add("granted");
      Thread.sleep(work.toMillis());
    }

    @Override
    public void onRevoked(Context context) {
      events.add("revoked");
    }

    void expect(String... expected) throws InterruptedException {
      for (String event : expected) {
        assertEquals(event, events.take());
      }
    }
  }

  @AfterEach
  void close() {
    for (Node node : nodes) {
      node.initiator.stop();
      node.thread.shutdownNow();
    }
    service.close();
  }

  @Test
  void leadershipPassesOnWhenTheLeaderYieldsOrStops() throws InterruptedException {
    Node first = new Node(service.client(), QUICK, Duration.ZERO);
    first.expect("granted");
    Node second = new Node(service.client(), DAY, Duration.ZERO);
    LockClient observer = service.client();
    for (var state = observer.inspect("leader"); state.waiters().isEmpty(); ) {
      state = observer.watch("leader", state);
    }
    assertTrue(first.initiator.getContext().isLeader());
    assertFalse(second.initiator.getContext().isLeader());

    first.initiator.getContext().yield();
    first.expect("revoked");
    second.expect("granted");
    second.initiator.stop();
    second.expect("revoked");
    first.expect("granted");
  }

  @Test
  void aLeaderThatLosesItsLeaseIsRevokedAndStandsAgain() throws InterruptedException {
    assertRevokedOnLoss(new Node(service.client(), QUICK, Duration.ZERO));
  }

  @Test
  void aLongHeartbeatDoesNotDelayThat() throws InterruptedException {
    assertRevokedOnLoss(new Node(service.client(), DAY, Duration.ZERO));
  }

  @Test
  void norDoesWorkInOnGranted() throws InterruptedException {
    assertRevokedOnLoss(new Node(service.client(), QUICK, DAY));
  }

  /** The initiator unlocks before it revokes, so that unlock must not wait for the service. */
  @Test
  void norDoesAReleaseThatKeepsFailing() throws IOException, InterruptedException {
    assertRevokedWhileReleasesFail(410, initiator -> {});
  }

  @Test
  void aLeaderThatYieldsIsRevokedThoughItsReleaseKeepsFailing() throws IOException, InterruptedException {
    assertRevokedWhileReleasesFail(503, initiator -> initiator.getContext().yield());
  }

  @Test
  void soIsOneThatStops() throws IOException, InterruptedException {
    assertRevokedWhileReleasesFail(503, LockRegistryLeaderInitiator::stop);
  }

  /** A renewal that gets 410 loses the lease at once. With 503, it lasts until 2 s after its grant. */
  private void assertRevokedWhileReleasesFail(int renewalStatus, Consumer<LockRegistryLeaderInitiator> action)
      throws IOException, InterruptedException {
    HttpServer replica = HttpServer.create(new InetSocketAddress(InetAddress.getByAddress(new byte[] {127, 0, 0, 1}), 0), 0);
    AtomicInteger releaseStatus = new AtomicInteger(503);
    AtomicInteger tokens = new AtomicInteger();
    replica.createContext("/", exchange -> {
      switch (exchange.getRequestMethod()) {
        case "DELETE" -> exchange.sendResponseHeaders(releaseStatus.get(), -1);
        case "PUT" -> answer(exchange, 200, "{'name':'leader','token':" + tokens.incrementAndGet()
            + ",'mode':'exclusive','ttl_seconds':4,'renew_after_seconds':1,'waited_seconds':0}");
        default -> answer(exchange, renewalStatus, renewalStatus == 410 ? REVOKED : "{}");
      }
      exchange.close();
    });
    replica.start();
    String url = "http://127.0.0.1:" + replica.getAddress().getPort();
    try (LockClient client = LockClient.builder().urls(url).retryFor(DAY).build()) {
      Node node = new Node(client, QUICK, Duration.ZERO);
      node.expect("granted");
      action.accept(node.initiator);
      node.expect("revoked");
      releaseStatus.set(204);
    } finally {
      replica.stop(0);
    }
  }

  private static void answer(HttpExchange exchange, int status, String json) throws IOException {
    exchange.sendResponseHeaders(status, 0);
    exchange.getResponseBody().write(json.replace('\'', '"').getBytes(UTF_8));
  }

  private void assertRevokedOnLoss(Node node) throws InterruptedException {
    node.expect("granted");
    service.lose("leader");
    node.expect("revoked", "granted");
  }
}
