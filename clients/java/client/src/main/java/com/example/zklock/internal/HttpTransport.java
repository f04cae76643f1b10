package com.example.zklock.internal;

import com.google.gson.JsonObject;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import javax.net.ssl.SSLContext;

/** Sends requests with the JDK's HTTP client. It never uses sendAsync, whose futures need the common pool. */
public final class HttpTransport implements Transport {
  private final String apiKey;
  private final Proxies proxies;
  private final ConnectionPool forHolders;
  private final ConnectionPool forOthers;

  public HttpTransport(String apiKey, SSLContext tls, Proxies proxies) throws ConnectException {
    this.apiKey = apiKey;
    this.proxies = proxies;
    HttpClient.Builder builder = HttpClient.newBuilder()
        // HTTP/2 would send a retry down the very connection that has gone silent.
        .version(HttpClient.Version.HTTP_1_1)
        // Reading an answer is quick, so the selector thread does it, and the client starts no other.
        .executor(Runnable::run)
        .proxy(proxies)
        .sslContext(tls);
    forHolders = new ConnectionPool(builder);
    try {
      forOthers = new ConnectionPool(builder);
    } catch (ConnectException e) {
      forHolders.close();
      throw e;
    }
  }

  @Override
  public Response send(String url, Request request) throws IOException, InterruptedException {
    HttpRequest http = toHttp(url, request);
    Connections connections = (request.purpose() == Request.Purpose.OTHER ? forOthers : forHolders).enter();
    try {
      HttpResponse<String> answer = connections.http().send(http, head -> new BoundedBody());
      return new Response(answer.statusCode(), answer.body(), answer.headers().firstValue("Retry-After").orElse(""));
    } catch (InternalError noDescriptor) {
      throw new ConnectException(noDescriptor.getMessage()); // Java 17 reports a socket that it cannot open so.
    } finally {
      connections.leave();
    }
  }

  private HttpRequest toHttp(String url, Request request) {
    URI uri = URI.create(url + request.target());
    HttpRequest.Builder http = HttpRequest.newBuilder(uri).header("User-Agent", "zklock-java");
    JsonObject body = request.body();
    if (body == null) {
      http.method(request.method(), HttpRequest.BodyPublishers.noBody());
    } else {
      http.method(request.method(), HttpRequest.BodyPublishers.ofString(body.toString()));
      http.header("Content-Type", "application/json");
    }
    if (!request.key().isEmpty()) {
      http.header("Idempotency-Key", request.key());
    }
    if (!apiKey.isEmpty()) {
      http.header("Authorization", "Bearer " + apiKey);
    }
    proxies.authorization(uri).ifPresent(credentials -> http.header("Proxy-Authorization", credentials));
    return http.build();
  }

  @Override
  public void redial(long sent) {
    forHolders.redial(sent);
    forOthers.redial(sent);
  }

  @Override
  public void close() {
    forHolders.close();
    forOthers.close();
  }
}
