package com.example.zklock.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.net.URLEncoder;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One request, which may be sent to any replica.
 *
 * @param route the path, up to the lock's name
 * @param name the lock's name, or empty
 * @param key the Idempotency-Key, or empty
 * @param maxWait how long the replica may hold its answer back
 */
public record Request(
    Purpose purpose, String method, String route, String name, Map<String, String> query,
    @Nullable JsonObject body, String key, long maxWait) {

  /** Renewals and releases have connections of their own, so that nothing else can use those up. */
  public enum Purpose { RENEWAL, RELEASE, OTHER }

  public static Request get(String route, String name, Map<String, String> query) {
    return new Request(Purpose.OTHER, "GET", route, name, query, null, "", 0);
  }

  public static Request health(Purpose purpose) {
    return new Request(purpose, "GET", "/healthz", "", Map.of(), null, "", 0);
  }

  /** Returns the escaped path and query. */
  public String target() {
    StringBuilder target = new StringBuilder(route).append(escape(name));
    char separator = '?';
    for (Map.Entry<String, String> parameter : query.entrySet()) {
      target.append(separator).append(parameter.getKey()).append('=').append(escape(parameter.getValue()));
      separator = '&';
    }
    return target.toString();
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
