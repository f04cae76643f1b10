import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, currentLease, DeadlockError, detached, HeldError } from "zklock";
import { FakeService } from "zklock/testing";
import { startReplica } from "./fake.js";

const nothing = () => {};

/** Takes the holds one inside the other, and returns the name of the error, if any. */
function nest(locks, [[name, options = {}], ...inner]) {
  return locks.hold(name, options, () => (inner.length > 0 ? nest(locks, inner) : "granted")).catch((error) => error.name);
}

test("only a request that the enclosing holds exclude is a deadlock", async () => {
  const shared = { shared: true };
  const pair = ["a", { maxHolders: 2 }];
  const cases = [
    ["DeadlockError", ["a"], ["b"], ["a", { waitSeconds: Infinity }]],
    ["DeadlockError", ["caf\u00e9"], ["cafe\u0301"]],
    ["DeadlockError", ["a", shared], ["a"]],
    ["DeadlockError", ["a"], ["a", shared]],
    ["DeadlockError", ["a", { also: ["b"] }], ["c", { also: ["b"] }]],
    ["DeadlockError", pair, pair, pair],
    ["DeadlockError", ["a", { maxHolders: 1 }], ["a", shared]],
    ["DeadlockError", ["a"], ["b"], ["a", { or: ["b"] }]],
    ["granted", ["a", shared], ["a", shared]],
    ["granted", pair, pair],
    ["granted", ["a"], ["a", { or: ["b"] }]],
    ["granted", ["a", { or: ["b"] }], ["b"]],
  ];
  for (const [want, ...holds] of cases) {
    assert.equal(await nest(new FakeService().client(), holds), want, JSON.stringify(holds));
  }
});

test("a deadlock is a HeldError, also through another client of the same service", async (t) => {
  const { url, locks, seen } = await startReplica(t);
  await locks.hold("x", async ({ token }) => {
    const error = await new Client({ urls: `${url}/` }).acquire("x").catch((refusal) => refusal);
    assert.ok(error instanceof DeadlockError && error instanceof HeldError);
    assert.equal(error.holders[0].token, token);
    assert.match(error.message, /wait for itself.*detached/);
    await new FakeService().client().hold("x", nothing);
  });
  assert.equal(seen.PUT.length, 1);
});

test("a lease from acquire, a lost lease and a neighbour's hold are no deadlock", async () => {
  const service = new FakeService();
  const locks = service.client();
  const lease = await locks.acquire("a");
  await assert.rejects(locks.hold("a", nothing), { name: "HeldError" });
  await lease.release();
  await Promise.all([1, 2].map(() => locks.hold("a", { waitSeconds: 60 }, nothing)));
  await assert.rejects(locks.hold("a", () => (service.lose("a"), locks.hold("a", nothing))), { name: "LeaseLostError", suppressed: undefined });
});

test("what the work leaves behind may queue if it is detached, or once the hold is over", async () => {
  const locks = new FakeService().client();
  const order = [];
  let queued, later, resume;
  await locks.hold("a", async () => {
    queued = detached(() => locks.hold("a", { waitSeconds: 60 }, () => order.push("detached")));
    later = new Promise((resolve) => (resume = resolve)).then(() => {
      assert.throws(currentLease().check, { reason: "released" });
      return locks.hold("a", () => order.push("later"));
    });
    for await (const { waiterCount } of locks.watch("a")) if (waiterCount === 1) break;
    order.push("outer");
  });
  await queued;
  resume();
  await later;
  assert.deepEqual(order, ["outer", "detached", "later"]);
});

test("wrap makes the name and options from the arguments, and keeps this", async () => {
  const locks = new FakeService().client();
  const bank = {
    fee: 3,
    transfer: locks.wrap((from) => `account/${from}`, (_, to) => ({ also: [`account/${to}`] }), async function (from, to) {
      await locks.hold("audit", () => assert.equal(currentLease().name, "audit"));
      return [this.fee, from, to, ...currentLease().grant.names];
    }),
  };
  assert.deepEqual(await bank.transfer(2, 1), [3, 2, 1, "account/1", "account/2"]);
  assert.equal(await locks.wrap((id) => `user/${id}`, () => currentLease().name)(7), "user/7");
  assert.equal(currentLease(), undefined);
});

test("no generator runs on in silence with its lock free", async () => {
  const service = new FakeService();
  const locks = service.client();
  async function* rows() {
    const lease = await locks.acquire("rows");
    try {
      yield* [1, 2];
    } finally {
      await lease[Symbol.asyncDispose]();
    }
  }
  await assert.rejects(locks.hold("a", () => rows()), /generator would run after/);
  await assert.rejects(async () => {
    for await (const row of rows()) if (row === 1) service.lose("rows");
  }, { name: "LeaseLostError" });
  for await (const row of rows()) if (row === 1) break;
  assert.equal((await locks.inspect("rows")).state, "free");
});
