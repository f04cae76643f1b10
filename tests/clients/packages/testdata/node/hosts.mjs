// What a host program does to the client, on a real replica. The argument names one case.
// Those about descriptors expect a limit of 256.

import assert from "node:assert/strict";
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { isMainThread, Worker, workerData } from "node:worker_threads";

import { Client } from "zklock";

const locks = new Client();
const name = `hosts/${crypto.randomUUID()}`;
/** This has a renewal sent every 1.4 s, and leaves a slow machine over 20 s for it. */
const eager = { ttlSeconds: 30, rideOutSeconds: 21 };
const patient = { ttlSeconds: 120, waitSeconds: 480 };

async function eventually(holds) {
  for (const limit = performance.now() + 120_000; !(await holds()); await sleep(100)) assert.ok(performance.now() < limit, `never: ${holds}`);
}

async function nextRenewal(lease) {
  const before = lease.grant;
  await eventually(() => (lease.check(), lease.grant !== before));
}

/** Opens files until no descriptor is left. */
function openAll() {
  const files = [];
  try {
    for (;;) files.push(openSync("/dev/null"));
  } catch (error) {
    assert.equal(error.code, "EMFILE");
  }
  return files;
}

const cases = {
  async crowd() {
    const lease = await locks.acquire(name, eager);
    const turns = Array.from({ length: 300 }, () => new Client().hold(name, patient, () => "done"));
    const watches = Array.from({ length: 100 }, async () => {
      for await (const state of locks.watch(`${name}/watched`)) if (state.held) return;
    });
    await eventually(async () => (await locks.inspect(name)).waiterCount >= 32);
    await nextRenewal(lease);
    const spare = openAll();
    spare.forEach((file) => closeSync(file));
    assert.ok(spare.length > 64, `the program has only ${spare.length} descriptors left`);

    // The watchers have taken the rest of the room. Neither a free name nor one that comes free has to wait for it.
    const other = await locks.acquire(`${name}/other`, patient);
    const next = locks.hold(other.name, patient, () => {});
    await eventually(async () => (await locks.inspect(other.name)).waiterCount > 0);
    await other.release();
    await next;
    await locks.grant(`${name}/watched`, patient);
    await Promise.all(watches);

    await lease.release();
    assert.deepEqual(await Promise.all(turns), Array(300).fill("done"));
  },

  async "no descriptor"() {
    const lease = await locks.acquire(name, eager);
    const files = openAll();
    const waiter = locks.hold(name, { waitSeconds: 300 }, () => {});
    await nextRenewal(lease);
    await lease.release();
    files.forEach((file) => closeSync(file));
    await waiter;
  },

  async "no descriptor but a waiter's"() {
    const sockets = [];
    subscribe("net.client.socket", ({ socket }) => sockets.push(socket));
    const lease = await locks.acquire(name, eager);
    const holders = [...sockets];
    const waiter = locks.hold(name, patient, () => {});
    await eventually(async () => (await locks.inspect(name)).waiterCount > 0);
    for (const socket of holders) socket.destroy(); // The replica might have closed them.
    const files = openAll();
    await nextRenewal(lease);
    files.forEach((file) => closeSync(file));
    await lease.release();
    await waiter;
  },

  async "a worker thread"() {
    const renewals = new Int32Array(new SharedArrayBuffer(4));
    const worker = new Worker(new URL(import.meta.url), { workerData: renewals });
    // The worker's lease is renewed while this thread's event loop is blocked.
    assert.notEqual(Atomics.wait(renewals, 0, 0, 120_000), "timed-out");
    assert.deepEqual(await once(worker, "exit"), [0]);
  },

  async "a blocked event loop"() {
    await assert.rejects(locks.hold(name, { ttlSeconds: 6 }, (lease) => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, lease.grant.remainingSeconds() * 1000);
      assert.throws(lease.check, { reason: "not_renewed" });
    }), { reason: "not_renewed", suppressed: undefined });
  },

  /** No timer or connection is left to keep the process running. */
  async exit() {
    await locks.hold(name, { keepSeconds: 600 }, () => {});
    await assert.rejects(locks.hold(name, { waitSeconds: 3600, signal: AbortSignal.timeout(200) }, () => {}), { name: "TimeoutError" });
    const forgotten = await locks.acquire(`${name}/lost`, { maxHoldSeconds: 0.01 });
    await once(forgotten.signal, "abort");
    await locks.watch(name).next();
    await new Promise(setImmediate);
    assert.deepEqual(process.getActiveResourcesInfo().filter((kind) => /^(TCP|Timeout)/.test(kind)), []);
  },

  /** The replica's certificate is for replica.localhost, since 127.0.0.1 never gets a proxy. */
  async tunnel() {
    const { port } = new URL(process.env.ZKLOCK_URL);
    const asked = [];
    const proxy = createServer().on("connect", ({ url, headers }, socket) => {
      asked.push(url);
      socket.on("error", () => {}).unref();
      if (headers["proxy-authorization"] !== `Basic ${btoa("ann:secret")}`) return socket.end("HTTP/1.1 407 No\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.pipe(connect(port, "127.0.0.1").on("error", () => {}).unref()).pipe(socket);
    });
    await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
    const via = (password, host, config) => {
      process.env.HTTPS_PROXY = `http://ann:${password}@127.0.0.1:${proxy.address().port}`;
      return new Client({ urls: `https://${host}:${port}`, attemptTimeoutSeconds: 60, ...config });
    };
    await via("secret", "replica.localhost").hold(name, eager, nextRenewal);
    assert.deepEqual([...new Set(asked)], [`replica.localhost:${port}`]);
    await assert.rejects(via("secret", "other.localhost").inspect(name), /altnames/);
    await assert.rejects(via("wrong", "replica.localhost", { retryForSeconds: 0 }).inspect(name), /HTTP 407/);
  },
};

if (isMainThread) {
  await cases[process.argv[2]]();
  console.log("ok");
} else {
  await locks.hold(name, eager, nextRenewal);
  Atomics.store(workerData, 0, 1);
  Atomics.notify(workerData, 0);
}
