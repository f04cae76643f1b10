import assert from "node:assert/strict";
import { test } from "node:test";

import { HeldError } from "zklock";
import { BLOCKED, CUT, DEAD, eventually, GONE, grant, HELD, jump, SILENT, startReplica, state, TOKEN, TTL } from "./fake.js";

const terms = { ttlSeconds: TTL };
const UNUSED = "the grant was not used";

/** Returns the parameters of each request, but for the token. */
function queries(requests) {
  return requests.map(({ target }) => {
    const query = new URL(target, "http://x").searchParams;
    query.delete("token");
    return Object.fromEntries(query);
  });
}

test("work that throws is released as failed, with the kind of error alone", async (t) => {
  const { locks, seen } = await startReplica(t);
  class DiskError extends Error {}
  const long = Object.assign(new Error(), { name: `\ud800${"é".repeat(200)}` });
  for (const thrown of [new DiskError("secret"), new DOMException("", "AbortError"), undefined, long]) {
    await assert.rejects(locks.hold("x", () => Promise.reject(thrown)), (error) => error === thrown);
  }
  const reasons = ["DiskError", "AbortError", "a thrown undefined", `\ufffd${"é".repeat(126)}`];
  assert.deepEqual(queries(seen.DELETE), reasons.map((reason) => ({ end: "failed", reason })));
});

test("work that returns after it was told to stop is released as failed", async (t) => {
  const { locks, seen } = await startReplica(t);
  const stop = new AbortController();
  await locks.hold("x", { signal: stop.signal }, () => stop.abort());
  await assert.rejects(locks.hold("x", terms, () => jump(TTL * 0.8)), { reason: "not_renewed" });
  assert.deepEqual(queries(seen.DELETE), [
    { end: "failed", reason: "AbortError" },
    { end: "failed", reason: "the lease was lost: it was not renewed in time" },
  ]);
});

test("disposal fails a recorded hold, unless it was released first", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", grant({ history: true }), grant({ history: true }), grant());
  const [left, released, plain] = [await locks.acquire("x"), await locks.acquire("x"), await locks.acquire("x")];
  await released.release();
  for (const lease of [left, released, plain]) await lease[Symbol.asyncDispose]();
  assert.deepEqual(queries(seen.DELETE).map(({ end }) => end), [undefined, "failed", undefined]);
});

test("a retried release keeps its end and key, and a reason is cut between characters", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("DELETE", CUT);
  const lease = await locks.acquire("x", terms);
  await assert.rejects(lease.release({ end: "expired" }), /choose from 'released'/);
  lease.check();
  await lease.release({ end: "failed", reason: "é".repeat(200) });
  assert.deepEqual(queries(seen.DELETE), Array(2).fill({ end: "failed", reason: "é".repeat(127) }));
  assert.equal(seen.DELETE[0].key, seen.DELETE[1].key);
});

test("a grant that comes too late blocks nothing, and hides no earlier hold", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", () => (jump(TTL), grant({ token: 7, previous: DEAD })), grant({ token: 8, previous: { ...DEAD, token: 7 } }));
  script("DELETE", GONE);
  const { previous } = await locks.grant("x", { ...terms, blockOn: "failure" });
  assert.equal(previous.token, TOKEN);
  assert.deepEqual(queries(seen.DELETE), [{ reason: UNUSED }, { clear: "true", reason: UNUSED }]);
});

test("a wait goes on through a block, and ends with an error that is no HeldError", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", BLOCKED, () => (jump(100), BLOCKED), BLOCKED);
  const error = await locks.grant("x", { waitSeconds: 100 }).catch((refusal) => refusal);
  assert.deepEqual([error.name, error instanceof HeldError, error.blockedBy.token], ["BlockedError", false, TOKEN]);
  assert.match(error.message, /blocked: the hold of "dan" .* expired/);
  assert.deepEqual(seen.PUT.map(({ body }) => body.keep_place_seconds), [10, 10, undefined]);
});

test("an aborted wait on a blocked lock gives its place up with one request", async (t) => {
  const { locks, script, usually, seen } = await startReplica(t);
  const stop = new AbortController();
  script("PUT", () => (stop.abort(), SILENT), BLOCKED);
  usually.PUT = HELD;
  await assert.rejects(locks.grant("x", { waitSeconds: 100, signal: stop.signal }), { name: "AbortError" });
  assert.equal(seen.PUT.length, 2);
});

test("the previous hold outlasts a renewal", async (t) => {
  const { locks, script } = await startReplica(t);
  script("PUT", grant({ previous: DEAD }));
  await locks.hold("x", { ...terms, history: true }, async (lease) => {
    jump(TTL / 2);
    await eventually(() => lease.grant.remainingSeconds() > TTL * 0.9);
    assert.deepEqual([lease.previous.end, lease.previous.endedAt], ["expired", undefined]);
  });
});

test("a page of history is filled from short ones", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("GET", ...[[], [DEAD], [DEAD]].map((holds, index) => [200, { holds, next_cursor: `c${index}` }]));
  const at = "2026-03-01T03:12:00.000Z";
  const page = await locks.history("a/b", { limit: 2, cursor: "c", at: new Date(at) });
  assert.deepEqual([page.holds.length, page.nextCursor], [2, "c2"]);
  assert.match(seen.GET[0].target, /^\/history\/a%2Fb\?/);
  assert.deepEqual(queries(seen.GET), [["2", "c"], ["2", "c0"], ["1", "c1"]].map(([limit, cursor]) => ({ limit, cursor, at })));
});

test("a state shows a finished holder", async (t) => {
  const { locks, script } = await startReplica(t);
  script("GET", [200, { ...state()[1], holders: [grant({ finished: true })[1], grant()[1]] }]);
  assert.deepEqual((await locks.inspect("x")).holders.map(({ finished }) => finished), [true, false]);
});
