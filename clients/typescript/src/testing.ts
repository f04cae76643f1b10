// The test double, which programs import as "zklock/testing".

import { randomUUID } from "node:crypto";

import { seconds as checkSeconds, text } from "./checks.js";
import { Client } from "./client.js";
import { afterInput } from "./clock.js";
import { HeldError, InvalidError, NotHolderError, RevokedError } from "./errors.js";
import { renewAfter } from "./fake/answers.js";
import { Api } from "./fake/api.js";
import { JumpingClock } from "./fake/clock.js";
import { readName } from "./fake/input.js";
import { type Claim, type Hold, type Lock, Refusal } from "./fake/records.js";
import { Store } from "./fake/store.js";
import type { Keeper } from "./keeper.js";
import { safeTtl } from "./models.js";
import { renewedGrant } from "./renewals.js";
import { Renewer } from "./renewer.js";
import { Replicas } from "./replicas.js";
import { readSettings } from "./settings.js";

const OCCUPANT: Omit<Claim, "owner"> = {
  shared: false, maxHolders: undefined, ttl: Infinity, metadata: {}, history: false, blockOn: undefined,
};

/** A lock service in memory, for tests. It opens no socket, and reads no variable. */
export class FakeService {
  readonly #clock = new JumpingClock();
  readonly #store = new Store(this.#clock);
  readonly #api = new Api(this.#store, this.#clock);
  /** The URL only tells this service's holds from another's. */
  readonly #settings = readSettings({ urls: `http://${randomUUID()}.invalid`, waitSliceSeconds: 3600 }, {});
  readonly #renewers: Renewer[] = [];

  /** Returns a new client of this service. It is the real Client. */
  client(): Client {
    const renewer = new Renewer(new Replicas(this.#settings, this.#api, this.#clock));
    this.#renewers.push(renewer);
    return new Client(renewer);
  }

  /** Makes somebody else hold a free lock until `free` is called, and returns the token. */
  occupy(name: string, owner = "somebody else"): bigint {
    const claim = { ...OCCUPANT, owner: text("the owner", owner) };
    const place = this.#store.enqueue({ claim, choices: [[this.#lock(name).name]], priority: 0, key: "" });
    if (place.hold) return BigInt(place.hold.token);
    this.#store.dequeue(place);
    throw new HeldError(`${JSON.stringify(name)} cannot be occupied, because it is in use; call lose first to end its leases`);
  }

  /** Ends what `occupy` began, if that lasts. */
  free(name: string): void {
    const occupant = this.#lock(name).holders.find((hold) => hold.claim.ttl === OCCUPANT.ttl);
    if (occupant) this.#store.end(occupant, "released");
  }

  /** Ends the leases on a name as "expired". When it returns, their signals have fired and their checks throw. */
  lose(name: string): void {
    const holds = [...this.#lock(name).holders];
    const tokens = new Set(holds.map(({ token }) => BigInt(token)));
    const keepers = this.#keepers().filter(({ grant }) => tokens.has(grant.token));
    for (const hold of holds) this.#store.end(hold, "expired");
    for (const keeper of keepers) keeper.record(new NotHolderError("the lease has expired", { status: 410, code: "not_holder" }));
  }

  /**
   * Moves the clock of the service and its clients. Bare grants expire, keeps and waits end, and
   * maxHoldSeconds strikes, each in its turn. The leases that a client renews stay held.
   */
  async advance(seconds: number): Promise<void> {
    let left = checkSeconds("the time to advance", seconds);
    do {
      await letClientsRun();
      const now = this.#clock.now();
      for (const keeper of this.#keepers()) this.#renewUntil(keeper, Math.min(now + left, keeper.maxHoldEnds));
      const nextEvent = this.#keepers().reduce((time, keeper) => Math.min(time, keeper.maxHoldEnds), this.#clock.next());
      const step = Math.min(left, Math.max(0, nextEvent - now));
      left -= step;
      this.#clock.jump(step);
      for (const keeper of this.#keepers()) keeper.loss();
      this.#clock.fireDue();
    } while (left > 0);
    this.#clock.rearm();
    await letClientsRun();
  }

  /** Stands in for all the renewals until a time, with one that is dated then. */
  #renewUntil(keeper: Keeper, time: number): void {
    if (keeper.dueAt > time) return;
    let hold: Hold;
    try {
      hold = this.#store.holder(keeper.grant.name, String(keeper.grant.token));
      this.#store.renew(hold, hold.ttl, time);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      keeper.record(new ("revoked" in error.problem ? RevokedError : NotHolderError)(error.message, error.problem));
      return;
    }
    const deadline = time + safeTtl(hold.ttl);
    const remainingSeconds = (): number => deadline - this.#clock.now();
    keeper.record(renewedGrant(keeper.grant, { ttlSeconds: hold.ttl, renewAfterSeconds: renewAfter(hold), remainingSeconds }));
  }

  #keepers(): Keeper[] {
    return this.#renewers.flatMap((renewer) => renewer.keepers());
  }

  #lock(name: string): Lock {
    this.#clock.fireDue();
    try {
      return this.#store.lock(readName(text("the lock's name", name)));
    } catch (error) {
      throw error instanceof Refusal ? new InvalidError(error.message, error.problem) : error;
    }
  }
}

/** A client and the double talk through promises alone, so they have finished by the next turn of the event loop. */
function letClientsRun(): Promise<void> {
  return new Promise((resolve) => afterInput(resolve));
}
