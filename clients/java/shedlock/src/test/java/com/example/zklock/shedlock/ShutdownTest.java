package com.example.zklock.shedlock;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.ClientBuilder;
import com.example.zklock.LockClient;
import com.example.zklock.internal.Response;
import com.example.zklock.internal.Transport;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import net.javacrumbs.shedlock.core.DefaultLockingTaskExecutor;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.Test;

/** An unlock that threw would hide what the job threw. */
class ShutdownTest extends ProviderFixture {
  @Test
  void aJobThatEndsAfterTheClientClosedKeepsItsException() throws InterruptedException {
    stopShedLocksClockAt(Instant.EPOCH);
    LockClient client = service.client();
    ZklockProvider closing = new ZklockProvider(client);
    Runnable work = () -> {
      stopShedLocksClockAt(Instant.EPOCH.plus(HOUR));
      closing.close();
      client.close();
      throw new ArithmeticException();
    };
    assertThrows(ArithmeticException.class, () -> new DefaultLockingTaskExecutor(closing).executeWithLock(work, job(DAY, HOUR)));

    assertTrue(observer.inspect("job~~at-least").held());
    service.advance(HOUR.plus(MINUTE));
    assertRivalRuns();
  }

  @Test
  void theClientMayCloseWhileAnUnlockAsksWhetherTheLockIsKept() throws InterruptedException {
    CountDownLatch asked = new CountDownLatch(1);
    Transport replica = (url, request) -> {
      if (request.method().equals("GET") && request.name().equals("job")) {
        asked.countDown();
        Thread.sleep(DAY.toMillis());
      }
      // This serves as a grant, and as the state of a free lock.
      String answer = "{'name':'" + request.name() + "','token':1,'ttl_seconds':3600,'state':'free'}";
      return new Response(request.method().equals("DELETE") ? 204 : 200, answer.replace('\'', '"'), "");
    };
    LockClient client = ClientBuilder.simulated("http://replica.invalid", replica, () -> 0, simulated -> {});
    try (ZklockProvider closing = new ZklockProvider(client)) {
      SimpleLock lock = closing.lock(job(DAY, HOUR)).orElseThrow();
      CompletableFuture<Void> unlocked = CompletableFuture.runAsync(lock::unlock);
      asked.await();
      client.close();
      unlocked.join();
    }
  }
}
