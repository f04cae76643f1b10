import static java.util.Objects.requireNonNull;

import com.example.zklock.Ending;
import com.example.zklock.Grant;
import com.example.zklock.HistoryPage;
import com.example.zklock.HistoryQuery;
import com.example.zklock.Holder;
import com.example.zklock.Lease;
import com.example.zklock.LeaseId;
import com.example.zklock.LockClient;
import com.example.zklock.LockException;
import com.example.zklock.LockState;
import com.example.zklock.Waiter;
import com.example.zklock.internal.Fields;
import com.example.zklock.testing.FakeService;
import com.google.gson.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.jspecify.annotations.Nullable;

/** Obeys the commands that make one call. */
@NullMarked
@SuppressWarnings("DefaultPackage")
final class SingleCalls {
  private final LockClient locks;
  private final @Nullable FakeService fake;
  private final Map<String, Lease> acquired = new HashMap<>();

  SingleCalls(LockClient locks, @Nullable FakeService fake) {
    this.locks = locks;
    this.fake = fake;
  }

  JsonObject answer(Fields command) {
    try {
      return call(command, command.text("name"));
    } catch (LockException | InterruptedException e) {
      return Protocol.failure(e);
    }
  }

  private JsonObject call(Fields command, String name) throws InterruptedException {
    return switch (command.text("do")) {
      case "grant" -> {
        Grant grant = locks.grant(name, Protocol.options(command));
        yield Protocol.granted(grant.name(), grant.token(), grant.slot(), grant.previous());
      }
      case "acquire" -> {
        Lease lease = locks.acquire(name, Protocol.options(command));
        acquired.put(lease.name(), lease);
        yield Protocol.granted(lease.name(), lease.token(), lease.slot(), lease.previous());
      }
      case "lost" -> Protocol.with("names", Protocol.texts(acquired.values().stream().filter(Protocol::isLost).map(Lease::name)));
      case "renew_many" -> renewMany(command);
      case "state" -> state(locks.inspect(name));
      case "history" -> history(command, name);
      case "list" -> list(command.flag("blocked") ? locks.listBlocked(name) : locks.list(name));
      case "usage" -> {
        JsonObject answer = new JsonObject();
        answer.addProperty("max_bytes", locks.usage().maxBytes());
        yield answer;
      }
      case "occupy" -> Protocol.token(requireNonNull(fake).occupy(name, command.text("owner")));
      default -> {
        act(command, name, command.whole("token"));
        yield new JsonObject();
      }
    };
  }

  /** Makes a call that has no result. */
  private void act(Fields command, String name, long token) throws InterruptedException {
    switch (command.text("do")) {
      case "renew" -> locks.renew(name, token);
      case "release" -> locks.release(name, token, ending(command));
      case "revoke" -> locks.revoke(name, token, command.text("reason"));
      case "clear" -> locks.clear(name, token, command.text("reason"));
      case "drop" -> requireNonNull(acquired.remove(name)).release();
      case "free" -> requireNonNull(fake).free(name);
      case "lose" -> requireNonNull(fake).lose(name);
      case "advance" -> requireNonNull(fake).advance(command.seconds("seconds"));
      default -> throw new IllegalArgumentException("there is no command " + command.text("do"));
    }
  }

  private static Ending ending(Fields command) {
    Ending ending = switch (command.text("end")) {
      case "failed" -> Ending.failed();
      case "forced" -> Ending.forced();
      default -> Ending.released();
    };
    return ending.withReason(command.text("reason")).withKeep(command.seconds("keep_seconds"));
  }

  private JsonObject renewMany(Fields command) throws InterruptedException {
    List<LeaseId> leases = command.objects("leases", lease -> new LeaseId(lease.text("name"), lease.whole("token")));
    Stream<String> outcomes = locks.renewMany(leases).stream().map(each -> each.failure().map(Protocol::outcome).orElse("done"));
    return Protocol.with("outcomes", Protocol.texts(outcomes));
  }

  private static JsonObject state(LockState state) {
    JsonObject answer = Protocol.with("state", state.state());
    answer.add("holders", Protocol.holders(state.holders()));
    answer.add("waiters", Protocol.texts(state.waiters().stream().map(Waiter::owner)));
    state.blockedBy().ifPresent(hold -> answer.add("blocked_by", Protocol.hold(hold)));
    return answer;
  }

  private JsonObject history(Fields command, String name) throws InterruptedException {
    Optional<String> cursor = Optional.of(command.text("cursor")).filter(text -> !text.isEmpty());
    HistoryPage page = locks.history(name, new HistoryQuery(command.count("limit"), cursor, command.time("at")));
    JsonObject answer = Protocol.with("holds", Protocol.objects(page.holds().stream().map(Protocol::hold)));
    page.nextCursor().ifPresent(next -> answer.addProperty("next_cursor", next));
    return answer;
  }

  private static JsonObject list(List<LockState> states) {
    return Protocol.with("locks", Protocol.objects(states.stream().map(state -> {
      JsonObject listed = Protocol.with("name", state.name());
      state.blockedBy().ifPresent(hold -> listed.add("blocked_by", Protocol.hold(hold)));
      listed.addProperty("finished", state.holders().stream().anyMatch(Holder::finished));
      return listed;
    })));
  }
}
