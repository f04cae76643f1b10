// What the table, the detail view and the dialog all say about holders.

/** @import {Hold, Holder, Waiter} from "./types.js" */

/** @type {(party: Holder|Hold|Waiter) => string} */
export const ownerOf = (party) => party.owner || party.principal || "(unnamed)";

// otherNames lists the rest of a grant of several names, as far as the key may see them.
export const otherNames = (name, holder) => (holder.names ?? []).filter((other) => other !== name);

// occupancy is "3 of 10" for a semaphore, and empty for any other lock. Holders
// may ask for different limits, and the lowest binds them all.
export function occupancy(lock) {
  const limits = lock.holders.map((holder) => holder.max_holders).filter(Boolean);
  return limits.length > 0 ? `${lock.holder_count} of ${Math.min(...limits)}` : "";
}

/** @type {(block: Hold) => string} */
export const howItEnded = (block) => [block.end, block.end_reason].filter(Boolean).join(": ");

/** @type {(waiter: Waiter) => string} */
export const priorityOf = (waiter) => (waiter.priority ? `priority ${waiter.priority}` : "");
