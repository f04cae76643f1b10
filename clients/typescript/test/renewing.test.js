import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, currentLease, NotHolderError, RevokedError, UnavailableError } from "zklock";
import { eventually, grant, jump, SILENT, startReplica, TOKEN, TTL } from "./fake.js";

const OK = { status: 200, ttl_seconds: TTL, renew_after_seconds: TTL * 0.3 };
const GONE = { status: 410, code: "not_holder", detail: "no" };
const BUSY = { status: 503, code: "unavailable", detail: "no" };
const terms = { ttlSeconds: TTL };

const results = (...each) => [200, { results: each }];
const namesIn = ({ target, body }) => body.leases?.map(({ name }) => name) ?? target;
const isFresh = (lease) => lease.grant.remainingSeconds() > TTL * 0.95;

/** The replica grants the name that is asked for, and renews every lease. */
async function start(t) {
  const replica = await startReplica(t);
  const single = ({ target }) => grant({ name: target.slice("/locks/".length) });
  replica.usually.PUT = single;
  replica.usually.POST = (request) => (request.body.leases ? results(...request.body.leases.map(() => OK)) : single(request));
  const leases = [];
  t.after(() => {
    jump(10 * TTL); // This ends the leases, so that the process exits.
    for (const lease of leases) assert.throws(lease.check);
  });
  async function acquire(name, options, locks = replica.locks) {
    leases.push(await locks.acquire(name, { ...terms, ...options }));
    return leases.at(-1);
  }
  return { ...replica, acquire };
}

test("a lease that is due takes along those that are half due, and no others", async (t) => {
  const { acquire, seen } = await start(t);
  const first = await acquire("a");
  jump(100);
  const second = await acquire("b");
  jump(100);
  await acquire("c");
  jump(101);
  await eventually(() => isFresh(first) && isFresh(second));
  assert.deepEqual(seen.POST.map(({ raw }) => raw), [`{"leases":[{"name":"a","token":${TOKEN}},{"name":"b","token":${TOKEN}}]}`]);
});

test("one request has at most 1,000 leases", async (t) => {
  const { acquire, seen } = await start(t);
  const leases = [];
  while (leases.length < 1002) leases.push(await acquire(`n${leases.length}`));
  jump(301);
  await eventually(() => leases.every(isFresh));
  assert.deepEqual(new Set(seen.POST.map(({ body }) => body.leases.length)), new Set([1000, 2]));
});

test("each result is handled alone", async (t) => {
  const { acquire, script, seen } = await start(t);
  const leases = [await acquire("a"), await acquire("b"), await acquire("c"), await acquire("d")];
  script("POST", results(OK, GONE, { ...GONE, revoked: true }, BUSY));
  jump(301);
  await eventually(() => isFresh(leases[3]));
  assert.deepEqual(leases.map(({ signal }) => signal.reason?.reason), [undefined, "not_holder", "revoked", undefined]);
  assert.deepEqual(seen.POST.map(namesIn), [["a", "b", "c", "d"], "/locks/d"]);
});

test("a deadline in bulk counts from the sending", async (t) => {
  const { acquire, script, usually } = await start(t);
  const [lease] = [await acquire("a"), await acquire("b")];
  const before = lease.grant;
  script("POST", () => (jump(200), results(OK, OK)));
  usually.POST = SILENT;
  jump(301);
  await eventually(() => lease.grant !== before);
  assert.ok(lease.grant.remainingSeconds() < 790);
});

test("a stuck request delays neither another lease's renewal nor its own lease's loss", async (t) => {
  const { acquire, usually, seen } = await start(t);
  usually.POST = ({ target }) => (target === "/locks/stuck" ? SILENT : grant({ name: "other" }));
  const stuck = await acquire("stuck");
  jump(301);
  await eventually(() => seen.POST.length > 0);
  const other = await acquire("other");
  jump(301);
  await eventually(() => isFresh(other));
  jump(200);
  await eventually(() => stuck.signal.aborted);
  other.check();
});

test("silence brings a second attempt on the next replica, and the first still counts", async (t) => {
  const [first, second] = [await start(t), await start(t)];
  const locks = new Client({ urls: [first.url, second.url], attemptTimeoutSeconds: 30 });
  const leases = [await first.acquire("a", {}, locks), await first.acquire("b", {}, locks)];
  second.usually.POST = SILENT;
  first.usually.POST = SILENT;
  first.script("POST", async () => {
    jump(31);
    await eventually(() => second.seen.POST.length > 0);
    return results(OK, OK);
  });
  jump(301);
  await eventually(() => leases.every((lease) => lease.grant.remainingSeconds() > 800));
  assert.deepEqual(namesIn(second.seen.POST[0]), ["a", "b"]);
});

test("rideOutSeconds renews sooner", async (t) => {
  const { acquire, seen } = await start(t);
  await acquire("plain");
  const careful = await acquire("careful", { rideOutSeconds: 590 });
  jump(101);
  await eventually(() => isFresh(careful));
  assert.deepEqual(seen.POST.map(namesIn), ["/locks/careful"]);
});

test("the news of a loss does not come inside the hold that began the renewals", async (t) => {
  const { acquire, locks, usually } = await start(t);
  usually.POST = SILENT;
  const heard = [];
  await assert.rejects(locks.hold("a", terms, async () => {
    (await acquire("b")).signal.addEventListener("abort", () => heard.push(currentLease()));
    await acquire("c", { maxHoldSeconds: 0.001 }); // This one sets the timer.
    jump(TTL);
    await eventually(() => heard.length > 0);
  }), { name: "LeaseLostError" });
  assert.deepEqual(heard, [undefined]);
});

test("renewMany retries only while no result is definite", async (t) => {
  const { locks, script, seen } = await start(t);
  const leases = ["a", "b", "c", "d"].map((name) => ({ name, token: TOKEN }));
  script("POST", results(BUSY, BUSY, BUSY, BUSY), results(OK), results(OK, GONE, { ...GONE, revoked: true }, BUSY));
  const renewals = await locks.renewMany(leases);
  assert.deepEqual(renewals.map(({ error }) => error?.constructor), [undefined, NotHolderError, RevokedError, UnavailableError]);
  assert.deepEqual(renewals.map((renewal) => renewal.remainingSeconds() > 0), [true, false, false, false]);
  assert.deepEqual(await locks.renewMany([]), []);
  await assert.rejects(locks.renewMany(Array(1001).fill(leases[0])), /at most 1000/);
  await assert.rejects(locks.renewMany([{ name: "a", token: 1 }]), /give a bigint/);
  assert.equal(seen.POST.length, 3);
});
