// What the key in use may see and do. The replica still has the last word.
import * as api from "./api.js";

/** @import {Access, Hold, Holder} from "./types.js" */

// A key's line in the keys file can change while the page is open.
const maxAgeMs = 30000;

/** @type {Access|undefined} */
export let access;
let readAt = -Infinity;

/** @type {(signal: AbortSignal) => Promise<void>} */
export async function refreshAccess(signal) {
  if (performance.now() - readAt < maxAgeMs) return;
  access = await api.access(signal);
  readAt = performance.now();
}

/**
 * mayEnd says whether the key may end a lease, or clear the block that a hold left.
 * @type {(holder: Holder|Hold) => boolean}
 */
export function mayEnd(holder) {
  const hasHiddenNames = holder.names?.length === 1;
  if (access.role === "read" || hasHiddenNames) return false;
  return access.role === "admin" || access.principal === "" || access.principal === holder.principal;
}

/**
 * coverage says how many of the names with a prefix the key can see.
 * @type {(prefix: string) => "all"|"some"|"none"}
 */
export function coverage(prefix) {
  if (!access.prefixes || access.prefixes.some((allowed) => prefix.startsWith(allowed))) return "all";
  return access.prefixes.some((allowed) => allowed.startsWith(prefix)) ? "some" : "none";
}

export const describeCoverage = () => `This key sees only names that begin with ${access.prefixes.map((prefix) => `“${prefix}”`).join(" or ")}.`;
