// Makes every call on a real replica, and prints what it sees. tour.py prints the same.

import { once } from "node:events";

import { BlockedError, Client, DeniedError, detached, HeldError, LeaseLostError, NotHolderError } from "zklock";

const locks = new Client();

async function refusal<E>(kind: new (...args: never[]) => E, call: Promise<unknown>): Promise<E> {
  const outcome = await call.catch((error: unknown) => error);
  if (outcome instanceof kind) return outcome;
  throw new Error(`expected ${kind.name}`, { cause: outcome });
}

console.log("denied", (await refusal(DeniedError, new Client({ apiKey: "wrong" }).grant("team/x"))).status);
console.log("denied", (await refusal(DeniedError, locks.grant("other/x"))).status);

await locks.hold("team/é ?#", { owner: "ann", metadata: { reason: "freeze" } }, async ({ name }) => {
  const held = await refusal(HeldError, detached(() => locks.grant(name, { waitSeconds: 0.2 })));
  console.log("held by", held.holders[0].owner, "because", held.reason);
});

await locks.hold("team/x", { shared: true }, () =>
  locks.hold("team/x", { shared: true }, async () => console.log("shared by", (await locks.inspect("team/x")).holderCount)),
);

{
  await using first = await locks.acquire("team/x", { maxHolders: 2 });
  await using second = await locks.acquire("team/x", { maxHolders: 2 });
  await refusal(HeldError, locks.grant("team/x", { maxHolders: 2 }));
  console.log(`slots ${first.slot} ${second.slot}, then full`);
}

await locks.hold("team/b", { also: ["team/a"] }, async ({ grant }) => {
  console.log("names", ...grant.names);
  const names = [];
  for await (const state of locks.list("team/")) names.push(state.name);
  console.log("listed", ...names);
});

const states = locks.watch("team/x");
const before = await states.next();
await locks.hold("team/x", async ({ lengthen }) => {
  console.log("watched", before.value?.state, (await states.next()).value?.state);
  await lengthen(120);
  console.log("lengthened to", (await locks.inspect("team/x")).holders[0].ttlSeconds);
});

const grant = await locks.grant("team/x", { ttlSeconds: 60 });
if ((await locks.renew("team/x", grant.token)).token === grant.token) console.log("renewed");
await locks.release("team/x", grant.token, { reason: "done" });

const revoking = locks.hold("team/x", async ({ token, signal }) => {
  if ((await locks.revoke("team/x", token, { reason: "stuck" })).revoked) console.log("revoked");
  if (!signal.aborted) await once(signal, "abort");
});
console.log("lost", (await refusal(LeaseLostError, revoking)).reason);

console.log("stale", (await refusal(NotHolderError, locks.release("team/x", grant.token))).status);

async function migrate(): Promise<void> {
  await using lease = await locks.acquire("team/m", { owner: "ann", blockOn: "failure" });
  throw new RangeError(`${lease.name} is half done`);
}
await refusal(RangeError, migrate());
const { blockedBy } = await refusal(BlockedError, locks.grant("team/m"));
for await (const { name } of locks.list("team/", { blocked: true })) {
  console.log(`blocked ${name} by ${blockedBy.owner}, ${blockedBy.end}`);
}
await locks.clear("team/m", blockedBy.token, { reason: "repaired" });
{
  await using lease = await locks.acquire("team/m", { history: true });
  console.log(`after ${lease.previous?.end}, cleared by ${lease.previous?.clearedBy}`);
  await lease.release();
}
console.log("history", ...(await locks.history("team/m")).holds.map(({ end }) => end));
