// Reads the locks that a filter asks for. As in "zklock list", it is a prefix, or a pattern with * or ?.
import * as api from "./api.js";

const pageSize = 25;
// A replica knows only prefixes, so a pattern is tried on up to this many of its pages for one of ours.
const maxSearchPages = 8;

/** @type {(filter: string) => string} */
export const prefixOf = (filter) => filter.normalize().split(/[*?]/)[0];

/**
 * A regular expression would do, but one with many stars can take for ever.
 * @type {(pattern: string, name: string) => boolean}
 */
function matches(pattern, name) {
  const letters = [...name];
  // Whether the pattern so far fits the first i letters, for each i.
  let fits = [true, ...letters.map(() => false)];
  for (const sign of pattern) {
    const shortest = fits.indexOf(true);
    if (shortest < 0) return false;
    fits = fits.map((_, i) => (sign === "*" ? i >= shortest : i > 0 && fits[i - 1] && (sign === "?" || sign === letters[i - 1])));
  }
  return fits.at(-1);
}

/** @type {(view: import("./address.js").View, signal: AbortSignal) => Promise<import("./types.js").LockPage>} */
export async function readLocks(view, signal) {
  const pattern = view.prefix.normalize();
  const prefix = prefixOf(pattern);
  const locks = [];
  let cursor = view.cursor;
  let pagesLeft = prefix === pattern ? 1 : maxSearchPages;
  do {
    const page = await api.list({ prefix, state: view.state, cursor }, pageSize, signal);
    // A name may itself have * or ?, so a pattern also counts as a prefix.
    locks.push(...page.locks.filter(({ name }) => name.startsWith(pattern) || matches(pattern, name)));
    cursor = page.next_cursor;
    pagesLeft--;
  } while (cursor && pagesLeft > 0 && locks.length < pageSize);
  return { locks, next_cursor: cursor };
}
