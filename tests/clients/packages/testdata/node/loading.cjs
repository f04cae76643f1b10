// Loads the package by require and by import, and takes a lock through each.

const assert = require("node:assert/strict");

const required = require("zklock");

async function main() {
  const imported = await import("zklock");
  const { FakeService } = await import("zklock/testing");
  assert.equal(FakeService, require("zklock/testing").FakeService);
  for (const name of Object.keys(required)) assert.equal(imported[name], required[name], name);

  const name = `loading/${process.version}`;
  await new required.Client().hold(name, async (lease) => {
    assert.equal(imported.currentLease(), lease);
    await assert.rejects(new imported.Client().hold(name, { waitSeconds: Infinity }, () => {}), required.DeadlockError);
  });
  console.log("ok");
}

main();
