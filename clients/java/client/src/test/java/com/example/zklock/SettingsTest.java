package com.example.zklock;

import static com.example.zklock.Support.LONG;
import static com.example.zklock.Support.assertContains;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.example.zklock.internal.Proxies;
import com.example.zklock.testing.FakeServer;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  @ParameterizedTest
  @ValueSource(strings = {"secret", "secret\n", "secret\r\n", "\uFEFFsecret\r\n", " secret \t\n\n", "secret\u00A0"})
  void aKeyFileIsReadAsPeopleSaveIt(String contents, @TempDir Path folder) throws Exception {
    Path file = Files.writeString(folder.resolve("key"), contents);
    try (FakeServer server = new FakeServer();
        LockClient client = new ClientBuilder(Map.of("ZKLOCK_URL", server.url(), "ZKLOCK_API_KEY_FILE", file + " ")).build()) {
      client.usage();
      assertEquals("Bearer secret", server.received.get(0).headers().get("authorization"));
    }
  }

  @Test
  void namesAndReasonsArriveAsTheyWereGiven() throws Exception {
    String text = "a b+c%20/?#&=*ü😀";
    try (FakeServer server = new FakeServer(); LockClient client = new ClientBuilder(Map.of()).urls(server.url()).build()) {
      client.acquire(text, LONG.withHistory(true).withOwner(text)).release(Ending.failed().withReason(text));
      Hold hold = server.service.client().history(text).holds().get(0);
      assertEquals(List.of(text, text), List.of(hold.owner(), hold.endReason()));
    }
  }

  @Test
  void variablesFillInWhatTheBuilderLeavesOut() {
    Map<String, String> variables =
        Map.of("ZKLOCK_URL", " HTTP://A:1/ , https://b/locks//,", "ZKLOCK_RETRY_FOR", "1m30s", "ZKLOCK_WAIT_SLICE", "2.5");
    assertEquals(
        new Settings(List.of("http://a:1", "https://b/locks"), 2_000_000_000, 90_000_000_000L, 2_500_000_000L),
        new ClientBuilder(variables).settings());
    assertEquals(List.of("http://c"), new ClientBuilder(variables).urls("http://c").settings().urls());
  }

  @ParameterizedTest
  @CsvSource(delimiter = '|', value = {
    "ZKLOCK_URL | locks:8080 | write it like",
    "ZKLOCK_URL | http://a?b | write it like",
    "ZKLOCK_URL | http://a:99999 | write it like",
    "ZKLOCK_URL | http://my_locks:8080 | Illegal character in hostname",
    "ZKLOCK_URL | , | no URL",
    "ZKLOCK_URL | http://me:secret@a | user name",
    "ZKLOCK_API_KEY | Bearer secret | the key alone",
    "ZKLOCK_API_KEY_FILE | secret | ZKLOCK_API_KEY_FILE",
    "ZKLOCK_RETRY_FOR | soon | ZKLOCK_RETRY_FOR",
    "ZKLOCK_RETRY_FOR | -1s | ZKLOCK_RETRY_FOR",
    "ZKLOCK_WAIT_SLICE | 2h | at most 1 h",
    "ZKLOCK_CA_FILE | pom.xml | no certificate",
    "ZKLOCK_CERT_FILE | pom.xml | go together",
    "HTTP_PROXY | socks5://me:secret@a | HTTP_PROXY"})
  void aBadSettingNamesItsCauseAndNoSecret(String variable, String value, String cause) {
    Map<String, String> variables = new HashMap<>(Map.of("ZKLOCK_URL", "http://locks.invalid"));
    variables.put(variable, value);
    String message = assertThrows(IllegalArgumentException.class, new ClientBuilder(variables)::build).toString();
    assertContains(cause, message);
    assertFalse(message.contains("secret"), message);
  }

  @Test
  void requestsGoThroughTheProxy() throws Exception {
    try (FakeServer proxy = new FakeServer();
        LockClient client = new ClientBuilder(Map.of("http_proxy", "me:secret@" + proxy.address())).urls("http://locks.invalid").build()) {
      client.usage();
      assertEquals("http://locks.invalid/usage", proxy.received.get(0).target());
      assertEquals("Basic bWU6c2VjcmV0", proxy.received.get(0).headers().get("proxy-authorization"));
    }
  }

  @ParameterizedTest
  @CsvSource(delimiter = '|', value = {
    "http://localhost:1 | '' | false",
    "http://127.0.0.2 | '' | false",
    "http://[::1]:1 | '' | false",
    "http://a.example | '' | true",
    "http://a.example | * | false",
    "http://a.example | b, EXAMPLE | false",
    "http://anexample | example | true",
    "http://example | .example | true",
    "http://a.example | *.example | false",
    "http://a.example | a.example:80 | false",
    "http://a.example:81 | a.example:80 | true",
    "http://10.1.2.3 | 10.0.0.0/8 | false",
    "http://11.1.2.3 | 10.0.0.0/8 | true",
    "http://[fd00::1] | fd00::/8 | false",
    "http://[fd00::1] | fd00::1 | false"})
  void noProxyIsReadAsGoReadsIt(String url, String noProxy, boolean proxied) {
    Proxies proxies = new Proxies(List.of(url), Map.of("HTTP_PROXY", "proxy.invalid:3128", "NO_PROXY", noProxy));
    assertEquals(proxied, !proxies.select(URI.create(url + "/usage")).equals(List.of(Proxy.NO_PROXY)));
  }
}
