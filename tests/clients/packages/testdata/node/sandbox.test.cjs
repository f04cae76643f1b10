// Jest replaces the globals, and may replace the timers.

const { readFileSync } = require("node:fs");

const { Client, UnavailableError } = require("zklock");
const { FakeService } = require("zklock/testing");

jest.setTimeout(120_000);
afterEach(() => jest.useRealTimers());

test("a real lease goes by real time under fake timers", async () => {
  jest.useFakeTimers();
  const locks = new Client();
  await locks.hold("jest/timers", { ttlSeconds: 60 }, async ({ check }) => {
    jest.advanceTimersByTime(3_600_000);
    check();
    expect(jest.getTimerCount()).toBe(0);
  });
  const stopped = ({ signal }) => new Promise((resolve) => signal.addEventListener("abort", resolve));
  await expect(locks.hold("jest/timers", { maxHoldSeconds: 0.01 }, stopped)).rejects.toThrow("max_hold");
});

test("the double works under fake timers", async () => {
  jest.useFakeTimers();
  const service = new FakeService();
  const locks = service.client();
  await locks.grant("a", { ttlSeconds: 600 });
  const waiting = locks.hold("a", { waitSeconds: 3600 }, () => "granted");
  await service.advance(601);
  await expect(waiting).resolves.toBe("granted");
});

test("Node's own errors are known for what they are", async () => {
  const locks = new FakeService().client();
  await expect(locks.hold("a", { history: true }, () => readFileSync("missing"))).rejects.toThrow("ENOENT");
  expect((await locks.history("a")).holds[0].endReason).toBe("Error");
  const refused = new Client({ urls: process.env.ZKLOCK_URL.replace("http:", "https:"), retryForSeconds: 0 });
  await expect(refused.inspect("a")).rejects.toThrow(UnavailableError);
});
