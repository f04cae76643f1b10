// The service's routes, in memory. No answer is ever lost here, so no request is a replay.

import { Gate, GatePerKey } from "../gate.js";
import { decode, list, string } from "../json.js";
import { onAbort } from "../signals.js";
import type { Answer, Request, Transport } from "../transport.js";
import { Answers, byBytes, renewAfter } from "./answers.js";
import type { JumpingClock } from "./clock.js";
import { type AskBody, readAsk, readName, readTtl, shortText, within } from "./input.js";
import { invalid, type Lock, type Place, Refusal } from "./records.js";
import type { Store } from "./store.js";

/** The usage is an estimate, and these limits are only shown. */
const BYTES_PER_RECORD = 1400;
const LIMITS = { max_bytes: 300 << 20, max_waiters: 10_000 };

export class Api implements Transport {
  readonly alike: GatePerKey = new GatePerKey(Infinity);
  readonly waits: Gate = new Gate(Infinity);
  readonly polls: Gate = new Gate(Infinity);
  readonly #store: Store;
  readonly #clock: JumpingClock;
  readonly #answers: Answers;
  /** The places of acquisitions that will ask again, by their keys. */
  readonly #kept = new Map<string, Place>();

  constructor(store: Store, clock: JumpingClock) {
    this.#store = store;
    this.#clock = clock;
    this.#answers = new Answers(clock);
  }

  async exchange(_url: string, request: Request, signal: AbortSignal): Promise<Answer> {
    this.#clock.fireDue();
    try {
      const body = await this.#route(request, signal);
      return { status: request.success ?? 200, retryAfter: "", body: JSON.stringify(body) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { status: error.problem.status, retryAfter: "", body: JSON.stringify(error.problem) };
    }
  }

  redial(): void {
    // There are no connections.
  }

  #route(request: Request, signal: AbortSignal): object | Promise<object> {
    const { method, target, body = "" } = request;
    const [path = "", search] = target.split("?");
    const query = new URLSearchParams(search);
    const [, route, escapedName] = path.split("/");
    if (route === "usage") return this.#usage();
    if (escapedName === undefined) return method === "POST" ? this.#renewMany(body) : this.#list(query);

    const name = readName(decodeURIComponent(escapedName));
    if (route === "history") return this.#history(name, query);
    switch (method) {
      case "PUT":
        return this.#acquire(name, JSON.parse(body) as AskBody, request.idempotencyKey ?? "", signal);
      case "POST":
        return this.#renew(name, body);
      case "DELETE":
        return this.#delete(name, query);
      case "GET":
        return this.#inspect(name, query, signal);
    }
  }

  async #acquire(name: string, body: AskBody, key: string, signal: AbortSignal): Promise<object> {
    const arrived = this.#clock.now();
    const place = this.#kept.get(key) ?? this.#store.enqueue(readAsk(name, body, key));
    this.#kept.delete(key);
    if (!place.hold && body.wait_seconds > 0) await this.#waitUntil(() => place.hold !== undefined, body.wait_seconds, signal);
    if (place.hold) return this.#answers.grant(place.hold, arrived);

    const conflict = this.#answers.conflict(place.choices.map((names) => names.map((each) => this.#store.lock(each))));
    // The client always comes back for a place that it keeps, if only to give it up.
    if (body.keep_place_seconds) this.#kept.set(key, place);
    else this.#store.dequeue(place);
    signal.throwIfAborted();
    throw conflict;
  }

  #renew(name: string, body: string): object {
    const { token, ttl_seconds: ttl } = decode(body);
    const longer = typeof ttl === "number" ? readTtl(ttl) : undefined;
    const hold = this.#store.holder(name, readToken(token));
    this.#store.renew(hold, longer);
    return this.#answers.renewal(name, hold);
  }

  #renewMany(body: string): object {
    const results = list(decode(body).leases).map(({ name, token }) => {
      try {
        const hold = this.#store.holder(readName(string(name)), readToken(token));
        this.#store.renew(hold);
        return { status: 200, ttl_seconds: hold.ttl, renew_after_seconds: renewAfter(hold) };
      } catch (error) {
        if (error instanceof Refusal) return error.problem;
        throw error;
      }
    });
    return { results };
  }

  #delete(name: string, query: URLSearchParams): object {
    const token = readToken(query.get("token"));
    const reason = shortText("reason", query.get("reason") ?? "");
    const end = query.get("end") ?? "released";
    const keep = Number(query.get("keep_seconds"));
    if (keep > 0 && end !== "released") throw invalid(`keep_seconds says that the work is done; leave it out with end=${end}`);
    if (query.has("clear")) {
      this.#store.clear(name, token, reason);
      return {};
    }
    const hold = this.#store.holder(name, token);
    if (query.has("revoke")) hold.revoked = true;
    else if (keep > 0 && !hold.revoked) this.#store.keep(hold, reason, keep);
    else this.#store.end(hold, end, reason);
    return this.#answers.holder(hold);
  }

  async #inspect(name: string, query: URLSearchParams, signal: AbortSignal): Promise<object> {
    const lock = this.#store.lock(name);
    const hasChanged = (): boolean => String(lock.version) !== query.get("after");
    if (!hasChanged()) await this.#waitUntil(hasChanged, Number(query.get("wait_seconds")), signal);
    signal.throwIfAborted();
    return this.#state(lock);
  }

  #list(query: URLSearchParams): object {
    const prefix = shortText("the prefix", (query.get("prefix") ?? "").normalize());
    const inUse = (lock: Lock): boolean => lock.holders.length > 0 || this.#store.waiters(lock.name).length > 0;
    const locks = [...this.#store.locks.values()]
      .filter((lock) => lock.name.startsWith(prefix))
      .filter((lock) => lock.blockedBy ?? (!query.has("state") && inUse(lock)));
    return { locks: locks.sort((a, b) => byBytes(a.name, b.name)).map((lock) => this.#state(lock)) };
  }

  #history(name: string, query: URLSearchParams): object {
    const limit = within("limit", Number(query.get("limit")), 1, 1000);
    const before = within("cursor", Number(query.get("cursor") ?? Infinity), 1, Infinity);
    const at = query.get("at");
    const holds = this.#store.lock(name).history.filter(({ token, acquiredAt, ending }) => {
      if (token >= before) return false;
      return !at || (this.#clock.timestamp(acquiredAt) <= at && (!ending || at <= this.#clock.timestamp(ending.at)));
    });
    const page = holds.slice(0, limit);
    return { holds: page.map((hold) => this.#answers.recorded(hold)), next_cursor: holds.length > limit ? String(page.at(-1)?.token) : "" };
  }

  #usage(): object {
    const locks = [...this.#store.locks.values()];
    const leases = new Set(locks.flatMap((lock) => lock.holders)).size;
    const waiters = this.#store.places.length;
    const ended = locks.flatMap((lock) => lock.history).filter((hold) => hold.ending).length;
    const total = { leases, waiters, bytes: (leases + waiters + ended) * BYTES_PER_RECORD, history_bytes: ended * BYTES_PER_RECORD };
    return { principals: [{ ...total, principal: "" }], total, ...LIMITS };
  }

  #state(lock: Lock): object {
    return this.#answers.state(lock, this.#store.waiters(lock.name));
  }

  /** Resolves when a change has met the condition, the time is over, or the signal fires. */
  #waitUntil(condition: () => boolean, seconds: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const stop = (): void => {
        this.#store.listeners.delete(listener);
        cancel();
        stopListening();
        resolve();
      };
      const listener = (): void => {
        if (condition()) stop();
      };
      const cancel = this.#clock.after(seconds, stop);
      const stopListening = onAbort(signal, stop);
      this.#store.listeners.add(listener);
    });
  }
}

function readToken(token: unknown): string {
  if (typeof token !== "string" || !/^[1-9]\d*$/.test(token)) throw invalid("the token is not a positive integer");
  return token;
}
