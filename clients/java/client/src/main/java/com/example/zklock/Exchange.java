package com.example.zklock;

import com.example.zklock.internal.Fields;
import com.example.zklock.internal.Request;
import com.example.zklock.internal.Response;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;

/**
 * One attempt on one replica. It runs on a thread of the client, since interrupting a thread is the way to make the
 * JDK hang up, and a caller's interrupts are its own.
 */
final class Exchange implements Runnable {
  final int replica;
  /** When it was sent, on the client's clock. */
  final long sent;
  final long sentNanoTime = System.nanoTime();

  private final String url;
  private final FutureTask<Response> task;
  private final Consumer<Exchange> whenOver;
  private volatile boolean over;

  /** Reads the body of a success. */
  interface Reader<T> {
    T read(Fields json, long sent);
  }

  Exchange(Replicas replicas, int replica, Request request, Consumer<Exchange> whenOver) {
    this.replica = replica;
    this.whenOver = whenOver;
    sent = replicas.clock.now();
    url = replicas.url(replica);
    task = new FutureTask<>(() -> replicas.transport.send(replicas.url(replica), request));
  }

  @Override
  public void run() {
    task.run();
    Thread.interrupted(); // That was a hang-up, which is over.
    over = true;
    whenOver.accept(this);
  }

  boolean isOver() {
    return over;
  }

  long age() {
    return System.nanoTime() - sentNanoTime;
  }

  /** Closes the connection, unless the answer has come. It does not wait for that. */
  void hangUp() {
    task.cancel(true);
  }

  /** Returns the answer if it has this status, and otherwise throws. The exchange must be over, or hung up. */
  Response expect(int status) {
    Response response;
    try {
      response = task.get();
    } catch (CancellationException e) {
      throw NoAnswerException.silence(url);
    } catch (ExecutionException e) {
      throw NoAnswerException.of(url, Objects.requireNonNullElse(e.getCause(), e));
    } catch (InterruptedException e) {
      throw new AssertionError("a task that is done never waits", e);
    }
    if (response.status() != status) {
      throw Answers.refusal(url, response);
    }
    return response;
  }

  <T> T read(int status, Reader<T> reader) {
    String body = expect(status).body();
    try {
      return reader.read(Fields.parse(body), sent);
    } catch (RuntimeException e) {
      LockException notOurs = new NoAnswerException(NoAnswerException.Kind.BROKEN, url, "the answer is not zklock's; check the URL");
      notOurs.initCause(e);
      throw notOurs;
    }
  }
}
