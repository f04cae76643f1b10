// Every call but acquiring and renewing, with its retries.

import { randomUUID } from "node:crypto";

import { count, digits, flag, keepTime, lockPath, moment, text } from "./checks.js";
import { type Ending, endOf, type KeptEnding, UNUSED } from "./endings.js";
import { asFailure, NotHolderError, SilenceError, UnavailableError, UnsentError } from "./errors.js";
import { POLL_INTERVAL } from "./gate.js";
import type { Json } from "./json.js";
import type { Grant, HistoryPage, Holder, Page, RecordedHold, State, Token, Usage } from "./models.js";
import { parseHistory, parseHolder, parsePage, parseState, parseUsage } from "./models.js";
import type { Replicas } from "./replicas.js";
import { pollGap, retry } from "./retry.js";
import { type Signal, sleep } from "./signals.js";
import type { Terms } from "./terms.js";
import type { Request } from "./transport.js";

export function release(replicas: Replicas, name: string, token: Token, ending: KeptEnding, signal?: Signal): Promise<void> {
  const end = endOf(ending);
  const keep = keepTime(ending.keepSeconds ?? 0);
  const query = {
    token: digits(token),
    end: end === "released" ? "" : end,
    reason: ending.reason ?? "",
    keep_seconds: keep > 0 ? String(keep) : "",
  };
  return remove(replicas, withQuery(lockPath(name), query), signal, { keeps: keep > 0 });
}

export function clear(replicas: Replicas, name: string, token: Token, reason: string, signal: Signal): Promise<void> {
  return remove(replicas, withQuery(lockPath(name), { token: digits(token), clear: "true", reason }), signal);
}

function remove(replicas: Replicas, target: string, signal: Signal, { keeps = false } = {}): Promise<void> {
  // With the key, a repeat of a request that worked succeeds too, even one that a proxy makes. That
  // lasts only for some seconds, so we also track our own repeats. A lease that is kept is still
  // there for a repeat to find.
  const request: Request = { purpose: "release", method: "DELETE", target, idempotencyKey: randomUUID(), success: 204 };
  let mayHaveWorked = false;
  return retry(replicas, signal, async (attempt) => {
    try {
      await replicas.send(request, attempt);
    } catch (error) {
      if (error instanceof NotHolderError && mayHaveWorked && !keeps) return;
      if (!(error instanceof UnsentError || (error instanceof UnavailableError && error.status === 429))) {
        mayHaveWorked = true;
      }
      throw error;
    }
  });
}

/** Runs calls that may fail, for a limited time. The default is enough to try a second replica. */
export async function tryBriefly(
  replicas: Replicas,
  calls: (signal: AbortSignal) => Promise<void>,
  seconds: number = replicas.settings.attemptTimeout + 1,
): Promise<void> {
  const limit = new AbortController();
  const cancel = replicas.clock.after(seconds, () => limit.abort(new SilenceError("no answer in time")));
  await calls(limit.signal).catch(() => undefined);
  cancel();
}

/** Releases a grant without taking long over it. If that fails, the grant expires. */
export function discard(replicas: Replicas, name: string, token: bigint, ending: Ending): Promise<void> {
  return tryBriefly(replicas, (signal) => release(replicas, name, token, ending, signal));
}

/** Releases a grant under which no work began, and clears the block that it left if it has expired. */
export async function drop(replicas: Replicas, { blockOn }: Terms, { name, token }: Grant): Promise<void> {
  if (!blockOn) return discard(replicas, name, token, UNUSED);
  // A failure here needs an operator, so this is worth the usual retries.
  const failure = await release(replicas, name, token, UNUSED).catch(asFailure);
  if (failure instanceof UnavailableError) return;
  await clear(replicas, name, token, UNUSED.reason, undefined).catch(asFailure); // Mostly there is no block.
}

export function revoke(replicas: Replicas, name: string, token: Token, reason: string, signal: Signal): Promise<Holder> {
  const target = withQuery(lockPath(name), { token: digits(token), revoke: "true", reason });
  const request: Request = { purpose: "other", method: "DELETE", target, success: 202 };
  return retry(replicas, signal, (attempt) => replicas.read(request, attempt, parseHolder));
}

export function inspect(replicas: Replicas, name: string, signal: Signal): Promise<State> {
  return read(replicas, lockPath(name), signal, parseState);
}

export function usage(replicas: Replicas, signal: Signal): Promise<Usage> {
  return read(replicas, "/usage", signal, parseUsage);
}

export function page(replicas: Replicas, prefix: string, cursor: string, blocked: boolean, signal: Signal): Promise<Page> {
  const target = withQuery("/locks", { prefix, cursor, state: flag("blocked", blocked) ? "blocked" : "" });
  return read(replicas, target, signal, parsePage);
}

export interface HistoryQuery {
  /** The most holds to return, up to 1,000. The default is 100. */
  limit?: number | undefined;
  /** An earlier page's `nextCursor`. */
  cursor?: string | undefined;
  /** Only the holds that lasted at this time count. */
  at?: Date | undefined;
}

/** Fills a page, since the service's may be short, or empty, though there is more. */
export async function history(replicas: Replicas, name: string, query: HistoryQuery, signal: Signal): Promise<HistoryPage> {
  const path = lockPath(name, "/history");
  const limit = count("limit", query.limit ?? 100);
  const at = query.at === undefined ? "" : moment("at", query.at);
  const holds: RecordedHold[] = [];
  let cursor = query.cursor ?? "";
  do {
    const target = withQuery(path, { limit: String(limit - holds.length), cursor, at });
    const part = await read(replicas, target, signal, parseHistory);
    holds.push(...part.holds);
    cursor = part.nextCursor;
  } while (cursor && holds.length < limit);
  return { holds, nextCursor: cursor };
}

/** Returns a lock's state once it has another version. */
export async function changed(replicas: Replicas, name: string, version: string, signal: Signal): Promise<State> {
  const { clock, settings, transport } = replicas;
  for (;;) {
    const sent = clock.now();
    const leave = await transport.waits.enterWithin(POLL_INTERVAL, signal);
    const state = await (leave ? waitForChange(replicas, name, version, signal).finally(leave) : inspect(replicas, name, signal));
    if (state.version !== version) return state;
    // The next request follows at once, unless this one came back early with no change.
    await sleep(clock, Math.min(sent + settings.waitSlice - clock.now(), pollGap()), signal);
  }
}

async function waitForChange(replicas: Replicas, name: string, version: string, signal: Signal): Promise<State> {
  const wait = replicas.settings.waitSlice;
  const target = withQuery(lockPath(name), { after: version, wait_seconds: wait.toFixed(3) });
  const attempt = { replica: replicas.current, timeout: replicas.settings.attemptTimeout, signal };
  try {
    return await replicas.read({ purpose: "other", method: "GET", target, wait }, attempt, parseState);
  } catch (error) {
    if (!(error instanceof UnavailableError)) throw error;
    // A read that does not wait shows at once whether the service is there. So a proxy that cuts
    // every long request is not mistaken for an outage.
    replicas.failOver(attempt.replica);
    return inspect(replicas, name, signal);
  }
}

function read<T>(replicas: Replicas, target: string, signal: Signal, parse: (data: Json) => T): Promise<T> {
  return retry(replicas, signal, (attempt) => replicas.read({ purpose: "other", method: "GET", target }, attempt, parse));
}

/** Adds the parameters that are not empty to a path. */
function withQuery(path: string, parameters: Record<string, string>): string {
  const given = Object.entries(parameters).filter(([key, value]) => text(`the ${key}`, value) !== "");
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}
