// Draws who uses what.
import { byId, fill, fromTemplate, reconcile, setText } from "./dom.js";

/** @import {Usage, Use} from "./types.js" */

// From here on, a grant may be refused.
const nearlyFull = 0.8;
const byteUnits = ["B", "KiB", "MiB", "GiB", "TiB"];

/** @type {(number: number) => string} */
const formatNumber = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });

/** @type {(bytes: number) => string} */
function formatBytes(bytes) {
  const power = byteUnits.findLastIndex((_, i) => i === 0 || bytes >= 1024 ** i);
  return `${formatNumber(bytes / 1024 ** power)} ${byteUnits[power]}`;
}

/** @typedef {{kind: "storage"|"waiters", text: string, part: number}} Gauge */

/** @type {(use: Use, usage: Usage) => Gauge[]} */
function gaugesOf(use, usage) {
  const stored = use.bytes - use.history_bytes;
  const maxBytes = usage.max_bytes * (use.share ?? 1);
  const maxWaiters = Math.max(1, Math.floor(usage.max_waiters * (use.share ?? 1)));
  return [
    { kind: "storage", text: `${formatBytes(stored)} of ${formatBytes(maxBytes)}`, part: stored / maxBytes },
    { kind: "waiters", text: `${formatNumber(use.waiters)} of ${formatNumber(maxWaiters)}`, part: use.waiters / maxWaiters },
  ];
}

/**
 * shortages says what is nearly used up: of the whole service, or of a principal's share.
 * @type {(usage: Usage) => {subject: string, text: string}[]}
 */
export function shortages(usage) {
  const bounded = [usage.total, ...usage.principals.filter((use) => use.share)];
  return bounded.flatMap((use) => gaugesOf(use, usage).filter((gauge) => gauge.part >= nearlyFull).map((gauge) => ({
    subject: `${gauge.kind === "storage" ? "Storage" : "Waiting slots"}${use.share ? ` of ${use.principal}` : ""}`,
    text: `${gauge.text} in use. Requests may be refused.`,
  })));
}

/** @type {(card: HTMLElement, use: Use, usage: Usage) => void} */
function updateCard(card, use, usage) {
  fill(card, {
    principal: use === usage.total ? "All principals" : use.principal || "(anonymous)",
    share: use.share ? `share ${Number((use.share * 100).toPrecision(6))}%` : "",
    leases: formatNumber(use.leases),
    history: formatBytes(use.history_bytes),
  });
  for (const { kind, text, part } of gaugesOf(use, usage)) {
    const label = card.querySelector(`.${kind}`);
    setText(label, text);
    label.previousElementSibling.value = part;
    label.parentElement.classList.toggle("high", part >= nearlyFull);
  }
}

/** @type {(usage: Usage) => void} */
export function showUsage(usage) {
  byId("uses").hidden = false;
  for (const [id, uses] of [["total", [usage.total]], ["principals", usage.principals]]) {
    reconcile(byId(id), uses, (use) => use.principal ?? "", () => fromTemplate("use"), (card, use) => updateCard(card, use, usage));
  }
}
