// The bodies of the double's answers, as openapi.yaml describes them.

import type { JumpingClock } from "./clock.js";
import { MAX_TTL } from "./input.js";
import { type Claim, type Hold, type Lock, type Place, Refusal } from "./records.js";

const MAX_SHOWN = 100;

export class Answers {
  readonly #clock: JumpingClock;

  constructor(clock: JumpingClock) {
    this.#clock = clock;
  }

  holder(hold: Hold): object {
    const ttl = Math.min(hold.ttl, MAX_TTL); // An occupant's has no end.
    return {
      ...this.#common(hold),
      metadata: hold.claim.metadata,
      ttl_seconds: ttl,
      renewed_at: this.#clock.timestamp(hold.renewedAt),
      expires_at: this.#clock.timestamp(hold.renewedAt + ttl),
      max_holders: hold.claim.maxHolders,
      slot: hold.slot,
      names: hold.names.length > 1 ? hold.names.toSorted(byBytes) : undefined,
      revoked: hold.revoked,
      finished: hold.finished,
      history: hold.claim.history,
    };
  }

  renewal(name: string, hold: Hold): object {
    return { ...this.holder(hold), name, renew_after_seconds: renewAfter(hold), waited_seconds: 0 };
  }

  /** Answers a request that arrived at the given time. */
  grant(hold: Hold, arrived: number): object {
    return {
      ...this.renewal(hold.names[0] ?? "", hold),
      waited_seconds: Math.floor(Math.max(0, hold.acquiredAt - arrived) * 100) / 100,
      previous: hold.previous && this.recorded(hold.previous),
    };
  }

  recorded(hold: Hold): object {
    const { ending, clearing } = hold;
    return {
      ...this.#common(hold),
      reason: hold.claim.metadata.reason ?? "",
      ...(ending && { end: ending.end, end_reason: ending.reason, ended_at: this.#clock.timestamp(ending.at) }),
      ...(clearing && { clear_reason: clearing.reason, cleared_at: this.#clock.timestamp(clearing.at) }),
    };
  }

  state({ name, holders, blockedBy, version }: Lock, waiters: readonly Place[]): object {
    const unheld = blockedBy ? "blocked" : "free";
    return {
      name,
      state: holders.length > 0 ? "held" : unheld,
      holders: holders.slice(0, MAX_SHOWN).map((hold) => this.holder(hold)),
      holder_count: holders.length,
      waiters: waiters.slice(0, MAX_SHOWN).map(({ claim, since, priority }) => {
        return { mode: modeOf(claim), owner: claim.owner, since: this.#clock.timestamp(since), priority };
      }),
      waiter_count: waiters.length,
      blocked_by: blockedBy && this.recorded(blockedBy),
      version: String(version),
    };
  }

  /** Refuses a request for some choices of locks. It is blocked only if every choice is. */
  conflict(choices: readonly (readonly Lock[])[]): Refusal {
    const locks = choices.flat();
    const named = (lock: Lock, body: object): object => (locks.length > 1 ? { ...body, name: lock.name } : body);
    const blocked = locks.find((lock) => lock.blockedBy);
    if (blocked?.blockedBy && choices.every((choice) => choice.some((lock) => lock.blockedBy))) {
      const more = { holders: [], blocked_by: named(blocked, this.recorded(blocked.blockedBy)) };
      return new Refusal(409, "blocked", `${JSON.stringify(blocked.name)} is blocked`, more);
    }
    const holders = locks.flatMap((lock) => lock.holders.slice(0, MAX_SHOWN).map((hold) => named(lock, this.holder(hold))));
    return new Refusal(409, "held", "others hold the lock, or are ahead in its queue", { holders });
  }

  #common({ token, claim, acquiredAt }: Hold): object {
    const { owner, blockOn } = claim;
    return { token, mode: modeOf(claim), owner, principal: "", block_on: blockOn, acquired_at: this.#clock.timestamp(acquiredAt) };
  }
}

export function renewAfter(hold: Hold): number {
  return (hold.ttl * 3) / 10;
}

/** Orders names as the service does. */
export function byBytes(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

function modeOf({ shared }: Claim): string {
  return shared ? "shared" : "exclusive";
}
