import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.example.zklock.Lease;
import com.example.zklock.LockClient;
import com.example.zklock.LockState;
import com.example.zklock.VoidWork;
import com.example.zklock.internal.Fields;
import com.example.zklock.testing.FakeService;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.HttpURLConnection;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;

/** The conformance suite's adapter for the Java client. The suite's package comment has the protocol. */
@NullMarked
@SuppressWarnings("DefaultPackage") // The suite starts it by this short name.
public final class Adapter {
  private static final class WorkFailedException extends Exception {}

  private final LockClient locks;
  private final BlockingQueue<Fields> steps = new LinkedBlockingQueue<>();
  /** Only the work's thread uses it. */
  private boolean toldToStop;

  private Adapter(LockClient locks) {
    this.locks = locks;
  }

  public static void main(String[] args) throws IOException {
    FakeService fake = System.getenv("ZKLOCK_DOUBLE") == null ? null : new FakeService();
    LockClient locks = fake == null ? LockClient.create() : fake.client();
    new Adapter(locks).serve(new SingleCalls(locks, fake));
  }

  private void serve(SingleCalls calls) throws IOException {
    Protocol.emit("ready", new JsonObject());
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Thread holder = null;
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      Fields command = Fields.parse(line);
      switch (command.text("do")) {
        case "hold" -> holder = start(() -> Protocol.emit("ended", hold(command, this::work)));
        case "cancel" -> requireNonNull(holder).interrupt();
        case "check", "inspect", "increment", "nest", "finish", "fail" -> steps.add(command);
        default -> Protocol.emit("answered", calls.answer(command));
      }
    }
  }

  private static Thread start(Runnable task) {
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  private JsonObject hold(Fields terms, VoidWork<Exception> work) {
    try {
      locks.hold(terms.text("name"), Protocol.options(terms), work);
      return Protocol.with("outcome", "done");
    } catch (WorkFailedException e) {
      return Protocol.with("outcome", "failed");
    } catch (Exception e) {
      return Protocol.failure(e);
    }
  }

  private void work(Lease lease) throws Exception {
    toldToStop = false;
    Protocol.emit("holding", Protocol.granted(lease.name(), lease.token(), lease.slot(), lease.previous()));
    while (true) {
      Fields step = nextStep();
      switch (step.text("do")) {
        case "check" -> check(lease, step.seconds("block_seconds"));
        case "inspect" -> inspect(lease.name(), step.count("count"));
        case "increment" -> increment(step.text("url") + "?token=" + lease.token());
        case "nest" -> Protocol.emit("nested", hold(step, inner -> {}));
        case "fail" -> throw new WorkFailedException();
        default -> {
          if (toldToStop) {
            Thread.currentThread().interrupt(); // Work that catches an interrupt puts it back.
          }
          return;
        }
      }
    }
  }

  private Fields nextStep() {
    while (true) {
      try {
        return steps.take();
      } catch (InterruptedException e) {
        noteStop();
      }
    }
  }

  private void noteStop() {
    toldToStop = true;
    Protocol.emit("stop", new JsonObject());
  }

  private void check(Lease lease, Duration block) {
    Protocol.emit("blocking", new JsonObject());
    long end = System.nanoTime() + block.toNanos();
    while (end - System.nanoTime() > 0) {
      try {
        NANOSECONDS.sleep(end - System.nanoTime());
      } catch (InterruptedException e) {
        noteStop();
      }
    }
    JsonObject checked = new JsonObject();
    checked.addProperty("lost", Protocol.isLost(lease));
    Protocol.emit("checked", checked);
  }

  private void inspect(String name, int count) throws InterruptedException, ExecutionException {
    List<FutureTask<LockState>> calls = Stream.generate(() -> new FutureTask<>(() -> locks.inspect(name))).limit(count).toList();
    calls.forEach(Adapter::start);
    for (FutureTask<LockState> call : calls) {
      call.get();
    }
    Protocol.emit("inspected", new JsonObject());
  }

  private static void increment(String url) throws IOException {
    HttpURLConnection read = open("GET", url);
    boolean accepted = read.getResponseCode() == 200;
    if (accepted) {
      try (InputStream body = read.getInputStream()) {
        long value = Long.parseLong(new String(body.readAllBytes(), UTF_8).strip());
        accepted = open("PUT", url + "&value=" + (value + 1)).getResponseCode() == 200;
      }
    }
    JsonObject incremented = new JsonObject();
    incremented.addProperty("accepted", accepted);
    Protocol.emit("incremented", incremented);
  }

  private static HttpURLConnection open(String method, String url) throws IOException {
    HttpURLConnection connection = (HttpURLConnection) URI.create(url).toURL().openConnection();
    connection.setRequestMethod(method);
    return connection;
  }
}
