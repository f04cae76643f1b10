// The pair of buttons below anything that has pages.
import { addressOf, entry, go, view } from "./address.js";
import { byId, setText } from "./dom.js";

// How many holders, and how many waiters, one answer shows.
const maxShown = 100;

// For each field of the address: the buttons that lead back and on, and the heading at which a page begins.
const pagers = {
  cursor: { back: "previous", on: "next", heading: "#list-title" },
  before: { back: "newer", on: "older", heading: "#history-title" },
  holders: { back: "earlier-holders", on: "later-holders", heading: "#holders-title" },
  waiters: { back: "earlier-waiters", on: "later-waiters", heading: "#queue-title" },
};

/** @typedef {{value: string, trail?: string[]}} Turn the field's next value, and for a cursor those before it */

/** @type {(field: keyof pagers, back?: Turn, on?: Turn) => void} */
function showPager(field, back, on) {
  const pager = pagers[field];
  for (const [id, turn] of [[pager.back, back], [pager.on, on]]) {
    byId(id).hidden = !back && !on;
    // Unlike disabled, aria-disabled lets a button keep the focus.
    byId(id).setAttribute("aria-disabled", !turn);
    const address = turn && addressOf({ ...view, [field]: turn.value });
    byId(id).onclick = () => turn && go(address, { [field]: turn.trail, place: { focus: pager.heading } });
  }
}

/** @type {(field: "cursor"|"before", nextCursor?: string) => void} */
export function showCursorPager(field, nextCursor) {
  const trail = (view[field] && entry()[field]) || [];
  const back = view[field] ? { value: trail.at(-1) ?? "", trail: trail.slice(0, -1) } : undefined;
  const on = nextCursor ? { value: nextCursor, trail: [...trail, view[field]] } : undefined;
  showPager(field, back, on);
  // A copied address has a cursor, but not those before it.
  const button = byId(pagers[field].back);
  setText(button, back && trail.length === 0 ? button.dataset.first : button.dataset.previous);
}

/** @type {(field: "holders"|"waiters", count: number) => void} */
export function showSkipPager(field, count) {
  const skipped = Number(view[field]);
  const lastPage = Math.floor(Math.max(0, count - 1) / maxShown) * maxShown;
  const earlier = Math.min(skipped - maxShown, lastPage);
  const back = skipped > 0 ? { value: earlier > 0 ? String(earlier) : "" } : undefined;
  const on = skipped + maxShown < count ? { value: String(skipped + maxShown) } : undefined;
  showPager(field, back, on);
}
