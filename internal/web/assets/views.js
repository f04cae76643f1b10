// Draws the table of locks and the detail of one.
import { base, hasKey } from "./api.js";
import { formatDuration, now } from "./clock.js";
import { byId, fill, fromTemplate, reconcile, setText } from "./dom.js";

// A holder that renews on time never gets down to this share of its TTL.
const lowLease = 0.3;

export const ownerOf = (party) => party.owner || party.principal || "(unnamed)";

export function addressOf(view) {
  const query = new URLSearchParams(Object.entries(view).filter(([, value]) => value)).toString();
  return query ? `ui?${query}` : "ui";
}

// tick moves the ages and lease bars on between refreshes.
export function tick() {
  const time = now();
  for (const age of document.querySelectorAll(".age")) {
    setText(age, age.dataset.since ? formatDuration((time - Date.parse(age.dataset.since)) / 1000) : "");
  }
  for (const lease of document.querySelectorAll(".lease:not([hidden])")) {
    const [bar, label] = lease.children;
    bar.value = (Date.parse(lease.dataset.expires) - time) / 1000; // the element clamps it
    lease.classList.toggle("low", bar.position < lowLease);
    setText(label, bar.value > 0 ? formatDuration(Math.ceil(bar.value)) : "overdue");
  }
}

function showLease(parent, holder) {
  const lease = parent.querySelector(".lease");
  lease.hidden = !holder;
  if (!holder) return;
  lease.dataset.expires = holder.expires_at;
  lease.firstElementChild.max = holder.ttl_seconds;
}

function offerRelease(parent, name, holder, onRelease) {
  const button = parent.querySelector(".release");
  button.hidden = !holder;
  button.onclick = () => onRelease(name, holder);
  button.setAttribute("aria-label", holder ? `Release ${name} from ${ownerOf(holder)}` : "Release");
}

function updateRow(row, lock, view, onRelease) {
  const [holder] = lock.holders;
  const [waiter] = lock.waiters;
  fill(row, {
    name: lock.name,
    owner: holder ? ownerOf(holder) : "",
    others: lock.holder_count > 1 ? `+${lock.holder_count - 1} more` : holder ? "" : "between holders",
    mode: holder?.mode ?? "",
    token: holder?.token ?? "",
    waiting: lock.waiter_count,
    first: waiter ? `next: ${ownerOf(waiter)}` : "",
  });
  row.querySelector(".name").href = addressOf({ ...view, lock: lock.name });
  row.querySelector(".mode").dataset.mode = holder?.mode ?? "";
  row.querySelector(".waiting").classList.toggle("muted", lock.waiter_count === 0);
  row.querySelector(".age").dataset.since = holder?.acquired_at ?? "";
  showLease(row, holder);
  // Among several holders, one is chosen in the detail view.
  offerRelease(row, lock.name, lock.holder_count === 1 ? holder : null, onRelease);
}

function firstLockCommand() {
  const url = new URL("locks/my-first-lock", base).href.replaceAll("'", "%27");
  const key = hasKey() ? `  -H "Authorization: Bearer $ZKLOCK_API_KEY" \\\n` : "";
  return `curl -X PUT '${url}' \\\n${key}  -d '{"ttl_seconds": 30, "owner": "me"}'`;
}

export function showPage(page, view, onRelease) {
  const count = page.locks.length;
  const paged = Boolean(view.cursor || page.next_cursor);
  reconcile(byId("rows"), page.locks, (lock) => lock.name, () => fromTemplate("row"),
    (row, lock) => updateRow(row, lock, view, onRelease));
  byId("table").hidden = count === 0;
  byId("empty").hidden = count > 0 || paged || view.prefix !== "";
  byId("no-match").hidden = count > 0 || !byId("empty").hidden;
  setText(byId("curl"), firstLockCommand());
  setText(byId("no-match"), paged ? "No locks on this page." : `No lock in use begins with “${view.prefix}”.`);
  byId("pager").hidden = count === 0 && !paged;
  setText(byId("count"), `${count} ${count === 1 ? "lock" : "locks"}${paged ? " on this page" : ""}`);
  // Unlike disabled, aria-disabled lets a button keep the focus.
  for (const [id, cursor] of [["previous", view.cursor], ["next", page.next_cursor]]) {
    byId(id).hidden = !paged;
    byId(id).setAttribute("aria-disabled", !cursor);
  }
  tick();
}

function createHolder(holder) {
  const card = fromTemplate("holder");
  for (const entry of Object.entries(holder.metadata)) {
    for (const [i, tag] of ["dt", "dd"].entries()) {
      card.querySelector(".metadata").append(Object.assign(document.createElement(tag), { className: "text", textContent: entry[i] }));
    }
  }
  return card;
}

const formatTime = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });

const counted = (title, shown, all) => `${title} (${shown < all ? `first ${shown} of ${all}` : all})`;

export function showLock(lock, onRelease) {
  byId("lock").hidden = false;
  setText(byId("holders-title"), counted("Holders", lock.holders.length, lock.holder_count));
  setText(byId("queue-title"), counted("Queue", lock.waiters.length, lock.waiter_count));
  byId("free").hidden = lock.holder_count > 0;
  byId("queue").hidden = lock.waiter_count === 0;
  byId("no-queue").hidden = lock.waiter_count > 0;
  reconcile(byId("holders"), lock.holders, (holder) => `${holder.token} ${lock.name}`, createHolder, (card, holder) => {
    fill(card, {
      owner: ownerOf(holder),
      mode: holder.mode,
      token: holder.token,
      ttl: `${holder.ttl_seconds}s`,
      acquired: formatTime(holder.acquired_at),
      renewed: formatTime(holder.renewed_at),
      principal: holder.principal || "—",
    });
    card.querySelector(".mode").dataset.mode = holder.mode;
    card.querySelector(".age").dataset.since = holder.acquired_at;
    showLease(card, holder);
    offerRelease(card, lock.name, holder, onRelease);
  });
  reconcile(byId("queue"), lock.waiters, (waiter) => `${waiter.since} ${waiter.owner}`, () => fromTemplate("waiter"), (item, waiter) => {
    fill(item, { owner: ownerOf(waiter), mode: waiter.mode });
    item.querySelector(".mode").dataset.mode = waiter.mode;
    item.querySelector(".age").dataset.since = waiter.since;
  });
  tick();
}
