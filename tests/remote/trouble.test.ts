import { copyFileSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { ofAction, rowsOf, teamWithMachines } from "../support/machines.ts";
import { actor, CLI, DEAF, OBEDIENT } from "../support/team.ts";

const start = (lead, name = "api", on = "box", argv = DEAF) =>
  lead.cli("worker", "start", name, "--on", on, "--", ...argv);
const checkOf = async (lead, name = "box") => {
  const { result, error } = await lead.cli("doctor");
  return (result ?? error.details).checks.find((check) => check.name === `machine ${name}`);
};
const REAL = `'${process.execPath}' '${CLI}' "$@"`;

/** Shell lines for a machine's `intercom` whose replies pass through `edit`, the source of a function. */
function lying(edit) {
  const source = `const reply = JSON.parse(require("fs").readFileSync(0, "utf8")); (${edit})(reply); console.log(JSON.stringify(reply));`;
  return `${REAL} | '${process.execPath}' '${join(writeFiles(tempFolder(), { "edit.cjs": source }), "edit.cjs")}'`;
}

describe("a machine that can't be used says why, starts nothing, and holds up no other", () => {
  const usage = '{"ok":false,"error":{"code":"usage","message":"Unknown command"}}';
  const CASES = {
    down: [({ box }) => box.line.cut(), "machine_unavailable", /box is not connected \(unreachable/],
    renamed: [
      ({ sandbox }) => sandbox.call("machine.rename", { machine: "box", new_name: "big" }),
      "machine_unavailable",
      /no machine named "box".*big/,
    ],
    "without Intercom": [
      ({ configure, box, other }) =>
        configure({ machines: { box: { root: box.root, program: "missing" }, other: { root: other.root } } }),
      "machine_unsupported",
      /Intercom was not found on box.*machines\.box\.program/,
    ],
    "with an older Intercom": [
      ({ box }) => box.install(`echo '${usage}'; exit 2`),
      "machine_unsupported",
      /too old.*same version/,
    ],
    "with another protocol": [
      ({ box }) => box.install(`echo '{"protocol":2,"version":"9.0.0"}'`),
      "machine_unsupported",
      /is version 9\.0\.0/,
    ],
    "without Node": [
      ({ box }) => box.install("echo 'node: not found' >&2; exit 127"),
      "machine_unavailable",
      /exit code 127.*node: not found/,
    ],
    "without the project": [
      ({ box }) => rmSync(box.root, { recursive: true }),
      "machine_unsupported",
      /not at .*machines\.box\.root/,
    ],
    "whose clone has another team's worker": [
      async ({ box }) =>
        actor(box, (await box.openTerminal({ tab: "own" })).address).ok("worker", "start", "own", "--", ...DEAF),
      "machine_unsupported",
      /belongs to another team: its open workers are own/,
    ],
    "whose socket is another core's": [
      ({ configure, box, other }) =>
        configure({ machines: { box: { root: box.root, socket: other.socket }, other: { root: other.root } } }),
      "machine_unsupported",
      /machines\.box\.socket/,
    ],
  };

  test.each(Object.keys(CASES))("%s", async (name) => {
    const [harm, code, words] = CASES[name];
    const team = await teamWithMachines({ box: {}, other: {} });
    const { lead, box } = team;
    await harm(team);
    const terminals = box.terminals().length;
    const { error } = await start(lead);

    expect(error).toMatchObject({ code, changed: "nothing" });
    expect(`${error.message} ${error.hint}`).toMatch(words);
    expect(await checkOf(lead)).toMatchObject({ status: "warn", detail: error.message });
    expect((await start(lead, "api", "other")).result).toMatchObject({ machine: "other" });
    expect([box.terminals().length, (await lead.ok("recover")).fences]).toEqual([terminals, []]);
  });
});

test("doctor checks a machine that is ready, and leaves no ledger on either", async () => {
  const { lead, box, sandbox } = await teamWithMachines();
  expect(await checkOf(lead)).toMatchObject({
    status: "ok",
    detail: expect.stringContaining(`project at ${box.root}`),
  });
  expect([readdirSync(box.stateDir), readdirSync(sandbox.stateDir)]).toEqual([[], []]);
});

describe("a machine with open workers", () => {
  test("is checked by doctor, even if it is not listed", async () => {
    const { lead, box, configure } = await teamWithMachines();
    await start(lead);
    configure({ machines: {} });
    expect(await checkOf(lead)).toMatchObject({ status: "ok" });
    box.line.cut();
    expect(await checkOf(lead)).toMatchObject({ status: "warn", detail: expect.stringContaining("not connected") });
  });

  test("that is down shows them as unknown, and refuses a close without a fence", async () => {
    const { lead, box, inState } = await teamWithMachines();
    await start(lead, "api", "box", OBEDIENT);
    box.line.cut();

    const { workers, attention } = await lead.ok("status");
    expect(workers).toMatchObject([{ state: "unknown", detail: expect.stringContaining("box is not connected") }]);
    expect(attention).toMatchObject([{ reason: "machine", subject: "box" }]);
    expect((await lead.ok("inbox")).warnings).toEqual([expect.stringContaining("box is not connected")]);
    expect((await lead.cli("wait", "--timeout", "0.1")).error.message).toContain("box is not connected");
    expect((await lead.cli("worker", "close", "api")).error).toMatchObject({
      code: "machine_unavailable",
      changed: "nothing",
    });

    box.line.restore();
    await lead.ok("worker", "close", "api");
    await inState("api", "closed");
    expect((await lead.ok("status")).attention).toEqual([]);
  });

  test("that hangs while it reads as connected is listed by recover, to which status points", async () => {
    const { lead, box } = await teamWithMachines();
    await start(lead);
    const resume = box.line.stall();
    expect((await lead.ok("status")).attention).toMatchObject([{ command: "intercom recover" }]);
    expect((await lead.ok("recover")).otherCores).toMatchObject([{ why: "box did not answer within 5 s." }]);
    resume();
  });

  test("that stays down is news for a wait on any one of them", async () => {
    const { lead, box, sandbox } = await teamWithMachines();
    for (const name of ["api", "ui"]) await start(lead, name);
    box.line.cut();
    expect((await lead.ok("inbox")).messages).toEqual([]);
    rowsOf(sandbox, "UPDATE machines SET trouble = json_set(trouble, '$.sinceMs', ?)", Date.now() - 30_000);

    expect((await lead.ok("wait", "ui")).messages).toMatchObject([{ reason: "machine", about: "ui" }]);
    box.line.restore();
    await lead.ok("worker", "show", "api");
    expect((await lead.ok("inbox")).messages).toEqual([]);
  });

  test("that is renamed keeps them, under its new name", async () => {
    const { lead, sandbox } = await teamWithMachines();
    await start(lead, "api", "box", OBEDIENT);
    await sandbox.call("machine.rename", { machine: "box", new_name: "big" });

    expect(await lead.ok("worker", "show", "api")).toMatchObject({ machine: "big", terminal: "big/t1" });
    expect((await start(lead, "ui")).error.message).toContain("It has been renamed big.");
    expect((await lead.ok("worker", "close", "api")).workers).toMatchObject([{ stopped: true }]);
  });

  test.each([
    ["core", ({ box }) => box.faults.wipe().then(() => box.line.cut()), /another core answered/],
    ["entry in core", ({ sandbox }) => sandbox.call("machine.rm", { machine: "box" }), /has been removed/],
    ["ledger", ({ box }) => rmSync(box.stateDir, { recursive: true }), /ledger is not the one/],
  ])("that has lost its %s never shows them as ended, and they can be given up", async (what, harm, words) => {
    const team = await teamWithMachines();
    const { lead } = team;
    await start(lead);
    await harm(team);

    expect(await lead.ok("worker", "show", "api")).toMatchObject({
      state: "unknown",
      detail: expect.stringMatching(words),
    });
    expect(await checkOf(lead)).toMatchObject({ status: "warn" });
    const [{ id }] = (await lead.ok("recover")).otherCores;
    await lead.ok("recover", id, "--abandon");
    await lead.ok("worker", "forget", "api");
    if (what === "ledger") expect((await start(lead)).result).toMatchObject({ terminal: "box/t2" });
    expect((await lead.ok("status")).attention).toEqual([]);
  });

  test("never runs a start that arrives after recover has asked for it again", async () => {
    const { lead, box } = await teamWithMachines();
    const saved = join(tempFolder(), "request");
    box.install(
      `in=$(cat); case $in in *'"action":"open"'*) printf %s "$in" >'${saved}'; exit 1;; esac; printf %s "$in" | ${REAL}`,
    );
    const { error } = await start(lead);
    expect(error).toMatchObject({ code: "outcome_unknown", changed: "unknown" });
    expect((await start(lead)).error.code).toBe("fenced");

    box.install(`exec ${REAL}`);
    expect((await lead.ok("recover")).fences).toMatchObject([
      { evidence: [expect.stringContaining("no record of the call"), "box has no such worker."] },
    ]);
    await lead.ok("recover", error.details.fence);
    await lead.ok("worker", "close", "api", "--no-handoff");
    const { stdout } = await box.call("machine.exec", { line: `${REAL.replace('"$@"', "remote --json")} <'${saved}'` });
    expect(JSON.parse(atob(stdout)).answer.outcome.failure.code).toBe("cancelled");
    expect(box.terminals().map(({ state }) => state)).toEqual(["finished"]);
  });
});

describe("a ledger that is put back to an older copy", () => {
  /** Returns the function that restores it. No process may have the ledger open by then. */
  function backUp(machine) {
    const copy = join(tempFolder(), "ledger.db");
    rowsOf(machine, "VACUUM INTO ?", copy);
    return () => {
      for (const end of ["-wal", "-shm"]) rmSync(join(machine.stateDir, `ledger.db${end}`), { force: true });
      copyFileSync(copy, join(machine.stateDir, "ledger.db"));
    };
  }
  const textsOf = ({ messages }) => messages.map(({ text }) => text);

  test("there is not taken for the same one, and a new worker's mail arrives", async () => {
    const { lead, box, puppet } = await teamWithMachines();
    const api = await puppet("api");
    const restore = backUp(box);
    await api.ok("send", "coordinator", "before");
    await start(lead, "ui");
    restore();

    const { workers } = await lead.ok("status");
    expect(await lead.ok("worker", "show", "ui")).toMatchObject({
      state: "unknown",
      detail: expect.stringContaining("an older copy"),
    });
    expect(workers.map(({ state }) => state)).toEqual(["unknown", "unknown"]);
    await (await puppet("new")).ok("send", "coordinator", "after");
    await lead.ok("worker", "show", "new");
    expect(textsOf(await lead.ok("inbox"))).toEqual(["before", "after"]);
  });

  test("at home gets the machine's mail again, and its new mail is not taken for the old", async () => {
    const { lead, sandbox, puppet } = await teamWithMachines();
    const api = await puppet("api");
    await lead.library.close();
    const restore = backUp(sandbox);
    await api.ok("report", "done", "unread");
    for (const text of ["one", "two"]) await lead.ok("send", "api", text);
    restore();

    await lead.ok("send", "api", "three");
    expect(textsOf(await api.ok("inbox"))).toEqual(["one", "two", "three"]);
    expect(textsOf(await lead.ok("inbox"))).toEqual(["unread"]);
  });
});

test("a clone that is named in two ways is one machine, and loses no mail", async () => {
  const { lead, box, puppet, configure } = await teamWithMachines();
  const api = await puppet("api");
  await api.ok("send", "coordinator", "hello");
  configure({ machines: { box: { root: `${box.root}/` } } });
  await start(lead, "ui");
  const before = box.actions().length;

  expect((await lead.ok("history")).messages).toMatchObject([{ from: "api", text: "hello" }]);
  expect(box.actions().slice(before)).toEqual(["sync"]);
});

describe("a reply is checked like any other input", () => {
  test.each([
    ["is no JSON", "echo 'Welcome to box'"],
    [
      "names a run that is no id",
      lying((reply) => Object.assign(reply.answer.reading.workers[0]?.run ?? {}, { id: "../x" })),
    ],
    [
      "gives a flag for a commit",
      lying((reply) =>
        Object.assign(reply.answer.reading.workers[0]?.seen ?? {}, {
          worktree: { path: "/", branch: "b", base: "--all" },
        }),
      ),
    ],
    ["has a time that no date can show", lying((reply) => Object.assign(reply.answer.reading, { nowMs: 1e300 }))],
    ["has more for ever", lying((reply) => Object.assign(reply.answer.reading, { more: true }))],
  ])("one that %s changes nothing", async (_, lines) => {
    const { lead, box } = await teamWithMachines();
    await start(lead);
    box.install(lines);
    expect(await lead.ok("worker", "show", "api")).toMatchObject({
      state: "unknown",
      stage: "submitted",
      detail: expect.stringContaining("no usable answer"),
    });
  });

  test("a machine can't speak for the coordinator, a reviewer or another machine's worker", async () => {
    const { lead, box, puppet } = await teamWithMachines();
    const here = await lead.library.startWorker({ name: "here", argv: DEAF });
    const worker = await puppet("api");
    for (const text of ["coordinator", "user", here.id, "intercom", "verdict", "honest"])
      await worker.ok("send", "here", text);
    box.install(
      lying((reply) => {
        for (const letter of reply.answer.reading.letters) {
          if (letter.text === "verdict")
            Object.assign(letter, { kind: "report", status: "approved", recipient: "coordinator" });
          else if (letter.text !== "honest") letter.sender = letter.text;
        }
      }),
    );
    await lead.ok("worker", "show", "api");
    expect((await lead.ok("history")).messages).toMatchObject([{ from: "api", text: "honest" }]);
  });

  test("a close is not committed if the handoff that was named has not come", async () => {
    const { lead, box } = await teamWithMachines();
    await start(lead, "api", "box", OBEDIENT);
    box.install(lying((reply) => Object.assign(reply.answer.reading, { handoffs: [] })));

    expect((await lead.cli("worker", "close", "api")).error.message).toContain("has not reached this machine");
    expect([box.terminal("t1").state, box.calls.some(ofAction("commit"))]).toEqual(["live", false]);
  });

  test("its control characters don't reach a screen", async () => {
    const { lead, box } = await teamWithMachines();
    await start(lead);
    box.install(
      lying((reply) =>
        Object.assign(reply.answer.reading.workers[0].seen, { detail: "\u001b[2J", tab: "\u001b]0;x\u0007" }),
      ),
    );
    const { stdout } = await lead.text("worker", "show", "api");
    expect([stdout.includes("\\x1b[2J"), stdout.includes("\u001b")]).toEqual([true, false]);
  });
});
