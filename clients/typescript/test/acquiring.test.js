import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, HeldError } from "zklock";
import { CUT, eventually, grant, HELD, jump, problem, SILENT, startReplica, TOKEN, TTL, UNAVAILABLE } from "./fake.js";

const after = (seconds, answer) => () => (jump(seconds), answer);

test("a plain lock sends only the parameters in use", async (t) => {
  const { locks, seen } = await startReplica(t);
  assert.equal((await locks.grant("x", { owner: "ann" })).token, TOKEN);
  assert.deepEqual(seen.PUT[0].body, { ttl_seconds: 10, mode: "exclusive", owner: "ann", metadata: {}, wait_seconds: 0 });
});

test("the deadline counts from the sending, and adds the wait", async (t) => {
  const { locks, script } = await startReplica(t);
  script("PUT", after(400, grant({ waited_seconds: 100 })));
  const left = (await locks.grant("x")).remainingSeconds();
  assert.ok(left > 650 && left < 690, `${left} s are left`);
});

test("retries share a key, and stay with the replica that works", async (t) => {
  const [first, second] = [await startReplica(t), await startReplica(t)];
  first.script("PUT", UNAVAILABLE);
  const locks = new Client({ urls: [first.url, second.url], attemptTimeoutSeconds: 30 });
  await locks.grant("x");
  await locks.grant("y");
  assert.equal(first.seen.PUT.length, 1);
  assert.equal(second.seen.PUT[0].key, first.seen.PUT[0].key);
  assert.notEqual(second.seen.PUT[1].key, first.seen.PUT[0].key);
});

test("an hour's wait is cut into requests that proxies allow, and its place is given up at the end", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", after(50, HELD), after(3600, HELD), HELD);
  await assert.rejects(locks.grant("x", { waitSeconds: 3600 }), HeldError);
  assert.deepEqual(seen.PUT.map(({ body }) => [body.wait_seconds, body.keep_place_seconds]), [[50, 10], [50, 10], [0, undefined]]);
  assert.equal(new Set(seen.PUT.map(({ key }) => key)).size, 1);
});

test("a slice may last an hour", async (t) => {
  const { url, seen } = await startReplica(t);
  await new Client({ urls: url, waitSliceSeconds: 3600 }).grant("x", { waitSeconds: Infinity, ttlSeconds: TTL });
  assert.equal(seen.PUT[0].body.wait_seconds, 3600);
});

test("an unknown parameter ends the call in the replica's words", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  const detail = 'unknown parameter "also"';
  script("PUT", problem(400, "invalid_request", { detail }));
  await assert.rejects(locks.grant("x", { also: ["y"], waitSeconds: Infinity }), { name: "InvalidError", message: detail });
  assert.equal(seen.PUT.length, 1);
});

test("a grant that arrives too late is released, and asked for with a new key", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", after(TTL, grant({ token: 7 })));
  assert.equal((await locks.grant("x")).token, TOKEN);
  assert.equal(seen.DELETE[0].target, "/locks/x?token=7&reason=the+grant+was+not+used");
  assert.notEqual(seen.PUT[1].key, seen.PUT[0].key);
});

test("a replay counts however long ago its answer was lost", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("PUT", after(TTL, CUT), grant({ token: 7, replayed: true }));
  assert.equal((await locks.grant("x")).token, 7n);
  assert.equal(seen.DELETE.length, 0);
});

for (const waitSeconds of [0, 60]) {
  test(`an aborted wait of ${waitSeconds} s releases a grant that was on its way`, async (t) => {
    const { locks, script, seen } = await startReplica(t);
    script("PUT", SILENT);
    const stop = new AbortController();
    const waiting = locks.grant("x", { waitSeconds, signal: stop.signal });
    await eventually(() => seen.PUT.length === 1);
    stop.abort(new Error("shutting down"));
    await assert.rejects(waiting, /shutting down/);
    assert.equal(seen.PUT[1].key, seen.PUT[0].key);
    assert.equal(seen.DELETE[0].target, `/locks/x?token=${TOKEN}&reason=the+grant+was+not+used`);
  });
}
