// What the service answers. Fields that this version does not know are ignored. A parser throws
// if the shape is wrong, so that some other server's 200 cannot pass for a grant or a free lock.

import { now } from "./clock.js";

/** A grant that has not ended. Its timestamps come from other machines, and are for display only. */
export interface Holder {
  readonly token: bigint;
  /** This is "exclusive" or "shared". */
  readonly mode: string;
  readonly owner: string;
  readonly metadata: Readonly<Record<string, string>>;
  readonly principal: string;
  readonly ttlSeconds: number;
  readonly acquiredAt: Date;
  readonly renewedAt: Date;
  readonly expiresAt: Date;
  readonly maxHolders: number | undefined;
  /** In a semaphore, a number from 0 that no other live holder has. */
  readonly slot: number | undefined;
  /** The lock's name, in a Grant and in the refusal of a request for several names. */
  readonly name: string;
  /** All the names of a grant of several. */
  readonly names: readonly string[];
  readonly revoked: boolean;
}

/** A grant or a renewal, as its holder sees it. */
export interface Grant extends Holder {
  readonly renewAfterSeconds: number;
  readonly waitedSeconds: number;
  readonly replayed: boolean;
  /** Returns the time for which nobody else can be granted the lock. It is negative afterwards. */
  readonly remainingSeconds: () => number;
}

/** A place in a lock's queue. */
export interface Waiter {
  readonly mode: string;
  readonly owner: string;
  readonly since: Date;
}

/** A lock at one moment. It shows the first 100 holders and the first 100 waiters. */
export interface State {
  readonly name: string;
  /** This is "free" or "held". */
  readonly state: string;
  readonly held: boolean;
  readonly holders: readonly Holder[];
  readonly holderCount: number;
  readonly waiters: readonly Waiter[];
  readonly waiterCount: number;
  readonly version: string;
}

/** A part of a listing. The last has an empty cursor. */
export interface Page {
  readonly locks: readonly State[];
  readonly nextCursor: string;
}

export type Json = Record<string, unknown>;

/**
 * Decodes an answer, with each token as a string of digits, since JSON.parse would round it.
 * The pattern cannot match a user's text: inside a string, every quote follows a backslash.
 */
export function decode(body: string): Json {
  return JSON.parse(body.replace(/"token"\s*:\s*(\d+)/g, '"token":"$1"')) as Json;
}

/** Shortens a TTL by the margin for clocks that run at different speeds. */
export function safeTtl(ttl: number): number {
  return ttl * 0.99;
}

export function parseHolder(data: Json): Holder {
  const token = BigInt(string(data.token));
  const ttlSeconds = number(data.ttl_seconds);
  if (token <= 0 || ttlSeconds <= 0) throw new TypeError("a holder has a positive token and TTL");
  return {
    token,
    mode: string(data.mode),
    owner: string(data.owner),
    metadata: { ...(data.metadata as Record<string, string>) },
    principal: string(data.principal),
    ttlSeconds,
    acquiredAt: new Date(string(data.acquired_at)),
    renewedAt: new Date(string(data.renewed_at)),
    expiresAt: new Date(string(data.expires_at)),
    maxHolders: data.max_holders === undefined ? undefined : number(data.max_holders),
    slot: data.slot === undefined ? undefined : number(data.slot),
    name: string(data.name ?? ""),
    names: list(data.names ?? []).map(string),
    revoked: data.revoked === true,
  };
}

/** Reads the answer to a request that was sent at the given time. */
export function parseGrant(data: Json, sent: number): Grant {
  const holder = parseHolder(data);
  const waitedSeconds = number(data.waited_seconds);
  // The wait gets a finer margin, because all of it comes out of a lease that may be far shorter.
  const deadline = sent + waitedSeconds * 0.999 + safeTtl(holder.ttlSeconds);
  return {
    ...holder,
    renewAfterSeconds: number(data.renew_after_seconds),
    waitedSeconds,
    replayed: data.replayed === true,
    remainingSeconds: () => deadline - now(),
  };
}

export function parseState(data: Json): State {
  return {
    name: string(data.name),
    state: string(data.state),
    held: number(data.holder_count) > 0,
    holders: list(data.holders).map(parseHolder),
    holderCount: number(data.holder_count),
    waiters: list(data.waiters).map(parseWaiter),
    waiterCount: number(data.waiter_count),
    version: string(data.version),
  };
}

export function parsePage(data: Json): Page {
  return { locks: list(data.locks).map(parseState), nextCursor: string(data.next_cursor ?? "") };
}

function parseWaiter(data: Json): Waiter {
  return { mode: string(data.mode), owner: string(data.owner), since: new Date(string(data.since)) };
}

export function string(value: unknown): string {
  if (typeof value !== "string") throw new TypeError("expected a string");
  return value;
}

function number(value: unknown): number {
  if (typeof value !== "number") throw new TypeError("expected a number");
  return value;
}

export function list(value: unknown): Json[] {
  if (!Array.isArray(value)) throw new TypeError("expected an array");
  return value as Json[];
}
