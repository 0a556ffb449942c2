import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { tempFolder } from "../support/folders.ts";
import { startCli } from "../support/team.ts";

async function run(env, command = "status") {
  const { code, stdout, stderr } = await startCli([command, "--version"], { env: { ...process.env, ...env } }).ended;
  expect({ code, stderr, stdout }).toEqual({ code: 0, stderr: "", stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/) });
}

test("a command's compiled code is kept privately, and replaced only when it can't be trusted", async () => {
  const INTERCOM_STATE_DIR = tempFolder();
  new Ledger(INTERCOM_STATE_DIR).close();
  const folder = join(INTERCOM_STATE_DIR, "code");
  await run({ INTERCOM_STATE_DIR });
  const path = join(folder, readdirSync(folder)[0]);
  const code = readFileSync(path);
  expect([statSync(folder).mode & 0o777, statSync(path).mode & 0o777]).toEqual([0o700, 0o600]);

  async function isReplacedAfter(change) {
    change();
    const before = statSync(path).ino;
    await run({ INTERCOM_STATE_DIR });
    return statSync(path).ino !== before;
  }
  expect(await isReplacedAfter(() => {})).toBe(false);
  expect(await isReplacedAfter(() => writeFileSync(path, code.subarray(0, 5000)))).toBe(true);
  expect(await isReplacedAfter(() => writeFileSync(path, code.with(-64, 0x2a)))).toBe(true);
  expect(await isReplacedAfter(() => writeFileSync(path, Buffer.from(code).fill(0, 0, 32)))).toBe(true);
  for (const at of [0.1, 0.25, 0.45, 0.75].map((share) => Math.floor(code.length * share))) {
    expect(await isReplacedAfter(() => writeFileSync(path, Buffer.from(code).fill(0, at, at + 4096)))).toBe(true);
  }
  expect(await isReplacedAfter(() => {})).toBe(false);
  expect(await isReplacedAfter(() => chmodSync(path, 0o666))).toBe(true);
  expect(readdirSync(folder)).toHaveLength(1);
});

test("commands work where no cache can be kept, and keep none if they are rare or there is no ledger", async () => {
  const INTERCOM_STATE_DIR = tempFolder();
  await run({ INTERCOM_STATE_DIR });
  new Ledger(INTERCOM_STATE_DIR).close();
  await run({ INTERCOM_STATE_DIR }, "demo");
  await run({ INTERCOM_STATE_DIR, NODE_DISABLE_COMPILE_CACHE: "1" });
  expect(readdirSync(INTERCOM_STATE_DIR)).toEqual(["ledger.db"]);
  writeFileSync(join(INTERCOM_STATE_DIR, "code"), "a file in the way");
  await run({ INTERCOM_STATE_DIR });
});
