// The terms of an acquisition.

import { hostname } from "node:os";
import { inspect } from "node:util";

import { checkKeys, choice, count, flag, keepTime, lockPath, seconds, text, whole } from "./checks.js";
import { InvalidError } from "./errors.js";

const BLOCK_ON = ["expiry", "failure"] as const;

/** The options of `grant`. */
export interface GrantOptions {
  /** How long to queue. The default, 0, tries once, and Infinity waits for ever. */
  waitSeconds?: number | undefined;
  /** How long the lease lasts without a renewal, from 1 s to a week. The default is 10 s. */
  ttlSeconds?: number | undefined;
  /** Whether to hold the lock together with other shared holders. */
  shared?: boolean | undefined;
  /** Makes the lock a semaphore with at most so many holders. It implies `shared`. */
  maxHolders?: number | undefined;
  /** Up to 15 more names. All are granted with one token, or none is. It excludes `maxHolders`. */
  also?: readonly string[] | undefined;
  /**
   * Up to 63 other names, any of which will do. The first whose turn comes is granted, and the
   * lease's `name` says which. It excludes `also` and `maxHolders`.
   */
  or?: readonly string[] | undefined;
  /** From -100 to 100, and 0 by default. A higher one goes first, so a low one can wait for ever. */
  priority?: number | undefined;
  /** A label for people. The default is "host:pid". */
  owner?: string | undefined;
  /** Text that is shown to whoever inspects the lock. */
  metadata?: Readonly<Record<string, string>> | undefined;
  /**
   * The time that the work needs to stop: an unrenewed lease counts as lost this long before it
   * ends. The default is a fifth of the TTL, and the most is half.
   */
  stopMarginSeconds?: number | undefined;
  /** Whether to record this hold, and how it ends, in the lock's history. */
  history?: boolean | undefined;
  /**
   * Shuts the lock until somebody clears it, if the lease expires or, with "failure", also if the
   * work fails. It implies `history`, and is for exclusive holds.
   */
  blockOn?: (typeof BLOCK_ON)[number] | undefined;
  /** Ends the wait, and gives up the place in the queue. `hold` also passes it on to the work. */
  signal?: AbortSignal | undefined;
}

/** The options of `hold`, `wrap` and `acquire`. */
export interface Options extends GrantOptions {
  /** After work that succeeded, leaves the lock taken until this long after the grant, up to 7 days. */
  keepSeconds?: number | undefined;
  /** Tells the work to stop, and stops renewing, this long after the grant. */
  maxHoldSeconds?: number | undefined;
  /**
   * Renews often enough to survive an outage of this length, whenever it begins. It has no effect
   * unless 99% of the TTL is at least 2 s more than this and the stop margin together.
   */
  rideOutSeconds?: number | undefined;
}

export const GRANT_OPTIONS: readonly (keyof GrantOptions)[] = [
  "waitSeconds", "ttlSeconds", "shared", "maxHolders", "also", "or", "priority", "owner", "metadata",
  "stopMarginSeconds", "history", "blockOn", "signal",
];
const OPTIONS: readonly (keyof Options)[] = [...GRANT_OPTIONS, "keepSeconds", "maxHoldSeconds", "rideOutSeconds"];

/** A name and its Options, checked and with the defaults filled in. */
export class Terms {
  readonly name: string;
  readonly path: string;
  readonly wait: number;
  readonly ttl: number;
  readonly stopMargin: number;
  readonly keep: number;
  readonly maxHold: number;
  readonly rideOut: number;
  readonly blockOn: Options["blockOn"];
  readonly owner: string;
  readonly priority: number;
  readonly shared: boolean;
  readonly maxHolders: number | undefined;
  readonly also: readonly string[] | undefined;
  readonly or: readonly string[] | undefined;
  /** The parameters that all the requests share. */
  readonly #parameters: object;

  constructor(name: string, options: Options) {
    checkKeys("option", options, OPTIONS);
    this.name = name;
    this.path = lockPath(name);
    this.wait = options.waitSeconds === Infinity ? Infinity : seconds("waitSeconds", options.waitSeconds ?? 0);
    this.ttl = seconds("ttlSeconds", options.ttlSeconds ?? 10);
    this.stopMargin = seconds("stopMarginSeconds", options.stopMarginSeconds ?? this.ttl / 5);
    if (this.stopMargin > this.ttl / 2) {
      throw new InvalidError(
        `${this.stopMargin} s to stop leaves no time to renew a lease of ${this.ttl} s; ` +
          "give a stopMarginSeconds of at most half the TTL",
      );
    }
    this.keep = keepTime(options.keepSeconds ?? 0);
    this.maxHold = checkMaxHold(options.maxHoldSeconds ?? Infinity);
    this.rideOut = seconds("rideOutSeconds", options.rideOutSeconds ?? 0);
    this.blockOn = options.blockOn === undefined ? undefined : choice("blockOn", options.blockOn, BLOCK_ON);
    this.owner = text("the owner", options.owner ?? "") || `${hostname()}:${process.pid}`;
    this.maxHolders = options.maxHolders === undefined ? undefined : count("maxHolders", options.maxHolders);
    this.shared = flag("shared", options.shared ?? false) || this.maxHolders !== undefined;
    this.priority = whole("priority", options.priority ?? 0);
    this.also = checkNames("also", options.also ?? []);
    this.or = checkNames("or", options.or ?? []);
    this.#parameters = {
      ttl_seconds: this.ttl,
      mode: this.shared ? "shared" : "exclusive",
      owner: this.owner,
      metadata: checkMetadata(options.metadata ?? {}),
      max_holders: this.maxHolders,
      also: this.also,
      or: this.or,
      priority: this.priority || undefined,
      history: options.history === undefined ? undefined : flag("history", options.history),
      block_on: this.blockOn,
    };
  }

  body(wait: number, keepPlace: number): string {
    return JSON.stringify({
      ...this.#parameters,
      wait_seconds: Math.ceil(wait * 1000) / 1000,
      keep_place_seconds: keepPlace || undefined,
    });
  }
}

function checkMaxHold(value: number): number {
  if (value === 0) throw new InvalidError("maxHoldSeconds is 0, which leaves no time to work; leave it out for no limit");
  return value === Infinity ? value : seconds("maxHoldSeconds", value);
}

function checkNames(what: string, names: unknown): string[] | undefined {
  if (!Array.isArray(names)) throw new InvalidError(`${what} is ${inspect(names)}; give an array of names`);
  return names.length > 0 ? Array.from(names, (name) => text(`a name in ${what}`, name)) : undefined;
}

function checkMetadata(metadata: object): object {
  if (typeof metadata !== "object" || Symbol.iterator in metadata) {
    throw new InvalidError('give the metadata as a plain object, like { reason: "backup" }');
  }
  const entries = Object.entries(metadata).map(([key, value]) => {
    return [text("a metadata key", key), text(`the metadata under ${JSON.stringify(key)}`, value)] as const;
  });
  return Object.fromEntries(entries);
}
