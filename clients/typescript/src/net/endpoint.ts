// The connections to one replica, and which request gets which. All the clients of a thread share
// them, so that a program may make a client for each call.

import { Gate } from "../gate.js";
import type { Purpose } from "../transport.js";
import { MAX_REQUESTS } from "./descriptors.js";
import { Pool, type Way } from "./pool.js";

/** This is under the idle timeout of most load balancers. */
const IDLE_SECONDS = 45;
const MAX_ENDPOINTS = 256;

const endpoints = new Map<string, Endpoint>();

export function endpointFor(way: Way): Endpoint {
  const key = JSON.stringify(way);
  const endpoint = endpoints.get(key) ?? new Endpoint(way);
  endpoints.set(key, endpoint);
  const [oldest = ""] = endpoints.keys();
  if (endpoints.size > MAX_ENDPOINTS) endpoints.delete(oldest);
  return endpoint;
}

export class Endpoint {
  readonly gates: Record<Purpose, Gate> = {
    acquire: new Gate(MAX_REQUESTS),
    renew: new Gate(MAX_REQUESTS),
    release: new Gate(MAX_REQUESTS),
    other: new Gate(MAX_REQUESTS),
  };

  /** Only renewals and releases take these connections, so they work when no descriptor is left. */
  readonly #reserved: Pool;
  readonly #common: Pool;

  constructor(way: Way) {
    this.#reserved = new Pool(way, 0);
    this.#common = new Pool(way, IDLE_SECONDS);
  }

  poolFor(purpose: Purpose): Pool {
    // If no connection is in reserve, the one that brings a grant stays for its renewals.
    const fillsReserve = purpose === "acquire" && !this.#reserved.hasIdle();
    return fillsReserve || isForHolder(purpose) ? this.#reserved : this.#common;
  }

  /** Whatever silenced one connection has probably broken the idle ones too. */
  redial(purpose: Purpose, sent: number): void {
    this.#common.redial(sent);
    if (isForHolder(purpose)) this.#reserved.redial(sent);
  }
}

export function isForHolder(purpose: Purpose): boolean {
  return purpose === "renew" || purpose === "release";
}
