// Background renewal of one client's leases. A single timer drives it and never waits on the
// network, so each lease ends on time whatever the replicas do.

import { Batch } from "./batch.js";
import { after, type Cancel } from "./clock.js";
import { detached } from "./context.js";
import { Keeper } from "./keeper.js";
import type { Grant } from "./models.js";
import { MAX_RENEWALS } from "./renewals.js";
import type { Replicas } from "./replicas.js";
import type { Terms } from "./terms.js";

/** This bounds every sleep of a holder, because timers stand still during system suspend. */
const CLOCK_CHECK_INTERVAL = 0.25;

export class Renewer {
  readonly replicas: Replicas;
  /** The leases that have not ended, each with its renewal if one is under way. */
  readonly #leases = new Map<Keeper, Batch | undefined>();
  #cancelTimer: Cancel | undefined;
  #wakeAt = Infinity;

  constructor(replicas: Replicas) {
    this.replicas = replicas;
  }

  keepers(): Keeper[] {
    return [...this.#leases.keys()];
  }

  add(terms: Terms, grant: Grant): Keeper {
    const keeper = new Keeper(this.replicas.clock, terms, grant, this.#update);
    this.#update(keeper);
    return keeper;
  }

  /** Follows a lease that is new, has been renewed, or has ended. */
  readonly #update = (keeper: Keeper): void => {
    this.#leases.get(keeper)?.remove(keeper);
    if (keeper.hasEnded) {
      this.#leases.delete(keeper);
      if (this.#leases.size === 0) this.#stopTimer();
    } else {
      this.#leases.set(keeper, undefined);
      this.#wakeBy(Math.min(keeper.dueAt, keeper.stopAt));
    }
  };

  #tick(): void {
    this.#stopTimer();
    const now = this.replicas.clock.now();
    for (const keeper of this.#leases.keys()) keeper.loss(now);
    this.#gatherDue(now);

    let next = Infinity;
    for (const [keeper, batch] of this.#leases) {
      if (batch && batch.nextAttempt <= now) batch.attempt();
      next = Math.min(next, keeper.stopAt, batch?.nextAttempt ?? keeper.dueAt);
    }
    this.#wakeBy(next);
  }

  /** A lease that is due takes along those that are half due, so that they soon fall into step. */
  #gatherDue(now: number): void {
    const ready: Keeper[] = [];
    for (const [keeper, batch] of this.#leases) {
      if (!batch && keeper.halfDueAt <= now) ready.push(keeper);
    }
    if (!ready.some((keeper) => keeper.dueAt <= now)) return;

    ready.sort((a, b) => a.dueAt - b.dueAt);
    while (ready[0] && ready[0].dueAt <= now) {
      const keepers = ready.splice(0, MAX_RENEWALS);
      const batch: Batch = new Batch(this.replicas, keepers, () => this.#wakeBy(batch.nextAttempt));
      for (const keeper of keepers) this.#leases.set(keeper, batch);
    }
  }

  #wakeBy(time: number): void {
    if (this.#leases.size === 0 || time >= this.#wakeAt) return;
    this.#stopTimer();
    const now = this.replicas.clock.now();
    const delay = Math.min(time - now, CLOCK_CHECK_INTERVAL);
    this.#wakeAt = now + delay;
    // The timer serves every lease, so it must not be inside the hold that happens to set it.
    this.#cancelTimer = detached(() => after(delay, () => this.#tick()));
  }

  #stopTimer(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    this.#wakeAt = Infinity;
  }
}
