import { existsSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Ledger } from "../../src/ledger/ledger.ts";
import { call, gate, occurrences } from "../support/model.ts";
import { piEntries } from "../support/pi.ts";
import { obedient, otherExtension, piTeam } from "./team.ts";

function ledgerOf({ sandbox }) {
  const ledger = new Ledger(sandbox.stateDir);
  onTestFinished(() => ledger.close());
  return ledger;
}

async function idleWorker(options = {}) {
  const team = await piTeam();
  const worker = await team.startWorker("api", { task: "first task", ...options });
  await team.delivered("m1");
  await worker.becomes("idle");
  const close = async (more = {}) => (await team.library.closeWorkers({ names: ["api"], ...more })).workers[0];
  const kills = () => team.sandbox.clientCalls("terminal.kill");
  return { team, worker, close, kills };
}

const isPlaced = ({ sandbox }, terminal) => sandbox.documentText().includes(`"${terminal}"`);
const isRunning = (pid) => existsSync(`/proc/${pid}`);

/** Stops Pi before it writes a tool's result, and then before it settles, until a file of that step's name exists. */
const lingering = () =>
  otherExtension(`const fs = require("node:fs");
    const until = async (file) => { while (!fs.existsSync(file)) await new Promise((go) => setTimeout(go, 20)) };
    pi.on("tool_result", async () => { fs.writeFileSync("at-result", ""); await until("write-result") });
    pi.on("agent_before_settle", async () => { if (fs.existsSync("at-result")) await until("settle") })`);
const allow = ({ sandbox }, step) => writeFileSync(join(sandbox.root, step), "");
const atResult = ({ sandbox }) => expect.poll(() => existsSync(join(sandbox.root, "at-result"))).toBe(true);

test("a close goes in order: handoff, result in the transcript, settled, commit, one kill, process, pane", async () => {
  const { team, worker, close, kills } = await idleWorker({ argv: ["-e", lingering()] });
  const { sandbox } = team;
  const ledger = ledgerOf(team);
  const { id, pid, transcript } = await worker.show();
  const facts = () => ({
    handoff: ledger.handoffs.latestOf(id)?.summary === "all done",
    result: piEntries(transcript).some(({ message }) => message?.toolName === "intercom_report_handoff"),
    settled: ledger.workers.find(id).activity === "idle",
    commit: ledger.workers.find(id).leaseUntilMs !== null,
    kill: kills().length > 0,
    process: !isRunning(pid),
    pane: !isPlaced(team, worker.terminal),
  });
  const done = () => Object.keys(facts()).filter((name) => facts()[name]);
  sandbox.app.pause();
  const kill = sandbox.faults.hold("terminal.kill", "before");
  const removal = sandbox.faults.hold("doc.set", "before");
  const closing = close();

  await atResult(team);
  expect(done()).toEqual(["handoff"]);
  allow(team, "write-result");
  await expect.poll(done).toEqual(["handoff", "result"]);
  allow(team, "settle");
  await kill.reached;
  expect(facts()).toMatchObject({ settled: true, commit: true, process: false, pane: false });
  kill.release();
  await removal.reached;
  expect(facts()).toMatchObject({ process: true, pane: false });
  removal.release();

  expect(await closing).toMatchObject({ handoff: { summary: "all done", mechanical: false }, unproven: [] });
  expect((await closing).proofs.toSorted()).toEqual([
    "handoff_saved",
    "no_live_descendant",
    "process_gone",
    "process_identity",
    "result_in_transcript",
    "same_epoch_commit",
    "settled",
    "transcript_identity",
  ]);
  expect(facts().pane).toBe(true);
  expect(kills()).toHaveLength(1);
  expect(team.model.seen).toHaveLength(2);
});

test("a saved handoff closes nothing until its result is in the transcript and the run has settled", async () => {
  const { team, worker, close, kills } = await idleWorker({ argv: ["-e", lingering()] });
  team.model.script = ({ news }) =>
    news.includes("wrap up") ? call("intercom_report_handoff", { summary: "unasked" }) : "bye";
  worker.enter("wrap up");
  await atResult(team);
  await expect(close({ timeout: 0.3 })).rejects.toThrow("the call's result is not in its transcript");
  allow(team, "write-result");
  await worker.shows("bye");
  await expect(close({ timeout: 0.3 })).rejects.toThrow("is still at work");
  expect(kills()).toHaveLength(0);
  allow(team, "settle");
  expect((await close()).handoff.summary).toBe("unasked");
});

test("a person's unsent draft outlives the close, and is in the editor after a resume", async () => {
  const { team, worker, close } = await idleWorker();
  worker.type("half a thought");
  await worker.shows("half a thought");
  await close();
  const resumed = team.keyboard((await team.library.resumeWorkers({ names: ["api"] })).workers[0].terminal);
  expect((await team.sees("You have been resumed")).text).not.toContain("half a thought");
  await worker.becomes("idle");
  resumed.enter(", finished");
  await team.sees("half a thought, finished");
});

test("input after the handoff voids that commit, and the close asks again", async () => {
  const { team, worker, close, kills } = await idleWorker();
  const ledger = ledgerOf(team);
  const { id } = await worker.show();
  team.model.script = (seen) =>
    seen.news.includes("kind=handoff_request")
      ? call("intercom_report_handoff", { summary: seen.text.includes("one more thing") ? "second" : "first" })
      : "ok";
  // The last look at core before the commit.
  const isRecheck = ({ method }) => method === "terminal.list" && ledger.records.latestOf(id).stage === "close_pending";
  const recheck = team.sandbox.faults.hold(isRecheck, "before");
  const closing = close();
  await recheck.reached;
  worker.enter("one more thing");
  await team.sees("one more thing");
  await worker.becomes("idle");
  recheck.release();

  expect((await closing).handoff.summary).toBe("second");
  expect((await worker.show()).earlierHandoffs.map(({ summary }) => summary)).toEqual(["first"]);
  expect(kills()).toHaveLength(1);
});

test("input that was queued before the handoff, and read after it, voids it too", async () => {
  const { team, worker, close } = await idleWorker();
  const first = gate();
  team.model.script = ({ news, text }) => {
    if (!news.includes("kind=handoff_request")) return "ok";
    if (text.includes("typed meanwhile")) return call("intercom_report_handoff", { summary: "second" });
    return first.hold(call("intercom_report_handoff", { summary: "first" }));
  };
  const closing = close();
  await first.reached;
  worker.enter("typed meanwhile");
  await worker.shows("typed meanwhile");
  first.release();
  expect((await closing).handoff.summary).toBe("second");
});

test.each([
  ["stands if the worker then only reports", call("intercom_report_work", { status: "done" }), "unasked"],
  ["is void once the worker has done more work", call("bash", { command: "true" }), "all done"],
])("a handoff saved unasked %s", async (_what, next, summary) => {
  const { team, worker, close } = await idleWorker();
  team.model.script = (seen) => {
    if (seen.news.includes("wrap up")) return call("intercom_report_handoff", { summary: "unasked" });
    return seen.fresh[0].tool === "intercom_report_handoff" ? next : obedient(seen);
  };
  worker.enter("wrap up");
  await expect.poll(() => team.model.seen.at(-1).fresh[0].tool).toBe(next.calls[0].name);
  await worker.becomes("idle");
  expect((await close()).handoff.summary).toBe(summary);
});

test("during the commit nothing starts a turn, and what was typed reaches the resumed worker", async () => {
  const pushy = otherExtension(`pi.registerCommand("push", { async handler() {
    pi.sendMessage({ customType: "push", content: "pushed", display: true }, { triggerTurn: true }) } })`);
  const { team, worker, close, kills } = await idleWorker({ argv: ["-e", pushy] });
  const { conversation } = await worker.show();
  const kill = team.sandbox.faults.hold("terminal.kill", "before");
  const closing = close();
  await kill.reached;
  const requests = team.model.seen.length;

  await worker.send("mailed too late");
  worker.enter("typed too late");
  await worker.shows("Your text is saved as its mail.");
  worker.enter("!touch ran");
  await worker.shows("The command was not run.");
  worker.enter("/new");
  await expect.poll(async () => (await worker.screen()).split("is being closed.").length).toBe(4);
  worker.enter("/push");
  await worker.shows("aborted");
  kill.release();

  expect(await closing).toMatchObject({ unread: 2 });
  expect(team.model.seen).toHaveLength(requests);
  expect(existsSync(join(team.sandbox.root, "ran"))).toBe(false);
  expect(kills()).toHaveLength(1);
  await team.library.resumeWorkers({ names: ["api"] });
  const seen = await team.sees("typed too late");
  expect(seen.news).toMatch(/mailed too late.*from="user">\ntyped too late.*all done/s);
  expect(occurrences(seen, "first task")).toBe(1);
  expect((await worker.show()).conversation).toBe(conversation);
});

const TAMPERINGS = {
  "belongs to another conversation": (path) =>
    writeFileSync(path, readFileSync(path, "utf8").replace(/"id":"[^"]+"/, '"id":"someone-else"')),
  "is a symbolic link": (path) => {
    renameSync(path, `${path}.real`);
    symlinkSync(`${path}.real`, path);
  },
  "is gone": (path) => rmSync(path),
};

test("a transcript that is swapped, linked or gone refuses the close, before the request and before the stop", async () => {
  const { team, worker, close, kills } = await idleWorker();
  const ledger = ledgerOf(team);
  const { id, transcript } = await worker.show();
  const isRecheck = ({ method }) => method === "terminal.list" && ledger.records.latestOf(id).stage === "close_pending";
  // With a handoff that stands, a refused close sends Pi no mail, so Pi never writes to the false file.
  team.model.script = ({ news }) =>
    news.includes("wrap up") ? call("intercom_report_handoff", { summary: "s" }) : "bye";
  worker.enter("wrap up");
  await worker.shows("bye");
  await worker.becomes("idle");
  const original = readFileSync(transcript);
  for (const early of [true, false]) {
    for (const [why, tamper] of Object.entries(TAMPERINGS)) {
      if (early) tamper(transcript);
      else team.sandbox.faults.next(isRecheck, { before: () => tamper(transcript) });
      await expect(close()).rejects.toMatchObject({ code: "identity_changed", message: expect.stringContaining(why) });
      rmSync(transcript, { force: true });
      writeFileSync(transcript, original);
    }
  }
  expect(kills()).toHaveLength(0);
  expect((await close()).proofs).toContain("transcript_identity");
});

test("a process with other start ticks is not killed", async () => {
  const { team, worker, close, kills } = await idleWorker();
  const ledger = ledgerOf(team);
  const { id, pid } = await worker.show();
  const record = ledger.records.latestOf(id);
  ledger.records.update(record, { process: { ...record.process, start: `${Number(record.process.start) - 1}` } });
  await expect(close()).rejects.toMatchObject({ code: "identity_changed", changed: "nothing" });
  expect(kills()).toHaveLength(0);
  expect(isRunning(pid)).toBe(true);
  expect(isPlaced(team, worker.terminal)).toBe(true);
  expect(team.model.seen).toHaveLength(1);
});

test.each([
  ["with a handoff", {}, { summary: "all done" }],
  ["without one", { noHandoff: true }, { mechanical: true }],
])("a Pi that was never prompted has no transcript, and can be closed %s", async (_how, options, handoff) => {
  const team = await piTeam();
  const worker = await team.startWorker("-api");
  const { transcript, pid } = await worker.show();
  expect(existsSync(transcript)).toBe(false);
  expect((await team.library.closeWorkers({ names: ["-api"], ...options })).workers).toMatchObject([{ handoff }]);
  expect(isRunning(pid)).toBe(false);
});

test("a Pi at its trust dialog is reported as blocked, is left alone, and works once a person has answered", async () => {
  const team = await piTeam();
  otherExtension("", join(team.sandbox.root, ".pi", "extensions", "local.ts"));
  const worker = await team.startWorker("api", { task: "first task" });
  await worker.becomes("blocked");
  await expect.poll(async () => (await worker.show()).screen).toMatch(/trust/i);
  expect((await team.library.wait()).messages[0].text).toMatch(/is waiting for a person.*trust/is);
  await expect(team.library.closeWorkers({ names: ["api"] })).rejects.toMatchObject({ code: "worker_blocked" });
  expect(team.sandbox.clientCalls("terminal.kill", "terminal.send", "terminal.keys")).toEqual([]);
  expect(await team.stateOf("m1")).toBe("queued");
  worker.type("\r");
  await team.delivered("m1");
});

test("a worker that is waiting for an answer still hands off", async () => {
  const team = await piTeam((seen) =>
    seen.news.includes("kind=task") ? call("intercom_ask", { to: "coordinator", text: "Which port?" }) : obedient(seen),
  );
  await team.startWorker("api", { task: "first task" });
  await team.library.wait();
  const { workers } = await team.library.closeWorkers({ names: ["api"], timeout: 30 });
  expect(workers[0].handoff.summary).toBe("all done");
});

test("a Pi that hangs in a tool outlasts the close's time, and is then closed without a handoff", async () => {
  const team = await piTeam(() => call("bash", { command: "echo $$ > pid; echo stuck $((6 * 7)); sleep 600" }));
  const worker = await team.startWorker("api", { task: "first task" });
  await worker.shows("stuck 42");
  await expect(team.library.closeWorkers({ names: ["api"], timeout: 0.3 })).rejects.toThrow("has not read the request");
  const [closed] = (await team.library.closeWorkers({ names: ["api"], noHandoff: true })).workers;
  expect(closed.handoff).toMatchObject({ mechanical: true, summary: expect.stringContaining("stuck 42") });
  expect(closed.proofs).toEqual(expect.arrayContaining(["transcript_identity", "process_gone"]));
  await expect.poll(() => isRunning(readFileSync(join(team.sandbox.root, "pid"), "utf8").trim())).toBe(false);
});
