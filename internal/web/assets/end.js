// The dialog that ends a lease, by revoking it or by a forced release, or that clears a block.
// None of these can be undone, so each needs a typed reason, which no stray tap or key supplies.
import { mayEnd } from "./access.js";
import * as api from "./api.js";
import { formatLength, formatTime } from "./clock.js";
import { byId, fill, setText } from "./dom.js";
import { otherNames, ownerOf } from "./holder.js";
import { offerOtherKey } from "./signin.js";
import { showNotice } from "./status.js";

/** @import {Hold, Holder} from "./types.js" */

/** It has the event "attempt" after each request, whatever the outcome. */
export const endings = new EventTarget();

// For this long the dialog ignores taps, which were aimed at the button that opened it.
const openingMs = 500;

const leaseGone = "no longer holds this lock: its lease has expired or was already released. " +
  "This request changed nothing, and any later holder keeps the lock.";

// What the dialog can do. None ever falls back on another.
const ways = {
  revoke: {
    send: api.revoke,
    button: "Revoke",
    noun: "revocation",
    busy: "Revoking…",
    notDone: "The lease was not revoked, and nothing was released",
    gone: leaseGone,
    done: (name, party, holder) => `Revoked ${name} from ${party}. The lease is due to end at ${formatTime(holder.expires_at)}.`,
  },
  release: {
    send: api.release,
    button: "Force release",
    noun: "release",
    busy: "Releasing…",
    notDone: "The lock was not released",
    gone: leaseGone,
    done: (name, party) => `Released ${name} from ${party}.`,
  },
  clear: {
    send: api.clear,
    button: "Clear the block",
    noun: "clearing",
    busy: "Clearing…",
    notDone: "The block was not cleared",
    gone: "no longer blocks this lock: its block was already cleared. This request changed nothing, and any later block stays.",
    done: (name, party) => `Cleared the block that ${party} left on ${name}.`,
  },
};

const dialog = byId("confirm");
const form = byId("confirm-form");

/**
 * What the dialog was last opened for. It is bound to that token, whatever later refreshes show.
 * @type {{name: string, holder: Holder|Hold, busy: boolean}}
 */
let current;
let openingTimer = 0;

/**
 * A revoked or finished lease can only be released, and the hold that left a block only cleared.
 * @type {(holder: Holder|Hold) => keyof ways}
 */
const firstWay = (holder) => (holder.end ? "clear" : holder.revoked || holder.finished ? "release" : "revoke");

const chosenWay = () => (byId("way-release").checked ? ways.release : ways[firstWay(current.holder)]);

/**
 * partsFor says which of the dialog's parts apply, by their ids.
 * @type {(holder: Holder|Hold) => Record<string, unknown>}
 */
function partsFor(holder) {
  const working = !holder.end && !holder.finished;
  const revoking = chosenWay() === ways.revoke;
  return {
    "confirm-others": holder.names,
    ways: firstWay(holder) === "revoke",
    "revoke-help": revoking,
    "revoked-help": working && holder.revoked,
    "block-help": working && holder.block_on,
    "release-help": working && !revoking,
    "finished-help": holder.finished,
    "clear-help": holder.end,
  };
}

function showWay() {
  for (const [id, applies] of Object.entries(partsFor(current.holder))) byId(id).hidden = !applies;
  setText(byId("proceed"), chosenWay().button);
  byId("proceed").className = chosenWay() === ways.revoke ? "primary" : "danger";
}

/** @type {(message: string, outcome?: {final?: boolean, refused?: boolean}) => void} */
function showResult(message, { final = false, refused = false } = {}) {
  setText(byId("confirm-result"), message);
  byId("confirm-result").classList.toggle("failed", !current.busy);
  setText(byId("cancel"), message ? "Close" : "Cancel");
  byId("choice").hidden = byId("proceed").hidden = final || refused;
  byId("proceed").setAttribute("aria-disabled", current.busy);
  byId("other-key").hidden = !refused;
  if (message) byId("cancel").focus();
}

/** @type {(failure: api.Failure, way: ways["revoke"], token: string) => string} */
function explain(failure, way, token) {
  switch (failure.code) {
    case "not_holder":
      return `Token ${token} ${way.gone}`;
    case "unauthorized":
    case "forbidden":
      return `The ${way.noun} was refused: ${failure.message}.`;
    case "overloaded":
    case "invalid_request":
      return `${way.notDone}: ${failure.message}.`;
    default:
      return `The ${way.noun} may or may not have happened: ${failure.message}. It is safe to try again.`;
  }
}

async function proceed() {
  if (current.busy || !form.reportValidity()) return;
  const own = current;
  const way = chosenWay();
  const token = String(own.holder.token);
  // A slow answer must not land in a later dialog.
  const watched = () => current === own && dialog.open;
  own.busy = true;
  showResult(way.busy);
  try {
    const answer = await way.send(own.name, token, byId("reason").value.trim());
    if (watched()) dialog.close();
    showNotice(way.done(own.name, `${ownerOf(own.holder)} (token ${token})`, answer));
  } catch (failure) {
    own.busy = false;
    const message = explain(failure, way, token);
    if (watched()) showResult(message, { final: failure.code === "not_holder", refused: failure.code === "forbidden" });
    else showNotice(`${own.name}: ${message}`);
  }
  endings.dispatchEvent(new Event("attempt"));
}

/** @type {(name: string, holder: Holder|Hold) => void} */
function open(name, holder) {
  current = { name, holder, busy: false };
  form.reset();
  setText(byId("confirm-title"), holder.end ? "Clear this block?" : "End this lease?");
  fill(dialog, {
    name,
    party: holder.end ? "Left by" : "Holder",
    owner: ownerOf(holder) + (holder.owner && holder.principal ? ` (principal ${holder.principal})` : ""),
    token: holder.token,
    names: otherNames(name, holder).join("\n"),
    ttl: formatLength(holder.ttl_seconds ?? 0),
  });
  showWay();
  showResult("");
  showNotice("");
  dialog.classList.add("opening");
  clearTimeout(openingTimer);
  openingTimer = setTimeout(() => dialog.classList.remove("opening"), openingMs);
  dialog.showModal();
}

/**
 * offerEnd shows the button that opens the dialog, if there is a holder that the key may end.
 * @type {(button: HTMLElement, name: string, holder?: Holder|Hold) => void}
 */
export function offerEnd(button, name, holder) {
  button.hidden = !holder || !mayEnd(holder);
  if (button.hidden) return;
  const verb = { revoke: "Revoke", release: "Release", clear: "Clear" }[firstWay(holder)];
  setText(button, `${verb}…`);
  button.onclick = () => open(name, holder);
  button.setAttribute("aria-label", holder.end ? `Clear the block on ${name}` : `${verb} ${name} from ${ownerOf(holder)}`);
}

// Enter in the reason revokes. What lets the next holder in at once needs its own button, so Enter only leads there.
form.onsubmit = (event) => {
  event.preventDefault();
  if (chosenWay() === ways.revoke) proceed();
  else byId("proceed").focus();
};
form.onkeydown = (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
};
byId("ways").onchange = showWay;
byId("proceed").onclick = proceed;
byId("cancel").onclick = () => dialog.close();
byId("other-key").onclick = () => {
  dialog.close();
  offerOtherKey();
};
