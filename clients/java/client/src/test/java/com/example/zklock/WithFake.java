package com.example.zklock;

import static com.example.zklock.Support.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.example.zklock.internal.Response;
import com.example.zklock.internal.Transport;
import com.example.zklock.testing.FakeServer;
import com.example.zklock.testing.FakeService;
import java.util.List;
import org.junit.jupiter.api.AfterEach;

/** Gives each test a fake service, and a client of it. */
abstract class WithFake {
  final FakeService service = new FakeService();
  final LockClient locks = service.client();
  /** The service, for tests that put something between it and a client. */
  final Transport real = FakeServer.transportOf(service);

  @AfterEach
  void closeService() {
    service.close();
  }

  void awaitWaiters(String name, int count) throws Exception {
    eventually(() -> locks.inspect(name).waiterCount() == count);
  }

  void assertUnused(String name) throws InterruptedException {
    assertEquals(List.of(), locks.list(name));
  }

  static Response refusal(int status, String code) {
    return new Response(status, "{\"code\":\"" + code + "\",\"detail\":\"the test refuses\"}", "");
  }
}
