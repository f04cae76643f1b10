package com.example.zklock.internal;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** Reads the text of PEM files. */
public final class Pem {
  private static final Pattern BLOCK = Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END ", Pattern.DOTALL);
  private static final int SEQUENCE = 0x30;
  private static final int OCTET_STRING = 0x04;
  private static final byte[] VERSION_ZERO = {0x02, 1, 0};

  private Pem() {}

  /** Returns managers that trust these certificates and no others. */
  public static TrustManager[] trust(String pem) throws GeneralSecurityException, IOException {
    KeyStore store = emptyStore();
    for (Certificate certificate : certificates(pem)) {
      store.setCertificateEntry("ca-" + store.size(), certificate);
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init(store);
    return factory.getTrustManagers();
  }

  /** Returns managers that present this chain. */
  public static KeyManager[] identity(String chainPem, String keyPem) throws GeneralSecurityException, IOException {
    List<Certificate> chain = certificates(chainPem);
    char[] password = "in memory".toCharArray();
    KeyStore store = emptyStore();
    store.setKeyEntry("client", privateKey(keyPem, chain.get(0)), password, chain.toArray(new Certificate[0]));
    KeyManagerFactory factory = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    factory.init(store, password);
    return factory.getKeyManagers();
  }

  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    return store;
  }

  private static List<Certificate> certificates(String pem) throws GeneralSecurityException {
    CertificateFactory factory = CertificateFactory.getInstance("X.509");
    List<Certificate> certificates = new ArrayList<>();
    for (Matcher block = BLOCK.matcher(pem); block.find(); ) {
      if (block.group(1).equals("CERTIFICATE")) {
        certificates.add(factory.generateCertificate(new ByteArrayInputStream(decode(block))));
      }
    }
    if (certificates.isEmpty()) {
      throw new CertificateException("there is no certificate in it");
    }
    return certificates;
  }

  private static PrivateKey privateKey(String pem, Certificate certificate) throws GeneralSecurityException {
    KeyFactory factory = KeyFactory.getInstance(certificate.getPublicKey().getAlgorithm());
    for (Matcher block = BLOCK.matcher(pem); block.find(); ) {
      String label = block.group(1);
      if (label.equals("PRIVATE KEY")) {
        return factory.generatePrivate(new PKCS8EncodedKeySpec(decode(block)));
      }
      boolean olderForm = label.equals("RSA PRIVATE KEY") || label.equals("EC PRIVATE KEY");
      if (olderForm && !block.group(2).contains("ENCRYPTED")) {
        return factory.generatePrivate(new PKCS8EncodedKeySpec(toPkcs8(decode(block), certificate)));
      }
    }
    throw new GeneralSecurityException("there is no unencrypted private key in it");
  }

  private static byte[] decode(Matcher block) {
    return Base64.getMimeDecoder().decode(block.group(2));
  }

  /**
   * Java reads only PKCS #8, which is a key of the older forms after the name of its algorithm. That name is the first
   * element inside the encoding of the public key.
   */
  private static byte[] toPkcs8(byte[] key, Certificate certificate) {
    byte[] publicKey = certificate.getPublicKey().getEncoded();
    int extraLengthBytes = publicKey[1] < 0 ? publicKey[1] & 0x7f : 0;
    int start = 2 + extraLengthBytes;
    byte[] algorithm = Arrays.copyOfRange(publicKey, start, start + 2 + publicKey[start + 1]);
    return element(SEQUENCE, VERSION_ZERO, algorithm, element(OCTET_STRING, key));
  }

  /** Encodes one element of DER. */
  private static byte[] element(int tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (length > 0xff) {
      out.write(0x82);
      out.write(length >> 8);
    } else if (length > 0x7f) {
      out.write(0x81);
    }
    out.write(length);
    Arrays.stream(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }
}
