// The requests that renew one lease, and many.

import { digits, lockPath, seconds, text } from "./checks.js";
import { InvalidError, UnavailableError, type ZklockError } from "./errors.js";
import { type Json, list, number, stringifiable } from "./json.js";
import { type Grant, safeTtl, type Token } from "./models.js";
import { refusal } from "./refusal.js";
import type { Attempt, Replicas } from "./replicas.js";
import { retry } from "./retry.js";
import type { Signal } from "./signals.js";
import type { Request } from "./transport.js";

/** The most leases that the service renews in one request. */
export const MAX_RENEWALS = 1000;

/** Names a lease. A Grant will do. */
export interface LeaseId {
  readonly name: string;
  readonly token: Token;
}

/** What became of one lease in `renewMany`. */
export interface Renewal {
  readonly name: string;
  readonly token: bigint;
  /** What `renew` would have thrown. With an error, the lease has only its old deadline, and the times here are 0. */
  readonly error: ZklockError | undefined;
  readonly ttlSeconds: number;
  readonly renewAfterSeconds: number;
  /** Returns the time for which nobody else can be granted the lock. It is negative afterwards. */
  readonly remainingSeconds: () => number;
}

/** Names no TTL unless it is to rise, because somebody may have lengthened the lease. */
export function renewal(name: string, token: Token, ttl?: number): Request {
  const lengthening = ttl === undefined ? "" : `,"ttl_seconds":${seconds("ttlSeconds", ttl)}`;
  return { purpose: "renew", method: "POST", target: lockPath(name), body: `{"token":${digits(token)}${lengthening}}` };
}

export function renew(replicas: Replicas, request: Request, signal: Signal): Promise<Grant> {
  return retry(replicas, signal, (attempt) => replicas.readGrant(request, attempt));
}

export async function renewMany(replicas: Replicas, given: readonly LeaseId[], signal: Signal): Promise<Renewal[]> {
  const leases = checkLeases(given);
  if (leases.length === 0) return [];
  return retry(replicas, signal, async (attempt) => {
    const renewals = await attemptMany(replicas, leases, attempt);
    // Once one has been renewed, it would run out while the others were retried.
    const failures = renewals.map(({ error }) => error).filter((error) => error instanceof UnavailableError);
    const [first] = failures;
    if (first && failures.length === renewals.length) throw first;
    return renewals;
  });
}

export function attemptMany(replicas: Replicas, leases: readonly LeaseId[], attempt: Attempt): Promise<Renewal[]> {
  const { clock } = replicas;
  const entries = leases.map(({ name, token }) => `{"name":${JSON.stringify(name)},"token":${token}}`);
  const request: Request = { purpose: "renew", method: "POST", target: "/locks", body: `{"leases":[${entries.join(",")}]}` };
  const url = replicas.url(attempt.replica);
  const sent = clock.now();

  function parseResult({ name, token }: LeaseId, result: Json): Renewal {
    const status = number(result.status);
    const error = status === 200 ? undefined : refusal(url, { status, retryAfter: "", body: JSON.stringify(result) });
    const ttlSeconds = error ? 0 : number(result.ttl_seconds);
    const renewAfterSeconds = error ? 0 : number(result.renew_after_seconds);
    const deadline = sent + safeTtl(ttlSeconds);
    const remainingSeconds = (): number => deadline - clock.now();
    return stringifiable({ name, token: BigInt(token), error, ttlSeconds, renewAfterSeconds, remainingSeconds });
  }

  return replicas.read(request, attempt, (data) => {
    const results = list(data.results);
    if (results.length !== leases.length) throw new TypeError("each lease has one result");
    return leases.map((lease, index) => parseResult(lease, results[index] ?? {}));
  });
}

/** Makes what a single renewal would have returned. The service gives no timestamps in bulk, so these are ours. */
export function renewedGrant(grant: Grant, renewed: Pick<Renewal, "ttlSeconds" | "renewAfterSeconds" | "remainingSeconds">): Grant {
  const { ttlSeconds, renewAfterSeconds, remainingSeconds } = renewed;
  const renewedAt = new Date();
  const expiresAt = new Date(renewedAt.getTime() + ttlSeconds * 1000);
  return stringifiable({
    ...grant, ttlSeconds, renewAfterSeconds, remainingSeconds, renewedAt, expiresAt, waitedSeconds: 0, replayed: false, previous: undefined,
  });
}

function checkLeases(given: unknown): LeaseId[] {
  if (!Array.isArray(given)) throw new InvalidError("give the leases as an array of objects, each with a name and a token");
  if (given.length > MAX_RENEWALS) throw new InvalidError(`there are ${given.length} leases; renew at most ${MAX_RENEWALS} in one call`);
  return Array.from(given, (lease?: Partial<LeaseId>) => ({ name: text("a lease's name", lease?.name), token: digits(lease?.token) }));
}
