package com.example.zklock.internal;

import java.io.IOException;
import java.net.ConnectException;

/** Carries requests to the replicas of one service. */
public interface Transport {
  /**
   * Sends a request once, and waits for the answer without any limit.
   *
   * @throws ConnectException if nothing was sent
   * @throws InterruptedException after it has hung up
   */
  Response send(String url, Request request) throws IOException, InterruptedException;

  /** Stops using the open connections, because a request got no answer. {@code sent} is its System.nanoTime. */
  default void redial(long sent) {}

  /** Frees what is kept between requests. A request that comes later is still sent, and leaves nothing behind. */
  default void close() {}
}
