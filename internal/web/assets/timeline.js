// Draws recorded holds: a page of a lock's history, and the hold that blocks it.
import { view } from "./address.js";
import { formatDuration, formatTime } from "./clock.js";
import { byId, fill, fromTemplate, reconcile, setText } from "./dom.js";
import { ownerOf } from "./holder.js";
import { showCursorPager } from "./pager.js";

/** @import {HistoryPage, Hold} from "./types.js" */
/** @typedef {{verb: string, at?: string, by?: string, why?: string}} Step */

const endings = { released: "Released", failed: "Failed", forced: "Forced out", expired: "Expired" };

/** @type {(hold: Hold) => Step[]} */
function stepsOf(hold) {
  return [
    { verb: "Acquired", at: hold.acquired_at, by: hold.principal, why: hold.reason },
    hold.end && { verb: endings[hold.end] ?? hold.end, at: hold.ended_at, by: hold.ended_by, why: hold.end_reason },
    hold.cleared_at && { verb: "Cleared", at: hold.cleared_at, by: hold.cleared_by, why: hold.clear_reason },
  ].filter(Boolean);
}

/** @type {(line: HTMLElement, step: Step) => void} */
function updateStep(line, { verb, at, by = "", why = "" }) {
  fill(line, { verb, when: at ? formatTime(at) : "at an unknown time", by, why });
  line.querySelector(".who").hidden = by === "";
}

/** @type {(hold: Hold) => string} */
function lengthOf(hold) {
  if (!hold.ended_at) return "";
  const seconds = (Date.parse(hold.ended_at) - Date.parse(hold.acquired_at)) / 1000;
  return seconds < 1 ? "within 1s" : `after ${formatDuration(seconds)}`;
}

/** @type {(list: HTMLElement, holds: Hold[]) => void} */
export function showHolds(list, holds) {
  reconcile(list, holds, (hold) => String(hold.token), () => fromTemplate("hold"), (item, hold) => {
    item.dataset.end = hold.end ?? "";
    fill(item, {
      owner: ownerOf(hold),
      mode: hold.mode === "exclusive" ? "" : hold.mode,
      outcome: hold.end ?? "holding",
      length: lengthOf(hold),
      token: hold.token,
    });
    reconcile(item.querySelector(".steps"), stepsOf(hold), (step) => step.verb, () => fromTemplate("step"), updateStep);
  });
}

/** @type {(page: HistoryPage) => void} */
export function showHistory(page) {
  const paged = Boolean(view.before || page.next_cursor);
  showHolds(byId("timeline"), page.holds);
  byId("history").hidden = false;
  byId("timeline").hidden = page.holds.length === 0;
  byId("no-holds").hidden = page.holds.length > 0;
  setText(byId("no-holds"), paged ? "No holds on this page." : "No hold is recorded. Only those that ask for history are.");
  showCursorPager("before", page.next_cursor);
}

/** @type {(feed: import("./feed.js").Feed) => void} */
export function showHistoryState({ state, failure }) {
  const trouble = state === "failed" || state === "late";
  if (trouble) byId("history").hidden = false;
  byId("history").classList.toggle("stale", state !== "fresh");
  byId("history-trouble").hidden = !trouble;
  setText(byId("history-trouble"), failure ? `The history cannot be read: ${failure.message}.` : "The history is late, and may be out of date.");
}
