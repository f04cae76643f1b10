package com.example.zklock.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SlotsTest {
  private final Slots slots = new Slots(() -> 40);

  private List<Slots.Ticket> request(String name, int count) {
    return Stream.generate(() -> slots.request(name)).limit(count).toList();
  }

  private static long admitted(List<Slots.Ticket> tickets) {
    return tickets.stream().filter(Slots.Ticket::hasSlot).count();
  }

  @Test
  void oneNameGetsHalfAndTheFirstThatFitsIsNext() {
    List<Slots.Ticket> busy = request("busy", 30);
    List<Slots.Ticket> other = request("other", 20);
    List<Slots.Ticket> late = request("late", 2);
    assertEquals(List.of(20L, 20L, 0L), List.of(admitted(busy), admitted(other), admitted(late)));

    other.get(0).close();
    assertEquals(List.of(20L, 1L), List.of(admitted(busy), admitted(late)));
    busy.get(20).close(); // It has no slot to pass on.
    assertFalse(busy.get(21).hasSlot());
    busy.get(0).close();
    assertTrue(busy.get(21).hasSlot());
  }
}
