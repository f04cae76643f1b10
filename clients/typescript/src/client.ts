// The client's public calls.

import { types } from "node:util";

import { takeLock } from "./acquisition.js";
import { checkKeys } from "./checks.js";
import { realClock } from "./clock.js";
import { refuseDeadlock, runInside } from "./context.js";
import { failedWith, type KeptEnding } from "./endings.js";
import { InvalidError, LeaseLostError } from "./errors.js";
import { KeepCheck } from "./keep.js";
import { type Holding, type Lease, startHolding } from "./lease.js";
import type { Grant, HistoryPage, Holder, State, Token, Usage } from "./models.js";
import { HttpTransport } from "./net/http.js";
import { type LeaseId, renew, type Renewal, renewal, renewMany } from "./renewals.js";
import { Renewer } from "./renewer.js";
import { Replicas } from "./replicas.js";
import * as routes from "./routes.js";
import { type Config, readSettings } from "./settings.js";
import type { Signal } from "./signals.js";
import { GRANT_OPTIONS, type GrantOptions, type Options, Terms } from "./terms.js";

/** Every call takes a signal, and rejects with its reason when it fires. */
export interface CallOptions {
  signal?: AbortSignal | undefined;
}

interface ReasonOptions extends CallOptions {
  /** Up to 255 bytes for the audit line and the history. */
  reason?: string | undefined;
}

interface RenewOptions extends CallOptions {
  /** A longer TTL, which later renewals keep. */
  ttlSeconds?: number | undefined;
}

interface ListOptions extends CallOptions {
  /** Whether to yield only the blocked locks. */
  blocked?: boolean | undefined;
}

type Work<T> = (lease: Lease) => T | PromiseLike<T>;
/** The work of `wrap`, which gets the wrapper's `this` and arguments. */
type Job<This, Args extends unknown[], T> = (this: This, ...args: Args) => T | PromiseLike<T>;

/** Keeps a type from being inferred here, as NoInfer does from TypeScript 5.4 on. */
type Given<T> = [T][T extends unknown ? 0 : never];

/** Talks to the replicas of one service. One client serves any number of calls, and needs no closing. */
export class Client {
  readonly #renewer: Renewer;
  readonly #replicas: Replicas;
  readonly #keepCheck: KeepCheck;

  /** Checks the settings. It does not contact the service. */
  constructor(config?: Config);
  /** @internal The test double brings its own renewer, with the replicas beneath it. */
  constructor(renewer: Renewer);
  constructor(from: Config | Renewer = {}) {
    this.#renewer = from instanceof Renewer ? from : new Renewer(replicasOf(from));
    this.#replicas = this.#renewer.replicas;
    this.#keepCheck = new KeepCheck(this.#replicas);
  }

  /**
   * Runs work under a lock, releases after the work has ended, and returns its result. Work that
   * throws, or that was told to stop, releases with `end: "failed"`.
   *
   * It rejects with LeaseLostError if the lock was not safely held throughout, whatever the work
   * returned or threw. The work's writes may all have succeeded, so look before repeating them.
   * A release that cannot reach the service is not an error, because the lease expires,
   * unless it was to keep the lock.
   */
  hold<T>(name: string, work: Work<T>): Promise<T>;
  hold<T>(name: string, options: Options, work: Work<T>): Promise<T>;
  async hold<T>(name: string, second: Options | Work<T>, third?: Work<T>): Promise<T> {
    const [options, work] = optionsAndWork(second, third);
    const { lease, keeper, finish } = await this.#take(new Terms(name, options), options.signal, options.signal);

    let result: T;
    try {
      result = await runInside({ urls: this.#replicas.settings.urls, lease, keeper }, () => work(lease));
      if (types.isGeneratorObject(result)) throw generatorRefusal();
    } catch (error) {
      const failure = await finish(failedWith(error));
      if (!(failure instanceof LeaseLostError)) throw error;
      if (failure !== error) failure.suppressed = error;
      throw failure;
    }
    // Work that is told to stop may return half way.
    const failure = await finish(options.signal?.aborted ? failedWith(options.signal.reason) : {});
    if (failure) throw failure;
    return result;
  }

  /**
   * Returns a function that runs the work as `hold` does. Each call's arguments go to `nameOf`, to
   * `options` if that is a function, and to the work, which finds its lease with `currentLease`.
   */
  wrap<This, Args extends unknown[], T>(
    nameOf: (...args: Given<Args>) => string,
    work: Job<This, Args, T>,
  ): (this: This, ...args: Args) => Promise<T>;
  wrap<This, Args extends unknown[], T>(
    nameOf: (...args: Given<Args>) => string,
    options: Options | ((...args: Given<Args>) => Options),
    work: Job<This, Args, T>,
  ): (this: This, ...args: Args) => Promise<T>;
  wrap<This, Args extends unknown[], T>(
    nameOf: (...args: Args) => string,
    second: Options | ((...args: Args) => Options) | Job<This, Args, T>,
    third?: Job<This, Args, T>,
  ): (this: This, ...args: Args) => Promise<T> {
    // A string such as "account/{id}" would be one lock for all the calls.
    if (typeof nameOf !== "function") throw new InvalidError("give wrap a function that makes the name, like (id) => `account/${id}`");
    const work = checkWork(third ?? (second as Job<This, Args, T>));
    const options = third === undefined ? {} : (second as Options | ((...args: Args) => Options));
    const hold = this.hold.bind(this);
    return async function (...args) {
      return hold(nameOf(...args), typeof options === "function" ? options(...args) : options, () => work.apply(this, args));
    };
  }

  /** Takes a lock, and renews it until it is released. The signal bounds the acquisition alone. */
  async acquire(name: string, options: Options = {}): Promise<Lease> {
    const { lease } = await this.#take(new Terms(name, options), options.signal);
    return lease;
  }

  /** Takes a lock, and leaves renewing and releasing it, by the grant's name, to the caller. */
  async grant(name: string, options: GrantOptions = {}): Promise<Grant> {
    checkKeys("option", options, GRANT_OPTIONS);
    const terms = new Terms(name, options);
    refuseDeadlock(this.#replicas.settings.urls, terms);
    return takeLock(this.#replicas, terms, options.signal);
  }

  /** Restarts a lease from `grant`. The renewal counts only if the previous lease has time left when it arrives. */
  async renew(name: string, token: Token, options: RenewOptions = {}): Promise<Grant> {
    checkKeys("option", options, ["ttlSeconds", "signal"]);
    return renew(this.#replicas, renewal(name, token, options.ttlSeconds), options.signal);
  }

  /**
   * Restarts up to 1,000 leases from `grant` in one request, and returns their results in order.
   * It retries only while no lease has a definite result, so send again those with an UnavailableError.
   */
  async renewMany(leases: readonly LeaseId[], options: CallOptions = {}): Promise<Renewal[]> {
    checkKeys("option", options, ["signal"]);
    return renewMany(this.#replicas, leases, options.signal);
  }

  /** Ends a lease. It rejects with NotHolderError if that had ended, unless its own retry may be why. */
  async release(name: string, token: Token, options: KeptEnding & CallOptions = {}): Promise<void> {
    checkKeys("option", options, ["end", "reason", "keepSeconds", "signal"]);
    return routes.release(this.#replicas, name, token, options, options.signal);
  }

  /** Opens the lock that this token's hold left blocked. It rejects with NotHolderError if the token blocks nothing. */
  async clear(name: string, token: Token, options: ReasonOptions = {}): Promise<void> {
    checkKeys("option", options, ["reason", "signal"]);
    return routes.clear(this.#replicas, name, token, options.reason ?? "", options.signal);
  }

  /** Stops a lease's renewals. The lock passes on when its holder releases or it ends, so holders never overlap. */
  async revoke(name: string, token: Token, options: ReasonOptions = {}): Promise<Holder> {
    checkKeys("option", options, ["reason", "signal"]);
    return routes.revoke(this.#replicas, name, token, options.reason ?? "", options.signal);
  }

  /** Returns a lock's state. A name that was never used is free. */
  async inspect(name: string, options: CallOptions = {}): Promise<State> {
    checkKeys("option", options, ["signal"]);
    return routes.inspect(this.#replicas, name, options.signal);
  }

  /** Returns a lock's recorded holds, newest first. Only the last page has fewer than `limit`. */
  async history(name: string, options: routes.HistoryQuery & CallOptions = {}): Promise<HistoryPage> {
    checkKeys("option", options, ["limit", "cursor", "at", "signal"]);
    return routes.history(this.#replicas, name, options, options.signal);
  }

  /** Returns what this key's principal uses of the service or, for an admin, what each does. */
  async usage(options: CallOptions = {}): Promise<Usage> {
    checkKeys("option", options, ["signal"]);
    return routes.usage(this.#replicas, options.signal);
  }

  /** Yields the locks in use whose names begin with the prefix, in name order. It is not one snapshot. */
  async *list(prefix = "", options: ListOptions = {}): AsyncGenerator<State, void> {
    checkKeys("option", options, ["blocked", "signal"]);
    let cursor = "";
    do {
      const page = await routes.page(this.#replicas, prefix, cursor, options.blocked ?? false, options.signal);
      yield* page.locks;
      cursor = page.nextCursor;
    } while (cursor);
  }

  /** Yields a lock's state now, and whenever a holder, waiter or block comes or goes. It may miss states in between. */
  async *watch(name: string, options: CallOptions = {}): AsyncGenerator<State, void> {
    let state = await this.inspect(name, options);
    for (;;) {
      yield state;
      state = await routes.changed(this.#replicas, name, state.version, options.signal);
    }
  }

  async #take(terms: Terms, signal: Signal, interrupt?: Signal): Promise<Holding> {
    signal?.throwIfAborted();
    refuseDeadlock(this.#replicas.settings.urls, terms);
    if (terms.keep > terms.ttl) await this.#keepCheck.run(terms, signal);
    return startHolding(this.#renewer, terms, await takeLock(this.#replicas, terms, signal), interrupt);
  }
}

function replicasOf(config: Config): Replicas {
  const settings = readSettings(config, process.env);
  return new Replicas(settings, new HttpTransport(settings, process.env), realClock);
}

function optionsAndWork<T>(second: Options | Work<T>, third: Work<T> | undefined): [Options, Work<T>] {
  if (typeof second !== "function") return [second, checkWork(third)];
  if (third !== undefined) throw new InvalidError("give the options before the work");
  return [{}, checkWork(second)];
}

function checkWork<F>(work: F | undefined): F {
  if (typeof work !== "function") throw new InvalidError("give a function to run, after any options; without one, use acquire");
  if (types.isGeneratorFunction(work)) throw generatorRefusal();
  return work;
}

function generatorRefusal(): InvalidError {
  return new InvalidError("a generator would run after the lock was released; iterate inside the work, or use acquire inside the generator");
}
