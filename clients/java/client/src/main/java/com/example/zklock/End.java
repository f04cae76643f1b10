package com.example.zklock;

/** How a hold ended. */
public enum End {
  RELEASED,
  FAILED,
  /** Somebody other than the holder released it. That never blocks a lock. */
  FORCED,
  EXPIRED,
  /** The service named an end that this client does not know. */
  UNKNOWN
}
