// The form that asks for a key, and signing out. A change of user always loads a new document.
import { access } from "./access.js";
import { entry, followEntry, forgetEntry, updateEntry } from "./address.js";
import * as api from "./api.js";
import { byId, discardPage, setText } from "./dom.js";
import { currentKey, forgetKey, onUserChanged, setKey, signOut } from "./key.js";

const dialog = byId("key-dialog");
let checking = new AbortController();

/** @type {(title: string, reason: string) => void} */
function explain(title, reason) {
  setText(byId("key-title"), title);
  setText(byId("key-reason"), reason);
}

const explainRefusal = () => explain("That key was not accepted", "It may be mistyped or revoked. Enter another.");

export function showSignedIn() {
  byId("user").hidden = currentKey() === "";
  setText(byId("principal"), access?.principal ? `${access.principal} (${access.role})` : "");
}

/** requireKey answers a 401. It puts the form in place of the page. */
export function requireKey() {
  if (currentKey()) {
    forgetKey();
    updateEntry({ keyRefused: true });
    discardPage();
    return;
  }
  if (entry().keyRefused) explainRefusal();
  else explain("This service needs a key", "A key with the read role is enough to see locks.");
  updateEntry({ keyRefused: false });
  byId("key-cancel").hidden = true;
  dialog.show();
  byId("key").focus();
}

/** offerOtherKey opens the form above the page. The key in use stays until another is accepted. */
export function offerOtherKey() {
  explain("Use another key", "An admin’s key can end any lease on its names. A key with the lock role can end its own principal’s.");
  byId("key-cancel").hidden = false;
  dialog.showModal();
}

/** @type {(candidate: string) => Promise<void>} */
async function tryKey(candidate) {
  checking.abort();
  checking = new AbortController();
  const { signal } = checking;
  let granted;
  try {
    granted = await api.access(signal, candidate);
  } catch (failure) {
    if (signal.aborted) return;
    if (failure.code === "unauthorized") explainRefusal();
    else explain("That key could not be checked", `Try again: ${failure.message}.`);
    byId("key").select();
    return;
  }
  if (signal.aborted) return;
  const replacesAnother = dialog.matches(":modal");
  setKey(candidate, granted.principal);
  dialog.close();
  if (replacesAnother) discardPage();
  else followEntry();
}

byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  tryKey(byId("key").value.trim());
};
byId("key-cancel").onclick = () => dialog.close();
dialog.onclose = () => {
  checking.abort();
  byId("key").value = "";
};
// A key that was typed and never sent must not wait in the back/forward cache.
addEventListener("pagehide", () => (byId("key").value = ""));

byId("change-key").onclick = offerOtherKey;
byId("forget-key").onclick = () => {
  signOut();
  forgetEntry();
  discardPage();
};
onUserChanged(discardPage);
