// Each limit, at its edge and far beyond it, in a process that the kernel allows only so much memory.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, test } from "vitest";
import { line, record, scriptedCore } from "../core-client/scripted-core.ts";
import { DEAF, testTeam } from "../support/team.ts";
import { limitedArgv, runLimited } from "../support/ulimit.ts";

const [KIB, MIB] = [1024, 1024 * 1024];
const ALLOWANCE = 384 * MIB;

/** The kernel counts what Node only reserves, such as room for code, so the cap is set above a bare Node's. */
function cap() {
  if (process.platform !== "linux") return "-d unlimited";
  const status = execFileSync(process.execPath, ["-p", 'fs.readFileSync("/proc/self/status", "utf8")']);
  return `-d ${Number(/VmData:\s*(\d+)/.exec(status)[1]) + ALLOWANCE / KIB}`;
}
const CAP = cap();

const bytes = (count) => `yes | head -c ${count}`;
const refusal = (limit) => ({
  code: 2,
  stderr: "",
  error: { code: "limit_exceeded", changed: "nothing", message: expect.stringContaining(limit) },
});

async function cappedTeam() {
  const { sandbox, lead } = await testTeam({ app: false });
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const capped = (args, feed) => runLimited(CAP, args, { env: lead.env, cwd: sandbox.root, feed });
  return { sandbox, lead, capped };
}

test.runIf(process.platform === "linux")("the cap is real: a command that needs more dies", async () => {
  const env = { ...process.env, NODE_OPTIONS: `--import=data:text/javascript,Buffer.alloc(${ALLOWANCE},1)` };
  expect(await runLimited(CAP, ["--version"], { env })).toMatchObject({
    stderr: expect.stringMatching(/RangeError.*alloc/),
  });
});

test.each([
  ["message", ["send", "api", "-"]],
  ["task", ["worker", "start", "docs", "--task", "-", "--", ...DEAF]],
])("a %s may have 1 MiB, and not a byte more, nor endless input", async (_, args) => {
  const { lead, capped } = await cappedTeam();
  for (const feed of [bytes(MIB + 1), "yes"]) expect(await capped(args, feed)).toMatchObject(refusal("1 MiB"));
  expect(await capped(args, bytes(MIB))).toMatchObject({ code: 0 });
  expect((await lead.library.history()).messages.map(({ text }) => text.length)).toEqual([MIB]);
});

test("a handoff may have 256 KiB, and not a byte more, nor endless input", async () => {
  const { sandbox, lead } = await testTeam({ app: false });
  const handOff = async (name, feed) => {
    const output = join(sandbox.root, name);
    const argv = [
      "sh",
      "-c",
      '"$@" >"$0.part"; mv "$0.part" "$0"; exec cat',
      output,
      ...limitedArgv(CAP, ["handoff", "-"], feed),
    ];
    await lead.library.startWorker({ name, argv });
    await expect.poll(() => existsSync(output)).toBe(true);
    const { handoff } = await lead.library.showWorker({ name });
    return JSON.parse(readFileSync(output, "utf8")).error ?? handoff.summary.length;
  };
  expect(await handOff("endless", "yes")).toMatchObject(refusal("256 KiB").error);
  expect(await handOff("over", bytes(256 * KIB + 1))).toMatchObject(refusal("256 KiB").error);
  expect(await handOff("full", bytes(256 * KIB))).toBe(256 * KIB);
});

test("a title may have 256 characters and a name 64, however many bytes they take", async () => {
  const { capped } = await cappedTeam();
  const rename = (count) => capped(["tab", "rename", "api", "🧭".repeat(count)]);
  const start = (count) => capped(["worker", "start", "🧭".repeat(count), "--", ...DEAF]);
  expect(await rename(257)).toMatchObject(refusal("256 characters"));
  expect(await start(65)).toMatchObject(refusal("64 characters"));
  expect([await rename(256), await start(64)]).toMatchObject([{ code: 0 }, { code: 0 }]);
});

test("a layout near 1 MiB can be edited, and a start that would overflow it runs nothing", async () => {
  const { sandbox, capped } = await cappedTeam();
  const rest = sandbox.documentText().slice(1);
  const weights = Math.floor((MIB - Buffer.byteLength(rest) - 100) / "1.0,".length);
  sandbox.setDocument(`{"a":[${Array(weights).fill("1.0")}],${rest}`);
  expect(await capped(["tab", "rename", "api", "busy"])).toMatchObject({ code: 0 });
  expect(await capped(["worker", "start", "docs", "--", ...DEAF])).toMatchObject(refusal("1 MiB"));
  expect(sandbox.clientCalls("terminal.run")).toHaveLength(1);
});

/** Runs a command against a core that is free of the sandbox's own limits. */
async function cappedOn(script, args) {
  const core = await scriptedCore({
    "events.subscribe": () => ({ seq: 0, terminals: [] }),
    "doc.get": () => ({ value: null, version: 0 }),
    ...script,
  });
  return runLimited(CAP, args, { env: { ...process.env, HC_SOCKET: core.path }, cwd: process.env.HOME });
}

test("a layout may have 128 levels, and not one more, nor half a million", async () => {
  const layout = (levels) => {
    const value = `{"a":${"[".repeat(levels - 1)}${"]".repeat(levels - 1)}}`;
    const answer = ({ id, socket }) => void socket.write(`{"id":${id},"result":{"value":${value},"version":1}}\n`);
    return cappedOn({ "doc.get": answer }, ["layout"]);
  };
  expect(await layout(128)).toMatchObject({ code: 0 });
  for (const levels of [129, 500_000]) expect(await layout(levels)).toMatchObject(refusal("128 levels"));
});

test("a reply may have 64 MiB, and one that never ends is cut off there", async () => {
  const largest = ({ id, socket }) => {
    const reply = (title) => line({ id, result: { terminals: [record("t1", { title })], seq: 0 } });
    socket.write(reply("x".repeat(64 * MIB + 1 - reply("").length)));
  };
  expect(await cappedOn({ "events.subscribe": largest }, ["status"])).toMatchObject({ code: 0 });

  function* noise() {
    for (const chunk = Buffer.alloc(MIB, "x"); ; ) yield chunk;
  }
  const endless = ({ socket }) => void Readable.from(noise()).pipe(socket);
  expect(await cappedOn({ "events.subscribe": endless, "doc.get": () => undefined }, ["recover"])).toMatchObject({
    code: 3,
    error: { code: "core_protocol", message: expect.stringContaining("64 MiB") },
  });
});
