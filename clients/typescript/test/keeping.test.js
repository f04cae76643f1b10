import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "zklock";
import { CUT, GONE, grant, jump, problem, startReplica, TTL, UNAVAILABLE } from "./fake.js";

const REFUSED = problem(400, "ttl_out_of_range");
const keeps = (requests) => requests.map(({ target }) => new URL(target, "http://x").searchParams.get("keep_seconds"));
const noWork = () => assert.fail("the work ran");

test("a success keeps what is left since the grant, in whole seconds", async (t) => {
  const { locks, seen } = await startReplica(t);
  await locks.hold("x", { ttlSeconds: TTL, keepSeconds: 300.5 }, () => jump(200));
  await locks.hold("x", { ttlSeconds: TTL, keepSeconds: 100 }, () => jump(200));
  const [left, none] = keeps(seen.DELETE);
  assert.ok(/^\d+$/.test(left) && left > 70 && left <= 101, left);
  assert.equal(none, null);
});

test("a failure, a stop and a disposal keep nothing", async (t) => {
  const { locks, seen } = await startReplica(t);
  const terms = { ttlSeconds: TTL, keepSeconds: 300 };
  const stop = new AbortController();
  await assert.rejects(locks.hold("x", terms, () => Promise.reject(new RangeError())), RangeError);
  await locks.hold("x", { ...terms, signal: stop.signal }, () => stop.abort());
  await (await locks.acquire("x", terms))[Symbol.asyncDispose]();
  assert.deepEqual(keeps(seen.DELETE), [null, null, null]);
});

test("a keep beyond the TTL is tried once for the longest", async (t) => {
  const { locks, seen } = await startReplica(t);
  const hold = (keepSeconds) => locks.hold("x", { keepSeconds }, () => {});
  await Promise.all([hold(500), hold(500)]);
  await hold(400);
  await hold(600);
  assert.equal(seen.PUT.filter(({ target }) => /^\/locks\/x\.keep-check-\w+$/.test(target)).length, 2);
  assert.deepEqual(keeps(seen.DELETE).slice(0, 2), ["500", null]);
});

test("only a definite refusal of the trial's keep stops the work", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("DELETE", REFUSED);
  await assert.rejects(locks.hold("x", { keepSeconds: 500 }, noWork), { name: "InvalidError", message: /no work was run/ });
  assert.deepEqual(keeps(seen.DELETE), ["500", null]);
  script("PUT", problem(403, "forbidden"));
  assert.equal(await locks.hold("x", { keepSeconds: 500 }, () => 7), 7);
});

test("a keep that is refused at the end frees the lock, and is an error unless it is short", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("DELETE", REFUSED);
  await locks.hold("x", { ttlSeconds: TTL, keepSeconds: 300 }, () => {});
  await assert.rejects(locks.hold("x", { keepSeconds: 5 * TTL }, () => void script("DELETE", REFUSED)), { name: "InvalidError", message: /run again/ });
  assert.deepEqual(keeps(seen.DELETE).map(Boolean), [true, false, true, false, true, false]);
});

test("a keep that is not confirmed is an error", async (t) => {
  const { url, locks, script } = await startReplica(t);
  const terms = { ttlSeconds: TTL, keepSeconds: 300 };
  script("DELETE", UNAVAILABLE, CUT, GONE);
  const impatient = new Client({ urls: url, retryForSeconds: 0, attemptTimeoutSeconds: 30 });
  await assert.rejects(impatient.hold("x", terms, () => {}), { name: "UnavailableError", message: /may be run again/ });
  await assert.rejects(locks.hold("x", terms, () => {}), { name: "LeaseLostError" });
});

test("max_hold is right before any timer has run, and its release says failed", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", () => (jump(150), grant({ waited_seconds: 150 })));
  await assert.rejects(locks.hold("x", { ttlSeconds: TTL, maxHoldSeconds: 100, keepSeconds: 500 }, ({ check }) => {
    check();
    jump(100);
    assert.throws(check, /max_hold/);
  }), { reason: "max_hold", suppressed: undefined });
  assert.match(seen.DELETE[0].target, /end=failed&reason=[^&]*max_hold[^&]*$/);
});

test("bad input names its cause, and sends nothing", async (t) => {
  const { locks, seen } = await startReplica(t);
  const mistakes = [
    [() => locks.hold("x", { keepSeconds: 604801 }, noWork), /7 days/],
    [() => locks.hold("x", { keepSeconds: "1h" }, noWork), /keepSeconds is '1h'/],
    [() => locks.hold("x", { maxHoldSeconds: 0 }, noWork), /no time to work/],
    [() => locks.grant("x", { keepSeconds: 5 }), /no option 'keepSeconds'/],
    [() => locks.hold("x", async function* () {}), /generator would run after/],
    [async () => locks.wrap("account/{id}", noWork), /function that makes the name/],
    [async () => locks.wrap(() => "x", {}), /function to run/],
  ];
  for (const [call, message] of mistakes) await assert.rejects(call, { name: "InvalidError", message });
  assert.deepEqual(Object.values(seen).flat(), []);
});
