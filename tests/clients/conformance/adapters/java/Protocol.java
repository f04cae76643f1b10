import static java.nio.charset.StandardCharsets.UTF_8;

import com.example.zklock.BlockOn;
import com.example.zklock.BlockedException;
import com.example.zklock.DeadlockException;
import com.example.zklock.HeldException;
import com.example.zklock.Hold;
import com.example.zklock.Holder;
import com.example.zklock.InvalidRequestException;
import com.example.zklock.Lease;
import com.example.zklock.LeaseLostException;
import com.example.zklock.LockOptions;
import com.example.zklock.NotHolderException;
import com.example.zklock.internal.Fields;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.io.PrintStream;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;

/** Reads the suite's commands, and writes its events. */
@NullMarked
@SuppressWarnings("DefaultPackage")
final class Protocol {
  private static final PrintStream OUTPUT = new PrintStream(System.out, true, UTF_8);

  private Protocol() {}

  static LockOptions options(Fields terms) {
    LockOptions options = LockOptions.waiting(terms.seconds("wait_seconds"))
        .withOwner(terms.text("owner"))
        .withHistory(terms.flag("history"))
        .withPriority(terms.count("priority"))
        .withOr(terms.texts("or").toArray(String[]::new))
        .withAlso(terms.texts("also").toArray(String[]::new))
        .withShared(terms.flag("shared"))
        .withMaxHolders(terms.count("max_holders"))
        .withKeep(terms.seconds("keep_seconds"));
    if (!terms.seconds("ttl_seconds").isZero()) {
      options = options.withTtl(terms.seconds("ttl_seconds"));
    }
    if (!terms.seconds("max_hold_seconds").isZero()) {
      options = options.withMaxHold(terms.seconds("max_hold_seconds"));
    }
    if (!terms.text("block_on").isEmpty()) {
      options = options.withBlockOn(BlockOn.valueOf(terms.text("block_on").toUpperCase(Locale.ROOT)));
    }
    return options;
  }

  static void emit(String name, JsonObject event) {
    event.addProperty("event", name);
    OUTPUT.println(event);
  }

  static JsonObject with(String field, String value) {
    JsonObject object = new JsonObject();
    object.addProperty(field, value);
    return object;
  }

  static JsonObject with(String field, JsonArray values) {
    JsonObject object = new JsonObject();
    object.add(field, values);
    return object;
  }

  static JsonArray objects(Stream<JsonObject> values) {
    JsonArray array = new JsonArray();
    values.forEach(array::add);
    return array;
  }

  static JsonArray texts(Stream<String> values) {
    JsonArray array = new JsonArray();
    values.forEach(array::add);
    return array;
  }

  static boolean isLost(Lease lease) {
    try {
      lease.check();
      return false;
    } catch (LeaseLostException e) {
      return true;
    }
  }

  static JsonObject token(long token) {
    return with("token", Long.toString(token));
  }

  static JsonObject granted(String name, long token, OptionalInt slot, Optional<Hold> previous) {
    JsonObject event = token(token);
    event.addProperty("name", name);
    slot.ifPresent(number -> event.addProperty("slot", number));
    previous.ifPresent(hold -> event.add("previous", hold(hold)));
    return event;
  }

  static JsonObject hold(Hold hold) {
    JsonObject summary = token(hold.token());
    summary.addProperty("owner", hold.owner());
    hold.end().ifPresent(end -> summary.addProperty("end", end.name().toLowerCase(Locale.ROOT)));
    summary.addProperty("end_reason", hold.endReason());
    summary.addProperty("clear_reason", hold.clearReason());
    return summary;
  }

  static JsonArray holders(List<Holder> holders) {
    return objects(holders.stream().map(holder -> {
      JsonObject summary = token(holder.token());
      summary.addProperty("owner", holder.owner());
      return summary;
    }));
  }

  static JsonObject failure(Exception failure) {
    JsonObject event = with("outcome", outcome(failure));
    event.addProperty("detail", failure.toString());
    if (failure instanceof HeldException held) {
      event.add("holders", holders(held.holders()));
    }
    if (failure instanceof BlockedException blocked) {
      event.add("blocked_by", hold(blocked.blockedBy()));
    }
    return event;
  }

  static String outcome(Exception failure) {
    if (failure instanceof NotHolderException gone) {
      return gone.revoked() ? "revoked" : "not_holder";
    }
    return Map.of(
            LeaseLostException.class, "lost", InterruptedException.class, "cancelled", DeadlockException.class, "deadlock",
            HeldException.class, "held", BlockedException.class, "blocked", InvalidRequestException.class, "invalid")
        .getOrDefault(failure.getClass(), "other");
  }
}
