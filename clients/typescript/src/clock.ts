// The clock that times leases. All times in this package are in seconds.
//
// It avoids the global timers, because a test may replace those, and a lease ends in real time.

import { uptime } from "node:os";
import { performance } from "node:perf_hooks";
import timers from "node:timers";

// Some fake timers replace the module's functions too.
const { clearImmediate, clearTimeout, setImmediate, setTimeout } = timers;

/** Cancels a timer. */
export type Cancel = () => void;

export interface TimerOptions {
  /** A timer in the background does not keep the process running. */
  readonly background?: boolean;
}

export interface Clock {
  now(): number;
  after(seconds: number, callback: () => void): Cancel;
}

const monotonic = (): number => performance.now() / 1000;

const uptimeLead = uptime() - monotonic();
let wallLead = Date.now() / 1000 - monotonic();
let timeSuspended = 0;

/**
 * Reads a clock that cannot be set, and that counts time spent in system suspend.
 *
 * On Linux the monotonic clock stands still during suspend, while the uptime runs on. The uptime
 * is slow to read, so it is consulted only when the wall clock has jumped, as it does on waking.
 */
function now(): number {
  const time = monotonic();
  const lead = Date.now() / 1000 - time;
  if (Math.abs(lead - wallLead) > 0.01 && process.platform === "linux") {
    wallLead = lead;
    timeSuspended = Math.max(timeSuspended, uptime() - time - uptimeLead);
  }
  return time + timeSuspended;
}

/** Calls a function after a delay. */
export function after(seconds: number, callback: () => void, { background = false }: TimerOptions = {}): Cancel {
  // Node would fire at once if the delay were over 24 days.
  const timer = setTimeout(callback, Math.min(Math.max(Math.ceil(seconds * 1000), 0), 2 ** 31 - 1));
  if (background) timer.unref();
  return () => clearTimeout(timer);
}

/** Calls a function once the event loop has read what has arrived, and run all that follows from it. */
export function afterInput(callback: () => void): Cancel {
  const immediate = setImmediate(callback);
  return () => clearImmediate(immediate);
}

export const realClock: Clock = { now, after };
