import assert from "node:assert/strict";
import { test } from "node:test";

import { BLOCKED, DEAD, GONE, grant, HELD, startReplica, state, TOKEN } from "./fake.js";

const caught = (error) => error;
const viaJson = (value) => JSON.parse(JSON.stringify(value));

test("whatever has a token goes into JSON with every digit", async (t) => {
  const { locks, script, usually } = await startReplica(t);
  usually.PUT = grant({ previous: DEAD });
  script("PUT", HELD, BLOCKED);
  script("GET", [200, { ...state()[1], holders: [grant()[1]], blocked_by: DEAD }], [200, { holds: [DEAD] }]);
  script("POST", [200, { results: [GONE[1]] }]);
  const [held, blocked, inspected, history, [renewal], granted, lease] = viaJson([
    await locks.grant("x").catch(caught),
    await locks.grant("x").catch(caught),
    await locks.inspect("x"),
    await locks.history("x"),
    await locks.renewMany([{ name: "x", token: TOKEN }]),
    await locks.grant("x"),
    await locks.hold("x", (current) => current),
  ]);
  const bearers = [held.holders[0], blocked.blockedBy, inspected.holders[0], inspected.blockedBy, history.holds[0], renewal, granted, granted.previous, lease, lease.grant];
  assert.deepEqual(bearers.map(({ token }) => token), bearers.map(() => String(TOKEN)));
  assert.deepEqual([held.name, held.code, held.message.includes("held by")], ["HeldError", "held", true]);
});

test("a loss goes into JSON whatever the work threw", async (t) => {
  const { locks, script } = await startReplica(t);
  script("DELETE", GONE);
  const loss = await locks.hold("x", ({ token }) => Promise.reject({ token })).catch(caught);
  assert.equal(viaJson(loss).suppressed, `{ token: ${TOKEN}n }`);
});

test("a token from JSON is taken back, and a state can be posted to a worker", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  await locks.renew("x", viaJson(await locks.grant("x")).token);
  assert.equal(seen.POST[0].raw, `{"token":${TOKEN}}`);
  script("GET", [200, { ...state()[1], holders: [grant()[1]] }]);
  assert.equal(structuredClone(await locks.inspect("x")).holders[0].token, TOKEN);
});
