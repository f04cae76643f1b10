import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "zklock";
import { CUT, eventually, GONE, grant, jump, REVOKED, SILENT, startReplica, TOKEN, TTL, UNAVAILABLE } from "./fake.js";

const terms = { ttlSeconds: TTL };
const lost = (reason) => ({ name: "LeaseLostError", reason });

test("a lease is renewed and released with every digit of its token", async (t) => {
  const { locks, seen } = await startReplica(t);
  const result = await locks.hold("x", terms, async (lease) => {
    jump(TTL / 2);
    await eventually(() => lease.grant.remainingSeconds() > TTL * 0.9);
    return "done";
  });
  assert.equal(result, "done");
  assert.equal(seen.POST[0].raw, `{"token":${TOKEN}}`);
  assert.deepEqual(seen.DELETE.map(({ target }) => target), [`/locks/x?token=${TOKEN}`]);
});

test("a failed renewal moves to the next replica", async (t) => {
  const [first, second] = [await startReplica(t), await startReplica(t)];
  first.usually.POST = UNAVAILABLE;
  await new Client({ urls: [first.url, second.url], attemptTimeoutSeconds: 30 }).hold("x", terms, async (lease) => {
    jump(TTL / 2);
    await eventually(() => lease.grant.remainingSeconds() > TTL * 0.9);
  });
  assert.deepEqual([first.seen.POST.length, second.seen.POST.length, second.seen.DELETE.length], [1, 1, 1]);
});

test("a check is right before any timer has run, and work that ignores it still fails", async (t) => {
  const { locks } = await startReplica(t);
  let checked = false;
  await assert.rejects(locks.hold("x", terms, ({ check, signal }) => {
    jump(TTL * 0.8);
    assert.throws(check, lost("not_renewed"));
    checked = signal.aborted;
  }), lost("not_renewed"));
  assert.ok(checked);
});

test("setting the time of day back does not prolong a lease", async (t) => {
  const { locks, usually } = await startReplica(t);
  usually.POST = SILENT;
  const lease = await locks.acquire("x", terms);
  jump(TTL);
  t.mock.method(Date, "now", () => 0);
  assert.throws(lease.check, lost("not_renewed"));
});

test("a renewal that is answered after the deadline does not count", async (t) => {
  const { locks, script } = await startReplica(t);
  script("POST", () => (jump(TTL * 0.4), grant()));
  const lease = await locks.acquire("x", terms);
  jump(TTL / 2);
  await eventually(() => lease.signal.aborted);
  await assert.rejects(lease.release(), lost("not_renewed"));
});

for (const [answer, reason, releases] of [[GONE, "not_holder", 0], [REVOKED, "revoked", 1]]) {
  test(`a renewal that is refused as ${reason} stops the work, and keeps its error`, async (t) => {
    const { locks, script, seen } = await startReplica(t);
    script("POST", answer);
    const own = new Error("interrupted");
    await assert.rejects(locks.hold("x", terms, async ({ signal }) => {
      jump(TTL / 2);
      await eventually(() => signal.aborted);
      throw own;
    }), { ...lost(reason), suppressed: own });
    assert.equal(seen.DELETE.length, releases);
  });
}

test("a loss that only the release finds is thrown, also on disposal", async (t) => {
  const { locks, usually } = await startReplica(t);
  usually.DELETE = GONE;
  await assert.rejects(locks.hold("x", terms, () => {}), lost("not_holder"));
  await assert.rejects((await locks.acquire("x", terms))[Symbol.asyncDispose](), lost("not_holder"));
});

test("a release whose answer was lost is a success, and is made once", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("DELETE", CUT, GONE);
  const lease = await locks.acquire("x", terms);
  await lease.release();
  await lease.release();
  assert.equal(seen.DELETE.length, 2);
  assert.equal(seen.DELETE[0].key, seen.DELETE[1].key);
});

test("a release that fails does not fail the work", async (t) => {
  const { url, usually } = await startReplica(t);
  usually.DELETE = UNAVAILABLE;
  assert.equal(await new Client({ urls: url, retryForSeconds: 0, attemptTimeoutSeconds: 30 }).hold("x", () => 7), 7);
});

test("the caller's signal stops the work, while the lease is still renewed", async (t) => {
  const { locks, seen } = await startReplica(t);
  const stop = new AbortController();
  await assert.rejects(locks.hold("x", { ...terms, signal: stop.signal }, async ({ signal }) => {
    stop.abort(new Error("shutting down"));
    jump(TTL / 2);
    await eventually(() => seen.POST.length > 0);
    signal.throwIfAborted();
  }), /shutting down/);
  assert.equal(seen.DELETE.length, 1);
});

test("lengthening moves the deadline, and never shortens", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("POST", grant({ ttl_seconds: 5 * TTL }));
  await locks.hold("x", terms, async (lease) => {
    await lease.lengthen(5 * TTL);
    await lease.lengthen(2 * TTL);
    assert.ok(lease.grant.remainingSeconds() > 4 * TTL);
  });
  assert.deepEqual(seen.POST.map(({ body }) => body.ttl_seconds), [5 * TTL]);
});

test("release works as a callback, whatever it is given", async (t) => {
  const { locks, seen } = await startReplica(t);
  for (const given of ["SIGTERM", null, { rows: 3 }, Object.assign(new TypeError(), { code: "EPIPE" })]) {
    await Promise.resolve(given).then((await locks.acquire("x")).release);
  }
  assert.deepEqual(seen.DELETE.map(({ target }) => target.includes("end=failed")), [false, false, false, true]);

  const recorded = await locks.acquire("x", { keepSeconds: 1 });
  await assert.rejects(recorded.release({ edn: "failed" }), /no option 'edn'/);
  await recorded.release({ end: "failed" });
});
