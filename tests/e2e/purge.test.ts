import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { currentRuntime } from "../../src/base/runtime.ts";
import { Ledger } from "../../src/ledger/ledger.ts";
import { workerPurge } from "../../src/operations/purge.ts";
import { runOperation } from "../../src/operations/run.ts";
import { identify } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { listFiles, writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { CLI, DEAF, testTeam } from "../support/team.ts";

const SECRET = "the launch code is 0451";

async function closedWorker(lead, name = "api", task = SECRET) {
  const { id } = await lead.library.startWorker({ name, task, argv: DEAF });
  await lead.library.closeWorkers({ names: [name], noHandoff: true });
  return id;
}

/** A closed worker that the ledger knows as an agent's, in a private home with private temporary folders. */
async function closedAgent(agent, filesOf) {
  const { sandbox, lead } = await testTeam();
  const [id, conversation, earlier] = [await closedWorker(lead), randomUUID(), randomUUID()];
  const home = writeFiles(tempFolder(), filesOf(conversation, earlier));
  const env = { ...lead.env, HOME: home, TMPDIR: join(home, "tmp"), TMP: undefined, TEMP: undefined };
  const runtime = currentRuntime({ env, cwd: sandbox.root, systemTemp: join(home, "system") });
  const client = new Client(runtime);
  onTestFinished(() => client.close());
  const { ledger } = client;
  const change = (changes, who = id) => ledger.workers.update(ledger.workers.find(who), changes);
  change({ agent, conversation, earlier: [{ conversation: earlier, transcript: null }] });
  const purge = (input) => runOperation(client, workerPurge, { name: "api", ...input });
  return { lead, runtime, ledger, home, id, conversation, earlier, change, purge };
}

const piFiles = (...ids) => Object.fromEntries(ids.map((id) => [`.pi/agent/sessions/p/t_${id}.jsonl`, { id }]));

function liveProcess() {
  const child = spawn("sleep", ["600"]);
  onTestFinished(() => child.kill());
  return child;
}

test("a command worker loses only its rows, after a listing and --yes, and no trace of their text stays", async () => {
  const { sandbox, lead } = await testTeam();
  const older = await closedWorker(lead, "api", "an older task");
  const id = await closedWorker(lead);
  const inFiles = () => listFiles(sandbox.stateDir).some((file) => /^ledger\.db(-wal)?$/.test(file) && grep(file));
  // Closing a file in this process would drop the locks of the library's own connection.
  await lead.library.close();
  const grep = (file) => readFileSync(join(sandbox.stateDir, file)).includes(SECRET);

  const listed = await lead.ok("worker", "purge", "api", "--dry-run", "--yes");
  expect(listed).toMatchObject({ id, purged: false, paths: [], rows: { messages: 1, handoffs: 1, records: 1 } });
  const unconfirmed = await lead.cli("worker", "purge", "api");
  expect(unconfirmed).toMatchObject({ code: 4, error: { code: "confirmation_required", changed: "nothing" } });
  expect(inFiles()).toBe(true);

  const { stdout } = await lead.text("worker", "purge", "api", "--yes");
  expect(stdout).toMatch(/^Purged api .*1 message, 1 handoff, 1 run.*only its rows go/s);
  expect(inFiles()).toBe(false);
  expect((await lead.cli("worker", "show", id)).error.code).toBe("not_found");
  expect(await lead.ok("worker", "show", "api")).toMatchObject({ id: older, task: "an older task" });
});

test("the text is gone from the ledger's files while another process has the ledger open", async () => {
  const { sandbox, lead } = await testTeam();
  await closedWorker(lead, "api", SECRET.repeat(1000));
  const other = new Ledger(sandbox.stateDir);
  onTestFinished(() => other.close());
  expect((await lead.ok("worker", "purge", "api", "--yes")).remains).toEqual([]);
  const files = ["ledger.db", "ledger.db-wal"].map((file) => readFileSync(join(sandbox.stateDir, file)));
  expect(files.map((bytes) => bytes.includes(SECRET))).toEqual([false, false]);
});

test("an open worker is not purged", async () => {
  const { lead } = await testTeam();
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const { code, error } = await lead.cli("worker", "purge", "api", "--yes");
  expect([code, error.message, error.changed]).toEqual([4, "api is not closed.", "nothing"]);
});

test.each([
  ["y\r", 0, []],
  ["\r", 4, ["api"]],
  ["\x04", 4, ["api"]],
  ["\x03", 4, ["api"]],
])("at a terminal it lists and asks, and %j decides", async (keys, exitCode, left) => {
  const { sandbox, lead } = await testTeam();
  await closedWorker(lead);
  const { address } = await sandbox.openTerminal({
    argv: [process.execPath, CLI, "worker", "purge", "api"],
    keep: false,
  });
  await expect.poll(() => sandbox.screen(address)).toMatch(/would delete:.*1 handoff.*\[y\/N\]/s);
  sandbox.type(address, keys);
  await expect.poll(() => sandbox.terminal(address).exit_code).toBe(exitCode);
  expect((await lead.library.status()).workers.map(({ name }) => name)).toEqual(left);
});

test("every conversation that a worker had goes, and what remains is reported", async () => {
  const history = ".claude/history.jsonl";
  const { home, ledger, id, purge } = await closedAgent("claude", (now, earlier) => ({
    [`.claude/projects/p/${now}.jsonl`]: "",
    [`.claude/projects/p/${earlier}.jsonl`]: "",
    [history]: `${now} ${earlier}`,
  }));
  const { paths } = await purge({ dryRun: true });
  expect(listFiles(home)).toHaveLength(3);
  const result = await purge({ yes: true });
  expect(result).toMatchObject({ paths, remains: [{ path: join(home, history), why: "content" }] });
  expect(workerPurge.render(result)).toContain(`Its id remains in:\n  ${join(home, history)} (inside a shared file)`);
  expect(listFiles(home)).toEqual([history]);
  expect(ledger.workers.find(id)).toBeUndefined();
});

test("a conversation that is held for 5 s refuses with nothing changed, and one released in time goes", async () => {
  const holder = liveProcess();
  const { home, ledger, id, purge } = await closedAgent("claude", (sessionId, earlier) => ({
    [`.claude/projects/p/${earlier}.jsonl`]: "",
    [`.claude/sessions/${holder.pid}.json`]: { sessionId, startedAt: Date.now() },
  }));
  // The length of the wait is what is tested here.
  const started = performance.now();
  await expect(purge({ yes: true })).rejects.toMatchObject({ code: "busy", exitCode: 4, changed: "nothing" });
  expect(performance.now() - started).toBeGreaterThan(4900);
  expect([listFiles(home).length, ledger.workers.find(id)?.id]).toEqual([2, id]);

  // The holder ends only after the purge has found it and looked a second time. Each look asks about two conversations.
  const looks = vi.spyOn(ledger.conversations, "holdersOf");
  const purged = purge({ yes: true });
  await expect.poll(() => looks.mock.calls.length).toBeGreaterThan(2);
  holder.kill();
  await purged;
  expect(listFiles(home)).toEqual([]);
});

test("an agent that has told the ledger of the conversation holds it", async () => {
  const { runtime, ledger, conversation, purge } = await closedAgent("pi", piFiles);
  const { pid } = liveProcess();
  ledger.conversations.hold(runtime, conversation, identify(runtime, pid));
  expect((await purge({ dryRun: true })).holders).toMatchObject([{ pid }]);
});

test("a conversation that another worker has since taken up stays", async () => {
  const { lead, home, earlier, change, purge } = await closedAgent("pi", piFiles);
  change({ agent: "pi", conversation: earlier }, await closedWorker(lead, "heir"));
  expect((await purge({ yes: true })).notes).toEqual([`Conversation ${earlier} stays, as heir has it now.`]);
  expect(listFiles(home)).toEqual(Object.keys(piFiles(earlier)));
});

test("a bad id refuses the whole purge", async () => {
  const { home, change, purge } = await closedAgent("pi", piFiles);
  change({ conversation: "../*" });
  await expect(purge({ yes: true })).rejects.toMatchObject({ code: "invalid_input", changed: "nothing" });
  expect(listFiles(home)).toHaveLength(2);
});
