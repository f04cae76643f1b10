// The renewal of leases that fell due together. If an attempt has no answer in time, another starts
// on the next replica. The earlier one stays open, so that a service that is merely slow renews too.

import { NotHolderError, SilenceError, UnavailableError, ZklockError } from "./errors.js";
import type { Keeper } from "./keeper.js";
import type { Grant } from "./models.js";
import { attemptMany, renewal, renewedGrant } from "./renewals.js";
import type { Attempt, Replicas } from "./replicas.js";
import { backoff } from "./retry.js";

/** An attempt stays open until this many more are due. */
const PATIENCE = 5;

type Outcome = Grant | ZklockError;

export class Batch {
  /** When `attempt` is to be called. */
  nextAttempt = 0;

  readonly #replicas: Replicas;
  readonly #onFailure: () => void;
  /** The leases that have had no definite answer. */
  readonly #pending: Set<Keeper>;
  readonly #done = new AbortController();
  #attempts = 0;
  /** Where the latest attempt went. */
  #replica: number;
  /** When the latest attempt was sent, unless it has been answered. */
  #silentSince: number | undefined;

  /** `onFailure` hears when a failure has moved `nextAttempt`. */
  constructor(replicas: Replicas, keepers: readonly Keeper[], onFailure: () => void) {
    this.#replicas = replicas;
    this.#pending = new Set(keepers);
    this.#onFailure = onFailure;
    this.#replica = replicas.current;
  }

  /** Takes out a lease that has been renewed, or has ended. With the last, the open attempts are cut. */
  remove(keeper: Keeper): void {
    this.#pending.delete(keeper);
    if (this.#pending.size === 0) this.#done.abort();
  }

  attempt(): void {
    const replicas = this.#replicas;
    if (this.#silentSince !== undefined) {
      const silence = replicas.silence(this.#replica);
      for (const keeper of this.#pending) keeper.failure ??= silence; // Silence says less than any error.
      replicas.transport.redial(replicas.url(this.#replica), "renew", this.#silentSince);
    }
    if (this.#attempts > 0) this.#replica = replicas.failOver(this.#replica);
    this.#attempts++;
    const spacing = this.#spacing();
    this.#silentSince = replicas.clock.now();
    this.nextAttempt = this.#silentSince + spacing;
    void this.#run(this.#attempts, { replica: this.#replica, timeout: PATIENCE * spacing, signal: this.#done.signal });
  }

  /** The most urgent lease sets the pace. */
  #spacing(): number {
    return Math.min(this.#replicas.settings.attemptTimeout, ...Array.from(this.#pending, (keeper) => keeper.spacing));
  }

  async #run(number: number, attempt: Attempt): Promise<void> {
    const keepers = [...this.#pending];
    const outcomes = await this.#send(keepers, attempt).catch((error: unknown) => {
      const failure = error instanceof ZklockError ? error : new UnavailableError(String(error));
      return keepers.map(() => failure);
    });

    let failure: ZklockError | undefined;
    for (const [index, keeper] of keepers.entries()) {
      const outcome = outcomes[index];
      if (!outcome || !this.#pending.has(keeper)) continue;
      if (!(outcome instanceof ZklockError)) {
        this.#replicas.current = attempt.replica;
        keeper.record(outcome);
      } else if (outcome instanceof NotHolderError) {
        keeper.record(outcome);
      } else {
        keeper.failure = outcome; // Any other refusal leaves the lease standing.
        failure = outcome;
      }
    }
    if (failure && number === this.#attempts) this.#pauseAfter(failure);
  }

  async #send(keepers: readonly Keeper[], attempt: Attempt): Promise<Outcome[]> {
    const grants = keepers.map((keeper) => keeper.grant);
    const [first] = grants;
    if (first && grants.length === 1) return [await this.#replicas.readGrant(renewal(first.name, first.token), attempt)];
    const renewals = await attemptMany(this.#replicas, grants, attempt);
    return renewals.map((result, index) => result.error ?? renewedGrant(grants[index] as Grant, result));
  }

  #pauseAfter(failure: ZklockError): void {
    if (!(failure instanceof SilenceError)) this.#silentSince = undefined;
    // There is no pause until every replica has been tried.
    const rounds = this.#attempts / this.#replicas.count;
    const pause = Number.isInteger(rounds) ? failure.retryAfterSeconds + backoff(rounds) : 0;
    this.nextAttempt = this.#replicas.clock.now() + Math.min(pause, this.#spacing());
    this.#onFailure();
  }
}
