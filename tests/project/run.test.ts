import { spawn } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { identify } from "../../src/process/identity.ts";
import { dropLogs, logsOf } from "../../src/project/logs.ts";
import { runProjectCommand } from "../../src/project/run.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { testProject } from "./project.ts";

const ON_LINUX = process.platform === "linux";

function setUp(options = {}) {
  const project = testProject({ root: tempFolder(), ...options });
  const { root, scope } = project;
  const request = (line, workerId = "w1") => ({ kind: "check", line, folder: root, port: 21010, workerId });
  const pids = () =>
    (existsSync(join(root, "pids")) ? readFileSync(join(root, "pids"), "utf8").match(/\d+/g) : null) ?? [];
  return {
    ...project,
    request,
    run: (...args) => runProjectCommand(scope, request(...args)),
    pids,
    running: () => pids().filter((pid) => identify(scope.runtime, Number(pid))),
  };
}

/** Starts a child that notes its id, and waits until it has. */
const child = (prefix = "", first = "") =>
  `rm -f up; ${prefix} sh -c '${first} echo $$ >> pids; : > up; exec sleep 300' & until [ -e up ]; do sleep 0.01; done;`;
const DEAF_CHILD = child("", 'trap "" TERM;');

test("a line runs in its folder without input, and all that it prints is kept in order", async () => {
  const { root, run } = setUp();
  const result = await run("pwd; cat; echo two >&2; echo three > /dev/stderr; printf 'für' > /dev/stdout; exit 3");
  const tail = `${root}\ntwo\nthree\nfür`;
  expect(result).toMatchObject({ ok: false, exitCode: 3, ending: "exited with 3", warnings: [], tail });
  expect(readFileSync(result.log, "utf8")).toContain(`\n${tail}\n[intercom] The check exited with 3.\n`);
  expect(statSync(result.log).mode & 0o777).toBe(0o600);
  expect(await run("true")).toMatchObject({ ok: true, exitCode: 0, tail: "" });
  expect(await run("kill -KILL 0")).toMatchObject({ ok: false, exitCode: null, ending: "was ended by SIGKILL" });
  expect(await run("--version")).toMatchObject({ ok: false, exitCode: 127 });
});

test("it has its port, and no way to the caller's core, team, agent or checkout", async () => {
  const withheld =
    "HC_TERMINAL_ID HERDR_SOCKET INTERCOM_TOKEN CLAUDECODE CODEX_THREAD_ID PI_SESSION_ID AI_AGENT GIT_DIR GIT_INDEX_FILE";
  const env = { ...Object.fromEntries(withheld.split(" ").map((name) => [name, "callers"])), MY_KEY: "kept" };
  const { root, scope, run } = setUp({ env });
  await run(`"${process.execPath}" -p "JSON.stringify(process.env)" > env`);
  const seen = JSON.parse(readFileSync(join(root, "env"), "utf8"));
  expect(Object.values(seen)).not.toContain("callers");
  expect(
    Object.keys(seen)
      .filter((name) => /^(HC|INTERCOM)_/.test(name))
      .sort(),
  ).toEqual(["HC_SOCKET", "INTERCOM_PORT"]);
  expect(seen).toMatchObject({ INTERCOM_PORT: "21010", MY_KEY: "kept" });
  expect([dirname(seen.HC_SOCKET), existsSync(seen.HC_SOCKET)]).toEqual([scope.ledger.stateDir, false]);
});

test("the wrapper comes first, and nothing runs if it is missing", async () => {
  const wrapped = setUp({ user: { commands: { wrapper: ["env", "JAIL=a b;'c"] } } });
  expect((await wrapped.run('echo "$JAIL"')).tail).toBe("a b;'c");
  const { root, run } = setUp({ user: { commands: { wrapper: ["no-such-jail"] } } });
  await expect(run("touch ran")).rejects.toMatchObject({ code: "program_not_found" });
  expect(existsSync(join(root, "ran"))).toBe(false);
});

test("a command that hangs is ended at checkTimeout, and fails even if it then exits with 0", async () => {
  const { run, pids, running } = setUp({ user: { checkTimeout: 3 } });
  expect(await run(`trap 'echo tidied; exit 0' TERM; ${DEAF_CHILD} wait`)).toMatchObject({
    ok: false,
    exitCode: null,
    ending: "took longer than checkTimeout (3 seconds), and was ended",
    tail: "tidied",
  });
  expect([pids().length, running()]).toEqual([1, []]);
});

test("a slow command shows progress, and a cancel ends all of it", async () => {
  const [controller, progress] = [new AbortController(), []];
  const { scope, run, pids, running } = setUp({ signal: controller.signal, onProgress: (text) => progress.push(text) });
  const failure = run(`${child()} wait`).catch((error) => error);
  await expect.poll(() => pids().length + progress.length).toBe(2);
  controller.abort();
  expect(await failure).toMatchObject({ code: "cancelled" });
  expect(running()).toEqual([]);
  const [log] = logsOf(scope, "w1");
  expect(progress[0]).toMatch(/^The check is running: rm -f up/);
  expect(progress[0]).toContain(log);
  expect(readFileSync(log, "utf8")).toMatch(/The check was cancelled\.\n$/);
});

test.each([
  ["in its group", child(), true],
  ["in a session of its own", child("setsid"), ON_LINUX],
])("a child that is left %s is ended and named", async (_, line, applies) => {
  if (!applies) return;
  const { run, pids, running } = setUp();
  expect(await run(line)).toMatchObject({
    ok: true,
    warnings: ["The check left processes running, which Intercom ended: sleep 300."],
  });
  expect([pids().length, running()]).toEqual([1, []]);
});

test.runIf(ON_LINUX)(
  "a child that can't be traced and keeps the output open is reported, and hangs nothing",
  async () => {
    const { run, running } = setUp();
    onTestFinished(() => {
      for (const pid of running()) process.kill(Number(pid), "SIGKILL");
    });
    expect(await run(`${child("setsid env -u HC_SOCKET")} echo done`)).toMatchObject({
      ok: true,
      tail: "done",
      warnings: [expect.stringContaining("still has its output open")],
    });
  },
);

test.each([
  ["never stops", "echo $$ > pids; trap '' PIPE; yes; exec sleep 300"],
  ["then passes", "echo $$ > pids; head -c 67108865 /dev/zero"],
])("a command that floods its output and %s fails at the limit", async (_, line) => {
  const { run, running } = setUp();
  const { log, tail, ...result } = await run(line);
  expect(result).toMatchObject({ ok: false, exitCode: null, ending: expect.stringContaining("limit of 64 MiB") });
  expect(Math.floor(statSync(log).size / 1024)).toBe(64 * 1024);
  expect(tail.length).toBeLessThanOrEqual(4000);
  expect(running()).toEqual([]);
});

test("the tail is the last lines, with nothing that a terminal would act on", async () => {
  const { root, run } = setUp();
  const last = Buffer.from("\x1b[31mFAIL\x1b[0m\r\n10%\r100%\n\x1b]0;title\x07a\0b\u202e\n");
  writeFiles(root, { out: Buffer.concat([Buffer.from("line\n".repeat(100)), last, Buffer.from([0xff])]) });
  expect((await run("cat out")).tail).toBe(`${"line\n".repeat(36)}FAIL\n100%\na\\x00b\\u202e\n\ufffd`);
});

test("the tail of one long line is its end", async () => {
  const { run } = setUp();
  expect((await run("head -c 99999 /dev/zero | tr '\\0' .; echo 1 failed")).tail).toMatch(/^\.+…\.+1 failed$/);
});

test("a caller that is killed with its whole group takes the command with it", async () => {
  const { root, env, request, pids, running } = setUp();
  const line = `echo $$ >> pids; ${DEAF_CHILD} ${ON_LINUX ? child("setsid") : child()} wait`;
  const source = (path) => JSON.stringify(new URL(`../../src/${path}.ts`, import.meta.url).href);
  const script = `
    const { currentRuntime } = await import(${source("base/runtime")});
    const { Ledger } = await import(${source("ledger/ledger")});
    const { runProjectCommand } = await import(${source("project/run")});
    const ledger = new Ledger(process.env.INTERCOM_STATE_DIR);
    const scope = { runtime: currentRuntime(), ledger, team: { root: process.cwd() }, client: { options: {} } };
    await runProjectCommand(scope, ${JSON.stringify(request(line))});`;
  const caller = spawn(process.execPath, ["--input-type=module", "-e", script], { cwd: root, env, detached: true });
  onTestFinished(() => void caller.kill("SIGKILL"));
  await expect.poll(() => running().length).toBe(3);
  process.kill(-caller.pid, "SIGKILL");
  await expect.poll(running).toEqual([]);
  expect(pids()).toHaveLength(3);
});

test("logs are found and dropped by worker", async () => {
  const { scope, run } = setUp();
  const logs = [(await run("true")).log, (await run("false")).log];
  const other = (await run("true", "w2")).log;
  expect(dropLogs(scope, "w1")).toEqual(logs);
  expect([logsOf(scope, "w1"), dropLogs(scope, "w1"), logsOf(scope, "w2")]).toEqual([[], [], [other]]);
});
