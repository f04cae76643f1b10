// Draws the table of locks, and follows its filters.
import { access, coverage, describeCoverage } from "./access.js";
import { addressFromList, addressOf, follow, go, replace, trimSpace, view } from "./address.js";
import { byId, fill, fromTemplate, reconcile, setText } from "./dom.js";
import { offerEnd } from "./end.js";
import { prefixOf } from "./filter.js";
import { howItEnded, occupancy, otherNames, ownerOf, priorityOf } from "./holder.js";
import { base, currentKey } from "./key.js";
import { showLease } from "./lease.js";
import { showCursorPager } from "./pager.js";

/** @import {Holder, Lock, LockPage} from "./types.js" */

const typingPauseMs = 250;

/**
 * companions sums up the rest of a grant of several names.
 * @type {(name: string, holder?: Holder) => string}
 */
function companions(name, holder) {
  if (!holder?.names) return "";
  const [first = "other names", ...rest] = otherNames(name, holder);
  return rest.length > 0 ? `with ${first} and ${rest.length} more` : `with ${first}`;
}

/** @type {(lock: Lock, flag: "revoked"|"finished") => string} */
function flagged(lock, flag) {
  const count = lock.holders.filter((holder) => holder[flag]).length;
  return count === 0 ? "" : lock.holder_count === 1 ? flag : `${count} ${flag}`;
}

/** @type {(row: HTMLElement, lock: Lock) => void} */
function updateRow(row, lock) {
  const [holder] = lock.holders;
  const [waiter] = lock.waiters;
  const block = lock.blocked_by;
  const party = block ?? holder;
  row.classList.toggle("blocked", Boolean(block));
  fill(row, {
    name: lock.name,
    companions: companions(lock.name, holder),
    owner: party ? ownerOf(party) : "",
    reason: block ? howItEnded(block) : (holder?.metadata.reason ?? ""),
    revoked: flagged(lock, "revoked"),
    finished: flagged(lock, "finished"),
    others: lock.holder_count > 1 ? `+${lock.holder_count - 1} more` : party ? "" : "between holders",
    mode: block ? "blocked" : occupancy(lock) || (holder?.mode ?? ""),
    token: party?.token ?? "",
    waiting: lock.waiter_count,
    first: waiter ? `next: ${ownerOf(waiter)}` : "",
    rank: waiter?.priority ? `, ${priorityOf(waiter)}` : "",
  });
  row.querySelector(".name").href = addressFromList({ lock: lock.name });
  row.querySelector(".mode").dataset.mode = holder?.mode ?? "";
  row.querySelector(".waiting").classList.toggle("muted", lock.waiter_count === 0);
  row.querySelector("td.age").dataset.since = holder?.acquired_at ?? "";
  row.querySelector(".wait").hidden = !waiter;
  row.querySelector(".wait .age").dataset.since = waiter?.since ?? "";
  showLease(row, holder);
  // Among several holders, one is chosen in the detail view.
  offerEnd(row.querySelector(".end"), lock.name, lock.holder_count > 1 ? undefined : party);
}

function firstLockCommand() {
  const name = `${access.prefixes?.[0] ?? ""}my-first-lock`.split("/").map(encodeURIComponent).join("/");
  const url = new URL(`locks/${name}`, base).href.replaceAll("'", "%27");
  const key = currentKey() ? `  -H "Authorization: Bearer $ZKLOCK_API_KEY" \\\n` : "";
  return `curl -X PUT '${url}' \\\n${key}  -d '{"ttl_seconds": 30, "owner": "me"}'`;
}

/** @type {(page: LockPage) => string} */
function whyEmpty(page) {
  const prefix = prefixOf(view.prefix);
  if (coverage(prefix) === "none") return `This key cannot see names that begin with “${prefix}”.`;
  if (page.next_cursor) return "None among the locks searched so far. Next searches further.";
  if (view.cursor) return "No locks on this page.";
  const seen = coverage(prefix) === "some" ? " that this key can see" : "";
  if (!view.prefix) return `No lock${seen} is blocked.`;
  const fits = /[*?]/.test(view.prefix) ? "matches" : "begins with";
  return `No ${view.state ? "blocked lock" : "lock in use"}${seen} ${fits} “${view.prefix}”.`;
}

/** @type {(page: LockPage) => void} */
export function showPage(page) {
  const count = page.locks.length;
  const paged = Boolean(view.cursor || page.next_cursor);
  reconcile(byId("rows"), page.locks, (lock) => lock.name, () => fromTemplate("row"), updateRow);
  byId("table").hidden = count === 0;
  byId("empty").hidden = count > 0 || paged || view.prefix !== "" || view.state !== "";
  setText(byId("empty-title"), access.prefixes ? "No lock that this key can see is held" : "No locks are held");
  byId("first-lock").hidden = access.role === "read";
  setText(byId("curl"), firstLockCommand());
  byId("no-match").hidden = count > 0 || !byId("empty").hidden;
  setText(byId("no-match"), whyEmpty(page));
  setText(byId("coverage"), access.prefixes ? describeCoverage() : "");
  byId("pager").hidden = count === 0 && !paged;
  setText(byId("count"), `${count} ${count === 1 ? "lock" : "locks"}${paged ? " on this page" : ""}`);
  showCursorPager("cursor", page.next_cursor);
}

let typingTimer = 0;
// Whether the browser's current entry was made by typing. More typing then replaces it, so that one Back undoes all.
let typed = false;

/** showFilters makes the controls agree with the address. */
export function showFilters() {
  clearTimeout(typingTimer);
  typed = false;
  if (trimSpace(byId("prefix").value) !== view.prefix) byId("prefix").value = view.prefix;
  byId("only-blocked").checked = view.state !== "";
}

const filteredAddress = () => addressOf({ prefix: trimSpace(byId("prefix").value), state: byId("only-blocked").checked ? "blocked" : "" });

function applyTyping() {
  if (trimSpace(byId("prefix").value) === view.prefix) return;
  if (typed) replace(filteredAddress());
  else go(filteredAddress(), {});
  typed = true;
}

byId("prefix").oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(applyTyping, typingPauseMs);
};
byId("only-blocked").onchange = () => go(filteredAddress(), {});
byId("open-form").onsubmit = (event) => {
  event.preventDefault();
  follow(addressFromList({ lock: trimSpace(byId("open-name").value) }));
};
