package com.example.zklock.testing;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Fields;
import com.example.zklock.internal.Request;
import com.example.zklock.internal.Response;
import com.example.zklock.internal.Transport;
import com.google.gson.JsonObject;
import java.text.Normalizer;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Answers a client's requests from memory. */
final class FakeRoutes implements Transport {
  private final FakeLocks locks;
  private final FakeAnswers answers;

  FakeRoutes(FakeLocks locks) {
    this.locks = locks;
    answers = new FakeAnswers(locks);
  }

  @Override
  public Response send(String url, Request request) throws InterruptedException {
    synchronized (locks) {
      locks.settle();
      try {
        return request.method().equals("DELETE") ? delete(request) : new Response(200, answer(request).toString(), "");
      } catch (Refusal refusal) {
        return new Response(refusal.status, refusal.json.toString(), "");
      }
    }
  }

  private JsonObject answer(Request request) throws InterruptedException {
    Fields given = parameters(request);
    return switch (request.method() + " " + request.route()) {
      case "PUT /locks/" -> acquire(Terms.parse(request.name(), given, request.key()), given);
      case "POST /locks/" -> renew(Terms.name(request.name()), given);
      case "POST /locks" -> page("results", given.objects("leases", this::renewAmongMany).stream());
      case "GET /locks/" -> inspect(Terms.name(request.name()), given);
      case "GET /locks" -> list(given);
      case "GET /history/" -> history(Terms.name(request.name()), given);
      case "GET /usage" -> answers.usage();
      case "GET /healthz" -> new JsonObject();
      default -> throw new Refusal(404, "not_found", "there is no such route");
    };
  }

  private JsonObject acquire(Terms terms, Fields given) throws InterruptedException {
    long arrived = locks.clock.now();
    FakeGrant grant = locks.acquire(terms, span(given, "wait_seconds"), span(given, "keep_place_seconds"))
        .orElseThrow(() -> answers.conflict(terms));
    return answers.granted(grant, grant.renewed - arrived);
  }

  private JsonObject renew(String name, Fields given) {
    return answers.lease(name, locks.renew(name, given.whole("token"), given.has("ttl_seconds") ? Terms.ttl(given) : 0));
  }

  private JsonObject renewAmongMany(Fields entry) {
    try {
      JsonObject result = renew(Terms.name(entry.text("name")), entry);
      result.addProperty("status", 200);
      return result;
    } catch (Refusal refusal) {
      return refusal.json;
    }
  }

  private Response delete(Request request) {
    Fields given = parameters(request);
    String name = Terms.name(request.name());
    String reason = Terms.shortText("the reason", given.text("reason"));
    long token = given.whole("token");
    if (given.flag("revoke")) {
      return new Response(202, answers.holder(locks.revoke(name, token)).toString(), "");
    }
    if (given.flag("clear")) {
      locks.clear(name, token, reason);
    } else {
      locks.release(name, token, given.has("end") ? given.text("end") : "released", reason, span(given, "keep_seconds"));
    }
    return new Response(204, "", "");
  }

  private JsonObject inspect(String name, Fields given) throws InterruptedException {
    long waitEnds = locks.clock.now() + span(given, "wait_seconds");
    while (answers.version(name).equals(given.text("after")) && locks.clock.now() < waitEnds) {
      locks.awaitChange(waitEnds);
    }
    return answers.state(name);
  }

  private JsonObject list(Fields given) {
    String prefix = Normalizer.normalize(given.text("prefix"), Normalizer.Form.NFC);
    return page("locks", locks.namesInUse().stream()
        .filter(name -> name.startsWith(prefix))
        .filter(name -> !given.has("state") || locks.blockOf(name).isPresent())
        .map(answers::state));
  }

  private JsonObject history(String name, Fields given) {
    int limit = given.count("limit");
    Refusal.require(limit >= 1 && limit <= 1000, "limit must be from 1 to 1000");
    Refusal.require(given.text("cursor").matches("\\d{0,18}"), "the cursor is not that of an earlier page");
    List<FakeGrant> holds = locks.historyOf(name).stream()
        .filter(hold -> !given.has("cursor") || hold.token < given.whole("cursor"))
        .filter(hold -> given.time("at").map(at -> lastedAt(hold, at)).orElse(true))
        .toList();
    JsonObject page = page("holds", holds.stream().limit(limit).map(answers::hold));
    if (holds.size() > limit) {
      page.addProperty("next_cursor", Long.toString(holds.get(limit - 1).token));
    }
    return page;
  }

  private boolean lastedAt(FakeGrant hold, Instant at) {
    boolean endedBefore = hold.hasEnded() && locks.clock.toInstant(hold.ended).isBefore(at);
    return !endedBefore && !locks.clock.toInstant(hold.acquired).isAfter(at);
  }

  private static JsonObject page(String field, Stream<JsonObject> elements) {
    JsonObject page = new JsonObject();
    page.add(field, FakeAnswers.array(elements));
    return page;
  }

  private static Fields parameters(Request request) {
    JsonObject query = new JsonObject();
    request.query().forEach(query::addProperty);
    return new Fields(Objects.requireNonNullElse(request.body(), query));
  }

  private static long span(Fields given, String name) {
    return Clock.nanos(given.seconds(name));
  }
}
