package com.example.shop;

import com.example.zklock.Lease;
import java.io.IOException;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.LockingTaskExecutorListener;
import net.javacrumbs.shedlock.spring.annotation.SchedulerLock;
import net.javacrumbs.shedlock.support.LockException;
import org.springframework.boot.CommandLineRunner;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.stereotype.Component;

/** What the test adds to the application of the READMEs. */
@Component
public class Jobs {
  private final Bills bills;

  Jobs(Bills bills) {
    this.bills = bills;
  }

  @Scheduled(fixedDelay = 250)
  @SchedulerLock(name = "import")
  public void importForEver() {
    System.out.println("importing with token " + Lease.current().orElseThrow().token());
    try {
      while (true) {
        tryToBill();
        Thread.sleep(250);
      }
    } catch (InterruptedException e) {
      System.out.println("the import was interrupted");
    }
  }

  private void tryToBill() throws InterruptedException {
    try {
      bills.sendForEver();
    } catch (LockException e) {
      System.out.println(e);
    }
  }

  @Component
  public static class Bills {
    @SchedulerLock(name = "bill", lockAtLeastFor = "1h")
    public void sendForEver() throws InterruptedException {
      System.out.println("billing with token " + Lease.current().orElseThrow().token());
      Thread.sleep(Long.MAX_VALUE);
    }
  }

  @Component
  public static class Skips implements LockingTaskExecutorListener {
    @Override
    public void onLockNotAcquired(LockConfiguration lock) {
      System.out.println("skipped " + lock.getName());
    }
  }

  @Component
  public static class EndWithTheTest implements CommandLineRunner {
    @Override
    public void run(String... args) throws IOException {
      System.in.readAllBytes();
      Runtime.getRuntime().halt(0);
    }
  }
}
