// Keeps the API key, for this tab and until somebody signs out in any tab of this browser.

export const base = new URL("..", import.meta.url);

const keyItem = `zklock key for ${base.pathname}`;
const userItem = `zklock user for ${base.pathname}`;
// The browser counts its sign-outs, and a tab notes the count at which it got its key. So a
// sign-out also reaches tabs that are asleep, or that were closed and are opened again.
const signOutsItem = `zklock sign-outs for ${base.pathname}`;

/**
 * A browser that blocks storage throws. A key then lasts until the page is left.
 * @type {(use: () => string|null|void) => string|null|void}
 */
function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/** @type {() => number} */
export const signOuts = () => Number(stored(() => localStorage.getItem(signOutsItem)));

function removeKey() {
  for (const item of [keyItem, userItem]) stored(() => sessionStorage.removeItem(item));
}

/** @type {() => string} */
function loadKey() {
  if (Number(stored(() => sessionStorage.getItem(signOutsItem))) !== signOuts()) removeKey();
  return stored(() => sessionStorage.getItem(keyItem)) ?? "";
}

let key = loadKey();
let user = stored(() => sessionStorage.getItem(userItem)) ?? "";
const signOutsAtLoad = signOuts();

// A document that comes out of the back/forward cache may send a request before it hears "pageshow".
export const currentKey = () => (signOuts() === signOutsAtLoad ? key : "");

/** currentUser tells the key's principal from others. Without a key, it is empty. */
export const currentUser = () => (currentKey() ? user : "");

/**
 * The browser's history outlasts a key, so it gets a hash (FNV-1a) and not the principal's name.
 * @type {(principal: string) => string}
 */
function hashOf(principal) {
  const bytes = new TextEncoder().encode(principal);
  return String(bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), 0x811c9dc5));
}

/** @type {(value: string, principal: string) => void} */
export function setKey(value, principal) {
  key = value;
  user = hashOf(principal);
  stored(() => sessionStorage.setItem(signOutsItem, signOuts()));
  stored(() => sessionStorage.setItem(userItem, user));
  stored(() => sessionStorage.setItem(keyItem, key));
}

export function forgetKey() {
  key = "";
  removeKey();
}

export function signOut() {
  stored(() => localStorage.setItem(signOutsItem, signOuts() + 1));
  forgetKey();
}

/**
 * onUserChanged calls back when another document has signed out, or changed this tab's key. That
 * includes the time that this one spent in the back/forward cache.
 * @param {() => void} callback
 */
export function onUserChanged(callback) {
  function check() {
    if (loadKey() === key && signOuts() === signOutsAtLoad) return;
    key = "";
    callback();
  }
  addEventListener("pageshow", (event) => event.persisted && check());
  addEventListener("storage", (event) => event.key === signOutsItem && check());
}
