// The times of one lease: when to renew it, and when its work must stop. It does no I/O.

import type { Clock } from "./clock.js";
import { LeaseLostError, type LossReason, NotHolderError, RevokedError, type ZklockError } from "./errors.js";
import { type Grant, safeTtl } from "./models.js";
import type { Terms } from "./terms.js";

/** This keeps `rideOutSeconds` from asking for more than a renewal a second. */
const MIN_SPARE = 2;

export class Keeper {
  /** The latest grant or renewal that counted. It never changes once the lease has ended. */
  grant: Grant;
  /** The reason to give if the lease runs out. */
  failure: ZklockError | undefined;
  readonly grantedAt: number;
  readonly maxHoldEnds: number;

  /** When the lease is to be renewed. */
  dueAt = 0;
  /** From when it is renewed along with another that is due. */
  halfDueAt = 0;
  /** The longest time between two attempts of one renewal. */
  spacing = 0;
  /** When the work must stop, unless a renewal comes first. */
  stopAt = 0;

  readonly #clock: Clock;
  readonly #terms: Terms;
  readonly #onChange: (keeper: Keeper) => void;
  readonly #ended = new AbortController();
  #loss: LeaseLostError | undefined;

  /** `onChange` hears when the lease has been renewed, or has ended. */
  constructor(clock: Clock, terms: Terms, grant: Grant, onChange: (keeper: Keeper) => void) {
    this.#clock = clock;
    this.#terms = terms;
    this.#onChange = onChange;
    this.grant = grant;
    this.grantedAt = clock.now();
    this.maxHoldEnds = this.grantedAt + terms.maxHold;
    this.#setTimes();
  }

  /** Fires with a LeaseLostError when the work must stop. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  get hasEnded(): boolean {
    return this.#loss !== undefined;
  }

  /** Returns why the work must stop, if it must. It reads the clock, so it is right after a pause. */
  loss(now: number = this.#clock.now()): LeaseLostError | undefined {
    if (now < this.stopAt) return this.#loss;
    if (this.stopAt === this.maxHoldEnds) this.end("max_hold");
    else this.end("not_renewed", this.failure);
    return this.#loss;
  }

  /** Stops the renewals. Only the first reason counts. */
  end(reason: LossReason, cause?: ZklockError): void {
    if (this.#loss) return;
    this.#loss = new LeaseLostError(this.grant.name, reason, cause);
    this.#onChange(this);
    this.#ended.abort(this.#loss);
  }

  /** Applies a definite answer to a renewal. */
  record(answer: Grant | NotHolderError): void {
    if (answer instanceof NotHolderError) {
      this.end(answer instanceof RevokedError ? "revoked" : "not_holder", answer);
      return;
    }
    // A late renewal does not count, nor does one that the answer to a lengthening has overtaken.
    if (this.loss() || answer.ttlSeconds < this.grant.ttlSeconds) return;
    this.grant = answer;
    this.failure = undefined;
    this.#setTimes();
    this.#onChange(this);
  }

  #setTimes(): void {
    const { ttlSeconds: ttl, renewAfterSeconds: advised } = this.grant;
    const { stopMargin, rideOut } = this.#terms;
    const deadline = this.#clock.now() + this.grant.remainingSeconds();
    const workingTime = ttl - stopMargin;
    // With a wide stop margin, we renew earlier than the service advises, to leave time to fail over.
    let interval = Math.max(Math.min(advised, (workingTime * 3) / 8), ttl / 10);
    this.spacing = workingTime / 8;

    // At worst an outage begins as a renewal is sent, and ends just after an attempt. The last
    // quarter of the spare time is for the answer to the next attempt.
    const spare = safeTtl(ttl) - stopMargin - rideOut;
    if (rideOut > 0 && spare >= MIN_SPARE) {
      interval = Math.min(interval, spare / 2);
      this.spacing = Math.min(this.spacing, spare / 4);
    }

    const began = deadline - safeTtl(ttl);
    this.dueAt = began + interval;
    this.halfDueAt = began + interval / 2;
    this.stopAt = Math.min(deadline - stopMargin, this.maxHoldEnds);
  }
}
