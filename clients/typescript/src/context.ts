// The holds that the running code is inside of.

import { AsyncLocalStorage } from "node:async_hooks";

import { DeadlockError } from "./errors.js";
import type { Keeper } from "./keeper.js";
import type { Lease } from "./lease.js";
import type { Grant } from "./models.js";
import type { Terms } from "./terms.js";

interface Hold {
  readonly urls: readonly string[];
  readonly lease: Lease;
  readonly keeper: Keeper;
}

/** The outermost hold comes first. */
const enclosing = new AsyncLocalStorage<readonly Hold[]>();

/**
 * Returns the lease of the innermost `hold` or `wrap` whose work led to this call, if there is one.
 * A timer that outlives its hold gets that hold's lease, whose `check` then throws.
 */
export function currentLease(): Lease | undefined {
  return enclosing.getStore()?.at(-1)?.lease;
}

/**
 * Calls a function as if outside every hold. Use it for a timer or promise that the work starts and
 * does not wait for, so that it may queue for the work's own lock without a DeadlockError.
 */
export function detached<T>(start: () => T): T {
  return enclosing.run([], start);
}

export function runInside<T>(hold: Hold, work: () => T): T {
  return enclosing.run([...liveHolds(), hold], work);
}

/** Throws if the enclosing holds alone keep a request from being granted. */
export function refuseDeadlock(urls: readonly string[], terms: Terms): void {
  const held = liveHolds().filter((hold) => hold.urls.some((url) => urls.includes(url))).map((hold) => hold.keeper.grant);
  if (held.length === 0) return;
  const obstacles = [terms.name, ...(terms.also ?? terms.or ?? [])].map((name) => obstaclesAt(name.normalize(), terms, held));
  const shut = obstacles.filter((grants) => grants.length > 0);
  if (shut.length < (terms.or ? obstacles.length : 1)) return;

  const holders = [...new Set(shut.flat())];
  const names = [...new Set(holders.map(({ name }) => JSON.stringify(name)))].join(", ");
  const message =
    `deadlock: the request for ${JSON.stringify(terms.name)} is made inside a hold of ${names}, so it could only wait for itself; ` +
    "use the lease that is held or, if that hold does not wait for this call, make it inside detached()";
  throw new DeadlockError(message, { status: 409, code: "held", detail: message, holders });
}

function liveHolds(): Hold[] {
  return enclosing.getStore()?.filter((hold) => !hold.keeper.loss()) ?? [];
}

/** Returns the grants of a name, unless the request could hold it beside them. */
function obstaclesAt(name: string, terms: Terms, held: readonly Grant[]): Grant[] {
  const grants = held.filter((grant) => grant.name === name || grant.names.includes(name));
  const allShared = terms.shared && grants.every((grant) => grant.mode === "shared");
  const limit = Math.min(...[terms, ...grants].map(({ maxHolders }) => maxHolders ?? Infinity));
  return allShared && grants.length < limit ? [] : grants;
}
