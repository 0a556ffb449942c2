import { execFileSync, spawn, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, symlinkSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { failureText } from "../../src/base/errors.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { identify } from "../../src/process/identity.ts";
import { reportingChanges } from "../../src/team/changes.ts";
import { deleteOwned, holdersOf, shownPaths } from "../../src/worker/purge/files.ts";
import { footprintOf } from "../../src/worker/purge/footprint.ts";
import { residueOf } from "../../src/worker/purge/residue.ts";
import { listFiles, writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";

vi.mock("node:fs/promises", { spy: true });

const id = randomUUID();
const other = `${id.slice(0, 8)}${randomUUID().slice(8)}`;
const short = id.slice(0, 8);
const uid = `claude-${process.getuid()}`;
const KEY = "ab".repeat(32);
const dead = spawnSync("true").pid;

/** A private machine: every folder that a purge looks in lies inside it. */
function machine(files, { env = {}, agent = "claude", transcript = null, platform = process.platform } = {}) {
  const top = writeFiles(tempFolder(), files);
  const folders = Object.entries({ HOME: "home", TMPDIR: "tmp", ...env }).map(([name, path]) => [
    name,
    join(top, path),
  ]);
  const variables = { PATH: process.env.PATH, ...Object.fromEntries(folders) };
  const runtime = currentRuntime({ env: variables, systemTemp: join(top, "system"), platform });
  const conversation = { agent, id, transcript: transcript && join(top, transcript) };
  const footprint = () => footprintOf(runtime, conversation);
  return {
    top,
    runtime,
    conversation,
    footprint,
    link(path, target) {
      mkdirSync(dirname(join(top, path)), { recursive: true });
      symlinkSync(join(top, target), join(top, path));
    },
    listed: () => shownPaths(footprint().owned).map((path) => relative(top, path)),
    holders: (...agents) => holdersOf(runtime, footprint(), agents).map(({ pid }) => pid),
    purge: () => deleteOwned(footprint().owned),
    residue: () =>
      Object.fromEntries(residueOf(runtime, conversation).map(({ path, why }) => [relative(top, path), why])),
  };
}

function liveProcess(stdout = "ignore") {
  const child = spawn("sleep", ["600"], { stdio: ["ignore", stdout, "ignore"] });
  onTestFinished(() => child.kill());
  return child;
}
const sessionFile = (pid, record) => ({ [`home/.claude/sessions/${pid}.json`]: record });

describe("Claude Code", () => {
  const OWN = {
    [`tmp/${uid}/-p/${id}/tasks/out`]: "",
    [`system/${uid}/-p/${id}/scratch`]: "",
    [`home/.claude/file-history/${id}/a@v1`]: "",
    [`home/.claude/session-env/${id}/hook.sh`]: "",
    [`home/.claude/projects/-p/${id}/subagents/a.jsonl`]: "",
    [`home/.claude/projects/-p/${id}.jsonl`]: "",
    [`home/.claude/jobs/${short}/state.json`]: { sessionId: id },
    [`home/.claude/jobs/${short}/work/log`]: "",
    [`home/.claude/sessions/${dead}.json`]: { sessionId: id, startedAt: Date.now() },
    [`home/.claude/sessions/${dead}.${KEY}.key`]: "secret",
  };
  const OTHERS = {
    "home/.claude/history.jsonl": { sessionId: id },
    "home/.claude/jobs/pins.json": [id],
    "home/.claude/projects/-p/memory/MEMORY.md": "",
    [`home/.claude/projects/-p/${other}.jsonl`]: "",
    [`home/.claude/file-history/${other}/a@v1`]: "",
    [`home/.claude/debug/${id}.txt`]: "",
    [`home/.claude/sessions/${process.pid}.json`]: { sessionId: other },
    [`home/.claude/sessions/${process.pid}.${KEY}.key`]: "secret",
    [`home/.claude/sessions/${dead}0.${KEY}.key`]: "secret",
    [`home/.claude/sessions/${dead}.notes.key`]: "",
    [`tmp/${uid}/-p/${other}/tasks/out`]: "",
    [`tmp/${uid}0/-p/${id}/tasks/out`]: "",
  };

  test("loses exactly what is listed, and the report names what still bears the id", async () => {
    const { top, listed, purge, residue } = machine({ ...OWN, ...OTHERS });
    expect(listed()).toEqual([
      `tmp/${uid}/-p/${id}`,
      `system/${uid}/-p/${id}`,
      `home/.claude/file-history/${id}`,
      `home/.claude/session-env/${id}`,
      `home/.claude/projects/-p/${id}`,
      `home/.claude/projects/-p/${id}.jsonl`,
      `home/.claude/jobs/${short}`,
      `home/.claude/sessions/${dead}.*.key`,
      `home/.claude/sessions/${dead}.json`,
    ]);
    await purge();
    expect(listFiles(top)).toEqual(Object.keys(OTHERS).sort());
    expect(residue()).toEqual({
      [`home/.claude/debug/${id}.txt`]: "name",
      "home/.claude/history.jsonl": "content",
      "home/.claude/jobs/pins.json": "content",
    });
  });

  test("a purge that fails at any deletion spells out no key, and can be run again", async () => {
    const { rm: realRm } = await vi.importActual("node:fs/promises");
    for (let step = 0; step < 10; step++) {
      const { top, purge } = machine(OWN);
      for (let before = 0; before < step; before++) rm.mockImplementationOnce(realRm);
      rm.mockImplementationOnce((path) => Promise.reject(Object.assign(new Error(path), { code: "EACCES" })));
      const before = listFiles(top).length;
      const error = await reportingChanges(purge).catch((error) => error);
      const changed = listFiles(top).length < before ? "partly" : "nothing";
      expect(error).toMatchObject({ code: "access_denied", changed });
      expect(failureText(error)).not.toContain(KEY);
      await purge();
      expect(listFiles(top)).toEqual([]);
    }
  });

  test("a process with the recorded start ticks holds the conversation, however the clock has moved", () => {
    const { pid } = liveProcess();
    const record = { sessionId: id, startedAt: 1, procStart: identify(currentRuntime(), pid).start };
    expect(machine(sessionFile(pid, record)).holders()).toEqual([pid]);
  });

  test("a key file is never opened", async () => {
    const { top, purge, residue } = machine(sessionFile(dead, { sessionId: id }));
    writeFiles(top, { [`home/.claude/sessions/1.${KEY}.key`]: id });
    execFileSync("mkfifo", [join(top, `home/.claude/sessions/${dead}.${KEY}.key`)]);
    await purge();
    expect(listFiles(top)).toEqual([`home/.claude/sessions/1.${KEY}.key`]);
    expect(residue()).toEqual({});
  });

  test.each([{ sessionId: other }, "{ broken", {}])("a job folder whose state is %j stays", (state) => {
    expect(machine({ [`home/.claude/jobs/${short}/state.json`]: state }).listed()).toEqual([]);
  });

  test("its folder is CLAUDE_CONFIG_DIR, and the one that the transcript was seen in", () => {
    const files = Object.fromEntries(
      ["home/.claude", "given", "seen"].map((home) => [`${home}/session-env/${id}/a`, ""]),
    );
    const transcript = `seen/projects/-p/${id}.jsonl`;
    const { listed } = machine({ ...files, [transcript]: "" }, { env: { CLAUDE_CONFIG_DIR: "given" }, transcript });
    expect(listed()).toEqual([`given/session-env/${id}`, `seen/session-env/${id}`, transcript]);
  });

  test.each(["own", `own/${uid}`, `own/${uid}/`])("each temporary folder is searched once, with %s", (given) => {
    const paths = ["own", "tmp", "temp"].map((folder) => `${folder}/${uid}/-p/${id}`);
    const files = Object.fromEntries(paths.map((path) => [`${path}/a`, ""]));
    const { link, listed } = machine(files, { env: { CLAUDE_CODE_TMPDIR: given, TMP: "alias", TEMP: "temp" } });
    link("alias", "tmp");
    expect(listed()).toEqual(paths);
  });

  test("a link is removed and never followed", async () => {
    const kept = {
      [`away/${id}/a`]: "",
      [`away/-p/${id}/a`]: "",
      [`away/${id}.jsonl`]: "",
      "away/state.json": { sessionId: id },
    };
    const { top, link, purge, residue } = machine(kept, { transcript: `home/.claude/projects/-q/${id}.jsonl` });
    const own = [`session-env/${id}`, `projects/-p/${id}/inner`, `jobs/${short}`].map((path) => `home/.claude/${path}`);
    const onTheWay = ["home/.claude/file-history", "home/.claude/projects/-q", `tmp/${uid}`];
    for (const path of [...own, ...onTheWay]) link(path, "away");
    link(`home/.claude/projects/-p/${id}.jsonl`, "dangling");
    await purge();
    expect(listFiles(top)).toEqual([...Object.keys(kept), ...onTheWay].sort());
    expect(residue()).toMatchObject({ [`home/.claude/file-history/${id}`]: "name" });
  });

  describe.each(["linux", "darwin"])("a session file, by the process table of %s,", (platform) => {
    test("holds the conversation while its process runs", () => {
      const { pid } = liveProcess();
      for (const record of [{ sessionId: id, startedAt: Date.now() }, { sessionId: id }, "{ half written"]) {
        const { holders, listed } = machine(sessionFile(pid, record), { platform });
        expect([holders(), listed()]).toEqual([[pid], []]);
      }
    });

    test("is stale once its pid belongs to a process that started over 2 s later", () => {
      const before = Date.now();
      const { pid } = liveProcess();
      const { holders, listed } = machine(sessionFile(pid, { sessionId: id, startedAt: before - 4000 }), { platform });
      expect([holders(), listed()]).toEqual([[], [`home/.claude/sessions/${pid}.json`]]);
      expect(
        machine(sessionFile(pid, { sessionId: id, startedAt: Date.now() - 1500 }), { platform }).holders(),
      ).toEqual([pid]);
    });
  });

  test("a process table that can't be read counts as live", () => {
    const { runtime, conversation } = machine(sessionFile(dead, { sessionId: id }), { platform: "darwin" });
    const withoutPs = { ...runtime, env: { ...runtime.env, PATH: tempFolder() } };
    expect(footprintOf(withoutPs, conversation)).toMatchObject({ owned: [], holders: [{ pid: dead }] });
  });
});

describe("Pi", () => {
  const path = (folder) => `home/.pi/agent/sessions/${folder}/2026_${id}.jsonl`;
  const header = { type: "session", id };

  test("owns the transcript that was seen, and not another folder's with the same id", async () => {
    const { purge, residue } = machine(
      { [path("a")]: header, [path("b")]: header },
      { agent: "pi", transcript: path("a") },
    );
    await purge();
    expect(residue()).toEqual({ [path("b")]: "name" });
  });

  test("finds a transcript that was never seen, unless there are two", () => {
    expect(machine({ [path("a")]: header }, { agent: "pi" }).listed()).toEqual([path("a")]);
    expect(machine({ [path("a")]: header, [path("b")]: header }, { agent: "pi" }).listed()).toEqual([]);
  });

  test("leaves a file that has since become something else", () => {
    expect(machine({ [path("a")]: { id: other } }, { agent: "pi", transcript: path("a") }).listed()).toEqual([]);
    expect(machine({ "notes.txt": "mine" }, { agent: "pi", transcript: "notes.txt" }).listed()).toEqual([]);
  });

  test("is held by the worker's own process, and by any that has the transcript open", async () => {
    const { top, runtime, holders } = machine({ [path("a")]: header }, { agent: "pi" });
    const file = openSync(join(top, path("a")), "a");
    const [writer, worker] = [liveProcess(file), liveProcess()];
    closeSync(file);
    const own = identify(runtime, worker.pid);
    expect(holders(own)).toEqual([worker.pid, writer.pid]);
    await Promise.all([writer, worker].map((child) => child.kill() && once(child, "exit")));
    expect(holders(own)).toEqual([]);
  });
});

test("Codex owns its transcript and the files named after it, and its shared files are only reported", async () => {
  const rollout = (who) => ({
    [`cx/sessions/2026/01/02/rollout-t-${who}.jsonl`]: { payload: { id: who } },
    [`cx/shell_snapshots/${who}.123.sh`]: "export KEY=1",
    [`cx/thread-writer-locks/${who}.lock`]: "",
    [`cx/tui-thread-reference-capabilities/${who}`]: "",
    [`tmp/hook_outputs/${who}/out`]: "",
  });
  const kept = { ...rollout(other), "cx/history.jsonl": `${" ".repeat(1024 * 1024 - 9)}${id}` };
  const { top, purge, residue } = machine({ ...rollout(id), ...kept }, { agent: "codex", env: { CODEX_HOME: "cx" } });
  await purge();
  expect(listFiles(top)).toEqual(Object.keys(kept).sort());
  expect(residue()).toEqual({ "cx/history.jsonl": "content" });
});

test.each(["", ".", "..", "a/b", "a..b", "*", "a\\b", "a\0", " "])("the id %j is refused", (bad) => {
  const { runtime } = machine({});
  for (const agent of ["pi", "claude", "codex"]) {
    expect(() => footprintOf(runtime, { agent, id: bad, transcript: null })).toThrow(/not a conversation's id/);
  }
});
