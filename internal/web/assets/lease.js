// Ages and lease bars, which move on between refreshes.
import { formatDuration, now, timeAt } from "./clock.js";
import { body, setText } from "./dom.js";

// A holder that renews on time never gets down to this share of its TTL.
const lowLease = 0.3;

/** @type {(parent: HTMLElement, holder?: import("./types.js").Holder) => void} */
export function showLease(parent, holder) {
  const lease = parent.querySelector(".lease");
  lease.hidden = !holder;
  if (!holder) return;
  lease.classList.toggle("kept", Boolean(holder.finished));
  lease.dataset.expires = holder.expires_at;
  lease.firstElementChild.max = holder.ttl_seconds;
}

/**
 * A lease is called low or overdue only if it was so when it was read, since it may have been renewed after that.
 * @param {number} askedAt performance.now() when the leases were asked for
 */
export function tick(askedAt) {
  const time = now();
  for (const age of body.querySelectorAll(".age")) {
    setText(age, age.dataset.since ? formatDuration((time - Date.parse(age.dataset.since)) / 1000) : "");
  }
  for (const lease of body.querySelectorAll(".lease:not([hidden])")) {
    const [bar, label] = lease.children;
    const expires = Date.parse(lease.dataset.expires);
    const leftWhenRead = (expires - timeAt(askedAt)) / 1000;
    const kept = lease.classList.contains("kept"); // nothing is meant to renew it
    bar.value = (expires - time) / 1000; // the element clamps it
    lease.classList.toggle("low", !kept && leftWhenRead < lowLease * bar.max);
    setText(label, leftWhenRead > 0 ? formatDuration(Math.ceil(bar.value)) : kept ? "ending" : "overdue");
  }
}
