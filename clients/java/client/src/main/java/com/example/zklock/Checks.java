package com.example.zklock;

import static java.util.Objects.requireNonNull;

import java.text.Normalizer;
import java.time.Duration;

/** Refuses input that the service could not judge, because it would not arrive as it was given. */
final class Checks {
  private static final Duration MAX_KEEP = Duration.ofDays(7);

  private Checks() {}

  static String name(String name) {
    if (text("the lock's name", name).isEmpty()) {
      throw new InvalidRequestException("the lock's name is empty");
    }
    return name;
  }

  /** UTF-8 would turn half of a surrogate pair into a question mark, and so into another lock's name. */
  static String text(String what, String text) {
    if (!isText(requireNonNull(text, what))) {
      throw new InvalidRequestException(what + " has half of a surrogate pair; give it as valid Unicode");
    }
    return text;
  }

  static boolean isText(String text) {
    return text.codePoints().noneMatch(point -> Character.getType(point) == Character.SURROGATE);
  }

  static Duration notNegative(String what, Duration span) {
    if (span.isNegative()) {
      throw new InvalidRequestException(what + " is " + span + "; it cannot be negative");
    }
    return span;
  }

  static Duration positive(String what, Duration span) {
    if (span.isNegative() || span.isZero()) {
      throw new InvalidRequestException(what + " is " + span + "; give a positive one");
    }
    return span;
  }

  static Duration keep(Duration span) {
    if (notNegative("the keep", span).compareTo(MAX_KEEP) > 0) {
      throw new InvalidRequestException("the keep is " + span + "; give at most 7 days");
    }
    return span;
  }

  /** Returns the name as the service stores it. */
  static String normalized(String name) {
    return Normalizer.normalize(name, Normalizer.Form.NFC);
  }
}
