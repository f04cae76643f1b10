package com.example.zklock.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.example.zklock.internal.Clock;
import com.example.zklock.internal.Fields;
import java.text.Normalizer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A checked request for a lock.
 *
 * @param choices the sets of names, any one of which will do
 * @param blockOn empty if the hold never blocks
 */
record Terms(
    List<List<String>> choices, boolean shared, int maxHolders, int priority, long ttl, String owner,
    Map<String, String> metadata, boolean history, String blockOn, String key) {

  private static final int MAX_TEXT_BYTES = 255;
  private static final int MAX_METADATA_BYTES = 4096;

  static Terms parse(String name, Fields body, String key) {
    List<String> also = body.texts("also");
    List<String> or = body.texts("or");
    boolean shared = body.text("mode").equals("shared");
    int maxHolders = body.count("max_holders");
    int priority = body.count("priority");
    String blockOn = body.text("block_on");
    Map<String, String> metadata = body.textsByKey("metadata");
    int metadataBytes = metadata.entrySet().stream().mapToInt(entry -> bytes(entry.getKey() + entry.getValue())).sum();

    Refusal.require(also.size() <= 15 && or.size() <= 63, "also takes up to 15 names, and or up to 63");
    Refusal.require(also.isEmpty() || or.isEmpty(), "also and or exclude each other");
    Refusal.require(maxHolders == 0 || (also.isEmpty() && or.isEmpty()), "max_holders excludes also and or");
    Refusal.require(maxHolders >= 0 && maxHolders <= 10_000, "max_holders must be from 1 to 10000");
    Refusal.require(priority >= -100 && priority <= 100, "priority must be from -100 to 100");
    Refusal.require(!shared || blockOn.isEmpty(), "block_on is only for an exclusive lock");
    Refusal.require(metadataBytes <= MAX_METADATA_BYTES, "the metadata is over 4096 bytes");

    List<String> names = Stream.of(List.of(name), also, or).flatMap(List::stream).map(Terms::name).distinct().toList();
    List<List<String>> choices = or.isEmpty() ? List.of(names) : names.stream().map(List::of).toList();
    String owner = shortText("the owner", body.text("owner"));
    return new Terms(choices, shared, maxHolders, priority, ttl(body), owner, metadata, body.flag("history"), blockOn, key);
  }

  static Terms ofOccupant(String name, String owner) {
    return new Terms(List.of(List.of(name(name))), false, 0, 0, 10 * Clock.SECOND, owner, Map.of(), false, "", "");
  }

  /** Returns a name in NFC, or refuses it. */
  static String name(String given) {
    String name = shortText("the lock name", Normalizer.normalize(given, Normalizer.Form.NFC));
    String quoted = "the lock name \"" + name + "\"";
    Refusal.require(name.chars().noneMatch(Character::isISOControl), quoted + " contains a control character");
    Refusal.require(!name.matches("(?sU)\\s.*|.*\\s"), quoted + " begins or ends with white space");
    boolean badSegment = Stream.of(name.split("/", -1)).anyMatch(Set.of("", ".", "..")::contains);
    Refusal.require(!badSegment, quoted + " has an empty, \".\" or \"..\" segment");
    return name;
  }

  static long ttl(Fields body) {
    long ttl = Clock.nanos(body.seconds("ttl_seconds"));
    if (ttl < Clock.SECOND || ttl > 604_800 * Clock.SECOND) {
      throw new Refusal(400, "ttl_out_of_range", "ttl_seconds must be from 1 to 604800");
    }
    return ttl;
  }

  static String shortText(String what, String text) {
    Refusal.require(bytes(text) <= MAX_TEXT_BYTES, what + " is over 255 bytes");
    return text;
  }

  boolean wants(String name) {
    return choices.stream().anyMatch(names -> names.contains(name));
  }

  /** Returns how many holders this request lets a lock have, itself included. */
  int allowedHolders() {
    if (!shared) {
      return 1;
    }
    return maxHolders > 0 ? maxHolders : Integer.MAX_VALUE;
  }

  private static int bytes(String text) {
    return text.getBytes(UTF_8).length;
  }
}
