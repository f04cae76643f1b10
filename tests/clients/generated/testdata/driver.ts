// Calls a replica through the generated SDK, and prints what it sees.
// Usage: driver.js tour|acquire|slices NAME, with ZKLOCK_URL and ZKLOCK_API_KEY set.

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

// Returns the owners in the queue, once there are enough of them.
async function awaitWaiters(name: string, count: number): Promise<string[]> {
  for (;;) {
    const { waiters } = await locks.getLock({ name });
    if (waiters.length >= count) return waiters.map((waiter) => waiter.owner);
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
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
  console.log("waiting", ...(await awaitWaiters(name, 1)));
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

// Node's fetch gives up after 300 seconds, so a longer wait takes several requests.
async function acquireInSlices(name: string, waitSeconds: number, onRefusal: () => Promise<void>): Promise<Lease> {
  const idempotencyKey = crypto.randomUUID();
  const acquireRequest = { ttlSeconds: 600, owner: "bob", waitSeconds, keepPlaceSeconds: 30 };
  for (;;) {
    try {
      return await locks.acquireLock({ name, idempotencyKey, acquireRequest });
    } catch (refusal) {
      if (!(refusal instanceof ResponseError) || refusal.response.status !== 409) throw refusal;
      await onRefusal();
    }
  }
}

// Between two of bob's requests, cy joins the queue and ann releases the lock.
async function slices(name: string): Promise<void> {
  const ann = await acquire(name, "ann");
  let cy: Promise<Lease> | undefined;
  const bob = await acquireInSlices(name, 0.2, async () => {
    if (cy) return;
    cy = acquire(name, "cy", 60);
    console.log("waiting", ...(await awaitWaiters(name, 2)));
    await locks.releaseLock({ name, token: ann.token });
  });
  console.log("granted bob", bob.token);
  await locks.releaseLock({ name, token: bob.token });
  console.log("granted cy", (await cy)?.token);
}

const commands: Record<string, (name: string) => Promise<void>> = { tour, acquire: acquireOnce, slices };
const [command, name] = process.argv.slice(2);
void commands[command](name);
