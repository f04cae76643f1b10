// One HTTP exchange with a real replica.

import type { ClientRequest, IncomingMessage } from "node:http";

import { after } from "../clock.js";
import { UnavailableError, UnsentError, UntrustedError } from "../errors.js";
import type { Gate, GatePerKey, Leave } from "../gate.js";
import type { Environment, Settings } from "../settings.js";
import { onAbort } from "../signals.js";
import type { Answer, Purpose, Request, Transport } from "../transport.js";
import { alike, cutOneWait, isOutOfDescriptors, polls, waiting, waits } from "./descriptors.js";
import { type Endpoint, endpointFor, isForHolder } from "./endpoint.js";
import { proxyFor } from "./proxy.js";

/** This has room for a page of locks that each show 100 holders. */
const MAX_ANSWER_BYTES = 64 << 20;
const RENEWAL_TURN_SECONDS = 0.1;

interface Destination {
  readonly endpoint: Endpoint;
  /** The path of the replica's URL, which comes before each route. */
  readonly prefix: string;
}

export class HttpTransport implements Transport {
  readonly alike: GatePerKey = alike;
  readonly waits: Gate = waits;
  readonly polls: Gate = polls;
  readonly #apiKey: string;
  readonly #destinations = new Map<string, Destination>();

  constructor({ urls, apiKey, certificates }: Settings, environment: Environment) {
    this.#apiKey = apiKey;
    for (const url of urls) {
      const replica = new URL(url);
      const endpoint = endpointFor({ replica, proxy: proxyFor(replica, environment), certificates });
      this.#destinations.set(url, { endpoint, prefix: url.slice(replica.origin.length) });
    }
  }

  /** It follows no redirect, which could turn a PUT into a GET, whose 200 grants nothing. */
  async exchange(url: string, request: Request, signal: AbortSignal): Promise<Answer> {
    const destination = this.#destinations.get(url) as Destination;
    const leave = await enter(destination.endpoint, request, signal);
    try {
      return await this.#send(destination, request, signal).catch((error: unknown) => {
        // This cannot be left to the caller's next attempt, or the waiter would take the descriptor back.
        if (isForHolder(request.purpose) && isOutOfDescriptors(error) && cutOneWait()) return this.#send(destination, request, signal);
        throw error;
      });
    } catch (error) {
      signal.throwIfAborted();
      throw networkFailure(url, error as Error);
    } finally {
      leave?.();
    }
  }

  redial(url: string, purpose: Purpose, sent: number): void {
    this.#destinations.get(url)?.endpoint.redial(purpose, sent);
  }

  async #send({ endpoint, prefix }: Destination, request: Request, signal: AbortSignal): Promise<Answer> {
    const { purpose, method, target, body } = request;
    const outgoing = endpoint.poolFor(purpose).open({ method, path: prefix + target, headers: this.#headers(request), signal });
    if (request.wait) waiting.add(outgoing);
    return answerTo(outgoing.end(body), signal).finally(() => waiting.delete(outgoing));
  }

  #headers({ body, idempotencyKey }: Request): Record<string, string> {
    const headers: Record<string, string> = { "User-Agent": "zklock-typescript" };
    if (body) headers["Content-Type"] = "application/json";
    if (idempotencyKey) headers["Idempotency-Key"] = idempotencyKey;
    if (this.#apiKey) headers.Authorization = `Bearer ${this.#apiKey}`;
    return headers;
  }
}

/** Waits for a request's turn. A renewal soon gives its place up, so that silence cannot hold up the others. */
async function enter(endpoint: Endpoint, { wait, purpose }: Request, signal: AbortSignal): Promise<Leave | undefined> {
  const leave = wait ? undefined : await endpoint.gates[purpose].enterWithin(Infinity, signal);
  if (!leave || purpose !== "renew") return leave;
  const cancel = after(RENEWAL_TURN_SECONDS, leave, { background: true });
  return () => {
    cancel();
    leave();
  };
}

async function answerTo(outgoing: ClientRequest, signal: AbortSignal): Promise<Answer> {
  const stopListening = onAbort(signal, () => outgoing.destroy());
  try {
    const response = await new Promise<IncomingMessage>((resolve, reject) => outgoing.on("response", resolve).on("error", reject));
    return { status: response.statusCode ?? 0, retryAfter: response.headers["retry-after"] ?? "", body: await readBody(response) };
  } finally {
    stopListening();
  }
}

async function readBody(stream: AsyncIterable<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) throw new Error("the answer is larger than 64 MiB");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function networkFailure(url: string, error: NodeJS.ErrnoException): UnavailableError {
  if (error instanceof UnsentError) return error;
  const { code = "", syscall } = error;
  const message = `${url}: ${error.message.trim() || code}`;
  if (isOutOfDescriptors(error)) return new UnsentError(`${message} (no file descriptor is left; see ulimit -n)`);
  if (/^(ECONNREFUSED|ERR_SSL_.*_ALERT_.*CERT.*)$/.test(code)) return new UnsentError(message);
  if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
    return new UntrustedError(`${message} (a private CA goes in caFile or ZKLOCK_CA_FILE)`);
  }
  return syscall === "connect" || syscall === "getaddrinfo" ? new UnsentError(message) : new UnavailableError(message);
}
