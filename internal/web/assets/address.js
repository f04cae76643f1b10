// The address says what the page shows, and each entry of the browser's history remembers the reader's place.
import { body, byId } from "./dom.js";
import { currentUser, signOuts } from "./key.js";

/**
 * A View is the list, with its filters and cursor. With lock, it is that lock, with the cursor of its
 * history and the numbers of holders and waiters to skip. With show=usage, it is the usage.
 * @typedef {Record<"prefix"|"state"|"cursor"|"lock"|"before"|"holders"|"waiters"|"show", string>} View
 *
 * A Place is a selector for what has the focus, and how far the page is scrolled. Without that, it begins at the focus.
 * @typedef {{focus?: string, scroll?: number}} Place
 *
 * An Entry is the state in the browser's history. Cursors only lead forwards, so it keeps those of the earlier pages.
 * @typedef {{signOuts?: number, user?: string, cursor?: string[], before?: string[], place?: Place, listPlace?: Place, keyRefused?: boolean}} Entry
 */

const viewFields = ["prefix", "state", "cursor", "lock", "before", "holders", "waiters", "show"];
const scrollPauseMs = 200; // Browsers limit how often an entry may change.

/** @type {View} */
export let view;
/** @type {Place|undefined} where to go once the data is drawn */
let pendingPlace;
let scrollTimer = 0;
let onView = () => {};

/** @type {() => "list"|"detail"|"usage"} */
export const section = () => (view.lock ? "detail" : view.show === "usage" ? "usage" : "list");

/**
 * String's own trim also takes U+FEFF, with which a lock's name may begin or end.
 * @type {(text: string) => string}
 */
export const trimSpace = (text) => text.replace(/^\p{White_Space}+|\p{White_Space}+$/gu, "");

/** @type {(shown: Partial<View>) => string} */
export function addressOf(shown) {
  const query = new URLSearchParams(Object.entries(shown).filter(([, value]) => value)).toString();
  return query ? `ui?${query}` : "ui";
}

/**
 * addressFromList keeps the list's filters and page, to come back to.
 * @type {(other?: Partial<View>) => string}
 */
export const addressFromList = (other) => addressOf({ prefix: view.prefix, state: view.state, cursor: view.cursor, ...other });

/** @type {() => Entry} */
export const entry = () => history.state ?? {};

/** @type {(changes: Entry) => void} */
export const updateEntry = (changes) => history.replaceState({ ...entry(), ...changes }, "");

/**
 * An entry stays its user's while the tab has no key, since the next key may be theirs too.
 * @type {() => Entry}
 */
const ownership = () => ({ signOuts: signOuts(), user: currentUser() || entry().user });

/** isAnothers says whether the entry is from before a sign-out, or from another principal. */
function isAnothers() {
  const now = ownership();
  const then = entry();
  return (then.signOuts ?? now.signOuts) !== now.signOuts || (then.user ?? now.user) !== now.user;
}

/** forgetEntry makes the current entry a plain list. */
export const forgetEntry = () => history.replaceState({ signOuts: signOuts() }, "", "ui");

/** @type {() => Place} */
function currentPlace() {
  const focused = document.activeElement;
  const link = focused.matches("[id] a") && `#${focused.parentElement.closest("[id]").id} a[href="${CSS.escape(focused.getAttribute("href"))}"]`;
  return { scroll: scrollY, focus: focused.id ? `#${focused.id}` : link || undefined };
}

function savePlace() {
  clearTimeout(scrollTimer);
  if (!pendingPlace) updateEntry({ place: currentPlace() });
}

/** @param {boolean} complete whether all is drawn that could move the place */
export function restorePlace(complete) {
  const place = pendingPlace;
  if (!place) return;
  const wanted = place.focus && body.querySelector(place.focus);
  const target = wanted?.checkVisibility() ? wanted : byId(section()).querySelector("h1");
  target.focus({ preventScroll: true });
  if (place.scroll === undefined) target.scrollIntoView();
  else scrollTo(0, place.scroll);
  pendingPlace = complete ? undefined : place;
}

/** @param {Place|undefined} place */
function readAddress(place) {
  clearTimeout(scrollTimer);
  const query = new URLSearchParams(location.search);
  view = Object.fromEntries(viewFields.map((name) => [name, trimSpace(query.get(name) ?? "")]));
  onView();
  pendingPlace = place;
  restorePlace(false);
}

/** followEntry shows an entry that the browser has gone to, unless it is another user's. */
export function followEntry() {
  if (isAnothers()) forgetEntry();
  updateEntry(ownership());
  readAddress(entry().place ?? { scroll: 0 });
}

/**
 * go adds an entry, which inherits the earlier cursors. Without a place, the scroll and the focus stay.
 * @type {(address: string, changes: Entry) => void}
 */
export function go(address, changes) {
  savePlace();
  const listPlace = section() === "list" ? entry().place : entry().listPlace;
  const next = { ...entry(), place: undefined, listPlace, ...changes };
  if (new URL(address, location).href === location.href) history.replaceState(next, "");
  else history.pushState(next, "", address);
  readAddress(changes.place);
}

/** @type {(address: string) => void} */
export function replace(address) {
  history.replaceState(ownership(), "", address);
  readAddress(undefined);
}

/** @type {(address: string) => void} */
export function follow(address) {
  const returning = section() !== "list" && address === addressFromList();
  go(address, { before: [], place: (returning && entry().listPlace) || { scroll: 0 } });
}

/** @param {() => void} callback is called now, and whenever the view changes */
export function watchAddress(callback) {
  onView = callback;
  // The browser would scroll before the data is there.
  history.scrollRestoration = "manual";
  addEventListener("popstate", followEntry);
  addEventListener("scroll", () => {
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(savePlace, scrollPauseMs);
  });
  // A reader who has moved on is not pulled back.
  for (const input of ["wheel", "pointerdown", "keydown", "focusin"]) {
    addEventListener(input, () => (pendingPlace = undefined), { capture: true, passive: true });
  }
  body.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    savePlace();
    if (!link.hasAttribute("data-view")) return;
    event.preventDefault();
    follow(link.getAttribute("href"));
  });
  followEntry();
}
