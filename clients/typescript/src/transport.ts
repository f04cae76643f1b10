// What the client needs of whatever carries its requests: the network, or the test double.

import type { Gate, GatePerKey } from "./gate.js";

/** What a request is for. Requests for one purpose never wait for those of another. */
export type Purpose = "acquire" | "renew" | "release" | "other";

export interface Request {
  readonly purpose: Purpose;
  readonly method: "GET" | "PUT" | "POST" | "DELETE";
  /** The escaped path and query. */
  readonly target: string;
  readonly body?: string;
  readonly idempotencyKey?: string;
  /** How long the replica may hold its answer back. */
  readonly wait?: number;
  /** The status of a success, if that is not 200. */
  readonly success?: number;
}

export interface Answer {
  readonly status: number;
  readonly retryAfter: string;
  readonly body: string;
}

export interface Transport {
  /** Waiters that ask for the same thing pass this first, so that they leave room in `waits` for others. */
  readonly alike: GatePerKey;
  /** A caller must be inside this gate to send a request that waits. */
  readonly waits: Gate;
  /** A waiter that polls must be inside this one, so that many of them delay no other request. */
  readonly polls: Gate;
  /** Returns any answer from the replica at a URL, or rejects with the signal's reason. */
  exchange(url: string, request: Request, signal: AbortSignal): Promise<Answer>;
  /** Makes the next request open a new connection, because one that was sent at the given time got no answer. */
  redial(url: string, purpose: Purpose, sent: number): void;
}
