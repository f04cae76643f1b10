// tests/clients/conformance holds the double to the service's rules. These tests are about its controls.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { Client } from "zklock";
import { FakeService } from "zklock/testing";

const DAY = 86400;

function start() {
  const service = new FakeService();
  return { service, locks: service.client() };
}

test("the double gives the real client, whatever the variables say", async (t) => {
  t.after(() => delete process.env.ZKLOCK_CA_FILE);
  process.env.ZKLOCK_CA_FILE = "missing";
  const { service, locks } = start();
  assert.ok(locks instanceof Client);
  const token = service.occupy("a", "bob");
  assert.throws(() => service.occupy("a"), /in use/);
  assert.throws(() => service.occupy("a//b"), { name: "InvalidError" });
  await service.advance(30 * DAY);
  assert.deepEqual((await locks.inspect("a")).holders.map((holder) => [holder.owner, holder.token]), [["bob", token]]);
});

test("a jump has its events in order", async () => {
  const { service, locks } = start();
  await locks.grant("a", { ttlSeconds: DAY });
  const tooShort = assert.rejects(locks.acquire("a", { waitSeconds: DAY / 2 }), { name: "HeldError" });
  const limited = assert.rejects(locks.hold("a", { waitSeconds: 2 * DAY, maxHoldSeconds: DAY, history: true }, ({ signal }) => once(signal, "abort")), { reason: "max_hold" });
  const patient = locks.acquire("a", { waitSeconds: Infinity, history: true });
  await service.advance(30 * DAY);
  await Promise.all([tooShort, limited]);
  const lease = await patient;
  lease.check();
  assert.equal(lease.previous.end, "failed");
  assert.equal(Math.round((lease.previous.endedAt - lease.previous.acquiredAt) / 1000 / DAY), 1);
  await lease.release();
});

test("a jump ends a revoked lease, and one whose work goes on past its max_hold", async () => {
  const { service, locks } = start();
  const leases = [await locks.acquire("a"), await locks.acquire("b", { maxHoldSeconds: 600 })];
  await locks.revoke("a", leases[0].token);
  await service.advance(DAY);
  assert.deepEqual(leases.map(({ signal }) => signal.reason.reason), ["revoked", "max_hold"]);
  assert.equal((await locks.usage()).total.leases, 0);
});

test("a wait goes on at real speed after a jump", async () => {
  const { service, locks } = start();
  await locks.grant("a", { ttlSeconds: 1000 });
  const waiting = locks.grant("a", { waitSeconds: 2000 });
  await service.advance(999.9);
  assert.ok((await waiting).remainingSeconds() > 0);
});

test("a watch sees changes, and an aborted wait leaves the queue", async () => {
  const { service, locks } = start();
  const stop = new AbortController();
  const states = locks.watch("a");
  const next = async () => (await states.next()).value;
  assert.equal((await next()).state, "free");
  const held = next();
  await service.advance(DAY);
  service.occupy("a");
  assert.equal((await held).state, "held");
  const waiting = locks.grant("a", { waitSeconds: Infinity, signal: stop.signal });
  assert.equal((await next()).waiterCount, 1);
  stop.abort();
  await assert.rejects(waiting, { name: "AbortError" });
  assert.equal((await next()).waiterCount, 0);
});

test("fake timers do not stop the timer of a lease", async (t) => {
  const { locks } = start();
  t.mock.timers.enable();
  await assert.rejects(locks.hold("a", { maxHoldSeconds: 0.01 }, ({ signal }) => once(signal, "abort")), { reason: "max_hold" });
});
