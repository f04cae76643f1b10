package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Fields;
import com.example.zklock.internal.Response;
import com.google.gson.JsonParseException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** Reads the service's answers. A reader throws if an answer lacks what every real one has. */
final class Answers {
  private Answers() {}

  static Grant grant(Fields json, Clock clock, long sent) {
    require(!json.text("name").isEmpty() && Clock.nanos(json.seconds("ttl_seconds")) > 0);
    return new Grant(clock, Term.of(json, sent), holder(json), json.object("previous").map(Answers::hold));
  }

  static List<Renewal> renewals(Fields json, List<LeaseId> leases, Clock clock, long sent) {
    List<Fields> results = json.objects("results", result -> result);
    require(results.size() == leases.size());
    List<Renewal> renewals = new ArrayList<>();
    for (int i = 0; i < results.size(); i++) {
      Fields result = results.get(i);
      Term term = Term.of(result, sent);
      boolean renewed = result.count("status") == 200 && term.ttl() > 0;
      require(renewed || result.has("code"));
      LockException failure = renewed ? null : refusal(result, result.count("status"), 0);
      renewals.add(new Renewal(clock, leases.get(i), term, failure));
    }
    return Collections.unmodifiableList(renewals);
  }

  static Holder holder(Fields json) {
    require(json.whole("token") > 0);
    return new Holder(
        json.whole("token"), json.text("name"), json.texts("names"), isShared(json), json.text("owner"),
        json.textsByKey("metadata"), json.text("principal"), json.seconds("ttl_seconds"), json.time("acquired_at"),
        json.time("renewed_at"), json.time("expires_at"), json.count("max_holders"),
        json.has("slot") ? OptionalInt.of(json.count("slot")) : OptionalInt.empty(), json.flag("revoked"),
        json.flag("finished"), json.flag("history"), constant(BlockOn.values(), json.text("block_on")));
  }

  static LockState state(Fields json) {
    require(json.has("name") && json.has("state"));
    return new LockState(
        json.text("name"), json.text("state"), json.objects("holders", Answers::holder), json.count("holder_count"),
        json.objects("waiters", Answers::waiter), json.count("waiter_count"), json.text("version"),
        json.object("blocked_by").map(Answers::hold));
  }

  record LockPage(List<LockState> locks, String nextCursor) {}

  static LockPage lockPage(Fields json) {
    require(json.has("locks"));
    return new LockPage(json.objects("locks", Answers::state), json.text("next_cursor"));
  }

  static HistoryPage historyPage(Fields json) {
    require(json.has("holds"));
    Optional<String> cursor = Optional.of(json.text("next_cursor")).filter(text -> !text.isEmpty());
    return new HistoryPage(json.objects("holds", Answers::hold), cursor);
  }

  static Usage usage(Fields json) {
    require(json.has("principals"));
    List<Usage.Principal> principals =
        json.objects("principals", each -> new Usage.Principal(each.text("principal"), use(each), each.fraction("share")));
    return new Usage(principals, use(json.object("total").orElseThrow()), json.whole("max_bytes"), json.count("max_waiters"));
  }

  /** Reads any answer but a success, also a proxy's. */
  static LockException refusal(String url, Response response) {
    long retryAfter = retryAfter(response.retryAfter());
    try {
      Fields json = Fields.parse(response.body());
      require(json.has("code"));
      return refusal(json, response.status(), retryAfter);
    } catch (RuntimeException notOurs) {
      String detail = "HTTP " + response.status() + ": the answer from " + url
          + " is not zklock's; check the URL and any proxy in between";
      return byStatus(new Problem(response.status(), "", detail, "", retryAfter));
    }
  }

  private static LockException refusal(Fields json, int status, long retryAfter) {
    Problem problem = new Problem(status, json.text("code"), json.text("detail"), json.text("request_id"), retryAfter);
    return switch (problem.code()) {
      case "held" -> new HeldException(problem, json.objects("holders", Answers::holder));
      case "blocked" -> new BlockedException(problem, hold(json.object("blocked_by").orElseThrow()));
      case "not_holder" -> new NotHolderException(problem, json.flag("revoked"));
      case "over_quota" -> new OverQuotaException(problem);
      default -> byStatus(problem);
    };
  }

  private static LockException byStatus(Problem problem) {
    return switch (problem.status()) {
      case 400, 413, 422 -> new InvalidRequestException(problem);
      case 401, 403 -> new DeniedException(problem);
      case 408, 429 -> new UnavailableException(problem);
      default -> problem.status() >= 500 ? new UnavailableException(problem) : new LockException(problem);
    };
  }

  /** Reads the header as seconds or as a date. Anything else asks for no pause. */
  private static long retryAfter(String header) {
    if (header.isEmpty()) {
      return 0;
    }
    if (header.matches("\\d{1,9}")) {
      return Clock.nanos(Double.parseDouble(header));
    }
    try {
      Instant time = DateTimeFormatter.RFC_1123_DATE_TIME.parse(header, Instant::from);
      return Math.max(0, Clock.nanos(Duration.between(Instant.now(), time)));
    } catch (DateTimeException malformed) {
      return 0;
    }
  }

  private static Hold hold(Fields json) {
    String end = json.text("end");
    return new Hold(
        json.whole("token"), json.text("name"), isShared(json), json.text("owner"), json.text("principal"),
        json.text("reason"), json.time("acquired_at"), constant(BlockOn.values(), json.text("block_on")),
        end.isEmpty() ? Optional.empty() : Optional.of(constant(End.values(), end).orElse(End.UNKNOWN)),
        json.time("ended_at"), json.text("end_reason"), json.text("ended_by"), json.time("cleared_at"),
        json.text("clear_reason"), json.text("cleared_by"));
  }

  private static Waiter waiter(Fields json) {
    return new Waiter(isShared(json), json.text("owner"), json.time("since"), json.count("priority"));
  }

  private static Usage.Use use(Fields json) {
    return new Usage.Use(json.count("leases"), json.count("waiters"), json.whole("bytes"), json.whole("history_bytes"));
  }

  private static boolean isShared(Fields json) {
    return json.text("mode").equals("shared");
  }

  private static <E extends Enum<E>> Optional<E> constant(E[] constants, String text) {
    for (E constant : constants) {
      if (constant.name().equalsIgnoreCase(text)) {
        return Optional.of(constant);
      }
    }
    return Optional.empty();
  }

  /** This keeps some other server's 200 from passing for a grant or a free lock. */
  private static void require(boolean present) {
    if (!present) {
      throw new JsonParseException("a field is missing");
    }
  }
}
