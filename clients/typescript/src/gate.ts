// A bound on how many callers do something at once. The others are let in by order of arrival.

import { after } from "./clock.js";
import { onAbort, type Signal } from "./signals.js";

/** How long a waiter or watcher that finds no room to wait pauses between two requests. */
export const POLL_INTERVAL = 2;

/** Makes room for the next caller. Further calls do nothing. */
export type Leave = () => void;

export class Gate {
  #room: number;
  readonly #queue = new Set<Ticket>();
  readonly #inside = new Set<Ticket>();

  constructor(room: number) {
    this.#room = room;
  }

  /** Returns a ticket, which is admitted now or in its turn. It keeps that turn until it leaves. */
  join(): Ticket {
    const ticket: Ticket = new Ticket(() => this.#leave(ticket));
    this.#queue.add(ticket);
    this.#admitNext();
    return ticket;
  }

  /** Resolves with nothing if there was no room in time, and rejects with the signal's reason. */
  async enterWithin(seconds: number, signal: Signal): Promise<Leave | undefined> {
    const ticket = this.join();
    await ticket.wait(seconds, signal);
    if (ticket.admitted && !signal?.aborted) return ticket.leave;
    ticket.leave();
    signal?.throwIfAborted();
    return undefined;
  }

  #leave(ticket: Ticket): void {
    if (this.#inside.delete(ticket)) this.#room++;
    this.#queue.delete(ticket);
    this.#admitNext();
  }

  #admitNext(): void {
    const [next] = this.#queue;
    if (!next || this.#room === 0) return;
    this.#room--;
    this.#queue.delete(next);
    this.#inside.add(next);
    next.admit();
  }
}

/** A gate for each key that is in use. */
export class GatePerKey {
  readonly #room: number;
  readonly #gates = new Map<string, { readonly gate: Gate; users: number }>();

  constructor(room: number) {
    this.#room = room;
  }

  /** Runs a function once there is room for it, or when the time is over. */
  async pass<T>(key: string, seconds: number, signal: Signal, run: () => Promise<T>): Promise<T> {
    const entry = this.#gates.get(key) ?? { gate: new Gate(this.#room), users: 0 };
    this.#gates.set(key, entry);
    entry.users++;
    try {
      const leave = await entry.gate.enterWithin(seconds, signal);
      return await run().finally(leave);
    } finally {
      entry.users--;
      if (entry.users === 0) this.#gates.delete(key);
    }
  }
}

export class Ticket {
  admitted = false;
  readonly leave: Leave;
  #wake: (() => void) | undefined;

  constructor(leave: Leave) {
    this.leave = leave;
  }

  admit(): void {
    this.admitted = true;
    this.#wake?.();
  }

  /** Resolves when the ticket is admitted, the time is over, or the signal fires. */
  async wait(seconds: number, signal: Signal): Promise<void> {
    if (this.admitted || seconds <= 0) return;
    const woken = new Promise<void>((resolve) => (this.#wake = resolve));
    const wake = (): void => this.#wake?.();
    const cancel = after(seconds, wake);
    const stopListening = onAbort(signal, wake);
    await woken;
    cancel();
    stopListening();
  }
}
