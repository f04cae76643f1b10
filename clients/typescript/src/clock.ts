// The clock that times leases. All times in this package are in seconds.

import { uptime } from "node:os";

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
export function now(): number {
  const time = monotonic();
  const lead = Date.now() / 1000 - time;
  if (Math.abs(lead - wallLead) > 0.01 && process.platform === "linux") {
    wallLead = lead;
    timeSuspended = Math.max(timeSuspended, uptime() - time - uptimeLead);
  }
  return time + timeSuspended;
}

/** Calls a function after a delay. Node would fire at once if the delay were over 24 days. */
export function after(seconds: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.min(Math.max(Math.ceil(seconds * 1000), 0), 2 ** 31 - 1));
}
