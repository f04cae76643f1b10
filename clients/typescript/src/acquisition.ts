// The requests that take one lock. A long wait is cut into slices, and each slice is one request.
// All have the same Idempotency-Key, which gives them one place in the queue and at most one grant.
//
// A request that waits takes a descriptor. So only a bounded number of waiters for the same thing
// are in the service's queue, and the rest line up here. If the process still has too many, a waiter
// polls: it comes back every few seconds, with a request that keeps its place but does not wait.

import { randomUUID } from "node:crypto";

import { asFailure, BlockedError, HeldError, RevokedError, SilenceError, UnavailableError, ZklockError } from "./errors.js";
import { type Leave, POLL_INTERVAL, type Ticket } from "./gate.js";
import { stringifiable } from "./json.js";
import type { Grant } from "./models.js";
import type { Attempt, Replicas } from "./replicas.js";
import { pollGap, Retrier } from "./retry.js";
import { drop, tryBriefly } from "./routes.js";
import { type Signal, sleep } from "./signals.js";
import type { Terms } from "./terms.js";
import type { Request } from "./transport.js";

/** How long the service keeps our place between two requests, and so how long a dead waiter holds others up. */
const KEEP_PLACE = 10;
/** A thousandth of a wait is deducted from the lease. After 240 TTLs that is nearly a quarter of it. */
const MAX_SLICE_IN_TTLS = 240;
/** A request that fails after this long was waiting. One that fails sooner may never have begun to. */
const MIN_INTERRUPTED_WAIT = 1;

/** Takes a lock. If it rejects, it has given up its place, and any grant that was on its way. */
export async function takeLock(replicas: Replicas, terms: Terms, signal: Signal): Promise<Grant> {
  const waitEnds = replicas.clock.now() + terms.wait;
  const { name, shared, maxHolders, also, or, priority } = terms;
  const key = JSON.stringify([replicas.settings.urls, name, shared, maxHolders, also, or, priority]);
  return replicas.transport.alike.pass(key, terms.wait, signal, () => ask(replicas, terms, waitEnds, signal));
}

async function ask(replicas: Replicas, terms: Terms, waitEnds: number, signal: Signal): Promise<Grant> {
  const ticket = terms.wait > 0 ? replicas.transport.waits.join() : undefined;
  const acquisition = new Acquisition(replicas, terms, ticket, signal);
  try {
    return await acquisition.run(waitEnds);
  } catch (error) {
    await acquisition.cleanUp();
    throw error;
  } finally {
    ticket?.leave();
  }
}

/** Tells whether a refusal is one that a wait may outlast. */
function isShut(outcome: Grant | ZklockError): boolean {
  return outcome instanceof HeldError || outcome instanceof BlockedError;
}

class Acquisition {
  readonly #replicas: Replicas;
  readonly #terms: Terms;
  /** Once this is admitted, our requests may wait. */
  readonly #ticket: Ticket | undefined;
  readonly #signal: Signal;

  #key = randomUUID();
  /** Whether the service may be keeping a place for the key. */
  #mayHavePlace = false;
  /** Whether a request that kept no place may have been granted without our hearing of it. */
  #mayHaveGrant = false;
  /** Each name's latest grant that came too late to use. */
  readonly #dropped = new Map<string, Grant>();

  constructor(replicas: Replicas, terms: Terms, ticket: Ticket | undefined, signal: Signal) {
    this.#replicas = replicas;
    this.#terms = terms;
    this.#ticket = ticket;
    this.#signal = signal;
  }

  /** Makes attempts until it has a grant that the caller can use, or a reason to stop. */
  async run(waitEnds: number): Promise<Grant> {
    const { clock } = this.#replicas;
    const waitLeft = (): number => Math.max(0, waitEnds - clock.now());
    const retrier = new Retrier(this.#replicas, this.#signal);
    for (;;) {
      const leavePolls = await this.#awaitTurnToAsk(waitLeft);
      const sent = clock.now();
      const left = waitLeft();
      let outcome = await this.#attempt(retrier.attempt(), left).finally(leavePolls);
      // When the wait is over, it takes one more request to give up the place.
      const mustAskAgain = waitLeft() > 0 || this.#mayHavePlace;
      const wasWaiting = left > 0 && clock.now() - sent >= MIN_INTERRUPTED_WAIT;

      if (!(outcome instanceof ZklockError)) {
        outcome = this.#skipDropped(outcome);
        if (!this.#signal?.aborted && outcome.remainingSeconds() > this.#terms.stopMargin) return outcome;
        this.#dropped.set(outcome.name, outcome);
        await drop(this.#replicas, this.#terms, outcome);
        this.#startAfresh();
        outcome = new UnavailableError("the grant arrived too late to use; try a longer TTL");
      } else if (outcome instanceof RevokedError) {
        this.#startAfresh(); // The key's grant was revoked before its answer reached us.
      } else if (isShut(outcome) && mustAskAgain) {
        // The next request follows at once, unless this one was refused without a wait.
        await sleep(clock, Math.min(waitLeft(), sent + pollGap() - clock.now()), this.#signal);
        retrier.reset();
        continue;
      } else if (isShut(outcome) && this.#terms.wait > 0) {
        throw retrier.overQuota() ?? outcome; // After a refusal for a quota, the wait was not spent in the queue.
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
   * the place, and is the only way to learn the name and token of a grant whose answer we hung up on.
   */
  async cleanUp(): Promise<void> {
    const hungUpOnGrant = this.#mayHaveGrant && this.#signal?.aborted;
    if (!this.#mayHavePlace && !hungUpOnGrant) return;
    const { current, count, settings } = this.#replicas;
    await tryBriefly(this.#replicas, async (signal) => {
      // The extra attempt is for a single URL that has several replicas behind it.
      for (let tried = 0; tried <= count; tried++) {
        const attempt = { replica: (current + tried) % count, timeout: settings.attemptTimeout, signal };
        const outcome = await this.#send(attempt, 0, 0);
        if (!(outcome instanceof ZklockError)) return drop(this.#replicas, this.#terms, outcome);
        if (isShut(outcome)) return;
      }
    });
  }

  /** Keeps a grant that was dropped from hiding how the last real hold ended. */
  #skipDropped(grant: Grant): Grant {
    const dropped = this.#dropped.get(grant.name);
    return dropped && grant.previous?.token === dropped.token ? stringifiable({ ...grant, previous: dropped.previous }) : grant;
  }

  /** The service has neither a place nor a grant for a new key. */
  #startAfresh(): void {
    this.#key = randomUUID();
    this.#mayHavePlace = false;
    this.#mayHaveGrant = false;
  }

  /** Returns when the next request is due. If that is a poll, the result is to be called after it. */
  async #awaitTurnToAsk(waitLeft: () => number): Promise<Leave | undefined> {
    // Nothing holds the first request up, since the lock may be free.
    if (!this.#mayHavePlace) return undefined;
    await this.#ticket?.wait(Math.min(POLL_INTERVAL, waitLeft()), this.#signal);
    return this.#ticket?.admitted ? undefined : this.#replicas.transport.polls.enterWithin(waitLeft(), this.#signal);
  }

  /** Waits for one slice of the time that is left. If none is, it only asks, which gives up the place. */
  async #attempt(attempt: Attempt, left: number): Promise<Grant | ZklockError> {
    if (left > 0) {
      const wait = Math.min(left, this.#replicas.settings.waitSlice, this.#terms.ttl * MAX_SLICE_IN_TTLS);
      const outcome = await this.#send(attempt, this.#ticket?.admitted ? wait : 0, KEEP_PLACE);
      if (isShut(outcome) || outcome instanceof UnavailableError) this.#mayHavePlace = true;
      return outcome;
    }
    const outcome = await this.#send(attempt, 0, 0);
    this.#mayHavePlace = false;
    if (outcome instanceof UnavailableError) this.#mayHaveGrant = true;
    return outcome;
  }

  /** Makes one request. One that the caller's signal cuts has an unknown outcome, like any other that is cut. */
  async #send(attempt: Attempt, wait: number, keepPlace: number): Promise<Grant | ZklockError> {
    const body = this.#terms.body(wait, keepPlace);
    const request: Request = { purpose: "acquire", method: "PUT", target: this.#terms.path, body, idempotencyKey: this.#key, wait };
    try {
      return await this.#replicas.readGrant(request, attempt);
    } catch (error) {
      return attempt.signal?.aborted ? new UnavailableError("the request was aborted") : asFailure(error);
    }
  }
}
