// The double's locks: who holds them, who waits, and how holds end.

import type { JumpingClock } from "./clock.js";
import { type Ask, type Claim, type Hold, invalid, type Lock, notHolder, type Place } from "./records.js";

const MAX_HISTORY = 1000;

export class Store {
  readonly locks: Map<string, Lock> = new Map();
  /** The places in all the queues, in the order of their turns. */
  places: Place[] = [];
  /** These are called after every change. */
  readonly listeners: Set<() => void> = new Set();

  readonly #clock: JumpingClock;
  /** Real tokens do not fit in 32 bits either. */
  #lastToken = 2 ** 32;

  constructor(clock: JumpingClock) {
    this.#clock = clock;
  }

  lock(name: string): Lock {
    const lock = this.locks.get(name) ?? { name, holders: [], history: [], blockedBy: undefined, version: 0 };
    this.locks.set(name, lock);
    return lock;
  }

  waiters(name: string): Place[] {
    return this.places.filter((place) => place.choices.some((names) => names.includes(name)));
  }

  /** Returns a new place, which has its hold at once if nothing is in the way. */
  enqueue(ask: Ask): Place {
    const place = { ...ask, since: this.#clock.now() };
    const ahead = this.places.findLastIndex(({ priority }) => priority >= ask.priority);
    this.places.splice(ahead + 1, 0, place);
    this.#changed(ask.choices.flat());
    return place;
  }

  dequeue(place: Place): void {
    this.places = this.places.filter((other) => other !== place);
    this.#changed(place.choices.flat());
  }

  holder(name: string, token: string): Hold {
    const hold = this.lock(name).holders.find((each) => String(each.token) === token);
    if (!hold) throw notHolder(`token ${token} does not hold ${JSON.stringify(name)}: its lease has ended, or never began`);
    return hold;
  }

  renew(hold: Hold, ttl: number = hold.ttl, from: number = this.#clock.now()): void {
    if (hold.finished) throw notHolder(`token ${hold.token} has finished with its lock, which is only kept`);
    if (hold.revoked) throw notHolder(`the lease of token ${hold.token} was revoked`, { revoked: true });
    if (ttl < hold.ttl) throw invalid(`ttl_seconds is below the lease's ${hold.ttl}, and a lease cannot be shortened`);
    this.#startLease(hold, ttl, from);
  }

  /** Records a hold as released, and leaves its locks taken. */
  keep(hold: Hold, reason: string, seconds: number): void {
    if (hold.finished) return;
    hold.finished = true;
    hold.ending = { end: "released", reason, at: this.#clock.now() };
    this.#startLease(hold, seconds, this.#clock.now());
    this.#changed(hold.names);
  }

  end(hold: Hold, end: string, reason = ""): void {
    hold.cancelExpiry?.();
    hold.ending ??= { end, reason, at: this.#clock.now() };
    const blocks = blocksAfter(hold.claim, hold.ending.end);
    for (const lock of hold.names.map((name) => this.lock(name))) {
      lock.holders = lock.holders.filter((other) => other !== hold);
      if (blocks) lock.blockedBy = hold;
    }
    this.#changed(hold.names);
  }

  clear(name: string, token: string, reason: string): void {
    const hold = this.lock(name).blockedBy;
    if (!hold || String(hold.token) !== token) throw notHolder(`token ${token} does not block ${JSON.stringify(name)}`);
    hold.clearing = { reason, at: this.#clock.now() };
    for (const each of hold.names) this.lock(each).blockedBy = undefined;
    this.#changed(hold.names);
  }

  #changed(names: readonly string[]): void {
    for (const name of names) this.lock(name).version++;
    this.#grantTurns();
    for (const listener of this.listeners) listener();
  }

  /** A place has its turn if it could hold beside the holders, and beside all who wait ahead of it. */
  #grantTurns(): void {
    const ahead = new Map<string, Claim[]>();
    for (const place of this.places) {
      const choice = place.choices.find((names) => names.every((name) => admits(this.lock(name), ahead.get(name) ?? [], place.claim)));
      if (choice) place.hold = this.#grant(place.claim, choice);
      for (const name of place.choices.flat()) {
        if (choice) this.lock(name).version++;
        else if (ahead.has(name)) ahead.get(name)?.push(place.claim);
        else ahead.set(name, [place.claim]);
      }
    }
    this.places = this.places.filter((place) => !place.hold);
  }

  #grant(claim: Claim, names: readonly string[]): Hold {
    const now = this.#clock.now();
    const first = this.lock(names[0] ?? "");
    const hold: Hold = {
      token: ++this.#lastToken,
      claim,
      names,
      slot: claim.maxHolders === undefined ? undefined : freeSlot(first),
      previous: claim.history && !claim.shared ? first.history[0] : undefined,
      acquiredAt: now,
      renewedAt: now,
      ttl: claim.ttl,
    };
    for (const lock of names.map((name) => this.lock(name))) {
      lock.holders.push(hold);
      if (claim.history) lock.history.unshift(hold);
      lock.history.splice(MAX_HISTORY);
    }
    this.#startLease(hold, claim.ttl, now);
    return hold;
  }

  #startLease(hold: Hold, ttl: number, from: number): void {
    hold.renewedAt = from;
    hold.ttl = ttl;
    hold.cancelExpiry?.();
    hold.cancelExpiry = this.#clock.after(from + ttl - this.#clock.now(), () => this.end(hold, "expired"), { background: true });
  }
}

function admits(lock: Lock, ahead: readonly Claim[], claim: Claim): boolean {
  if (lock.blockedBy) return false;
  if (!claim.shared) return lock.holders.length + ahead.length === 0;
  const together = [claim, ...lock.holders.map((hold) => hold.claim), ...ahead];
  return together.every(({ shared, maxHolders = Infinity }) => shared && together.length <= maxHolders);
}

function freeSlot({ holders }: Lock): number {
  const taken = new Set(holders.map(({ slot }) => slot));
  let slot = 0;
  while (taken.has(slot)) slot++;
  return slot;
}

function blocksAfter({ blockOn }: Claim, end: string): boolean {
  return (end === "expired" && blockOn !== undefined) || (end === "failed" && blockOn === "failure");
}
