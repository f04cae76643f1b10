// Measures what the client costs, against the replica at ZKLOCK_URL: the latency that it adds to a
// bare request, and the threads, memory, processor time and requests that it takes to hold many leases.
// The replica must speak plain HTTP and need no key. Threads are read from /proc, so this needs Linux.

import { randomUUID } from "node:crypto";
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { Client } from "zklock";

const WARM_UP_ROUNDS = 200;
const ROUNDS = 500;
const LEASES = 1000;
const HOLD_SECONDS = 30;

const url = process.env.ZKLOCK_URL ?? "http://127.0.0.1:8080";
const name = `bench-typescript-${randomUUID()}`;
const locks = new Client({ urls: url });

/** Sends a key as the client does, so that the service does the same work for both. */
async function bare(method, query, body) {
  const sent = request(`${url}/locks/${name}${query}`, { method, headers: { "Idempotency-Key": randomUUID() } }).end(body);
  const [answer] = await once(sent, "response");
  if (answer.statusCode >= 300) throw new Error(await text(answer));
  return text(answer);
}

async function bareJob() {
  const { token } = JSON.parse(await bare("PUT", "", '{"owner":"bench"}'));
  await bare("DELETE", `?token=${token}`);
}

async function timed(job) {
  const started = performance.now();
  await job();
  return performance.now() - started;
}

function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1].toFixed(2);
}

function footprint() {
  globalThis.gc();
  const { rss, heapUsed } = process.memoryUsage();
  const mebibytes = (bytes) => (bytes / 2 ** 20).toFixed(1);
  return `${readdirSync("/proc/self/task").length} threads, ${mebibytes(rss)} MiB resident, ${mebibytes(heapUsed)} MiB of heap`;
}

const rounds = [];
for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
  const times = { bare: await timed(bareJob), client: await timed(() => locks.hold(name, { owner: "bench" }, () => {})) };
  if (round >= 0) rounds.push(times);
}
console.log(
  `acquire and release, medians of ${ROUNDS} rounds: bare node:http ${median(rounds.map((r) => r.bare))} ms,`,
  `hold() ${median(rounds.map((r) => r.client))} ms, added ${median(rounds.map((r) => r.client - r.bare))} ms for the two requests`,
);

console.log(`before: ${footprint()}`);
const leases = [];
while (leases.length < LEASES) leases.push(await locks.acquire(`${name}/${leases.length}`));
let requests = 0;
subscribe("http.client.request.start", () => requests++);
const usageBefore = process.cpuUsage();
await sleep(HOLD_SECONDS * 1000);
const { user, system } = process.cpuUsage(usageBefore);
const lost = leases.filter((lease) => lease.signal.aborted).length;
const load = ((user + system) / 1e4 / HOLD_SECONDS).toFixed(1);
const rate = (requests / HOLD_SECONDS).toFixed(1);
console.log(`${LEASES} leases held for ${HOLD_SECONDS} s, ${lost} lost: ${footprint()}, ${load}% of a core, ${rate} requests a second`);
for (const lease of leases) await lease.release();
