// Draws one lock: its block, its holders and its queue.
import { mayEnd } from "./access.js";
import { addressFromList, view } from "./address.js";
import { formatLength, formatTime } from "./clock.js";
import { byId, fill, fromTemplate, reconcile, setText } from "./dom.js";
import { offerEnd } from "./end.js";
import { occupancy, otherNames, ownerOf, priorityOf } from "./holder.js";
import { showLease } from "./lease.js";
import { showSkipPager } from "./pager.js";
import { showHolds } from "./timeline.js";

/** @import {Holder, Lock, Waiter} from "./types.js" */

/**
 * createHolder draws what never changes during a lease.
 * @type {(holder: Holder) => HTMLElement}
 */
function createHolder(holder) {
  const card = fromTemplate("holder");
  fill(card, { reason: holder.metadata.reason ?? "", slot: holder.slot ?? "", limit: holder.max_holders ?? "" });
  card.querySelector(".semaphore").hidden = !holder.max_holders;
  card.querySelector(".several").hidden = !holder.names;
  for (const entry of Object.entries(holder.metadata)) {
    for (const [i, tag] of ["dt", "dd"].entries()) {
      card.querySelector(".metadata").append(Object.assign(document.createElement(tag), { className: "text", textContent: entry[i] }));
    }
  }
  return card;
}

/** @type {(card: HTMLElement, holder: Holder, name: string) => void} */
function updateHolder(card, holder, name) {
  fill(card, {
    owner: ownerOf(holder),
    mode: holder.mode,
    token: holder.token,
    revoked: holder.revoked ? "revoked" : "",
    finished: holder.finished ? "finished" : "",
    "block-on": holder.block_on === "failure" ? "failure or expiry" : (holder.block_on ?? ""),
    ttl: formatLength(holder.ttl_seconds),
    acquired: formatTime(holder.acquired_at),
    renewed: formatTime(holder.renewed_at),
    expires: formatTime(holder.expires_at),
    principal: holder.principal || "—",
  });
  card.querySelector(".mode").dataset.mode = holder.mode;
  card.querySelector(".may-block").hidden = !holder.block_on || Boolean(holder.finished);
  card.querySelector(".age").dataset.since = holder.acquired_at;
  reconcile(card.querySelector(".names"), otherNames(name, holder), (other) => other, () => fromTemplate("other-name"), (link, other) => {
    setText(link, other);
    link.href = addressFromList({ lock: other });
  });
  showLease(card, holder);
  offerEnd(card.querySelector(".end"), name, holder);
  card.querySelector(".may-not").hidden = mayEnd(holder);
}

/** @type {(item: HTMLElement, waiter: Waiter) => void} */
function updateWaiter(item, waiter) {
  fill(item, { owner: ownerOf(waiter), mode: waiter.mode, priority: priorityOf(waiter) });
  item.querySelector(".mode").dataset.mode = waiter.mode;
  item.querySelector(".age").dataset.since = waiter.since;
}

/** @type {(skipped: number, shown: number, all: number) => string} */
function counted(skipped, shown, all) {
  if (shown === all) return String(all);
  return shown === 0 ? `${all}, but none on this page` : `${skipped + 1} to ${skipped + shown} of ${all}`;
}

/** @type {(lock: Lock) => void} */
export function showLock(lock) {
  const block = lock.blocked_by;
  byId("lock").hidden = false;
  byId("block").hidden = !block;
  showHolds(byId("blocked-by"), block ? [block] : []);
  offerEnd(byId("offer-clear"), lock.name, block);
  byId("may-not-clear").hidden = !block || mayEnd(block);

  setText(byId("holders-title"), `Holders (${counted(Number(view.holders), lock.holders.length, lock.holder_count)})`);
  setText(byId("occupancy"), occupancy(lock) && `Semaphore: ${occupancy(lock)} in use`);
  byId("free").hidden = lock.holder_count > 0;
  reconcile(byId("holders"), lock.holders, (holder) => String(holder.token), createHolder, (card, holder) => updateHolder(card, holder, lock.name));
  showSkipPager("holders", lock.holder_count);

  setText(byId("queue-title"), `Queue (${counted(Number(view.waiters), lock.waiters.length, lock.waiter_count)})`);
  byId("queue").hidden = lock.waiters.length === 0;
  byId("queue").start = Number(view.waiters) + 1;
  byId("no-queue").hidden = lock.waiter_count > 0;
  reconcile(byId("queue"), lock.waiters, (waiter) => `${waiter.since} ${waiter.owner}`, () => fromTemplate("waiter"), updateWaiter);
  showSkipPager("waiters", lock.waiter_count);
}
