// A bound on how many callers do something at once. The others are let in by order of arrival.

import { after } from "./clock.js";
import { onAbort, type Signal } from "./signals.js";

/** How long a waiter or watcher that finds no room to wait pauses between two requests. */
export const POLL_INTERVAL = 2;

/** Makes room for the next caller. Call it once. */
export type Leave = () => void;

export class Gate {
  #room: number;
  readonly #queue = new Set<(leave: Leave) => void>();

  constructor(room: number) {
    this.#room = room;
  }

  /** Resolves with nothing if there was no room in time, and rejects with the signal's reason. */
  async enterWithin(seconds: number, signal: Signal): Promise<Leave | undefined> {
    signal?.throwIfAborted();
    if (this.#room > 0) {
      this.#room--;
      return this.#leave;
    }
    const leave = seconds > 0 ? await this.#wait(seconds, signal) : undefined;
    if (!leave) signal?.throwIfAborted();
    return leave;
  }

  #wait(seconds: number, signal: Signal): Promise<Leave | undefined> {
    return new Promise((resolve) => {
      const wake = (leave?: Leave): void => {
        this.#queue.delete(wake);
        cancel();
        stopListening();
        resolve(leave);
      };
      const cancel = after(seconds, wake);
      const stopListening = onAbort(signal, () => wake());
      this.#queue.add(wake);
    });
  }

  readonly #leave: Leave = () => {
    const [next] = this.#queue;
    if (next) next(this.#leave);
    else this.#room++;
  };
}
