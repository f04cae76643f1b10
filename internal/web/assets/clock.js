// The replica's time, from its Date headers and the browser's monotonic clock.

// Bounds on the replica's time minus performance.now(). One header gives only
// the second; each further one narrows the range.
let low = -Infinity;
let high = Infinity;

export function observeDate(header, sent, received) {
  const second = Date.parse(header);
  if (Number.isNaN(second)) return;
  const [from, to] = [second - received, second + 1000 - sent];
  // No overlap means that a clock jumped, or that another replica answered.
  const overlaps = from <= high && to >= low;
  [low, high] = overlaps ? [Math.max(low, from), Math.min(high, to)] : [from, to];
}

// The browser's wall clock is the last resort, behind a proxy that strips Date.
export const now = () => (Number.isFinite(low) ? performance.now() + (low + high) / 2 : Date.now());

/**
 * timeAt returns the replica's time at a reading of performance.now(), and errs on the early side.
 * @type {(moment: number) => number}
 */
export const timeAt = (moment) => (Number.isFinite(low) ? moment + low : Date.now() - performance.now() + moment);

export function formatDuration(seconds) {
  const s = Math.max(0, Math.floor(seconds));
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m ${two(s % 60)}s`;
  if (s < 86400) return `${Math.floor(s / 3600)}h ${two((s % 3600) / 60)}m`;
  return `${Math.floor(s / 86400)}d ${two((s % 86400) / 3600)}h`;
}

// formatLength drops nothing, unlike formatDuration: "7d", "1d 12h", "1m 30.5s".
export function formatLength(seconds) {
  const ms = Math.round(seconds * 1000);
  const parts = { d: Math.floor(ms / 864e5), h: Math.floor(ms / 36e5) % 24, m: Math.floor(ms / 6e4) % 60, s: (ms % 6e4) / 1000 };
  return Object.entries(parts).filter(([, count]) => count > 0).map(([unit, count]) => count + unit).join(" ");
}

export const formatTime = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
