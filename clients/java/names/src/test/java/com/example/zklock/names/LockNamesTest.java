package com.example.zklock.names;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class LockNamesTest {
  private static final String ACUTE = Character.toString(0x301);
  private static final String NO_BREAK_SPACE = Character.toString(0xa0);

  private final LockNames names = new LockNames("");

  @Test
  void ordinaryNamesStayAsTheyAre() {
    for (String name : List.of("nightly", "com.example.Jobs.run", "a/b", "two words", "100%", "a~b", "café", "夜間", "🔒", "...")) {
      assertEquals(name, names.of(name));
    }
  }

  @Test
  void theMappingNeverChanges() {
    assertEquals("a/_/b~~995cca5d1f9392256baf6ae90aa9597d", names.of("a//b"));
    assertEquals("nightly~~at-least", names.companionOf("nightly", "at-least"));
  }

  @Test
  void everyKeyGetsAValidNameOfItsOwn() {
    List<String> parts = List.of(
        "", "e", "é", ACUTE, ACUTE.repeat(31), "/", ".", " ", NO_BREAK_SPACE, "\n", "_", "~", "~~at-least",
        Character.toString(0xd800), Character.toString(0xdc00), "🔒".repeat(30), "x".repeat(240));
    Set<String> keys = new HashSet<>();
    for (String first : parts) {
      for (String second : parts) {
        parts.forEach(third -> keys.add(first + second + third));
      }
    }
    keys.addAll(keys.stream().map(names::of).toList());

    List<String> locks = new ArrayList<>();
    for (String key : keys) {
      locks.add(names.of(key));
      locks.add(names.companionOf(key, "at-least"));
    }
    locks.forEach(LockNamesTest::assertValid);
    assertEquals(locks.size(), locks.stream().map(LockNamesTest::normalised).distinct().count());
  }

  @Test
  void thePrefixSurvivesAnyKey() {
    LockNames team = new LockNames("team/");
    for (String key : List.of("job", "", "/job", "..", "\t", "x".repeat(500))) {
      assertTrue(team.of(key).startsWith("team/"), key);
    }
  }

  @Test
  void aBadPrefixIsRefused() {
    for (String prefix : List.of("/team", "a//", " a", "x".repeat(129))) {
      assertThrows(IllegalArgumentException.class, () -> new LockNames(prefix), prefix);
    }
  }

  private static String normalised(String name) {
    return Normalizer.normalize(name, Normalizer.Form.NFC);
  }

  private static void assertValid(String name) {
    assertTrue(UTF_8.newEncoder().canEncode(name), name);
    assertTrue(normalised(name).getBytes(UTF_8).length <= 255, name);
    assertFalse(name.chars().anyMatch(Character::isISOControl), name);
    assertFalse(Character.isSpaceChar(name.charAt(0)), name);
    assertFalse(Character.isSpaceChar(name.charAt(name.length() - 1)), name);
    for (String segment : name.split("/", -1)) {
      assertFalse(Set.of("", ".", "..").contains(segment), name);
    }
  }
}
