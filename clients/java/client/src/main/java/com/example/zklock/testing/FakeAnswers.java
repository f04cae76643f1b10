package com.example.zklock.testing;

import com.example.zklock.internal.Clock;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Writes the fake service's state as the API does. The caller holds the monitor of the locks. */
final class FakeAnswers {
  private static final int MAX_SHOWN = 100;

  private final FakeLocks locks;

  FakeAnswers(FakeLocks locks) {
    this.locks = locks;
  }

  JsonObject holder(FakeGrant grant) {
    JsonObject json = common(grant);
    JsonObject metadata = new JsonObject();
    grant.terms.metadata().forEach(metadata::addProperty);
    json.add("metadata", metadata);
    json.addProperty("ttl_seconds", Clock.seconds(grant.ttl));
    json.addProperty("renewed_at", time(grant.renewed));
    json.addProperty("expires_at", time(grant.expires));
    json.addProperty("revoked", grant.revoked);
    json.addProperty("finished", grant.hasEnded());
    json.addProperty("history", grant.terms.history());
    if (grant.slot >= 0) {
      json.addProperty("max_holders", grant.terms.maxHolders());
      json.addProperty("slot", grant.slot);
    }
    if (grant.names.size() > 1) {
      JsonArray names = new JsonArray();
      grant.names.forEach(names::add);
      json.add("names", names);
    }
    return json;
  }

  JsonObject lease(String name, FakeGrant grant) {
    JsonObject json = holder(grant);
    json.addProperty("name", name);
    json.addProperty("renew_after_seconds", Clock.seconds(grant.ttl) * 0.3);
    return json;
  }

  JsonObject granted(FakeGrant grant, long waited) {
    String name = grant.names.get(0);
    JsonObject json = lease(name, grant);
    // A client deducts a thousandth of a wait for clocks that drift. After a jump of days, that would be its whole
    // lease. It shares our clock, so this adds what it deducts.
    json.addProperty("waited_seconds", Clock.seconds(waited) / 0.999);
    if (grant.terms.history() && !grant.terms.shared()) {
      locks.historyOf(name).stream().filter(hold -> hold.token < grant.token).findFirst()
          .ifPresent(previous -> json.add("previous", hold(previous)));
    }
    return json;
  }

  JsonObject hold(FakeGrant grant) {
    JsonObject json = common(grant);
    json.addProperty("reason", grant.terms.metadata().getOrDefault("reason", ""));
    if (grant.hasEnded()) {
      json.addProperty("end", grant.end);
      json.addProperty("ended_at", time(grant.ended));
      json.addProperty("end_reason", grant.endReason);
    }
    if (grant.cleared >= 0) {
      json.addProperty("cleared_at", time(grant.cleared));
      json.addProperty("clear_reason", grant.clearReason);
    }
    return json;
  }

  JsonObject state(String name) {
    List<FakeGrant> holders = locks.holdersOf(name);
    List<FakeLocks.Place> waiters = locks.waitersOf(name);
    JsonObject json = new JsonObject();
    json.addProperty("name", name);
    json.addProperty("state", holders.isEmpty() ? "free" : "held");
    json.add("holders", array(holders.stream().limit(MAX_SHOWN).map(this::holder)));
    json.addProperty("holder_count", holders.size());
    json.add("waiters", array(waiters.stream().limit(MAX_SHOWN).map(this::waiter)));
    json.addProperty("waiter_count", waiters.size());
    json.addProperty("version", version(name));
    locks.blockOf(name).ifPresent(block -> {
      json.addProperty("state", "blocked");
      json.add("blocked_by", hold(block));
    });
    return json;
  }

  String version(String name) {
    List<Long> holders = locks.holdersOf(name).stream().map(grant -> grant.token).toList();
    List<String> waiters = locks.waitersOf(name).stream().map(place -> place.terms.key()).toList();
    return holders + " " + waiters + " " + locks.blockOf(name).map(grant -> grant.token).orElse(0L);
  }

  /** The refusal is for a block only if every choice has one. */
  Refusal conflict(Terms terms) {
    List<String> names = terms.choices().stream().flatMap(List::stream).toList();
    Predicate<String> isBlocked = name -> locks.blockOf(name).isPresent();
    if (terms.choices().stream().allMatch(choice -> choice.stream().anyMatch(isBlocked))) {
      String name = names.stream().filter(isBlocked).findFirst().orElseThrow();
      Refusal refusal = new Refusal(409, "blocked", "\"" + name + "\" is blocked until it is cleared");
      refusal.json.add("blocked_by", named(names, name, hold(locks.blockOf(name).orElseThrow())));
      return refusal;
    }
    Refusal refusal = new Refusal(409, "held", "others hold \"" + names.get(0) + "\", or are ahead in its queue");
    Stream<JsonObject> holders =
        names.stream().flatMap(name -> locks.holdersOf(name).stream().map(grant -> named(names, name, holder(grant))));
    refusal.json.add("holders", array(holders.limit(MAX_SHOWN)));
    return refusal;
  }

  JsonObject usage() {
    JsonObject use = new JsonObject();
    use.addProperty("leases", locks.leaseCount());
    use.addProperty("waiters", locks.waiterCount());
    JsonObject json = new JsonObject();
    json.add("principals", array(Stream.of(use)));
    json.add("total", use);
    json.addProperty("max_bytes", Long.MAX_VALUE);
    json.addProperty("max_waiters", Integer.MAX_VALUE);
    return json;
  }

  static JsonArray array(Stream<JsonObject> elements) {
    JsonArray array = new JsonArray();
    elements.forEach(array::add);
    return array;
  }

  private static JsonObject named(List<String> requested, String name, JsonObject json) {
    if (requested.size() > 1) {
      json.addProperty("name", name);
    }
    return json;
  }

  private JsonObject waiter(FakeLocks.Place place) {
    JsonObject json = asked(place.terms);
    json.addProperty("since", time(place.since));
    json.addProperty("priority", place.terms.priority());
    return json;
  }

  private JsonObject common(FakeGrant grant) {
    JsonObject json = asked(grant.terms);
    json.addProperty("token", grant.token);
    json.addProperty("acquired_at", time(grant.acquired));
    json.addProperty("block_on", grant.terms.blockOn());
    return json;
  }

  private static JsonObject asked(Terms terms) {
    JsonObject json = new JsonObject();
    json.addProperty("mode", terms.shared() ? "shared" : "exclusive");
    json.addProperty("owner", terms.owner());
    return json;
  }

  private String time(long time) {
    return locks.clock.toInstant(time).toString();
  }
}
