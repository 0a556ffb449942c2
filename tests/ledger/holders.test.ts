import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { processTable } from "../../src/process/identity.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";

const MODULE = new URL("../../src/ledger/ledger.ts", import.meta.url).href;
const REQUEST = { name: "thing", subject: "The thing", timeoutMs: 1, signal: undefined };
const HOLD_LOCK = 'ledger.locks.tryAcquire("thing"); stay();';

/** Another process that runs `code`, which calls `stay` once it has its lock. */
async function withHolder(code, { script = "cli.js", args = ["send", "api", "sk-secret"], platform = "linux" } = {}) {
  const ledger = new Ledger(join(tempFolder(), "state"), currentRuntime({ platform }));
  onTestFinished(() => ledger.close());
  const folder = writeFiles(tempFolder(), {
    "package.json": '{"type":"module"}',
    [script]: `import { readSync, writeSync } from "node:fs";
      const ledger = new (await import("${MODULE}")).Ledger(${JSON.stringify(ledger.stateDir)});
      const stay = () => writeSync(1, "held") && Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      ${code}`,
  });
  const child = spawn(process.execPath, [join(folder, script), ...args], { stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  const suspend = async () => {
    child.kill("SIGSTOP");
    await expect.poll(() => processTable(currentRuntime()).isSuspended(child.pid)).toBe(true);
  };
  const refusal = () => ledger.locks.hold(REQUEST, async () => undefined).catch((error) => error.toJSON());
  return { ledger, pid: child.pid, suspend, refusal };
}

test("busy names a lock's holder, says when it is suspended, and shows none of its arguments", async () => {
  const { pid, suspend, refusal } = await withHolder(HOLD_LOCK);
  expect((await refusal()).details).toEqual({ holders: [{ pid, command: "intercom send", suspended: false }] });
  await suspend();
  const error = await refusal();
  expect(error.message).toContain(`Process ${pid} (intercom send) is suspended`);
  expect(error.hint).toContain(`kill -CONT ${pid}`);
  expect(JSON.stringify(error)).not.toMatch(/secret|api/);
});

test("a program that uses the library is named without its arguments", async () => {
  const { pid, refusal } = await withHolder(HOLD_LOCK, { script: "app.js", args: ["--token", "sk-secret"] });
  expect((await refusal()).details.holders).toEqual([{ pid, command: "node", suspended: false }]);
});

test.skipIf(!findProgram(currentRuntime(), "lsof"))("without /proc, lsof finds a suspended holder", async () => {
  const { pid, suspend, refusal } = await withHolder(HOLD_LOCK, { platform: "darwin" });
  await suspend();
  expect((await refusal()).details.holders).toEqual([{ pid, command: "intercom send", suspended: true }]);
});

test("busy names a process that was suspended while it wrote to the ledger", async () => {
  const { ledger, pid, suspend } = await withHolder("ledger.transaction(stay);", {
    args: ["--json", "worker", "close", "api"],
  });
  await suspend();
  expect(() => ledger.transaction(() => undefined)).toThrow(`Process ${pid} (intercom worker close) is suspended`);
});
