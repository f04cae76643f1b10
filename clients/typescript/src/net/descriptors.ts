// How many connections the clients of this thread may use. Each takes one of the process's descriptors.

import { readFileSync } from "node:fs";
import type { ClientRequest } from "node:http";

import { Gate, GatePerKey } from "../gate.js";

/** Only Linux shows the limit. Elsewhere it is taken to be the lowest that systems set. */
const ASSUMED_LIMIT = 256;

function readLimit(): number {
  try {
    return Number(/^Max open files +(\d+)/m.exec(readFileSync("/proc/self/limits", "utf8"))?.[1] ?? ASSUMED_LIMIT);
  } catch {
    return ASSUMED_LIMIT;
  }
}

const limit = readLimit();
const share = (divisor: number): number => Math.ceil(limit / divisor);

export const waits: Gate = new Gate(share(4));
export const alike: GatePerKey = new GatePerKey(share(8));
export const polls: Gate = new Gate(Math.min(share(32), 32));

/** The most requests for one purpose that are under way to one replica, apart from those that wait. */
export const MAX_REQUESTS: number = share(24);
/** The most idle connections in one pool. */
export const MAX_IDLE: number = Math.min(share(24), 64);

/** The requests that are waiting for a lock or a change. Their callers lose nothing if they are cut. */
export const waiting: Set<ClientRequest> = new Set();

export function isOutOfDescriptors(error: unknown): boolean {
  return /^(EMFILE|ENFILE)$/.test((error as NodeJS.ErrnoException).code ?? "");
}

/** Frees a descriptor, if a waiter has one. */
export function cutOneWait(): boolean {
  const request = [...waiting].findLast(({ socket }) => socket && !socket.destroyed);
  request?.destroy(new Error("a holder needed the descriptor"));
  return request !== undefined;
}
