package com.example.zklock.internal;

import java.net.ConnectException;
import java.net.http.HttpClient;

/** The connections that new requests use. They are replaced as a whole, since an HttpClient cannot drop idle ones. */
final class ConnectionPool {
  private final HttpClient.Builder builder;
  private Connections current;
  private boolean closed;
  // These are written without the monitor, which may be held while a client is built.
  private volatile long opened = System.nanoTime();
  private volatile boolean suspect;

  ConnectionPool(HttpClient.Builder builder) throws ConnectException {
    this.builder = builder;
    current = Connections.open(builder);
  }

  /** Returns the connections for one request, which must leave them afterwards. */
  synchronized Connections enter() throws ConnectException {
    if (suspect) {
      try {
        replace();
      } catch (ConnectException noDescriptor) {
        suspect = false; // The old connections are better than none.
      }
    }
    while (!current.enter()) {
      replace();
    }
    if (closed) {
      current.retire();
    }
    return current;
  }

  /** Acts once for all the requests that were open together. */
  void redial(long sent) {
    if (sent - opened >= 0) {
      suspect = true;
    }
  }

  synchronized void close() {
    closed = true;
    current.retire();
  }

  private void replace() throws ConnectException {
    Connections old = current;
    current = Connections.open(builder);
    opened = System.nanoTime();
    suspect = false;
    old.retire();
  }
}
