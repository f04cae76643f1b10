import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "zklock";
import { CUT, DEAD, eventually, GONE, grant, HELD, jump, problem, startReplica, state, TOKEN, TTL, UNAVAILABLE } from "./fake.js";

const OVER_QUOTA = problem(429, "over_quota", { detail: "the waiting slots have run out" });
const after = (seconds, answer) => () => (jump(seconds), answer);
const paths = (requests) => requests.map(({ target }) => target.split("?")[0]);

test("the granted name is renewed, lengthened, and named in errors", async (t) => {
  const { locks, usually, seen } = await startReplica(t);
  Object.assign(usually, { PUT: grant({ name: "y" }), POST: grant({ name: "y" }), DELETE: GONE });
  const holding = locks.hold("x", { or: ["y", "z"], priority: -3, ttlSeconds: TTL }, async (lease) => {
    assert.equal(lease.name, "y");
    jump(301);
    await eventually(() => lease.grant.remainingSeconds() > 900);
    await lease.lengthen(2 * TTL);
  });
  await assert.rejects(holding, { name: "LeaseLostError", message: /the lease on "y"/, suppressed: undefined });
  const [{ target, body }] = seen.PUT;
  assert.deepEqual([target, body.or, body.priority], ["/locks/x", ["y", "z"], -3]);
  assert.deepEqual(new Set(paths([...seen.POST, ...seen.DELETE])), new Set(["/locks/y"]));
});

test("late grants are dropped by their own names, and hide no earlier hold", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", after(TTL, grant({ name: "y", token: 7, previous: DEAD })), after(TTL, grant({ name: "z", token: 8 })));
  script("PUT", grant({ name: "y", token: 9, previous: { ...DEAD, token: 7 } }));
  const granted = await locks.grant("x", { or: ["y", "z"], waitSeconds: 10 * TTL, blockOn: "failure" });
  assert.equal(granted.previous.token, TOKEN);
  assert.deepEqual(paths(seen.DELETE), ["/locks/y", "/locks/y", "/locks/z", "/locks/z"]);
});

test("a quota is retried", async (t) => {
  const { locks, script } = await startReplica(t);
  script("PUT", OVER_QUOTA);
  assert.equal((await locks.grant("x")).token, TOKEN);
});

test("a replica that is down does not hide a quota", async (t) => {
  const [first, second] = [await startReplica(t), await startReplica(t)];
  first.usually.PUT = OVER_QUOTA;
  second.usually.PUT = CUT;
  const locks = new Client({ urls: [first.url, second.url], attemptTimeoutSeconds: 30, retryForSeconds: 0 });
  const want = { name: "OverQuotaError", status: 429, code: "over_quota", message: "the waiting slots have run out" };
  await assert.rejects(locks.grant("x"), want);
});

test("a quota is not blamed for a later outage", async (t) => {
  const { url, script } = await startReplica(t);
  script("PUT", OVER_QUOTA, after(TTL, UNAVAILABLE));
  const locks = new Client({ urls: url, attemptTimeoutSeconds: 30, retryForSeconds: TTL });
  await assert.rejects(locks.grant("x"), { name: "UnavailableError", code: "unavailable" });
});

for (const lastWait of [OVER_QUOTA, HELD]) {
  const { code } = lastWait[1];
  test(`a wait whose last slice got ${code} ends with that code`, async (t) => {
    const { url, script } = await startReplica(t);
    script("PUT", OVER_QUOTA, after(100, lastWait), HELD);
    const locks = new Client({ urls: url, attemptTimeoutSeconds: 30, retryForSeconds: TTL });
    await assert.rejects(locks.grant("x", { waitSeconds: 100 }), { code });
  });
}

test("waiters have priorities", async (t) => {
  const { locks, script } = await startReplica(t);
  const waiter = { mode: "exclusive", owner: "ann", since: "2026-03-01T12:00:00.000Z" };
  script("GET", [200, { ...state()[1], waiters: [{ ...waiter, priority: 5 }, waiter] }]);
  assert.deepEqual((await locks.inspect("x")).waiters.map(({ priority }) => priority), [5, 0]);
});

test("usage", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  const sent = { leases: 1, waiters: 2, bytes: 4, history_bytes: 3 };
  const principals = [{ ...sent, principal: "ci", share: 0.25 }, { ...sent, principal: "" }];
  script("GET", [200, { principals, total: sent, max_bytes: 9, max_waiters: 8 }]);
  const use = { leases: 1, waiters: 2, bytes: 4, historyBytes: 3 };
  assert.deepEqual(await locks.usage(), {
    principals: [{ ...use, principal: "ci", share: 0.25 }, { ...use, principal: "", share: undefined }],
    total: use, maxBytes: 9, maxWaiters: 8,
  });
  assert.equal(seen.GET[0].target, "/usage");
});

test("bad input names its cause", async (t) => {
  const { locks } = await startReplica(t);
  await assert.rejects(locks.grant("x", { priority: NaN }), /priority is NaN; give a whole number/);
  await assert.rejects(locks.grant("x", { or: "y" }), /or is 'y'; give an array of names/);
  await assert.rejects(locks.grant("x", { or: [7] }), /a name in or is of type number/);
});
