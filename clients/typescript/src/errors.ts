// The errors that the client throws.

import { inspect } from "node:util";

import type { Holder, RecordedHold } from "./models.js";

/** What the service said about a refusal. */
export type Problem = Pick<
  ZklockError,
  "status" | "code" | "detail" | "requestId" | "holders" | "revoked" | "retryAfterSeconds"
>;

/** The base of all the client's errors. The fields are the service's, and are empty if it gave none. */
export class ZklockError extends Error {
  readonly status: number | undefined;
  readonly code: string;
  readonly detail: string;
  readonly requestId: string;
  readonly holders: readonly Holder[];
  readonly revoked: boolean;
  readonly retryAfterSeconds: number;

  /** Given another error in place of a problem, it takes that error's fields, and has it as its cause. */
  constructor(message: string, problem: Partial<Problem> = {}) {
    super(message, problem instanceof Error ? { cause: problem } : {});
    this.name = new.target.name;
    this.status = problem.status;
    this.code = problem.code ?? "";
    this.detail = problem.detail ?? "";
    this.requestId = problem.requestId ?? "";
    this.holders = problem.holders ?? [];
    this.revoked = problem.revoked ?? false;
    this.retryAfterSeconds = problem.retryAfterSeconds ?? 0;
  }

  /** Adds the message, which JSON.stringify would leave out. */
  toJSON(): object {
    return Object.assign({ message: this.message }, this);
  }
}

/** Others had the lock until the wait ended. `holders` says who, and is empty between two holders. */
export class HeldError extends ZklockError {
  /** Why the lock is held, if its first holder said so in `metadata.reason`. */
  readonly reason: string = this.holders[0]?.metadata.reason ?? "";
}

/** The request was made inside a hold that excludes it, so it could only have waited for itself. */
export class DeadlockError extends HeldError {}

/**
 * The hold in `blockedBy` ended badly, and nobody cleared the lock before the wait ended. It is no
 * HeldError, so that a job that skips its turn on a busy lock does not skip for ever.
 */
export class BlockedError extends ZklockError {
  readonly blockedBy: RecordedHold;

  constructor(message: string, blockedBy: RecordedHold, problem?: Partial<Problem>) {
    super(message, problem);
    this.blockedBy = blockedBy;
  }
}

/** The token's lease has expired, or was released or revoked. From `clear`: the token blocks nothing. */
export class NotHolderError extends ZklockError {}

/** The token can no longer be renewed. Its lease is good until the deadline that it had. */
export class RevokedError extends NotHolderError {}

/** The API key is missing, unknown, or not allowed to do this. */
export class DeniedError extends ZklockError {}

/** The request or a setting is wrong, and repeating it will not help. */
export class InvalidError extends ZklockError {}

/** @deprecated It is never thrown. The refusal of an unknown parameter is a plain InvalidError. */
export class UnsupportedError extends InvalidError {}

/** No replica gave a usable answer in time. The operation may or may not have happened. */
export class UnavailableError extends ZklockError {}

/** The storage or the waiting slots that this principal may use ran out for as long as the call tried. */
export class OverQuotaError extends UnavailableError {}

export const LOSSES = {
  not_renewed: "it was not renewed in time",
  not_holder: "its token no longer holds the lock",
  revoked: "it was revoked",
  max_hold: "it reached its max_hold (maxHoldSeconds)",
  released: "this process has released it",
};

/**
 * Why work must stop. After "not_renewed", at most the stop margin is left. After "revoked" and
 * "max_hold", the lease is good until its deadline. After the other two, the lock is gone already.
 */
export type LossReason = keyof typeof LOSSES;

/** Work under the lock must stop. What it has written so far may well have succeeded. */
export class LeaseLostError extends ZklockError {
  readonly reason: LossReason;
  /** What the work threw, if `hold` rejects with this error in its place. */
  suppressed: unknown;

  constructor(lock: string, reason: LossReason, cause?: ZklockError) {
    const why = reason === "not_renewed" && cause ? `: ${cause.message}` : "";
    super(`the lease on ${JSON.stringify(lock)} is lost: ${LOSSES[reason]}${why}`, cause);
    this.reason = reason;
  }

  /** What the work threw may be anything, so JSON gets a description of it. */
  override toJSON(): object {
    return { ...super.toJSON(), suppressed: this.suppressed === undefined ? undefined : inspect(this.suppressed) };
  }
}

// These three say how a single attempt failed. Callers get a plain UnavailableError.

/** The replica did not answer in time. */
export class SilenceError extends UnavailableError {}

/** The request did not reach the replica. */
export class UnsentError extends UnavailableError {}

/** The replica's certificate could not be verified. */
export class UntrustedError extends UnsentError {}

/** Returns an error of ours as a value, and throws anything else, such as a signal's reason. */
export function asFailure(error: unknown): ZklockError {
  if (error instanceof ZklockError) return error;
  throw error;
}
