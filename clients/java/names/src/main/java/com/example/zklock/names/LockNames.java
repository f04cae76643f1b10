package com.example.zklock.names;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.text.Normalizer;
import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * Gives every string a lock of its own.
 *
 * <p>An ordinary string, such as {@code reports/nightly}, is its own lock's name. One that zklock would refuse, or
 * take for another, becomes a readable likeness, two tildes and a hash: {@code a//b} is {@code a/_/b~~} and 32 digits.
 *
 * <p>Nodes exclude each other only if they agree on these names, so the mapping must never change.
 */
public final class LockNames {
  private static final String MARK = "~~";

  // A name has at most 255 bytes. These leave room for the hash, and for a companion's suffix.
  private static final int MAX_ORDINARY_BYTES = 240;
  private static final int MAX_LIKENESS_BYTES = 200;
  private static final int MAX_PREFIX_BYTES = 128;
  private static final int HASH_BYTES = 16;

  private static final Pattern UNFIT = Pattern.compile(String.join(
      "|",
      "[\\p{Cc}\\p{Cs}]", // a control character, or half of a surrogate pair
      "\\A\\p{IsWhite_Space}|\\p{IsWhite_Space}\\z",
      "(?<=\\A|/)\\.{0,2}(?=/|\\z)", // an empty, "." or ".." segment
      "\\p{M}{15}", // The service breaks a long run of accents up with a character of its own.
      MARK));

  private final String prefix;

  /**
   * Makes names that begin with a prefix, which may be empty.
   *
   * @throws IllegalArgumentException if no ordinary name begins so
   */
  public LockNames(String prefix) {
    if (!isOrdinary(prefix + "0") || byteLength(prefix) > MAX_PREFIX_BYTES) {
      throw new IllegalArgumentException("the prefix \"" + prefix + "\" cannot begin a lock's name; use up to "
          + MAX_PREFIX_BYTES + " bytes such as \"billing/\"");
    }
    this.prefix = prefix;
  }

  /** Returns the name of a key's lock. */
  public String of(String key) {
    String name = prefix + key;
    if (isOrdinary(name)) {
      return name;
    }
    return likeness(name) + MARK + hash(name);
  }

  /** Returns the name of a second lock for a key, which is no key's own. The purpose is a word of up to 13 letters. */
  public String companionOf(String key, String purpose) {
    return of(key) + MARK + purpose;
  }

  private static boolean isOrdinary(String name) {
    return byteLength(name) <= MAX_ORDINARY_BYTES
        && Normalizer.isNormalized(name, Normalizer.Form.NFC)
        && !UNFIT.matcher(name).find();
  }

  private static String likeness(String name) {
    String fit = UNFIT.matcher(name).replaceAll("_");
    CharBuffer text = CharBuffer.wrap(Normalizer.normalize(fit, Normalizer.Form.NFC));
    // The encoder stops before the first character that has no room.
    UTF_8.newEncoder().encode(text, ByteBuffer.allocate(MAX_LIKENESS_BYTES), true);
    return text.flip().toString();
  }

  /** Hashes UTF-16, since UTF-8 cannot tell one lone surrogate from another. */
  private static String hash(String name) {
    ByteBuffer units = ByteBuffer.allocate(name.length() * Character.BYTES);
    units.asCharBuffer().put(name);
    try {
      byte[] digest = MessageDigest.getInstance("SHA-256").digest(units.array());
      return HexFormat.of().formatHex(digest, 0, HASH_BYTES);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every Java platform has SHA-256", e);
    }
  }

  private static int byteLength(String text) {
    return text.getBytes(UTF_8).length;
  }
}
