package com.example.zklock.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.example.zklock.internal.Request;
import com.example.zklock.internal.Response;
import com.example.zklock.internal.Transport;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.URLDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;

/** Puts a fake service on a loopback socket. Unlike the JDK's server, it notices when a caller hangs up. */
public final class FakeServer implements AutoCloseable {
  /** A request as it came, with its header names in lower case. */
  public record Received(String method, String target, Map<String, String> headers) {}

  public final FakeService service = new FakeService();
  public final List<Received> received = new CopyOnWriteArrayList<>();
  /** How many requests were ended by their callers. */
  public final AtomicInteger hangUps = new AtomicInteger();
  /** While it is set, no request is answered. */
  public final AtomicBoolean silent = new AtomicBoolean();

  private final ServerSocket listener;
  private final Set<Socket> connections = ConcurrentHashMap.newKeySet();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  public FakeServer() throws IOException {
    this(new ServerSocket());
  }

  public FakeServer(ServerSocket unbound) throws IOException {
    listener = unbound;
    listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 1024);
    threads.execute(this::accept);
  }

  public static Transport transportOf(FakeService service) {
    return service.routes();
  }

  public String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  public String url() {
    return "http://" + address();
  }

  public int openConnections() {
    return connections.size();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket connection : connections) {
      connection.close();
    }
    threads.shutdownNow();
    service.close();
  }

  private void accept() {
    try {
      while (true) {
        Socket connection = listener.accept();
        connections.add(connection);
        threads.execute(() -> serve(connection));
      }
    } catch (IOException closed) {
      // The test is over.
    }
  }

  private void serve(Socket connection) {
    Future<?> answering = CompletableFuture.completedFuture(null);
    try (connection) {
      // One character is one byte, as Content-Length needs.
      BufferedReader input = new BufferedReader(new InputStreamReader(connection.getInputStream(), ISO_8859_1));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        Request request = read(line, input);
        answering = threads.submit(() -> answer(request, connection));
      }
    } catch (IOException hungUp) {
      // It is the same as the end of the input.
    }
    answering.cancel(true);
    connections.remove(connection);
  }

  private Request read(String firstLine, BufferedReader input) throws IOException {
    Map<String, String> headers = new HashMap<>();
    for (String line = input.readLine(); line != null && !line.isEmpty(); line = input.readLine()) {
      String[] header = line.split(": ", 2);
      headers.put(header[0].toLowerCase(Locale.ROOT), header[1]);
    }
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    for (int left = Integer.parseInt(headers.getOrDefault("content-length", "0")); left > 0; left--) {
      body.write(input.read());
    }
    String[] words = firstLine.split(" ", 3);
    received.add(new Received(words[0], words[1], headers));

    URI target = URI.create(words[1]);
    Map<String, String> query = new HashMap<>();
    Pattern.compile("([^&=]+)=([^&]*)").matcher(Objects.toString(target.getRawQuery(), "")).results()
        .forEach(pair -> query.put(pair.group(1), URLDecoder.decode(pair.group(2), UTF_8)));
    String path = target.getPath();
    int nameStart = path.indexOf('/', 1) < 0 ? path.length() : path.indexOf('/', 1) + 1;
    JsonObject json = body.size() == 0 ? null : JsonParser.parseString(body.toString(UTF_8)).getAsJsonObject();
    return new Request(
        Request.Purpose.OTHER, words[0], path.substring(0, nameStart), path.substring(nameStart), query, json,
        headers.getOrDefault("idempotency-key", ""), 0);
  }

  private void answer(Request request, Socket connection) {
    try {
      if (silent.get()) {
        new CountDownLatch(1).await();
      }
      Response response = service.routes().send("", request);
      String head = "HTTP/1.1 " + response.status() + " \r\nContent-Length: " + response.body().getBytes(UTF_8).length;
      connection.getOutputStream().write((head + "\r\n\r\n" + response.body()).getBytes(UTF_8));
    } catch (InterruptedException | IOException hungUp) {
      hangUps.incrementAndGet();
    }
  }
}
