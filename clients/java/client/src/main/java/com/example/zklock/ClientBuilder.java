package com.example.zklock;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.HttpTransport;
import com.example.zklock.internal.Pem;
import com.example.zklock.internal.Proxies;
import com.example.zklock.internal.SimulatedClient;
import com.example.zklock.internal.SystemClock;
import com.example.zklock.internal.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;

/** The settings of a client. One that is left out comes from its variable, and failing that has its default. */
public final class ClientBuilder {
  private final Map<String, String> environment;
  private final Variables variables;
  private Optional<String> urls = Optional.empty();
  private Optional<String> apiKey = Optional.empty();
  private Optional<Path> apiKeyFile = Optional.empty();
  private Optional<Path> caFile = Optional.empty();
  private Optional<Path> certFile = Optional.empty();
  private Optional<Path> keyFile = Optional.empty();
  private Optional<SSLContext> sslContext = Optional.empty();
  private Optional<Duration> attemptTimeout = Optional.empty();
  private Optional<Duration> retryFor = Optional.empty();
  private Optional<Duration> waitSlice = Optional.empty();

  ClientBuilder(Map<String, String> environment) {
    this.environment = environment;
    variables = new Variables(environment);
  }

  /** Names the replicas, one by one or separated by commas (ZKLOCK_URL). The default is http://127.0.0.1:8080. */
  public ClientBuilder urls(String... replicas) {
    urls = Optional.of(String.join(",", replicas));
    return this;
  }

  /** Sets the API key (ZKLOCK_API_KEY). */
  public ClientBuilder apiKey(String key) {
    apiKey = Optional.of(key);
    return this;
  }

  /** Names a file that has the API key (ZKLOCK_API_KEY_FILE). */
  public ClientBuilder apiKeyFile(Path file) {
    apiKeyFile = Optional.of(file);
    return this;
  }

  /** Names PEM certificates to trust in place of the JVM's own (ZKLOCK_CA_FILE). */
  public ClientBuilder caFile(Path file) {
    caFile = Optional.of(file);
    return this;
  }

  /** Names a PEM client certificate (ZKLOCK_CERT_FILE) and its unencrypted key (ZKLOCK_KEY_FILE). */
  public ClientBuilder clientCertificate(Path certificate, Path key) {
    certFile = Optional.of(certificate);
    keyFile = Optional.of(key);
    return this;
  }

  /** Sets all of TLS, in place of the PEM files and their variables. */
  public ClientBuilder sslContext(SSLContext context) {
    sslContext = Optional.of(context);
    return this;
  }

  /** Sets how long one replica gets to answer, waiting aside. The default is 2 s. It grows while all are slow. */
  public ClientBuilder attemptTimeout(Duration timeout) {
    attemptTimeout = Optional.of(timeout);
    return this;
  }

  /**
   * Sets how long a call keeps retrying (ZKLOCK_RETRY_FOR). The default is 10 s. A wait retries for as long as it
   * lasts, and background renewal for as long as the lease does.
   */
  public ClientBuilder retryFor(Duration span) {
    retryFor = Optional.of(span);
    return this;
  }

  /**
   * Sets the longest that one request waits, up to 1 h (ZKLOCK_WAIT_SLICE). The default is 50 s. A longer wait takes
   * several requests, and keeps its place in the queue.
   */
  public ClientBuilder waitSlice(Duration slice) {
    waitSlice = Optional.of(slice);
    return this;
  }

  /**
   * Checks the settings. It does not contact the service.
   *
   * @throws IllegalArgumentException if one is wrong
   */
  public LockClient build() {
    Settings settings = settings();
    try {
      Proxies proxies = new Proxies(settings.urls(), environment);
      return new LockClient(settings, new HttpTransport(readApiKey(), tls(settings.urls()), proxies), new SystemClock());
    } catch (ConnectException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Makes a client for the test double. It is no part of the API. */
  public static LockClient simulated(
      String url, Transport transport, Clock clock, Consumer<SimulatedClient> register) {
    // The double is never silent, so a request that takes long only means that the machine is busy.
    Settings settings = new ClientBuilder(Map.of()).urls(url).attemptTimeout(Duration.ofSeconds(20)).settings();
    LockClient client = new LockClient(settings, transport, clock);
    register.accept(client.forDouble());
    return client;
  }

  Settings settings() {
    String list = urls.or(() -> variables.text("ZKLOCK_URL")).orElse("http://127.0.0.1:8080");
    List<String> bases =
        Stream.of(list.split(",")).map(Variables::trim).filter(url -> !url.isEmpty()).map(Variables::baseUrl).toList();
    if (bases.isEmpty()) {
      throw new IllegalArgumentException("no URL is given; name at least one replica, like http://127.0.0.1:8080");
    }
    long timeout = nanos("the attempt timeout", attemptTimeout, Settings.ATTEMPT_TIMEOUT);
    long retry = nanos("the time to retry", retryFor.or(() -> variables.duration("ZKLOCK_RETRY_FOR")), Settings.RETRY_FOR);
    long slice = nanos("the wait slice", waitSlice.or(() -> variables.duration("ZKLOCK_WAIT_SLICE")), Settings.WAIT_SLICE);
    if (slice > Settings.MAX_WAIT || timeout > Settings.MAX_WAIT) {
      throw new IllegalArgumentException("the wait slice or the attempt timeout is too long; give at most 1 h");
    }
    return new Settings(
        bases, timeout == 0 ? Settings.ATTEMPT_TIMEOUT : timeout, retry, slice == 0 ? Settings.WAIT_SLICE : slice);
  }

  private static long nanos(String what, Optional<Duration> given, long usual) {
    if (given.filter(Duration::isNegative).isPresent()) {
      throw new IllegalArgumentException(what + " cannot be negative");
    }
    return given.map(Clock::nanos).orElse(usual);
  }

  private String readApiKey() {
    Function<Path, String> read = file -> Variables.readFile("the API key's file (ZKLOCK_API_KEY_FILE)", file);
    String key = apiKey.map(Variables::trim)
        .or(() -> apiKeyFile.map(read))
        .or(() -> variables.text("ZKLOCK_API_KEY"))
        .or(() -> variables.path("ZKLOCK_API_KEY_FILE").map(read))
        .orElse("");
    if (!key.matches("[!-~]*")) {
      throw new IllegalArgumentException("the API key has white space or a character outside ASCII; give the key alone");
    }
    return key;
  }

  private SSLContext tls(List<String> bases) {
    if (sslContext.isPresent()) {
      if (caFile.isPresent() || certFile.isPresent()) {
        throw new IllegalArgumentException("both an SSLContext and PEM files are given; give one or the other");
      }
      return sslContext.get();
    }
    String caName = "the CA file (ZKLOCK_CA_FILE)";
    String certName = "the client certificate (ZKLOCK_CERT_FILE)";
    String keyName = "its key (ZKLOCK_KEY_FILE)";
    Optional<String> ca = caFile.or(() -> variables.path("ZKLOCK_CA_FILE")).map(file -> Variables.readFile(caName, file));
    Optional<String> cert = certFile.or(() -> variables.path("ZKLOCK_CERT_FILE")).map(file -> Variables.readFile(certName, file));
    Optional<String> key = keyFile.or(() -> variables.path("ZKLOCK_KEY_FILE")).map(file -> Variables.readFile(keyName, file));
    if (cert.isPresent() != key.isPresent()) {
      throw new IllegalArgumentException(certName + " and " + keyName + " go together; give both");
    }
    TrustManager[] trust = ca.isEmpty() ? null : load(caName, () -> Pem.trust(ca.get()));
    KeyManager[] identity = cert.isEmpty() ? null : load(certName + " and " + keyName, () -> Pem.identity(cert.get(), key.get()));
    boolean usesTls = bases.stream().anyMatch(url -> url.startsWith("https:"));
    return load("the TLS settings", () -> {
      if (usesTls && trust == null && identity == null) {
        return SSLContext.getDefault();
      }
      // Plain HTTP trusts nobody, which saves the time that it takes to load the JVM's certificates.
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(identity, usesTls ? trust : new TrustManager[0], null);
      return context;
    });
  }

  private interface Loader<T> {
    T load() throws GeneralSecurityException, IOException;
  }

  private static <T> T load(String what, Loader<T> loader) {
    try {
      return loader.load();
    } catch (GeneralSecurityException | IOException | IllegalArgumentException e) {
      throw new IllegalArgumentException("cannot load " + what + ": " + e.getMessage() + "; give unencrypted PEM", e);
    }
  }
}
