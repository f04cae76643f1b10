package com.example.zklock.bench;

import com.example.zklock.LockClient;
import com.example.zklock.LockOptions;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;

/** One side of the comparison. */
interface Locker {
  Duration LONGEST_WAIT = Duration.ofMinutes(1);

  /** Waits for an exclusive lock, and returns what releases it. */
  AutoCloseable lock(String name) throws Exception;

  static Locker of(LockClient client, String prefix) {
    LockOptions options = LockOptions.waiting(LONGEST_WAIT);
    return name -> client.acquire(prefix + "/" + name, options);
  }

  static Locker of(CuratorFramework curator, String path) {
    return name -> {
      InterProcessMutex mutex = new InterProcessMutex(curator, path + "/" + name);
      if (!mutex.acquire(LONGEST_WAIT.toSeconds(), TimeUnit.SECONDS)) {
        throw new IllegalStateException("Curator did not grant " + name + " within " + LONGEST_WAIT);
      }
      return mutex::release;
    };
  }
}
