package com.example.zklock;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.example.zklock.internal.Clock;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads settings as people write them, in the environment and in files. */
final class Variables {
  private static final String AMOUNT = "(\\d+(?:\\.\\d*)?|\\.\\d+)";
  private static final Pattern DURATION_PART = Pattern.compile(AMOUNT + "(ns|us|µs|ms|s|m|h|d)");
  private static final Map<String, Double> SECONDS_BY_UNIT =
      Map.of("ns", 1e-9, "us", 1e-6, "µs", 1e-6, "ms", 1e-3, "s", 1.0, "m", 60.0, "h", 3600.0, "d", 86400.0);

  private final Map<String, String> environment;

  Variables(Map<String, String> environment) {
    this.environment = environment;
  }

  Optional<String> text(String variable) {
    return Optional.ofNullable(environment.get(variable)).map(Variables::trim).filter(value -> !value.isEmpty());
  }

  Optional<Path> path(String variable) {
    return text(variable).map(Path::of);
  }

  /** Reads a duration as the command line does. */
  Optional<Duration> duration(String variable) {
    return text(variable).map(given -> {
      String withUnit = given.matches(AMOUNT) ? given + "s" : given;
      if (!DURATION_PART.matcher(withUnit).replaceAll("").isEmpty()) {
        throw new IllegalArgumentException(variable + " is \"" + given + "\"; write it like 10s, 1m30s, 2d or 2.5");
      }
      double seconds = DURATION_PART.matcher(withUnit).results()
          .mapToDouble(part -> Double.parseDouble(part.group(1)) * requireNonNull(SECONDS_BY_UNIT.get(part.group(2))))
          .sum();
      return Duration.ofNanos(Clock.nanos(seconds));
    });
  }

  /** No error names the path, in case it is the secret itself. */
  static String readFile(String what, Path path) {
    String contents;
    try {
      contents = trim(new String(Files.readAllBytes(path), UTF_8));
    } catch (IOException namesThePath) {
      String kind = namesThePath.getClass().getSimpleName();
      throw new IllegalArgumentException("cannot read " + what + ": " + kind + "; check the path");
    }
    if (contents.isEmpty()) {
      throw new IllegalArgumentException(what + " is empty");
    }
    return contents;
  }

  /** Drops white space at either end, and byte order marks. */
  static String trim(String text) {
    return text.replace("\uFEFF", "").replace('\u00A0', ' ').strip();
  }

  /** Returns a replica's URL without a final slash. */
  static String baseUrl(String text) {
    if (text.contains("@")) {
      // This does not quote the URL, which may hold a password.
      throw new IllegalArgumentException("a URL has a user name in it; leave that out, and use an API key");
    }
    String advice = "\"" + text + "\" is not a replica's URL; write it like http://127.0.0.1:8080";
    try {
      URI url = new URI(text).parseServerAuthority();
      if (!text.matches("(?i)https?://[^?#]+") || url.getHost() == null || url.getPort() > 65535) {
        throw new IllegalArgumentException(advice);
      }
      String origin = url.getScheme() + "://" + url.getRawAuthority();
      return origin.toLowerCase(Locale.ROOT) + url.getRawPath().replaceAll("/+$", "");
    } catch (URISyntaxException e) {
      throw new IllegalArgumentException(advice + " (" + e.getReason() + ")", e);
    }
  }
}
