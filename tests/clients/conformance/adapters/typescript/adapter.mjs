// The adapter for the TypeScript client. The suite's package comment has the protocol.

import { EventEmitter, on } from "node:events";
import { writeSync } from "node:fs";
import { createInterface } from "node:readline";

import * as zklock from "../../../../../clients/typescript/dist/cjs/index.js";
import { FakeService } from "../../../../../clients/typescript/dist/cjs/testing.js";

class WorkError extends Error {}

/** The first that matches is an error's outcome. */
const OUTCOMES = Object.entries({
  lost: zklock.LeaseLostError,
  deadlock: zklock.DeadlockError,
  held: zklock.HeldError,
  blocked: zklock.BlockedError,
  invalid: zklock.InvalidError,
  revoked: zklock.RevokedError,
  not_holder: zklock.NotHolderError,
  failed: WorkError,
});

const double = process.env.ZKLOCK_DOUBLE === "1" ? new FakeService() : undefined;
const locks = double?.client() ?? new zklock.Client();
const acquired = new Map();
const inbox = new EventEmitter();
const steps = on(inbox, "step");

/** Writes at once, because the event loop may be about to block. */
function emit(event, fields = {}) {
  writeSync(1, `${JSON.stringify({ event, ...fields })}\n`);
}

function summary(hold) {
  if (!hold) return undefined;
  const { token, owner, end, endReason, clearReason } = hold;
  return { token: String(token), owner, end, end_reason: endReason, clear_reason: clearReason };
}

function granted({ name, token, slot, previous }) {
  return { name, token: String(token), slot, previous: summary(previous) };
}

function owners(holders) {
  return holders?.map(({ owner, token }) => ({ owner, token: String(token) }));
}

function isLost(lease) {
  try {
    lease.check();
    return false;
  } catch (error) {
    return error instanceof zklock.LeaseLostError;
  }
}

function check(lease, blockSeconds = 0) {
  emit("blocking");
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockSeconds * 1000);
  emit("checked", { lost: isLost(lease) });
}

async function increment(url) {
  let answer = await fetch(url);
  if (answer.ok) answer = await fetch(`${url}&value=${Number(await answer.text()) + 1}`, { method: "PUT" });
  emit("incremented", { accepted: answer.ok });
}

async function work(lease) {
  const reportStop = () => emit("stop");
  lease.signal.addEventListener("abort", reportStop);
  emit("holding", granted(lease));
  try {
    for (;;) {
      const [step] = (await steps.next()).value;
      switch (step.do) {
        case "check":
          check(lease, step.block_seconds);
          break;
        case "inspect":
          await Promise.all(Array.from({ length: step.count }, () => locks.inspect(lease.name)));
          emit("inspected");
          break;
        case "increment":
          await increment(`${step.url}?token=${lease.token}`);
          break;
        case "nest":
          emit("nested", await hold(step, () => {}));
          break;
        case "finish":
          return;
        case "fail":
          throw new WorkError();
      }
    }
  } finally {
    lease.signal.removeEventListener("abort", reportStop);
  }
}

function outcomeOf(error) {
  if (error.name === "AbortError") return "cancelled";
  return OUTCOMES.find(([, kind]) => error instanceof kind)?.[0] ?? "other";
}

function failure(error) {
  return { outcome: outcomeOf(error), detail: String(error), holders: owners(error.holders), blocked_by: summary(error.blockedBy) };
}

function grantOptions(terms) {
  return {
    owner: terms.owner, ttlSeconds: terms.ttl_seconds, waitSeconds: terms.wait_seconds, history: terms.history, blockOn: terms.block_on,
    priority: terms.priority, or: terms.or, also: terms.also, shared: terms.shared, maxHolders: terms.max_holders,
  };
}

function holdOptions(terms) {
  return { ...grantOptions(terms), keepSeconds: terms.keep_seconds, maxHoldSeconds: terms.max_hold_seconds };
}

function hold(terms, job, signal) {
  return locks.hold(terms.name, { ...holdOptions(terms), signal }, job).then(() => ({ outcome: "done" }), failure);
}

const calls = {
  grant: async (terms) => granted(await locks.grant(terms.name, grantOptions(terms))),
  renew: async ({ name, token }) => void (await locks.renew(name, token)),
  async renew_many({ leases = [] }) {
    const renewals = await locks.renewMany(leases);
    return { outcomes: renewals.map(({ error }) => (error ? outcomeOf(error) : "done")) };
  },
  revoke: async ({ name, token, reason }) => void (await locks.revoke(name, token, { reason })),
  async state({ name }) {
    const { state, holders, waiters, blockedBy } = await locks.inspect(name);
    return { state, holders: owners(holders), waiters: waiters.map(({ owner }) => owner), blocked_by: summary(blockedBy) };
  },
  async acquire(terms) {
    const lease = await locks.acquire(terms.name, holdOptions(terms));
    acquired.set(lease.name, lease);
    return granted(lease);
  },
  lost: async () => ({ names: [...acquired.values()].filter(isLost).map(({ name }) => name) }),
  async drop({ name }) {
    const lease = acquired.get(name);
    acquired.delete(name);
    await lease.release();
  },
  occupy: async ({ name, owner }) => ({ token: String(double.occupy(name, owner)) }),
  free: async ({ name }) => double.free(name),
  lose: async ({ name }) => double.lose(name),
  advance: ({ seconds = 0 }) => double.advance(seconds),
  release: ({ name, token, end, reason, keep_seconds: keepSeconds }) => locks.release(name, token, { end, reason, keepSeconds }),
  clear: ({ name, token, reason }) => locks.clear(name, token, { reason }),
  async history({ name, limit, cursor, at }) {
    const page = await locks.history(name, { limit, cursor, at: at && new Date(at) });
    return { holds: page.holds.map(summary), next_cursor: page.nextCursor };
  },
  async list({ name: prefix, blocked }) {
    const listed = [];
    for await (const { name, blockedBy, holders } of locks.list(prefix, { blocked })) {
      listed.push({ name, blocked_by: summary(blockedBy), finished: holders.some(({ finished }) => finished) });
    }
    return { locks: listed };
  },
  usage: async () => ({ max_bytes: (await locks.usage()).maxBytes }),
};

let cancellation;
emit("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  if (command.do === "hold") {
    cancellation = new AbortController();
    void hold(command, work, cancellation.signal).then((ending) => emit("ended", ending));
  } else if (command.do === "cancel") {
    cancellation.abort();
  } else if (command.do in calls) {
    emit("answered", await calls[command.do](command).catch(failure));
  } else {
    inbox.emit("step", command);
  }
}
process.exit(0);
