import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { readSettings } from "../dist/cjs/settings.js";

const withVariables = (variables, config = {}) => readSettings(config, variables);

test("URLs are read as people type them", () => {
  assert.deepEqual(withVariables({ ZKLOCK_URL: " HTTP://a:1/ , https://b/zklock/,\r" }).urls, ["http://a:1", "https://b/zklock"]);
});

test("the argument outranks the variable, which outranks the file", (t) => {
  const dir = mkdtempSync(join(tmpdir(), "zklock-"));
  t.after(() => rmSync(dir, { recursive: true }));
  const file = { ZKLOCK_API_KEY_FILE: join(dir, "key") };
  writeFileSync(file.ZKLOCK_API_KEY_FILE, "\ufeffsaved\r\n");
  assert.equal(withVariables(file).apiKey, "saved");
  assert.equal(withVariables({ ...file, ZKLOCK_API_KEY: "set" }).apiKey, "set");
  assert.equal(withVariables({ ...file, ZKLOCK_API_KEY: "set" }, { apiKey: "given" }).apiKey, "given");
});

test("durations are written as on the command line", () => {
  for (const [written, seconds] of Object.entries({ "2.5": 2.5, "1m30s": 90, "500ms": 0.5, "2d": 172800 })) {
    assert.equal(withVariables({ ZKLOCK_RETRY_FOR: written }).retryFor, seconds);
  }
});

test("a bad variable is named, and no secret is shown", () => {
  const mistakes = [
    [{ ZKLOCK_URL: "localhost:8080" }, /write it like http/],
    [{ ZKLOCK_URL: "http://ann:secret@a" }, /has a user name/],
    [{ ZKLOCK_API_KEY: "Bearer secret" }, /give the key alone/],
    [{ ZKLOCK_API_KEY_FILE: "secret" }, /cannot read ZKLOCK_API_KEY_FILE: ENOENT/],
    [{ ZKLOCK_RETRY_FOR: "ten" }, /ZKLOCK_RETRY_FOR is "ten"/],
    [{ ZKLOCK_WAIT_SLICE: "2h" }, /at most 1 h/],
    [{ ZKLOCK_CA_FILE: "package.json" }, /cannot load caFile/],
    [{ ZKLOCK_CERT_FILE: "package.json" }, /give both/],
  ];
  for (const [variables, message] of mistakes) {
    assert.throws(() => withVariables(variables), (error) => message.test(error.message) && !error.message.includes("secret"));
  }
});
