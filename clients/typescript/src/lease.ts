// A held lock, as its holder uses it.

import { seconds } from "./checks.js";
import { type Ending, endingIn, endOf, shorten } from "./endings.js";
import { asFailure, LeaseLostError, LOSSES, NotHolderError, type ZklockError } from "./errors.js";
import { stringifiable } from "./json.js";
import { releaseAndKeep } from "./keep.js";
import type { Keeper } from "./keeper.js";
import type { Grant, RecordedHold } from "./models.js";
import { renew, renewal } from "./renewals.js";
import type { Renewer } from "./renewer.js";
import { discard, release } from "./routes.js";
import { either, type Signal } from "./signals.js";
import type { Terms } from "./terms.js";

/**
 * A held lock. It is renewed in the background, and keeps the process running, until it is
 * released or lost. Its members work when they are destructured.
 */
export interface Lease extends AsyncDisposable {
  /** The name that was granted, which with `or` may be any. */
  readonly name: string;
  /** The fencing token. */
  readonly token: bigint;
  /** In a semaphore, a number from 0 that no other live holder has. */
  readonly slot: number | undefined;
  /** For an exclusive hold with history, the lock's last recorded hold, if it has one. */
  readonly previous: RecordedHold | undefined;
  /** Fires when the work must stop. Its reason is a LeaseLostError, or that of the signal given to `hold`. */
  readonly signal: AbortSignal;
  /** The latest grant or renewal that counted. */
  readonly grant: Grant;
  /**
   * Throws the signal's reason if the work must stop. It reads the clock, so unlike the signal
   * alone it is right just after the event loop was blocked or the process was frozen.
   */
  readonly check: () => void;
  /** Raises the TTL, and does nothing if it is that long already. The stop margin stays. */
  readonly lengthen: (ttlSeconds: number) => Promise<void>;
  /**
   * Stops renewing and frees the lock. Call it after the work has stopped, also after a loss.
   * It rejects with LeaseLostError if the lock was not safely held until now. Further calls end
   * as the first did. With `keepSeconds`, it also rejects if the lock could not be kept.
   *
   * Give `end: "failed"` unless the work finished. A lost lease is never recorded as "released".
   * The reason is cut to 255 bytes.
   */
  readonly release: (ending?: Ending) => Promise<void>;
  /**
   * Releases at the end of `await using`. It throws only LeaseLostError, and not even that if
   * `check` has thrown it, because the language would wrap the two in a SuppressedError.
   *
   * It cannot see whether the block threw. So with `history`, `blockOn` or `keepSeconds` it says
   * "failed" unless the block has called `release`, as a transaction is rolled back unless committed.
   */
  [Symbol.asyncDispose](): Promise<void>;
}

const UNCONFIRMED: Ending = { end: "failed", reason: "the lease was disposed of without a call of release" };

/** A lease, with what only the client may do to it. */
export interface Holding {
  readonly lease: Lease;
  readonly keeper: Keeper;
  /** Releases, and returns a loss or a failure to keep the lock. No other matters: the work is done, and the lease expires. */
  readonly finish: (ending: Ending) => Promise<ZklockError | undefined>;
}

/** Starts to renew a grant. `interrupt` fires the lease's signal, but the renewals go on while the work winds down. */
export function startHolding(renewer: Renewer, terms: Terms, grant: Grant, interrupt?: Signal): Holding {
  const { replicas } = renewer;
  const { name, token, slot, previous } = grant;
  const keeper = renewer.add(terms, grant);
  const signal = interrupt ? either(keeper.signal, interrupt) : keeper.signal;
  const endMatters = grant.history || terms.keep > 0;
  let released: Promise<void> | undefined;
  let triedToKeep = false;
  let checkHasThrownLoss = false;

  function check(): void {
    const loss = keeper.loss();
    checkHasThrownLoss ||= loss !== undefined;
    signal.throwIfAborted();
  }

  async function lengthen(ttlSeconds: number): Promise<void> {
    check();
    if (seconds("ttlSeconds", ttlSeconds) <= keeper.grant.ttlSeconds) return;
    try {
      keeper.record(await renew(replicas, renewal(name, token, ttlSeconds), signal));
    } catch (error) {
      if (!(error instanceof NotHolderError)) throw error;
      keeper.record(error);
    }
    check();
  }

  async function releaseOnce(ending: Ending): Promise<void> {
    const loss = keeper.loss();
    keeper.end("released");
    if (loss) {
      // The work was told to stop, so it may have returned unfinished.
      if (ending.end === "released") ending = { end: "failed", reason: `the lease was lost: ${LOSSES[loss.reason]}` };
      // After these two, much of the lease may be left, so its release is worth the usual retries.
      if (["revoked", "max_hold"].includes(loss.reason)) await release(replicas, name, token, ending).catch(asFailure);
      if (loss.reason === "not_renewed") await discard(replicas, name, token, ending);
      throw loss;
    }
    const keepLeft = keeper.grantedAt + terms.keep - replicas.clock.now();
    triedToKeep = ending.end === "released" && keepLeft > 0;
    try {
      await (triedToKeep ? releaseAndKeep(replicas, keeper.grant, ending, keepLeft) : release(replicas, name, token, ending));
    } catch (error) {
      if (!(error instanceof NotHolderError)) throw error;
      // A lease that ran out during the release still covered the work.
      if (triedToKeep || keeper.grant.remainingSeconds() > 0) throw new LeaseLostError(name, "not_holder", error);
    }
  }

  async function finish(ending: Ending): Promise<ZklockError | undefined> {
    const failure = await lease.release(ending).catch(asFailure);
    return failure && (triedToKeep || failure instanceof LeaseLostError) ? failure : undefined;
  }

  const lease: Lease = {
    name,
    token,
    slot,
    previous,
    signal,
    get grant() {
      return keeper.grant;
    },
    check,
    lengthen,
    async release(given) {
      const ending = endingIn(given, endMatters);
      const checked = { end: endOf(ending), reason: shorten(ending.reason ?? "") };
      return (released ??= releaseOnce(checked));
    },
    async [Symbol.asyncDispose]() {
      const failure = await finish(endMatters ? UNCONFIRMED : {});
      if (failure instanceof LeaseLostError && !checkHasThrownLoss) throw failure;
    },
  };
  return { lease: stringifiable(lease), keeper, finish };
}
