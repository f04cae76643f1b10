// The double's clock. It runs at real speed, and can jump.

import { performance } from "node:perf_hooks";

import { after, type Cancel, type Clock, realClock, type TimerOptions } from "../clock.js";

interface Timer {
  readonly at: number;
  readonly callback: () => void;
  readonly background: boolean;
  cancelReal?: Cancel;
}

export class JumpingClock implements Clock {
  #jumped = 0;
  readonly #timers = new Set<Timer>();

  now(): number {
    return realClock.now() + this.#jumped;
  }

  /** Returns the time of day for a reading of this clock. */
  timestamp(time: number): string {
    return new Date(performance.timeOrigin + time * 1000).toISOString();
  }

  after(seconds: number, callback: () => void, { background = false }: TimerOptions = {}): Cancel {
    const timer = { at: this.now() + seconds, callback, background };
    this.#timers.add(timer);
    this.#arm(timer);
    return () => this.#remove(timer);
  }

  /** Returns when the next timer is due. */
  next(): number {
    return this.#earliest()?.at ?? Infinity;
  }

  /** Call `rearm` after the last of some jumps. */
  jump(seconds: number): void {
    this.#jumped += seconds;
  }

  /** Fires the timers whose time has come, in order. */
  fireDue(): void {
    for (let timer = this.#earliest(); timer && timer.at <= this.now(); timer = this.#earliest()) {
      this.#remove(timer);
      timer.callback();
    }
  }

  /** Makes the timers fire as much sooner as the clock has jumped. */
  rearm(): void {
    for (const timer of this.#timers) this.#arm(timer);
  }

  #arm(timer: Timer): void {
    timer.cancelReal?.();
    timer.cancelReal = after(timer.at - this.now(), () => {
      this.fireDue();
      if (this.#timers.has(timer)) this.#arm(timer); // Node may fire a moment early.
    }, timer);
  }

  #remove(timer: Timer): void {
    this.#timers.delete(timer);
    timer.cancelReal?.();
  }

  #earliest(): Timer | undefined {
    let earliest: Timer | undefined;
    for (const timer of this.#timers) {
      if (!earliest || timer.at < earliest.at) earliest = timer;
    }
    return earliest;
  }
}
