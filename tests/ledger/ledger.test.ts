import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { teamKey } from "../../src/ledger/teams.ts";
import { tempFolder } from "../support/folders.ts";

const MODULE = new URL("../../src/ledger/ledger.ts", import.meta.url).href;

function openLedger(stateDir = join(tempFolder(), "state")) {
  const ledger = new Ledger(stateDir);
  onTestFinished(() => ledger.close());
  return ledger;
}

function inAnotherProcess(stateDir, code, flags = []) {
  const script = `const ledger = new (await import("${MODULE}")).Ledger(process.argv[1]); ${code}`;
  const child = spawn(process.execPath, [...flags, "--input-type=module", "-e", script, stateDir], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

const lock = (name, timeoutMs = 30_000) => ({ name, subject: "The thing", timeoutMs, signal: undefined });

test("the folder and every file in it are private", () => {
  const ledger = openLedger();
  ledger.teams.ensure(teamKey("/a", "core"));
  ledger.locks.tryAcquire("one").release();
  const paths = ["", ...readdirSync(ledger.stateDir, { recursive: true })].map((path) =>
    statSync(join(ledger.stateDir, path)),
  );
  expect(paths.length).toBeGreaterThan(4);
  expect(paths.map(({ mode }) => mode & 0o777)).toEqual(paths.map((stats) => (stats.isDirectory() ? 0o700 : 0o600)));
});

test.each([[[]], [["--no-experimental-sqlite"]]])(
  "eight processes can create one ledger at once, with Node's flags %j",
  async (flags) => {
    const stateDir = join(tempFolder(), "state");
    const write = 'ledger.teams.ensure({ id: "" + process.pid, root: "/" + process.pid, coreId: "core" })';
    const exits = await Promise.all(
      Array.from({ length: 8 }, () => once(inAnotherProcess(stateDir, write, flags), "exit")),
    );
    expect(exits.map(([code]) => code)).toEqual(Array(8).fill(0));
    expect(openLedger(stateDir).teams.onCore("core")).toHaveLength(8);
  },
);

test("a transaction that throws leaves nothing behind", () => {
  const ledger = openLedger();
  const failing = () => {
    ledger.teams.ensure(teamKey("/a", "core"));
    throw new Error("stop");
  };
  expect(() => ledger.durably(failing)).toThrow("stop");
  expect(ledger.teams.onCore("core")).toEqual([]);
});

test("a durable write is refused inside a transaction that isn't durable", () => {
  const ledger = openLedger();
  const write = () => ledger.durably(() => ledger.teams.ensure(teamKey("/a", "core")));
  expect(() => ledger.transaction(write)).toThrow("not durable");
  expect(ledger.teams.onCore("core")).toEqual([]);
  ledger.durably(() => ledger.transaction(write));
  expect(ledger.teams.onCore("core")).toHaveLength(1);
  expect(() => ledger.transaction(write)).toThrow("not durable");
});

test("what follows a commit comes after it, and never after a rollback", () => {
  const ledger = openLedger();
  const other = openLedger(ledger.stateDir);
  const seen = [];
  const add = (root, fails) =>
    ledger.transaction(() => {
      const { id } = ledger.teams.ensure(teamKey(root, "core"));
      ledger.database.afterCommit(() => seen.push([root, other.teams.exists(id)]));
      expect(ledger.teams.exists(id)).toBe(true);
      if (fails) throw new Error("stop");
    });
  expect(() => add("/undone", true)).toThrow("stop");
  add("/kept", false);
  expect(seen).toEqual([["/kept", true]]);
  expect(ledger.teams.exists(teamKey("/undone", "core").id)).toBe(false);
});

test.each([[[]], [["--no-experimental-sqlite"]]])(
  "a writer waits out a long transaction of another's, with Node's flags %j",
  async (flags) => {
    const ledger = openLedger();
    const writer = inAnotherProcess(
      ledger.stateDir,
      `const { readSync } = await import("node:fs"); console.log("ready"); readSync(0, Buffer.alloc(1));
       ledger.teams.ensure({ id: "b", root: "/b", coreId: "core" })`,
      flags,
    );
    await once(writer.stdout, "data");
    ledger.transaction(() => {
      writer.stdin.write("x");
      // The hold's length is the subject: many times what SQLite itself is told to wait.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    });
    expect((await once(writer, "exit"))[0]).toBe(0);
    expect(ledger.teams.exists("b")).toBe(true);
  },
);

test("the id of a deleted message is never used again", () => {
  const { messages } = openLedger();
  const add = () =>
    messages.insert({
      teamId: "t",
      sender: "a",
      recipient: "b",
      kind: "message",
      state: "queued",
      sentMs: 0,
      text: "x",
    });
  const ids = [add(), add(), add()];
  messages.remove("teamId = 't'");
  expect(messages.recent("t", {}, 10)).toEqual([]);
  expect(add()).toBe(Math.max(...ids) + 1);
});

test("a lock refuses with busy while its holder lives, and dies with it", async () => {
  const ledger = openLedger();
  const holder = inAnotherProcess(
    ledger.stateDir,
    'globalThis.held = ledger.locks.tryAcquire("one"); console.log("held"); process.stdin.resume()',
  );
  await once(holder.stdout, "data");

  await expect(ledger.locks.hold(lock("one", 0), async () => "ran")).rejects.toMatchObject({
    code: "busy",
    exitCode: 4,
  });
  expect(await ledger.locks.hold(lock("two", 0), async () => "ran")).toBe("ran");
  const waiting = ledger.locks.hold(lock("one"), async () => "ran");
  holder.kill("SIGKILL");
  expect(await waiting).toBe("ran");
});

test("one who looks at a lock sees its holder, and never takes another who looks for one", async () => {
  const { locks, stateDir } = openLedger();
  const other = inAnotherProcess(
    stateDir,
    'globalThis.held = [ledger.locks.tryShare("free"), ledger.locks.tryAcquire("held")]; console.log("held"); process.stdin.resume()',
  );
  await once(other.stdout, "data");
  expect(locks.tryShare("held")).toBeUndefined();
  expect(locks.tryAcquire("free")).toBeUndefined();
  const look = locks.tryShare("free");
  expect(look).toBeDefined();
  look.release();
});

test("a lock also keeps two operations of one process apart", async () => {
  const { locks } = openLedger();
  const steps = [];
  const work = async () => {
    steps.push("in");
    await new Promise(setImmediate);
    steps.push("out");
  };
  await Promise.all([locks.hold(lock("one"), work), locks.hold(lock("one"), work)]);
  expect(steps).toEqual(["in", "out", "in", "out"]);
});
