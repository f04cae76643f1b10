// The requests that take one lock. A long wait is cut into slices, and each slice is one request.
// All have the same Idempotency-Key, which gives them one place in the queue and at most one grant.

import { randomUUID } from "node:crypto";

import { now } from "./clock.js";
import {
  asFailure,
  HeldError,
  RevokedError,
  SilenceError,
  UnavailableError,
  UnsupportedError,
  ZklockError,
} from "./errors.js";
import { type Grant, parseState, safeTtl } from "./models.js";
import type { Attempt, Replicas } from "./replicas.js";
import { pollGap, Retrier } from "./retry.js";
import { discard, tryBriefly } from "./routes.js";
import { DEFAULT_SLICE, MAX_WAIT } from "./settings.js";
import { type Signal, sleep } from "./signals.js";
import type { Terms } from "./terms.js";

/** How long the service keeps our place between two requests, and so how long a dead waiter holds others up. */
const KEEP_PLACE = 10;
/** How often we look in the queue for a request that waits longer than the default slice. */
const QUEUE_CHECK_INTERVAL = 20;
/** A thousandth of a wait is deducted from the lease. After 240 TTLs that is nearly a quarter of it. */
const MAX_SLICE_IN_TTLS = 240;
/** A request that fails after this long was waiting. One that fails sooner may never have begun to. */
const MIN_INTERRUPTED_WAIT = 1;

/** Takes a lock. If it rejects, it has given up its place, and any grant that was on its way. */
export async function takeLock(replicas: Replicas, terms: Terms, signal: Signal): Promise<Grant> {
  signal?.throwIfAborted();
  const acquisition = new Acquisition(replicas, terms, signal);
  try {
    return await acquisition.run();
  } catch (error) {
    await acquisition.cleanUp();
    throw error;
  }
}

class Acquisition {
  readonly #replicas: Replicas;
  readonly #terms: Terms;
  readonly #signal: Signal;

  #key = randomUUID();
  /** Whether the service may be keeping a place for the key. */
  #mayHavePlace = false;
  /** When we first sent a request that kept no place, and that may have been granted without our hearing of it. */
  #unseenGrantSince: number | undefined;

  constructor(replicas: Replicas, terms: Terms, signal: Signal) {
    this.#replicas = replicas;
    this.#terms = terms;
    this.#signal = signal;
  }

  /** Makes attempts until it has a grant that the caller can use, or a reason to stop. */
  async run(): Promise<Grant> {
    const waitEnds = now() + this.#terms.wait;
    const waitLeft = (): number => Math.max(0, waitEnds - now());
    const retrier = new Retrier(this.#replicas, this.#signal);
    for (;;) {
      const sent = now();
      const left = waitLeft();
      let outcome = await this.#attempt(retrier.attempt(), left);
      // When the wait is over, it takes one more request to give up the place.
      const mustAskAgain = waitLeft() > 0 || this.#mayHavePlace;
      const wasWaiting = left > 0 && now() - sent >= MIN_INTERRUPTED_WAIT;

      if (!(outcome instanceof ZklockError)) {
        if (!this.#signal?.aborted && this.#isUsable(outcome)) return outcome;
        await discard(this.#replicas, this.#terms.name, outcome.token);
        this.#startAfresh();
        outcome = new UnavailableError("the grant arrived too late to use; try a longer TTL");
      } else if (outcome instanceof RevokedError) {
        this.#startAfresh(); // The key's grant was revoked before its answer reached us.
      } else if (outcome instanceof HeldError && mustAskAgain) {
        // The next request follows at once, unless this one was refused without a wait.
        await sleep(Math.min(waitLeft(), sent + pollGap() - now()), this.#signal);
        retrier.reset();
        continue;
      } else if (!(outcome instanceof UnavailableError)) {
        throw outcome;
      } else if (wasWaiting && !(outcome instanceof SilenceError)) {
        // Something cut the wait, such as a proxy's timeout. That is no sign of an outage, and our
        // turn may have come, so the pauses must not grow.
        retrier.reset();
      }
      await retrier.failed(outcome, waitLeft());
    }
  }

  /**
   * Follows a failure with one more request, which neither waits nor keeps its place. That removes
   * the place, and is the only way to learn the token of a grant whose answer we hung up on.
   */
  async cleanUp(): Promise<void> {
    const mayHaveGrant = this.#unseenGrantSince !== undefined && this.#signal?.aborted;
    if (!this.#mayHavePlace && !mayHaveGrant) return;
    const { current, count, settings } = this.#replicas;
    await tryBriefly(this.#replicas, async (signal) => {
      // The extra attempt is for a single URL that has several replicas behind it.
      for (let tried = 0; tried <= count; tried++) {
        const attempt = { replica: (current + tried) % count, timeout: settings.attemptTimeout, signal };
        const outcome = await this.#send(attempt, 0, 0);
        if (!(outcome instanceof ZklockError)) return discard(this.#replicas, this.#terms.name, outcome.token);
        if (outcome instanceof HeldError) return;
      }
    });
  }

  /** The service has neither a place nor a grant for a new key. */
  #startAfresh(): void {
    this.#key = randomUUID();
    this.#mayHavePlace = false;
    this.#unseenGrantSince = undefined;
  }

  /** Waits for one slice of the time that is left. If none is, it only asks, which gives up the place. */
  async #attempt(attempt: Attempt, left: number): Promise<Grant | ZklockError> {
    if (left > 0) {
      const outcome = await this.#send(attempt, this.#slice(left, DEFAULT_SLICE), KEEP_PLACE);
      if (outcome instanceof HeldError || outcome instanceof UnavailableError) this.#mayHavePlace = true;
      if (!(outcome instanceof UnsupportedError)) return outcome;
    }
    // Either the wait is over, or the replica is too old to keep places. Such a replica puts each
    // request at the end of the queue, so it gets the longest slices.
    const sent = now();
    const outcome = await this.#send(attempt, this.#slice(left, MAX_WAIT), 0);
    const mayFollowGrant = outcome instanceof ZklockError ? outcome instanceof UnavailableError : outcome.replayed;
    if (mayFollowGrant) this.#unseenGrantSince ??= sent;
    this.#mayHavePlace &&= outcome instanceof UnsupportedError;
    return outcome;
  }

  #slice(left: number, byDefault: number): number {
    return Math.min(left, this.#replicas.settings.waitSlice || byDefault, this.#terms.ttl * MAX_SLICE_IN_TTLS);
  }

  /** Makes one request. One that the caller's signal cuts has an unknown outcome, like any other that is cut. */
  async #send(attempt: Attempt, wait: number, keepPlace: number): Promise<Grant | ZklockError> {
    const body = this.#terms.body(wait, keepPlace);
    const request = { method: "PUT", target: this.#terms.path, body, idempotencyKey: this.#key, wait } as const;
    const checkQueue = (ended: AbortSignal): Promise<void> => this.#checkQueue({ ...attempt, signal: ended });
    const monitor = wait > DEFAULT_SLICE ? checkQueue : undefined;
    try {
      return await this.#replicas.readGrant(request, { ...attempt, monitor });
    } catch (error) {
      return attempt.signal?.aborted ? new UnavailableError("the request was aborted") : asFailure(error);
    }
  }

  /**
   * Rejects when our request is no longer in the lock's queue. That happens when its replica
   * freezes and loses its ZooKeeper session. It takes two absences in a row, because after one the
   * grant may simply be on its way.
   */
  async #checkQueue(attempt: Attempt): Promise<void> {
    const request = { method: "GET", target: this.#terms.path } as const;
    for (let absences = 0; absences < 2; ) {
      await sleep(QUEUE_CHECK_INTERVAL, attempt.signal);
      const state = await this.#replicas.read(request, attempt, parseState).catch(() => undefined);
      if (!state || state.waiterCount > state.waiters.length) continue; // We need the whole queue to tell.
      absences = state.waiters.some(({ owner }) => owner === this.#terms.owner) ? 0 : absences + 1;
    }
    throw this.#replicas.silence(attempt.replica);
  }

  /**
   * Reports whether a grant leaves time to work.
   *
   * A replay of an older replica's grant is safe only if it arrives before the earliest deadline
   * that the first grant can have had. Older replicas refuse to keep places, so only a request that
   * kept none can have been granted by one.
   */
  #isUsable(grant: Grant): boolean {
    const mayHaveExpired = now() - (this.#unseenGrantSince ?? Infinity) >= safeTtl(grant.ttlSeconds);
    return !(grant.replayed && mayHaveExpired) && grant.remainingSeconds() > this.#terms.stopMargin;
  }
}
