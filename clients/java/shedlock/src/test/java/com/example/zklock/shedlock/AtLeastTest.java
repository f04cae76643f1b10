package com.example.zklock.shedlock;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.example.zklock.Holder;
import com.example.zklock.LockOptions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.support.LockException;
import org.junit.jupiter.api.Test;

class AtLeastTest extends ProviderFixture {
  @Test
  void itCountsFromTheStartOfTheJob() {
    run(DAY, HOUR, () -> service.advance(Duration.ofMinutes(30)));
    assertSkippedFor(Duration.ofMinutes(30));
  }

  @Test
  void itHoldsAfterAFailure() {
    assertThrows(ArithmeticException.class, () -> run(DAY, HOUR, () -> {
      throw new ArithmeticException();
    }));
    assertSkippedFor(HOUR);
  }

  @Test
  void itHoldsAfterALostLease() {
    run(DAY, HOUR, () -> service.lose("job"));
    assertSkippedFor(HOUR);
  }

  @Test
  void aJobThatOutlastsItFreesTheLockAtOnce() {
    run(DAY, HOUR, () -> service.advance(HOUR));
    assertRivalRuns();
  }

  @Test
  void anOperatorFreesAFinishedJobByItsOwnName() throws InterruptedException {
    lock(DAY, HOUR).unlock();
    Holder holder = observer.inspect("job").holders().get(0);
    assertTrue(holder.finished());
    observer.release("job", holder.token());
    assertRivalRuns();
  }

  @Test
  void itFollowsShedLocksClock() {
    stopShedLocksClockAt(Instant.EPOCH);
    SimpleLock lock = lock(DAY, HOUR);
    stopShedLocksClockAt(Instant.EPOCH.plus(Duration.ofMinutes(50)));
    lock.unlock();
    assertSkippedFor(Duration.ofMinutes(10));
  }

  @Test
  void itIsNotRoundedUpToSeconds() throws InterruptedException {
    stopShedLocksClockAt(Instant.EPOCH);
    SimpleLock lock = lock(DAY, HOUR);
    stopShedLocksClockAt(Instant.EPOCH.plus(Duration.ofMinutes(50)).plusMillis(990));
    lock.unlock();
    service.advance(Duration.ofMillis(599_020));
    assertFalse(observer.inspect("job").held());
  }

  @Test
  void itMayBeShorterThanTheTtl() throws InterruptedException {
    try (ZklockProvider patient = new ZklockProvider(service.client(), "", LockOptions.defaults().withTtl(DAY))) {
      patient.lock(job(DAY, Duration.ofMillis(200))).orElseThrow().unlock();
      awaitFree("job");
      awaitFree("job~~at-least");
      assertRivalRuns();
    }
  }

  @Test
  void oneThatTheServiceRefusesIsAnErrorBeforeTheJobRuns() throws InterruptedException {
    Duration month = DAY.multipliedBy(30);
    LockException error = assertThrows(LockException.class, () -> lock(month, month));
    assertTrue(String.valueOf(error.getMessage()).contains("lockAtLeastFor"), error.getMessage());
    assertEquals(List.of(), observer.list(""));
  }

  private void assertSkippedFor(Duration rest) {
    service.advance(rest.minus(MINUTE));
    assertRivalSkips();
    service.advance(MINUTE.plusSeconds(1));
    assertRivalRuns();
  }
}
