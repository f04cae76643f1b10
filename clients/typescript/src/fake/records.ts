// What the double stores, and its refusals.

import type { Cancel } from "../clock.js";

/** The terms on which a lock is asked for, and then held. */
export interface Claim {
  readonly shared: boolean;
  readonly maxHolders: number | undefined;
  readonly ttl: number;
  readonly owner: string;
  readonly metadata: Readonly<Record<string, string>>;
  readonly history: boolean;
  readonly blockOn: string | undefined;
}

/** What an acquisition asks for. */
export interface Ask {
  readonly claim: Claim;
  /** Any one choice will do, and all of its names are granted together. */
  readonly choices: readonly (readonly string[])[];
  readonly priority: number;
  /** It is the same in all the requests of one acquisition. */
  readonly key: string;
}

/** A place in the queue of each name that is asked for. */
export interface Place extends Ask {
  readonly since: number;
  /** It is set when the turn has come. */
  hold?: Hold;
}

/** A grant, from its start to its place in the history. */
export interface Hold {
  readonly token: number;
  readonly claim: Claim;
  /** The first is the one that the answer names. */
  readonly names: readonly string[];
  readonly slot: number | undefined;
  readonly previous: Hold | undefined;
  readonly acquiredAt: number;
  renewedAt: number;
  ttl: number;
  cancelExpiry?: Cancel;
  revoked?: true;
  /** The work is done, and the lock is only being kept. */
  finished?: true;
  ending?: { readonly end: string; readonly reason: string; readonly at: number };
  clearing?: { readonly reason: string; readonly at: number };
}

export interface Lock {
  readonly name: string;
  holders: Hold[];
  /** The recorded holds, newest first. */
  readonly history: Hold[];
  blockedBy: Hold | undefined;
  version: number;
}

/** An answer that is no success, with the fields of the API's problems. */
export class Refusal extends Error {
  readonly problem: { status: number; code: string; detail: string };

  constructor(status: number, code: string, detail: string, more: object = {}) {
    super(detail);
    this.problem = { status, code, detail, ...more };
  }
}

export function invalid(detail: string): Refusal {
  return new Refusal(400, "invalid_request", detail);
}

export function notHolder(detail: string, more?: object): Refusal {
  return new Refusal(410, "not_holder", detail, more);
}
