package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Request;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/** Writes the requests of the API. */
final class Requests {
  private Requests() {}

  static Request acquire(String name, LockOptions options, String owner, String key, long wait, long keepPlace) {
    JsonObject body = new JsonObject();
    body.addProperty("ttl_seconds", seconds(Clock.nanos(options.ttl())));
    body.addProperty("wait_seconds", seconds(wait));
    body.addProperty("mode", options.shared() ? "shared" : "exclusive");
    body.addProperty("owner", owner);
    if (!options.metadata().isEmpty()) {
      JsonObject metadata = new JsonObject();
      options.metadata().forEach(metadata::addProperty);
      body.add("metadata", metadata);
    }
    if (options.maxHolders() != 0) {
      body.addProperty("max_holders", options.maxHolders());
    }
    addNames(body, "also", options.also());
    addNames(body, "or", options.or());
    if (options.priority() != 0) {
      body.addProperty("priority", options.priority());
    }
    if (keepPlace != 0) {
      body.addProperty("keep_place_seconds", seconds(keepPlace));
    }
    if (options.history()) {
      body.addProperty("history", true);
    }
    options.blockOn().ifPresent(blockOn -> body.addProperty("block_on", word(blockOn)));
    return new Request(Request.Purpose.OTHER, "PUT", "/locks/", name, Map.of(), body, key, wait);
  }

  /** A TTL of 0 is left out. A plain renewal names none, because somebody may have lengthened the lease. */
  static Request renew(String name, long token, long ttl) {
    JsonObject body = new JsonObject();
    body.addProperty("token", token);
    if (ttl != 0) {
      body.addProperty("ttl_seconds", seconds(ttl));
    }
    return new Request(Request.Purpose.RENEWAL, "POST", "/locks/", Checks.name(name), Map.of(), body, "", 0);
  }

  static Request renewMany(List<LeaseId> leases) {
    JsonArray entries = new JsonArray();
    for (LeaseId lease : leases) {
      JsonObject entry = new JsonObject();
      entry.addProperty("name", Checks.isText(lease.name()) ? lease.name() : ""); // That fails this entry alone.
      entry.addProperty("token", lease.token());
      entries.add(entry);
    }
    JsonObject body = new JsonObject();
    body.add("leases", entries);
    return new Request(Request.Purpose.RENEWAL, "POST", "/locks", "", Map.of(), body, "", 0);
  }

  static Request release(String name, long token, Ending ending) {
    Map<String, String> query = new LinkedHashMap<>();
    if (ending.end() != End.RELEASED) {
      query.put("end", word(ending.end()));
    }
    long keep = ending.keep().map(Clock::nanos).orElse(0L);
    if (keep != 0) {
      query.put("keep_seconds", seconds(keep).toPlainString());
    }
    return delete(name, token, ending.reason(), query, newKey());
  }

  static Request clear(String name, long token, String reason) {
    return delete(name, token, reason, Map.of("clear", "true"), newKey());
  }

  static Request revoke(String name, long token, String reason) {
    return delete(name, token, reason, Map.of("revoke", "true"), "");
  }

  static Request inspect(String name) {
    return Request.get("/locks/", Checks.name(name), Map.of());
  }

  static Request watch(String name, String version, long wait) {
    Map<String, String> query = Map.of("after", version, "wait_seconds", seconds(wait).toPlainString());
    return new Request(Request.Purpose.OTHER, "GET", "/locks/", Checks.name(name), query, null, "", wait);
  }

  static Request list(String prefix, boolean onlyBlocked, String cursor) {
    Map<String, String> query = new LinkedHashMap<>();
    query.put("prefix", Checks.text("the prefix", prefix));
    query.put("state", onlyBlocked ? "blocked" : "");
    query.put("cursor", cursor);
    query.values().removeIf(String::isEmpty);
    return Request.get("/locks", "", query);
  }

  static Request history(String name, HistoryQuery page) {
    Map<String, String> query = new LinkedHashMap<>();
    query.put("limit", Integer.toString(page.limit()));
    page.cursor().ifPresent(cursor -> query.put("cursor", cursor));
    page.at().ifPresent(at -> query.put("at", at.toString()));
    return Request.get("/history/", Checks.name(name), query);
  }

  static String newKey() {
    return UUID.randomUUID().toString();
  }

  private static Request delete(String name, long token, String reason, Map<String, String> more, String key) {
    Map<String, String> query = new LinkedHashMap<>();
    query.put("token", Long.toString(token));
    query.putAll(more);
    if (!reason.isEmpty()) {
      query.put("reason", Checks.text("the reason", reason));
    }
    return new Request(Request.Purpose.RELEASE, "DELETE", "/locks/", Checks.name(name), query, null, key, 0);
  }

  private static void addNames(JsonObject body, String field, List<String> names) {
    if (!names.isEmpty()) {
      JsonArray array = new JsonArray();
      names.forEach(array::add);
      body.add(field, array);
    }
  }

  /** Rounds up to milliseconds, and is never written with an exponent. */
  private static BigDecimal seconds(long nanos) {
    long millis = (nanos + Clock.MILLISECOND - 1) / Clock.MILLISECOND;
    return BigDecimal.valueOf(millis).divide(BigDecimal.valueOf(1000));
  }

  private static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }
}
