// The light in the header and the banners below it: how fresh the data is, and what an action did.
import { formatDuration } from "./clock.js";
import { body, byId, setText } from "./dom.js";

/** @import {Feed} from "./feed.js" */

const lights = { ok: "Ensemble reachable", late: "Data is late", down: "Ensemble unreachable", lost: "Connection lost", off: "" };

// A tab that comes back into view has old data, which is dimmed at once. The banner first gives the refresh this long.
const returnMs = 1000;
let returnedAt = -Infinity;
document.addEventListener("visibilitychange", () => (returnedAt = performance.now()));

/** @type {(feed: Feed) => {light?: keyof lights, trouble: string}} */
function judge({ state, failure, answer, ageMs }) {
  const shown = answer ? `What is shown is out of date, from ${formatDuration(ageMs / 1000)} ago. Retrying…` : "Retrying…";
  if (state === "loading") return { trouble: "" };
  if (state === "fresh") return { light: "ok", trouble: "" }; // Each read goes through the leader, so an answer proves a quorum.
  if (state === "late") return { light: "late", trouble: performance.now() - returnedAt < returnMs ? "" : `The replica is not answering. ${shown}` };
  switch (failure.code) {
    case "unauthorized":
      return { light: "off", trouble: "" };
    case "forbidden":
    case "invalid_request":
      return { light: "off", trouble: `This cannot be shown: ${failure.message}.` };
    case "unavailable":
      return { light: "down", trouble: `This replica cannot reach a ZooKeeper quorum. ${shown}` };
    case "":
      return { light: "lost", trouble: `The connection to zklock is lost: ${failure.message}. ${shown}` };
    default:
      return { light: "late", trouble: `The refresh failed: ${failure.message}. ${shown}` };
  }
}

/** @param {Feed} feed the one that the view mainly shows */
export function showStatus(feed) {
  const { light, trouble } = judge(feed);
  body.classList.toggle("stale", feed.state !== "fresh");
  byId("trouble").hidden = trouble === "";
  setText(byId("trouble-text"), trouble);
  if (!light) return;
  byId("health").dataset.state = light;
  setText(byId("health"), lights[light]);
}

/** @type {(message: string) => void} */
export function showNotice(message) {
  byId("outcome").hidden = message === "";
  setText(byId("notice"), message);
}

byId("dismiss").onclick = () => {
  showNotice("");
  body.querySelector("main").focus({ preventScroll: true });
};
