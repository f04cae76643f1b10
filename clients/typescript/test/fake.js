// A scripted replica on loopback, and a clock that can jump. The replica has no lock logic: unless
// told otherwise, it says yes.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "zklock";

/** Leases are so long that only a jump of the clock brings a renewal or a deadline. */
export const TTL = 1000;
/** This token does not survive a trip through a number. */
export const TOKEN = 2n ** 53n + 1n;
export const SILENT = "silent";
export const CUT = "cut";

for (const name of Object.keys(process.env)) if (/^ZKLOCK_|_proxy$/i.test(name)) delete process.env[name];

const realNow = performance.now.bind(performance);
const realDateNow = Date.now;
let jumped = 0;
performance.now = () => realNow() + jumped;
Date.now = () => realDateNow() + jumped;

/** Moves the clocks on while no timer fires, as a frozen process finds it. */
export function jump(seconds) {
  jumped += seconds * 1000;
}

export function grant(fields = {}) {
  const moment = "2026-03-01T12:00:00.000Z";
  return [200, {
    name: "x", token: "TOKEN", mode: "exclusive", owner: "ann", metadata: {}, principal: "", ttl_seconds: TTL,
    acquired_at: moment, renewed_at: moment, expires_at: moment, renew_after_seconds: TTL * 0.3,
    waited_seconds: 0, replayed: false, added_in_a_later_version: { a: [1] }, ...fields,
  }];
}

export function state(version = "1") {
  return [200, { name: "x", state: "free", version, holders: [], holder_count: 0, waiters: [], waiter_count: 0 }];
}

export function problem(status, code, fields = {}) {
  return [status, { status, code, detail: "no", request_id: "r-1", ...fields }];
}

export const HELD = problem(409, "held", { holders: [grant({ metadata: { reason: "freeze" } })[1]] });
export const DEAD = {
  token: "TOKEN", mode: "exclusive", owner: "dan", principal: "ci", reason: "", acquired_at: "2026-03-01T11:00:00.000Z", end: "expired",
};
export const BLOCKED = problem(409, "blocked", { holders: [], blocked_by: DEAD });
export const GONE = problem(410, "not_holder");
export const REVOKED = problem(410, "not_holder", { revoked: true });
export const UNAVAILABLE = problem(503, "unavailable");

export async function eventually(holds) {
  for (const limit = realNow() + 30_000; !holds(); await sleep(5)) assert.ok(realNow() < limit, `never: ${holds}`);
}

/** An answer is [status, body, headers], SILENT, CUT, or a function that makes one from the request. */
export async function startReplica(t, { host = "127.0.0.1", port = 0 } = {}) {
  const usually = { PUT: grant(), POST: grant(), DELETE: [204], GET: state() };
  const scripts = { PUT: [], POST: [], DELETE: [], GET: [] };
  const seen = { PUT: [], POST: [], DELETE: [], GET: [] };
  const server = createServer(async (request, response) => {
    const { method, url: target, headers } = request;
    const raw = await text(request).catch(() => "");
    seen[method].push({ target, headers, raw, body: JSON.parse(raw || "{}"), key: headers["idempotency-key"] });
    const scripted = scripts[method].shift() ?? usually[method];
    const answer = typeof scripted === "function" ? await scripted(seen[method].at(-1)) : scripted;
    if (answer === CUT) response.destroy();
    if (answer === CUT || answer === SILENT) return;
    const [status, body, extra] = answer;
    response.writeHead(status, extra).end(JSON.stringify(body)?.replaceAll('"TOKEN"', String(TOKEN)));
  });
  await once(server.listen(port, host), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const url = `http://${host}:${server.address().port}`;
  // The long timeout keeps a busy machine from causing a retry.
  const locks = new Client({ urls: url, attemptTimeoutSeconds: 30 });
  return { url, locks, usually, seen, script: (method, ...answers) => scripts[method].push(...answers) };
}
