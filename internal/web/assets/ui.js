// The live page: it reads what the address asks for, again and again, and has it drawn.
import { refreshAccess } from "./access.js";
import { addressFromList, restorePlace, section, view, watchAddress } from "./address.js";
import * as api from "./api.js";
import { Attention } from "./attention.js";
import { showLock } from "./detail.js";
import { body, byId, setText } from "./dom.js";
import { endings } from "./end.js";
import { Feed } from "./feed.js";
import { readLocks } from "./filter.js";
import { tick } from "./lease.js";
import { showFilters, showPage } from "./list.js";
import { requireKey, showSignedIn } from "./signin.js";
import { showNotice, showStatus } from "./status.js";
import { showHistory, showHistoryState } from "./timeline.js";
import { showUsage } from "./usage.js";

const tickMs = 250;
const pauseMs = 2000;
const patienceMs = 3000;
const historyPageSize = 25;

const attention = new Attention(afterResult);

// The history fails by itself, so that a lock can be seen and cleared without it.
const historyFeed = new Feed({
  read: (signal) => api.history(view.lock, view.before, historyPageSize, signal),
  pauseMs: () => pauseMs,
  patienceMs,
  onResult() {
    if (!historyFeed.failure) showHistory(historyFeed.answer);
    afterResult();
  },
});

// For each section: its main read, and the other feeds, which start once that has worked.
const sections = {
  list: {
    read: (signal) => readLocks(view, signal),
    show(page) {
      showPage(page);
      attention.setTable(page.locks);
    },
    pauseMs,
    others: attention.feeds,
  },
  detail: {
    read: (signal) => api.inspect(view.lock, { skip_holders: view.holders, skip_waiters: view.waiters }, signal),
    show: showLock,
    pauseMs,
    others: [historyFeed],
  },
  usage: { read: api.usage, show: showUsage, pauseMs: 10000, others: [] }, // A replica may count every lock to answer.
};
const current = () => sections[section()];

const mainFeed = new Feed({
  async read(signal) {
    await refreshAccess(signal);
    return current().read(signal);
  },
  pauseMs: () => current().pauseMs,
  patienceMs,
  onResult() {
    if (mainFeed.failure) onFailure(mainFeed.failure);
    else onAnswer(mainFeed.answer);
    afterResult();
  },
});
const feeds = [mainFeed, historyFeed, ...attention.feeds];

function onAnswer(answer) {
  current().show(answer);
  for (const feed of current().others) feed.start();
}

/** @param {api.Failure} failure */
function onFailure(failure) {
  const final = ["unauthorized", "forbidden", "invalid_request"].includes(failure.code);
  if (final) for (const feed of feeds) feed.stop();
  // Without an answer, anything that is shown belongs to an earlier address.
  if (final || !mainFeed.answer) clearData();
  if (failure.code === "unauthorized") {
    byId(section()).hidden = true;
    requireKey();
  }
}

function afterResult() {
  showSignedIn();
  showFreshness();
  // Even a late answer gets its ages and bars once.
  if (mainFeed.answer && !mainFeed.failure) tick(mainFeed.askedAt.steady);
  restorePlace(feeds.every((feed) => !feed.running || feed.state !== "loading"));
}

function showFreshness() {
  showStatus(mainFeed);
  if (section() === "list") attention.show(["fresh", "loading"].includes(mainFeed.state));
  if (historyFeed.running) showHistoryState(historyFeed);
}

function clearData() {
  attention.setTable([]);
  for (const element of body.querySelectorAll("[data-hide]")) element.hidden = true;
  for (const element of body.querySelectorAll("[data-empty]")) element.replaceChildren();
}

function closeDialogs() {
  for (const dialog of body.querySelectorAll("dialog")) dialog.close();
}

let subject = ""; // The data of another filter or page stays, dimmed, until the next has come. That of another subject goes.

function onView() {
  for (const feed of feeds) if (feed !== mainFeed && !current().others.includes(feed)) feed.stop();
  // An outage outlasts a change of address. A refusal, which has stopped the feed, does not.
  if (mainFeed.running) mainFeed.askAnew();
  else mainFeed.reset();
  historyFeed.reset();
  closeDialogs();
  showNotice("");
  showFilters();
  showSignedIn();
  document.title = `${view.lock || (section() === "usage" ? "Usage" : "Locks")} · zklock`;
  for (const link of body.querySelectorAll("a.back")) link.href = addressFromList();
  byId("to-usage").href = addressFromList({ show: "usage" });
  setText(byId("lock-name"), view.lock);
  for (const id of Object.keys(sections)) byId(id).hidden = id !== section();
  if (subject !== section() + view.lock) clearData();
  subject = section() + view.lock;
  showFreshness();
  mainFeed.start();
}

function refreshAll() {
  for (const feed of feeds) feed.refresh();
}

byId("retry").onclick = () => (mainFeed.running ? refreshAll() : mainFeed.start());
endings.addEventListener("attempt", refreshAll);
addEventListener("online", refreshAll);
addEventListener("pagehide", () => body.querySelector("dialog:modal")?.close());
document.addEventListener("visibilitychange", showFreshness);
setInterval(() => {
  if (document.hidden) return;
  showFreshness();
  // Bars stand still on old data: their holders may well have renewed.
  if (mainFeed.state === "fresh") tick(mainFeed.askedAt.steady);
}, tickMs);
watchAddress(onView);
