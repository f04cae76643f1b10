// Calls a replica through the generated SDK, and prints what it sees.
// Usage: driver.js tour|acquire NAME, with ZKLOCK_URL and ZKLOCK_API_KEY set.

import { Configuration, FetchError, LocksApi, ProblemFromJSON, ResponseError } from "./sdk/typescript";
import type { Lease } from "./sdk/typescript";

declare const process: { argv: string[]; env: Record<string, string> };

const locks = new LocksApi(
  new Configuration({ basePath: process.env.ZKLOCK_URL, accessToken: process.env.ZKLOCK_API_KEY }),
);

function acquire(name: string, owner: string, waitSeconds = 0): Promise<Lease> {
  return locks.acquireLock({
    name,
    acquireRequest: { ttlSeconds: 600, owner, metadata: { job: "42" }, waitSeconds },
  });
}

async function tour(name: string): Promise<void> {
  const first = await acquire(name, "ann");
  console.log("acquired", first.name, first.token, first.mode, first.metadata.job);

  try {
    await acquire(name, "bob");
  } catch (refusal) {
    if (!(refusal instanceof ResponseError)) throw refusal;
    const problem = ProblemFromJSON(await refusal.response.json());
    const holder = problem.holders?.[0];
    console.log("refused", refusal.response.status, problem.code, holder?.owner, holder?.token);
  }

  const renewed = await locks.renewLock({ name, renewRequest: { token: first.token } });
  console.log("renewed", renewed.token);

  for (const lock of (await locks.listLocks({ prefix: name })).locks) {
    console.log("listed", lock.name, lock.state, lock.holders[0].token);
  }

  const waiting = acquire(name, "bob", 60);
  let waiters;
  while ((waiters = (await locks.getLock({ name })).waiters).length === 0) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  console.log("waiting", waiters[0].owner);
  await locks.releaseLock({ name, token: first.token });
  const second = await waiting;
  console.log("granted", second.owner, second.token);

  await locks.releaseLock({ name, token: second.token });
  console.log("released", (await locks.getLock({ name })).state);
}

async function acquireOnce(name: string): Promise<void> {
  // Some libraries repeat a request only on a connection that was used before.
  await locks.getLock({ name });
  try {
    console.log("acquired", (await acquire(name, "ann")).token);
  } catch (failure) {
    if (failure instanceof ResponseError) console.log("refused", failure.response.status);
    else if (failure instanceof FetchError) console.log("no answer");
    else throw failure;
  }
}

const [command, name] = process.argv.slice(2);
void (command === "tour" ? tour(name) : acquireOnce(name));
