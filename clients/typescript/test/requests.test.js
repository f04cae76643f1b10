import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "zklock";
import { CUT, grant, HELD, problem, startReplica, state, TOKEN } from "./fake.js";

test("a name is one escaped segment", async (t) => {
  const { locks, seen } = await startReplica(t);
  await locks.inspect("a/../b c?d#é%2F");
  assert.equal(seen.GET[0].target, "/locks/a%2F..%2Fb%20c%3Fd%23%C3%A9%252F");
});

test("text that looks like a token stays as it is", async (t) => {
  const { locks, script } = await startReplica(t);
  const metadata = { token: "12", 'a"token': "13", note: '{"token": 14}' };
  script("PUT", grant({ metadata }));
  assert.deepEqual((await locks.grant("x")).metadata, metadata);
});

test("a refusal is typed, and is not retried", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  const kinds = [[400, "invalid_request", "InvalidError"], [401, "unauthorized", "DeniedError"], [410, "not_holder", "NotHolderError"]];
  for (const [status, code, name] of kinds) {
    script("POST", problem(status, code));
    await assert.rejects(locks.renew("x", 1n), { name, status, code, requestId: "r-1" });
  }
  assert.equal(seen.POST.length, kinds.length);
});

test("a held lock says who has it and why", async (t) => {
  const { locks, script } = await startReplica(t);
  script("PUT", HELD);
  const error = await locks.grant("x").catch((refusal) => refusal);
  assert.deepEqual([error.name, error.reason, error.holders[0].token], ["HeldError", "freeze", TOKEN]);
  assert.match(error.message, /held by "ann"/);
});

test("neither a redirect nor another server's 200 is a grant", async (t) => {
  const { url, script, seen } = await startReplica(t);
  const locks = new Client({ urls: url, retryForSeconds: 0, attemptTimeoutSeconds: 30 });
  script("PUT", [303, undefined, { Location: "/login" }], [200, { ok: true }]);
  await assert.rejects(locks.grant("x"), /HTTP 303 .* is not zklock's answer/);
  await assert.rejects(locks.grant("x"), /is not zklock's; check the URL/);
  assert.equal(seen.GET.length, 0);
});

test("a list follows its cursor past an empty page", async (t) => {
  const { locks, script, seen } = await startReplica(t);
  script("GET", [200, { locks: [], next_cursor: "c&1" }], [200, { locks: [state()[1]] }]);
  const names = [];
  for await (const lock of locks.list("a b")) names.push(lock.name);
  assert.deepEqual(names, ["x"]);
  assert.equal(seen.GET[1].target, "/locks?prefix=a+b&cursor=c%261");
});

test("a watch rides out a cut, and yields only changes", async (t) => {
  const { locks, script } = await startReplica(t);
  script("GET", state("1"), CUT, state("1"), state("2"));
  const watch = locks.watch("x");
  assert.deepEqual([(await watch.next()).value.version, (await watch.next()).value.version], ["1", "2"]);
});

test("bad input names its cause, and sends nothing", async (t) => {
  const { locks, seen } = await startReplica(t);
  const mistakes = [
    [() => locks.grant(""), /name is empty/],
    [() => locks.grant(".."), /cannot be named/],
    [() => locks.grant("a\ud800"), /lone surrogate/],
    [() => locks.grant("x", { wait: 30 }), /no option 'wait'; choose from waitSeconds/],
    [() => locks.grant("x", { shared: "false" }), /give true or false/],
    [() => locks.grant("x", { maxHolders: NaN }), /maxHolders is NaN/],
    [() => locks.grant("x", { also: "y" }), /give an array/],
    [() => locks.grant("x", { metadata: new Map([["a", "b"]]) }), /plain object/],
    [() => locks.grant("x", { stopMarginSeconds: 6 }), /at most half the TTL/],
    [() => locks.hold("x", () => {}, {}), /options before the work/],
    [() => locks.grant("x", { history: "no" }), /history is 'no'/],
    [() => locks.grant("x", { blockOn: true }), /choose from 'expiry', 'failure'/],
    [() => locks.history("x", { at: "03:12" }), /give a valid Date/],
    [() => locks.history("x", { limit: 0 }), /limit is 0/],
    [() => locks.release("x", 12), /give a bigint/],
  ];
  for (const [call, message] of mistakes) await assert.rejects(call, { name: "InvalidError", message });
  assert.deepEqual(Object.values(seen).flat(), []);
});
