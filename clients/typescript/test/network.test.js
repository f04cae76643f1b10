import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { test } from "node:test";

import { Client } from "zklock";
import { realClock } from "../dist/cjs/clock.js";
import { Gate, GatePerKey } from "../dist/cjs/gate.js";
import { endpointFor } from "../dist/cjs/net/endpoint.js";
import { proxyFor } from "../dist/cjs/net/proxy.js";
import { eventually, SILENT, startReplica, state, TOKEN } from "./fake.js";

test("a replica may be on a port that browsers refuse", async (t) => {
  // Only Linux has more than one loopback address, which keeps two runs of this test apart.
  const host = process.platform === "linux" ? `127.${randomInt(1, 255)}.${randomInt(255)}.1` : "127.0.0.1";
  const { locks } = await startReplica(t, { host, port: 10080 });
  assert.equal((await locks.grant("x")).token, TOKEN);
});

test("a replica's URL may have a path", async (t) => {
  const { url, seen } = await startReplica(t);
  await new Client({ urls: `${url}/zklock/` }).inspect("x");
  assert.equal(seen.GET[0].target, "/zklock/locks/x");
});

test("an answer that came while the event loop was blocked is not taken for silence", async (t) => {
  const { url, script } = await startReplica(t);
  const timeouts = t.mock.method(realClock, "after");
  script("GET", () => {
    // As after a long computation, the timer fires when the answer has been sent, but not yet read.
    setImmediate(() => {
      timeouts.mock.calls[0].result();
      setTimeout(timeouts.mock.calls[0].arguments[1]);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
    });
    return state();
  });
  assert.equal((await new Client({ urls: url, retryForSeconds: 0, attemptTimeoutSeconds: 30 }).inspect("x")).state, "free");
});

test("NO_PROXY is read as in Go", () => {
  const direct = {
    "http://localhost:1": "", "http://127.8.0.1": "", "http://[::1]": "", "http://any": "other, *",
    "http://10.1.2.3:8080": "10.0.0.0/8", "http://[fd00::1]": "fd00::/8", "http://[fd00::2]:81": "[fd00::2]:81", "http://[fd00::3]": "fd00:0::3",
    "http://10.0.0.1": "10.0.0.1:80", "http://a.corp": " CORP ", "http://corp": "corp", "http://b.corp": ".corp", "http://c.corp": "*.corp",
    "https://d.corp": "corp:443", "http://bücher.corp": "bücher.corp",
  };
  const proxied = {
    "http://11.0.0.1": "10.0.0.0/8", "http://10.0.0.1": "10.0.0.1:81,0.0.1,10.0.0.0/99", "http://corp": ".corp,*.corp", "http://acorp": "corp",
    "http://a.corp:8080": "corp:80,10.0.0.0/8,,.,:8080", "http://[fd00::1]": "10.0.0.0/8", "http://replica.localhost": "",
  };
  for (const [cases, want] of [[direct, undefined], [proxied, "proxy:3128"]]) {
    for (const [url, exceptions] of Object.entries(cases)) {
      const environment = { http_proxy: "proxy:3128", https_proxy: "proxy:3128", no_proxy: exceptions };
      assert.equal(proxyFor(new URL(url), environment)?.host, want, `${url} with ${exceptions}`);
    }
  }
});

test("each scheme has its own variable, and a bad one is named without its password", () => {
  const choose = (url, environment) => proxyFor(new URL(url), environment)?.host;
  assert.equal(choose("https://a", { HTTP_PROXY: "p", ALL_PROXY: "p" }), undefined);
  assert.equal(choose("http://a", { HTTP_PROXY: "upper", http_proxy: "lower" }), "upper");
  assert.throws(() => choose("http://a", { HTTP_PROXY: "p", REQUEST_METHOD: "GET" }), /under CGI/);
  assert.throws(() => choose("https://a", { HTTPS_PROXY: "socks5://u:secret@p" }), ({ message }) => /^HTTPS_PROXY is not/.test(message) && !/secret/.test(message));
});

test("a proxy gets the whole URL, and its own password", async (t) => {
  const { url, seen } = await startReplica(t);
  t.after(() => delete process.env.http_proxy);
  process.env.http_proxy = url.replace("//", "//ann:p%40ss@");
  await new Client({ urls: "http://replica.localhost:1" }).inspect("x");
  const [{ target, headers }] = seen.GET;
  assert.deepEqual([target, headers.host], ["http://replica.localhost:1/locks/x", "replica.localhost:1"]);
  assert.equal(headers["proxy-authorization"], `Basic ${btoa("ann:p@ss")}`);
});

test("a ticket keeps its turn while its waiter is away polling", async () => {
  const gate = new Gate(1);
  const [inside, away, gone, next] = [gate.join(), gate.join(), gate.join(), gate.join()];
  await away.wait(0.001);
  gone.leave();
  const waiting = next.wait(60);
  inside.leave();
  assert.deepEqual([away.admitted, next.admitted], [true, false]);
  away.leave();
  await waiting;
  assert.deepEqual([next.admitted, await gate.enterWithin(0)], [true, undefined]);
});

test("a crowd for one key holds up no other key, and nobody beyond their time", async () => {
  const gates = new GatePerKey(1);
  const order = [];
  const pass = (key, seconds, label) => gates.pass(key, seconds, undefined, async () => order.push(label));
  let queued;
  await gates.pass("a", 60, undefined, async () => {
    queued = pass("a", 60, "queued");
    await pass("b", 60, "other");
    await pass("a", 0.001, "late");
  });
  await queued;
  assert.deepEqual(order, ["other", "late", "queued"]);
});

test("renewals that meet silence keep no other from the replica", async (t) => {
  const { url, script, seen } = await startReplica(t);
  const { gates } = endpointFor({ replica: new URL(url), proxy: undefined, certificates: undefined });
  gates.renew = new Gate(1);
  script("POST", SILENT);
  const stop = new AbortController();
  t.after(() => stop.abort());
  const locks = new Client({ urls: url, attemptTimeoutSeconds: 3600 });
  locks.renew("stuck", TOKEN, { signal: stop.signal }).catch(() => {});
  await eventually(() => seen.POST.length === 1);
  await locks.renew("other", TOKEN, { signal: AbortSignal.timeout(30_000) });
});
