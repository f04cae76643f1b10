// The replicas of one service, and a single attempt on one of them.

import { afterInput, type Clock } from "./clock.js";
import { SilenceError, UnavailableError } from "./errors.js";
import { decode, type Json } from "./json.js";
import { type Grant, parseGrant } from "./models.js";
import { refusal } from "./refusal.js";
import type { Settings } from "./settings.js";
import { onAbort, type Signal, sleep } from "./signals.js";
import type { Request, Transport } from "./transport.js";

/** Where an attempt goes, and what ends it. */
export interface Attempt {
  /** An index in the list of URLs. */
  readonly replica: number;
  /** How long the replica gets to answer, waiting aside. */
  readonly timeout: number;
  readonly signal: Signal;
}

export class Replicas {
  readonly settings: Settings;
  readonly transport: Transport;
  readonly clock: Clock;
  readonly count: number;
  /** The replica to try first. */
  current = 0;

  constructor(settings: Settings, transport: Transport, clock: Clock) {
    this.settings = settings;
    this.transport = transport;
    this.clock = clock;
    this.count = settings.urls.length;
  }

  /** Returns the next replica, and makes it current unless another call has moved on already. */
  failOver(replica: number): number {
    const next = (replica + 1) % this.count;
    if (this.current === replica) this.current = next;
    return next;
  }

  url(replica: number): string {
    return this.settings.urls[replica] ?? "";
  }

  silence(replica: number): SilenceError {
    return new SilenceError(`${this.url(replica)}: no answer in time`);
  }

  /** Returns the body of a success. */
  async send(request: Request, attempt: Attempt): Promise<string> {
    const { replica, timeout, signal } = attempt;
    signal?.throwIfAborted();
    const { wait = 0, success = 200 } = request;
    const sent = this.clock.now();
    const connection = new AbortController();
    const hangUp = (reason: unknown): void => connection.abort(reason);
    let cancelTimeout = this.clock.after(wait + timeout, () => {
      // If the event loop was blocked, the answer may have been there all along.
      cancelTimeout = afterInput(() => hangUp(this.silence(replica)));
    });
    const stopListening = onAbort(signal, hangUp);

    const probing = wait > timeout && this.count > 1 ? new AbortController() : undefined;
    if (probing) this.#probe({ replica, timeout, signal: probing.signal }).catch(hangUp);

    try {
      const answer = await this.transport.exchange(this.url(replica), request, connection.signal);
      if (answer.status !== success) throw refusal(this.url(replica), answer);
      return answer.body;
    } catch (error) {
      if (error instanceof SilenceError) this.transport.redial(this.url(replica), request.purpose, sent);
      throw error;
    } finally {
      cancelTimeout();
      stopListening();
      probing?.abort();
    }
  }

  /** Sends a request whose success has a body. */
  async read<T>(request: Request, attempt: Attempt, parse: (data: Json) => T): Promise<T> {
    const body = await this.send(request, attempt);
    try {
      return parse(decode(body));
    } catch {
      throw new UnavailableError(`the answer from ${this.url(attempt.replica)} is not zklock's; check the URL`);
    }
  }

  readGrant(request: Request, attempt: Attempt): Promise<Grant> {
    const sent = this.clock.now();
    return this.read(request, attempt, (data) => parseGrant(data, this.clock, sent));
  }

  /**
   * Asks for /healthz during a wait, and rejects if that gets no answer. Without it, a frozen
   * replica would look like one on which our turn has not come yet.
   */
  async #probe(attempt: Attempt): Promise<void> {
    for (;;) {
      await sleep(this.clock, attempt.timeout, attempt.signal);
      await this.send({ purpose: "other", method: "GET", target: "/healthz" }, attempt).catch((error: unknown) => {
        if (error instanceof SilenceError) throw error;
      });
    }
  }
}
