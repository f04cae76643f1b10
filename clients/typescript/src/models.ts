// What the service answers. Fields that this version does not know are ignored. A parser throws
// if the shape is wrong, so that some other server's 200 cannot pass for a grant or a free lock.

import type { Clock } from "./clock.js";
import { date, type Json, list, number, optional, string, stringifiable } from "./json.js";

/** A token as a call takes it: as the client gave it, or as its digits from JSON. */
export type Token = bigint | string;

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
  /** Whether the work is done, and the lock is only being kept taken. */
  readonly finished: boolean;
  readonly history: boolean;
  readonly blockOn: string | undefined;
}

/** What a lock's history says of one grant. Its times come from the replicas' clocks. */
export interface RecordedHold {
  readonly token: bigint;
  readonly mode: string;
  readonly owner: string;
  readonly principal: string;
  /** The start of its `metadata.reason`. */
  readonly reason: string;
  readonly blockOn: string | undefined;
  readonly acquiredAt: Date;
  /** Once it is over: "released", "failed", "forced" or "expired". */
  readonly end: string | undefined;
  /** Nobody knows this of an expiry that no replica saw. */
  readonly endedAt: Date | undefined;
  readonly endReason: string;
  readonly endedBy: string;
  /** When the block that it left was cleared. */
  readonly clearedAt: Date | undefined;
  readonly clearReason: string;
  readonly clearedBy: string;
  /** The lock that it blocks, in the refusal of a request for several names. */
  readonly name: string;
}

/** A part of a lock's history, newest first. The last has an empty cursor. */
export interface HistoryPage {
  readonly holds: readonly RecordedHold[];
  readonly nextCursor: string;
}

/** A grant or a renewal, as its holder sees it. */
export interface Grant extends Holder {
  readonly renewAfterSeconds: number;
  readonly waitedSeconds: number;
  readonly replayed: boolean;
  /** For an exclusive grant with history, the lock's last recorded hold. A renewal has none. */
  readonly previous: RecordedHold | undefined;
  /** Returns the time for which nobody else can be granted the lock. It is negative afterwards. */
  readonly remainingSeconds: () => number;
}

/** A place in a lock's queue. */
export interface Waiter {
  readonly mode: string;
  readonly owner: string;
  readonly since: Date;
  readonly priority: number;
}

/** A lock at one moment. It shows the first 100 holders and the next 100 waiters to be served. */
export interface State {
  readonly name: string;
  /** This is "free", "held" or "blocked". */
  readonly state: string;
  readonly blockedBy: RecordedHold | undefined;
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

/** An amount of the service. */
export interface Use {
  readonly leases: number;
  readonly waiters: number;
  /** An estimate of ZooKeeper's heap. */
  readonly bytes: number;
  /** The part of `bytes` that is history, which gives way to locks. */
  readonly historyBytes: number;
}

/** What one principal uses. */
export interface PrincipalUse extends Use {
  readonly principal: string;
  /** The largest part of `maxBytes` and of `maxWaiters` that it may use, up to 1, if it has a cap. */
  readonly share: number | undefined;
}

/** Who uses what. With many locks in use, it may be some minutes old. */
export interface Usage {
  readonly principals: readonly PrincipalUse[];
  readonly total: Use;
  readonly maxBytes: number;
  /** The waiting slots of the replica that answered. */
  readonly maxWaiters: number;
}

/** Shortens a TTL by the margin for clocks that run at different speeds. */
export function safeTtl(ttl: number): number {
  return ttl * 0.99;
}

export function parseHolder(data: Json): Holder {
  const token = BigInt(string(data.token));
  const ttlSeconds = number(data.ttl_seconds);
  if (token <= 0 || ttlSeconds <= 0) throw new TypeError("a holder has a positive token and TTL");
  return stringifiable({
    token,
    mode: string(data.mode),
    owner: string(data.owner),
    metadata: { ...(data.metadata as Record<string, string>) },
    principal: string(data.principal),
    ttlSeconds,
    acquiredAt: date(data.acquired_at),
    renewedAt: date(data.renewed_at),
    expiresAt: date(data.expires_at),
    maxHolders: optional(number, data.max_holders),
    slot: optional(number, data.slot),
    name: string(data.name ?? ""),
    names: list(data.names ?? []).map(string),
    revoked: data.revoked === true,
    finished: data.finished === true,
    history: data.history === true,
    blockOn: optional(string, data.block_on),
  });
}

/** Reads the answer to a request that was sent at the given time. */
export function parseGrant(data: Json, clock: Clock, sent: number): Grant {
  const holder = parseHolder(data);
  if (!holder.name) throw new TypeError("a grant has a name");
  const waitedSeconds = number(data.waited_seconds);
  // The wait gets a finer margin, because all of it comes out of a lease that may be far shorter.
  const deadline = sent + waitedSeconds * 0.999 + safeTtl(holder.ttlSeconds);
  return stringifiable({
    ...holder,
    renewAfterSeconds: number(data.renew_after_seconds),
    waitedSeconds,
    replayed: data.replayed === true,
    previous: optional(parseHold, data.previous),
    remainingSeconds: () => deadline - clock.now(),
  });
}

export function parseState(data: Json): State {
  return {
    name: string(data.name),
    state: string(data.state),
    blockedBy: optional(parseHold, data.blocked_by),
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

export function parseHold(value: unknown): RecordedHold {
  const data = value as Json;
  return stringifiable({
    token: BigInt(string(data.token)),
    mode: string(data.mode),
    owner: string(data.owner),
    principal: string(data.principal),
    reason: string(data.reason),
    blockOn: optional(string, data.block_on),
    acquiredAt: date(data.acquired_at),
    end: optional(string, data.end),
    endedAt: optional(date, data.ended_at),
    endReason: string(data.end_reason ?? ""),
    endedBy: string(data.ended_by ?? ""),
    clearedAt: optional(date, data.cleared_at),
    clearReason: string(data.clear_reason ?? ""),
    clearedBy: string(data.cleared_by ?? ""),
    name: string(data.name ?? ""),
  });
}

export function parseHistory(data: Json): HistoryPage {
  return { holds: list(data.holds).map(parseHold), nextCursor: string(data.next_cursor ?? "") };
}

export function parseUsage(data: Json): Usage {
  return {
    principals: list(data.principals).map(parsePrincipalUse),
    total: parseUse(data.total as Json),
    maxBytes: number(data.max_bytes),
    maxWaiters: number(data.max_waiters),
  };
}

function parsePrincipalUse(data: Json): PrincipalUse {
  return { ...parseUse(data), principal: string(data.principal), share: optional(number, data.share) };
}

function parseUse(data: Json): Use {
  return {
    leases: number(data.leases),
    waiters: number(data.waiters),
    bytes: number(data.bytes),
    historyBytes: number(data.history_bytes),
  };
}

function parseWaiter(data: Json): Waiter {
  return { mode: string(data.mode), owner: string(data.owner), since: date(data.since), priority: number(data.priority ?? 0) };
}
