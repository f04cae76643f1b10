package com.example.zklock.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** Collects the text of an answer, and fails if there is too much. */
final class BoundedBody implements HttpResponse.BodySubscriber<String> {
  /** This has room for a page of locks that each show 100 holders. */
  private static final long MAX_BYTES = 64 << 20;

  private final HttpResponse.BodySubscriber<String> text = HttpResponse.BodySubscribers.ofString(UTF_8);
  private Flow.@Nullable Subscription subscription;
  private long bytes;

  @Override
  public void onSubscribe(Flow.Subscription given) {
    subscription = given;
    text.onSubscribe(given);
  }

  @Override
  public void onNext(List<ByteBuffer> buffers) {
    for (ByteBuffer buffer : buffers) {
      bytes += buffer.remaining();
    }
    if (bytes <= MAX_BYTES) {
      text.onNext(buffers);
      return;
    }
    text.onError(new IOException("the answer is over 64 MiB"));
    requireNonNull(subscription).cancel();
  }

  @Override
  public void onError(Throwable failure) {
    text.onError(failure);
  }

  @Override
  public void onComplete() {
    text.onComplete();
  }

  @Override
  public CompletionStage<String> getBody() {
    return text.getBody();
  }
}
