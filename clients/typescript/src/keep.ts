// The option keepSeconds, which leaves a lock taken after its work.

import { randomBytes } from "node:crypto";

import { takeLock } from "./acquisition.js";
import type { Ending } from "./endings.js";
import { asFailure, InvalidError, NotHolderError, UnavailableError } from "./errors.js";
import type { Grant } from "./models.js";
import type { Replicas } from "./replicas.js";
import { discard, release, tryBriefly } from "./routes.js";
import { type Signal, unlessAborted } from "./signals.js";
import { Terms } from "./terms.js";

/** This bounds the delay that a trial adds to the start of the work. */
const TRIAL_SECONDS = 10;

/** Finds out, before any work runs, whether the ensemble can keep a lock for long enough. */
export class KeepCheck {
  readonly #replicas: Replicas;
  #longestPassed = 0;
  /** The trials that are under way, by their keep. */
  readonly #trials = new Map<number, Promise<void>>();

  constructor(replicas: Replicas) {
    this.#replicas = replicas;
  }

  /** Only a definite refusal of the keep is an error. */
  async run(terms: Terms, signal: Signal): Promise<void> {
    const keep = Math.ceil(terms.keep);
    if (keep <= this.#longestPassed) return;
    const trial = this.#trials.get(keep) ?? this.#try(terms, keep).finally(() => this.#trials.delete(keep));
    this.#trials.set(keep, trial);
    await unlessAborted(trial, signal);
  }

  async #try({ name, ttl, owner }: Terms, keepSeconds: number): Promise<void> {
    const replicas = this.#replicas;
    // This name is within the same prefixes of an API key.
    const terms = new Terms(`${name}.keep-check-${randomBytes(4).toString("hex")}`, { ttlSeconds: ttl, owner });
    let refusal: unknown;
    await tryBriefly(replicas, async (signal) => {
      const grant = await takeLock(replicas, terms, signal);
      refusal = await release(replicas, grant.name, grant.token, { keepSeconds }, signal).catch(asFailure);
      if (!refusal) this.#longestPassed = Math.max(this.#longestPassed, keepSeconds);
      await discard(replicas, grant.name, grant.token, {});
    }, TRIAL_SECONDS);
    if (refusal instanceof InvalidError) {
      throw new InvalidError(`no work was run, because the service cannot keep a lock for ${keepSeconds} s: ${refusal.message}`, refusal);
    }
  }
}

/** Releases after a success, and leaves the lock taken. If the service refuses that, the lock is freed. */
export async function releaseAndKeep(replicas: Replicas, grant: Grant, ending: Ending, seconds: number): Promise<void> {
  const { name, token, ttlSeconds } = grant;
  const failure = await release(replicas, name, token, { ...ending, keepSeconds: Math.ceil(seconds) }).catch(asFailure);
  if (!failure) return;
  if (failure instanceof NotHolderError) throw failure;
  const message = `the work succeeded, but ${JSON.stringify(name)} was not kept, so it may be run again: ${failure.message}`;
  if (!(failure instanceof InvalidError)) throw new UnavailableError(message, failure);

  await release(replicas, name, token, ending).catch(asFailure);
  // A keep that is shorter than the TTL is refused only for being under ZooKeeper's shortest session.
  if (seconds >= ttlSeconds) throw new InvalidError(message, failure);
}
