package com.example.zklock;

import static com.example.zklock.Support.PATIENCE;
import static com.example.zklock.Support.WAITING;
import static com.example.zklock.Support.assertContains;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.example.zklock.testing.FakeServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.Arrays;
import java.util.Base64;
import java.util.Map;
import java.util.function.Supplier;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocket;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TlsTest {
  private static final char[] PASSWORD = "password".toCharArray();

  @ParameterizedTest
  @ValueSource(strings = {"RSA", "EC"})
  void pemFilesInEveryUsualFormAndAContextWork(String algorithm, @TempDir Path folder) throws Exception {
    KeyStore store = generate(algorithm, folder.resolve("store.p12"));
    SSLContext context = context(store);
    byte[] pkcs8 = store.getKey("test", PASSWORD).getEncoded();
    Path certificate = write(folder.resolve("cert"), "CERTIFICATE", store.getCertificate("test").getEncoded());
    Path key = write(folder.resolve("key"), "PRIVATE KEY", pkcs8);
    Path olderKey = write(folder.resolve("older"), algorithm + " PRIVATE KEY", olderForm(algorithm, pkcs8));
    Path encryptedKey = write(folder.resolve("encrypted"), "ENCRYPTED PRIVATE KEY", pkcs8);

    SSLServerSocket listener = (SSLServerSocket) context.getServerSocketFactory().createServerSocket();
    listener.setNeedClientAuth(true);
    try (FakeServer server = new FakeServer(listener)) {
      String url = "https://" + server.address();
      Supplier<ClientBuilder> builder = () -> new ClientBuilder(Map.of()).urls(url).attemptTimeout(PATIENCE);
      takeALock(builder.get().sslContext(context));
      takeALock(builder.get().caFile(certificate).clientCertificate(certificate, key));
      takeALock(new ClientBuilder(Map.of(
          "ZKLOCK_URL", url, "ZKLOCK_CA_FILE", certificate.toString(), "ZKLOCK_CERT_FILE", certificate.toString(),
          "ZKLOCK_KEY_FILE", olderKey.toString())).attemptTimeout(PATIENCE));

      // Even a wait without an end gives up on a certificate that it does not trust.
      assertContains("cert", assertThrows(UnavailableException.class, () -> takeALock(builder.get())).getMessage());
      ClientBuilder encrypted = builder.get().clientCertificate(certificate, encryptedKey);
      assertContains("unencrypted", assertThrows(IllegalArgumentException.class, encrypted::build).getMessage());
    }
  }

  private static void takeALock(ClientBuilder builder) throws InterruptedException {
    try (LockClient client = builder.build()) {
      client.hold("a", WAITING, Lease::check);
    }
  }

  private static KeyStore generate(String algorithm, Path file) throws Exception {
    String keytool = Path.of(System.getProperty("java.home"), "bin", "keytool").toString();
    Process process = new ProcessBuilder(
        keytool, "-J-XX:TieredStopAtLevel=1", "-genkeypair", "-alias", "test", "-keyalg", algorithm, "-keysize",
        algorithm.equals("RSA") ? "2048" : "256", "-dname", "CN=test", "-ext", "SAN=ip:127.0.0.1", "-keystore",
        file.toString(), "-storepass", new String(PASSWORD)).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, process.waitFor(), output);
    return KeyStore.getInstance(file.toFile(), PASSWORD);
  }

  private static SSLContext context(KeyStore store) throws GeneralSecurityException {
    KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(store, PASSWORD);
    TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    return context;
  }

  /** For keys of these sizes, the older form is all that follows a header of a fixed length. */
  private static byte[] olderForm(String algorithm, byte[] pkcs8) {
    return Arrays.copyOfRange(pkcs8, algorithm.equals("RSA") ? 26 : 28, pkcs8.length);
  }

  /** Writes PEM with a byte order mark, CRLF and trailing spaces. */
  private static Path write(Path file, String label, byte[] der) throws IOException {
    String pem = "-----BEGIN " + label + "-----\r\n" + Base64.getMimeEncoder().encodeToString(der) + "\r\n-----END " + label + "-----\r\n";
    return Files.writeString(file, "\uFEFF" + pem.replace("\r\n", " \r\n"));
  }
}
