// The top of the list: what needs a person. Blocks and shortages are those of the whole
// service. Long waits are those in the table, since a replica cannot search for them.
import { access } from "./access.js";
import { addressFromList } from "./address.js";
import * as api from "./api.js";
import { formatDuration, now } from "./clock.js";
import { byId, fill, fromTemplate, reconcile, setText } from "./dom.js";
import { Feed } from "./feed.js";
import { howItEnded, ownerOf } from "./holder.js";
import { shortages } from "./usage.js";

/** @import {Lock, LockPage, Usage} from "./types.js" */
/** @typedef {{kind: string, subject: string, address: string, text: string, since?: string}} Concern */

const maxBlocksShown = 5;
const maxWaitsShown = 3;
const longWaitMs = 10 * 60 * 1000;
const patienceMs = 10000;

// Both reads cost a replica more the more locks there are, so their pauses grow with that.
const searchPauseMs = (tookMs) => Math.min(Math.max(10000, 50 * tookMs), 120000);
const usagePauseMs = (usage) => Math.max(30000, 2 * usage.total.leases); // as often as a replica counts anyway

/** @type {(lock: Lock) => Concern} */
function blockOf({ name, blocked_by: block, waiter_count: waiters }) {
  return {
    kind: "blocked",
    subject: name,
    address: addressFromList({ lock: name }),
    text: `${waiters > 0 ? `${waiters} waiting · ` : ""}${ownerOf(block)} ${howItEnded(block)}`,
    since: block.ended_at,
  };
}

/** @type {(locks: Lock[]) => Concern[]} */
function longWaits(locks) {
  const waits = locks.filter((lock) => !lock.blocked_by && lock.waiters.length > 0).map((lock) => ({
    kind: "long wait",
    subject: lock.name,
    address: addressFromList({ lock: lock.name }),
    text: `${lock.waiter_count} waiting${lock.holders.length > 0 ? ` · held by ${ownerOf(lock.holders[0])}` : ""}`,
    since: lock.waiters.map((waiter) => waiter.since).sort()[0], // With priorities, the first need not be the oldest.
  }));
  return waits.filter(({ since }) => now() - Date.parse(since) >= longWaitMs)
    .sort((a, b) => Date.parse(a.since) - Date.parse(b.since))
    .slice(0, maxWaitsShown);
}

/** @type {(item: HTMLElement, concern: Concern) => void} */
function updateConcern(item, { kind, subject, address, text, since = "" }) {
  fill(item, { kind, subject, why: text });
  item.dataset.kind = kind;
  item.querySelector(".subject").href = address;
  item.querySelector(".lasting").hidden = since === "";
  item.querySelector(".age").dataset.since = since;
}

export class Attention {
  /** @type {Feed<LockPage>} */
  #blocks;
  /** @type {Feed<Usage>} */
  #usage;
  /** @type {Lock[]} */
  #table = [];

  /** @param {() => void} onResult */
  constructor(onResult) {
    this.#blocks = new Feed({
      read: (signal) => api.list({ prefix: "", state: "blocked", cursor: "" }, maxBlocksShown + 1, signal),
      pauseMs: (_, tookMs) => searchPauseMs(tookMs),
      patienceMs,
      onResult,
    });
    this.#usage = new Feed({ read: api.usage, pauseMs: usagePauseMs, patienceMs, onResult });
    this.feeds = [this.#blocks, this.#usage];
  }

  /**
   * When the table's blocks change, setTable searches again at once, so that the two do not disagree.
   * @param {Lock[]} locks
   */
  setTable(locks) {
    const blocksIn = (table) => table.map((lock) => lock.blocked_by?.token).filter(Boolean).join();
    if (blocksIn(locks) !== blocksIn(this.#table)) this.#blocks.refresh();
    this.#table = locks;
  }

  /** @param {boolean} tableIsFresh if it is not, nothing can be vouched for */
  show(tableIsFresh) {
    const blocked = this.#blocks.answer?.locks ?? [];
    const short = this.#usage.answer ? shortages(this.#usage.answer) : [];
    const concerns = [
      ...blocked.slice(0, maxBlocksShown).map(blockOf),
      ...short.map((shortage) => ({ ...shortage, kind: "nearly full", address: addressFromList({ show: "usage" }) })),
      ...longWaits(this.#table),
    ];
    const fresh = tableIsFresh && this.feeds.every((feed) => feed.state === "fresh");
    const mayBeMore = blocked.length > maxBlocksShown || Boolean(this.#blocks.answer?.next_cursor);
    const allClear = fresh && !mayBeMore && concerns.length === 0;
    reconcile(byId("concerns"), concerns, (concern) => `${concern.kind} ${concern.subject}`, () => fromTemplate("concern"), updateConcern);
    byId("attention").dataset.state = concerns.length > 0 ? "needed" : allClear ? "clear" : "unknown";
    byId("attention").classList.toggle("stale", !fresh);
    byId("all-blocked").hidden = !mayBeMore;
    setText(byId("attention-title"), concerns.length > 0 ? "Needs a person" : allClear ? "Nothing needs a person" : "Blocks and room");
    setText(byId("attention-note"), tableIsFresh ? this.#note(allClear) : "Not known now.");
  }

  /** @type {(allClear: boolean) => string} */
  #note(allClear) {
    for (const [feed, what] of [[this.#blocks, "The search for blocked locks"], [this.#usage, "The check of usage"]]) {
      if (feed.state === "failed") return `${what} failed: ${feed.failure.message}.`;
      if (feed.state === "late") return `${what} is late.`;
      if (feed.state === "loading") return "Checking…";
    }
    const { locks, next_cursor: searchGoesOn } = this.#blocks.answer;
    const age = this.#blocks.ageMs > 15000 ? ` Searched ${formatDuration(this.#blocks.ageMs / 1000)} ago.` : "";
    if (locks.length > maxBlocksShown) return `More locks are blocked.${age}`;
    if (searchGoesOn) return `There are too many locks to search at once, so others may be blocked.${age}`;
    return allClear ? `No lock${access.prefixes ? " that this key can see" : ""} is blocked, and there is room.${age}` : age.trim();
  }
}
