package com.example.zklock;

import java.util.List;

/**
 * Who uses what of the service. With many locks in use, it may be some minutes old.
 *
 * @param principals the caller's own, and for an admin all that use anything
 * @param maxWaiters the waiting slots of the replica that answered
 */
public record Usage(List<Principal> principals, Use total, long maxBytes, int maxWaiters) {
  /** An amount of the service. The bytes are an estimate of ZooKeeper's heap. */
  public record Use(int leases, int waiters, long bytes, long historyBytes) {}

  /** What all the keys of one principal use. The share is the most that they may use, up to 1, or 0 for no cap. */
  public record Principal(String name, Use use, double share) {}
}
