package com.example.zklock;

import java.util.List;
import java.util.stream.Stream;

/** Refuses a request that could only wait for the calling thread's own leases. */
final class Deadlocks {
  private Deadlocks() {}

  static void check(Replicas service, String name, LockOptions options) {
    List<Lease> enclosing = ThreadLease.enclosing(service);
    if (enclosing.isEmpty()) {
      return;
    }
    if (!options.or().stream().allMatch(choice -> isShut(holdersOf(choice, enclosing), options))) {
      return;
    }
    for (String needed : Stream.concat(Stream.of(name), options.also().stream()).toList()) {
      List<Lease> holders = holdersOf(needed, enclosing);
      if (isShut(holders, options)) {
        throw new DeadlockException(needed, holders.stream().map(lease -> lease.grant.holder()).toList());
      }
    }
  }

  private static List<Lease> holdersOf(String name, List<Lease> enclosing) {
    String wanted = Checks.normalized(name);
    return enclosing.stream()
        .filter(lease -> Stream.concat(Stream.of(lease.name()), lease.options.also().stream())
            .anyMatch(held -> Checks.normalized(held).equals(wanted)))
        .toList();
  }

  /** A lock never has more holders than any of them allows. */
  private static boolean isShut(List<Lease> holders, LockOptions request) {
    return holders.size() >= allowed(request) || holders.stream().anyMatch(lease -> holders.size() >= allowed(lease.options));
  }

  private static int allowed(LockOptions options) {
    if (!options.shared()) {
      return 1;
    }
    return options.maxHolders() > 0 ? options.maxHolders() : Integer.MAX_VALUE;
  }
}
