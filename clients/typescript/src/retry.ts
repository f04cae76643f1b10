// The pace of a call's attempts.

import { OverQuotaError, UnavailableError, UntrustedError, type ZklockError } from "./errors.js";
import type { Attempt, Replicas } from "./replicas.js";
import { type Signal, sleep } from "./signals.js";

/** A longer pause during a wait might cost the place in the queue. */
const MAX_RETRY_AFTER_WHILE_WAITING = 2;

/** Tries each replica once without a pause, which makes one round, and pauses between rounds. */
export class Retrier {
  readonly #replicas: Replicas;
  readonly #signal: Signal;
  #replica: number;
  #failures = 0;
  #untrusted = 0;
  #firstFailure = 0;
  /** The longest pause that a replica asked for in this round. */
  #retryAfter = 0;
  /** Each replica's latest failure, if that was for a quota. */
  readonly #overQuota = new Map<number, OverQuotaError>();

  constructor(replicas: Replicas, signal: Signal) {
    this.#replicas = replicas;
    this.#signal = signal;
    this.#replica = replicas.current;
  }

  /** The timeout grows, so that a service that is slow everywhere still gets to answer. */
  attempt(): Attempt {
    if (this.#failures === 0) this.#replica = this.#replicas.current; // Another call may have failed over.
    const timeout = this.#replicas.settings.attemptTimeout * 2 ** Math.min(this.#rounds(), 2);
    return { replica: this.#replica, timeout, signal: this.#signal };
  }

  /** Forgets the failures so far. */
  reset(): void {
    this.#failures = this.#untrusted = this.#retryAfter = 0;
    this.#overQuota.clear();
  }

  /** Returns a refusal for a quota that still stands. A replica that is down must not hide it. */
  overQuota(): ZklockError | undefined {
    return [...this.#overQuota.values()].at(-1);
  }

  /** Resolves when it is time for another attempt, or ends the call. A wait goes on for waitLeft at least. */
  async failed(cause: ZklockError, waitLeft = 0): Promise<void> {
    this.#signal?.throwIfAborted();
    const { clock } = this.#replicas;
    this.#overQuota.delete(this.#replica);
    if (cause instanceof OverQuotaError) this.#overQuota.set(this.#replica, cause);
    this.#replica = this.#replicas.failOver(this.#replica);
    if (++this.#failures === 1) this.#firstFailure = clock.now();
    if (cause instanceof UntrustedError) this.#untrusted++;
    this.#retryAfter = Math.max(this.#retryAfter, cause.retryAfterSeconds);
    if (waitLeft > 0) this.#retryAfter = Math.min(this.#retryAfter, MAX_RETRY_AFTER_WHILE_WAITING);

    let pause = 0;
    if (this.#failures % this.#replicas.count === 0) {
      pause = this.#retryAfter + backoff(this.#rounds());
      this.#retryAfter = 0;
    }
    const left = Math.max(this.#firstFailure + this.#replicas.settings.retryFor - clock.now(), waitLeft);
    const trustsNone = this.#untrusted === this.#failures; // Waiting does not cure a bad certificate.
    if (this.#rounds() > 0 && (pause >= left || trustsNone)) {
      throw this.overQuota() ?? new UnavailableError(`the lock service is unavailable: ${cause.message}`, cause);
    }
    await sleep(clock, pause, this.#signal);
  }

  #rounds(): number {
    return Math.floor(this.#failures / this.#replicas.count);
  }
}

/** The pause is random, so that clients that failed together do not return together. */
export function backoff(rounds: number): number {
  return 0.025 * 2 ** Math.min(rounds, 5) * (1 + Math.random());
}

/** The least time between two requests that a replica should have held back, and answered at once instead. */
export function pollGap(): number {
  return backoff(3);
}

/** Repeats an attempt until it gets a definite answer. */
export async function retry<T>(replicas: Replicas, signal: Signal, send: (attempt: Attempt) => Promise<T>): Promise<T> {
  const retrier = new Retrier(replicas, signal);
  for (;;) {
    try {
      return await send(retrier.attempt());
    } catch (error) {
      if (!(error instanceof UnavailableError)) throw error;
      await retrier.failed(error);
    }
  }
}
