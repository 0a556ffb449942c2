// A ledger or a core that fails under a running team. Nothing may be lost, and the team goes on once it is mended.
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { actor, DEAF, testTeam } from "../support/team.ts";
import { runLimited } from "../support/ulimit.ts";

const MUTATIONS = ["terminal.run", "terminal.kill", "terminal.label", "terminal.keep", "doc.set"];
const COMMANDS = [
  ["worker", "start", "docs", "--", ...DEAF],
  ["worker", "close", "api", "--no-handoff"],
  ["monitor", "open"],
  ["send", "api", "hello"],
];

/** A team with one worker, and no process that has its ledger open. */
async function restingTeam() {
  const { sandbox, lead } = await testTeam({ app: false });
  await lead.library.startWorker({ name: "api", task: "the task", argv: DEAF });
  await lead.library.close();
  const before = sandbox.clientCalls(...MUTATIONS).length;
  const expectUnharmed = async () => {
    expect(sandbox.clientCalls(...MUTATIONS)).toHaveLength(before);
    expect((await lead.library.status()).workers).toMatchObject([
      { name: "api", stage: "submitted", fence: null, unread: { count: 1 } },
    ]);
  };
  return { sandbox, lead, ledger: join(sandbox.stateDir, "ledger.db"), expectUnharmed };
}

function fromTheFuture(ledger) {
  const database = new DatabaseSync(ledger);
  database.exec("PRAGMA user_version = 99; UPDATE compatibility SET oldestWriter = 99");
  database.close();
}

test.each([
  ["overwritten", "ledger_damaged", (ledger) => writeFileSync(ledger, "not a database\n".repeat(500))],
  ["cut short", "ledger_damaged", (ledger) => writeFileSync(ledger, readFileSync(ledger).subarray(0, 10_000))],
  [
    "damaged behind a sound header",
    "ledger_damaged",
    (ledger) => writeFileSync(ledger, readFileSync(ledger).fill(0xa5, 8192)),
  ],
  ["from a newer Intercom", "ledger_too_new", fromTheFuture],
])("a ledger that is %s is named and left alone, and so is the team", async (_, code, spoil) => {
  const { lead, ledger, expectUnharmed } = await restingTeam();
  const backup = readFileSync(ledger);
  spoil(ledger);
  const spoilt = readFileSync(ledger);
  for (const args of [...COMMANDS, ["status"], ["doctor"]]) {
    const error = { code, changed: "nothing", message: expect.stringContaining(ledger) };
    expect(await lead.cli(...args)).toMatchObject({ code: 3, stderr: "", error });
  }
  expect(readFileSync(ledger).equals(spoilt)).toBe(true);
  writeFileSync(ledger, backup);
  await expectUnharmed();
});

test("a read-only ledger refuses every change before core is touched", async () => {
  const { sandbox, lead, expectUnharmed } = await restingTeam();
  const setModes = (folder, file) => {
    const paths = readdirSync(sandbox.stateDir, { recursive: true }).map((name) => join(sandbox.stateDir, name));
    for (const path of [sandbox.stateDir, ...paths]) chmodSync(path, statSync(path).isDirectory() ? folder : file);
  };
  setModes(0o555, 0o444);
  // Permissions don't bind root, which therefore acts as nobody, and lets nobody reach the sandbox.
  const user = process.geteuid();
  const folder = dirname(sandbox.socket);
  for (const path of [
    process.env.HOME,
    process.env.XDG_CONFIG_HOME,
    process.env.TMPDIR,
    folder,
    sandbox.root,
    sandbox.socket,
  ])
    chmodSync(path, 0o777);
  if (user === 0) process.seteuid(65534);
  try {
    const { library } = actor(sandbox, lead.address);
    const error = { code: "access_denied", changed: "nothing", message: expect.stringContaining("the ledger") };
    await expect(library.startWorker({ name: "docs", argv: DEAF })).rejects.toMatchObject(error);
    await expect(library.closeWorkers({ names: ["api"], noHandoff: true })).rejects.toMatchObject(error);
    await expect(library.openMonitor()).rejects.toMatchObject(error);
    await expect(library.send({ to: "api", text: "hello" })).rejects.toMatchObject(error);
  } finally {
    process.seteuid(user);
    setModes(0o700, 0o600);
  }
  await expectUnharmed();
});

// The kernel's limit on a file's size stands in for the disk: a write past it is cut short, and the next one fails.
test.each(["start", "close"])(
  "wherever the disk fills during a %s, it says so truthfully and can be finished",
  async (verb) => {
    const { sandbox, lead } = await testTeam({ app: false });
    const { library } = lead;
    const ledger = join(sandbox.stateDir, "ledger.db");
    await library.takeover();
    const told = new Set();
    for (let room = 0, code = -1; code !== 0; room += 12 * 1024) {
      const name = `w${room}`;
      if (verb === "close") await library.startWorker({ name, argv: DEAF });
      const args = verb === "start" ? [name, "--task", "the task", "--", ...DEAF] : [name, "--no-handoff"];
      const database = new DatabaseSync(ledger);
      // With an empty log, the limit is the room that this command has.
      database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
      const saved = database.prepare(`SELECT (SELECT count(*) FROM workers), (SELECT count(*) FROM handoffs),
        (SELECT group_concat(id || stage) FROM records WHERE ending IS NOT 'refused')`);
      const facts = () => JSON.stringify([sandbox.clientCalls(...MUTATIONS).length, saved.get()]);
      const before = facts();
      const runs = sandbox.clientCalls("terminal.run").length;
      const ended = await runLimited(`-f ${room / 512}`, ["worker", verb, ...args], {
        env: lead.env,
        cwd: sandbox.root,
      });
      const changed = facts() === before ? "nothing" : "partly";
      const ran = sandbox.clientCalls("terminal.run").length > runs;
      ({ code } = ended);
      if (code !== 0)
        expect(ended).toMatchObject({ code: 3, stderr: "", error: { code: "ledger_unavailable", changed } });
      told.add(ended.error?.changed);
      expect(database.prepare("PRAGMA integrity_check").get()).toEqual({ integrity_check: "ok" });
      database.close();

      const { fences, unfinished } = await library.fences();
      for (const { id } of [...fences, ...unfinished]) await library.recover({ id });
      const { workers } = await library.closeWorkers({ all: true, noHandoff: true });
      if (verb === "start")
        expect(workers).toMatchObject(ran ? [{ name, unread: 1 }] : workers.map(() => ({ unread: 1 })));
      else expect((await library.showWorker({ name })).handoff).not.toBeNull();
      expect(sandbox.terminals().filter(({ state }) => state === "live")).toMatchObject([{ address: lead.address }]);
      expect((await library.layout()).spaces[0].tabs).toMatchObject([{ name: "lead" }]);
    }
    expect([...told]).toEqual(["nothing", "partly", undefined]);
  },
  300_000,
);

test("a core that accepts and never answers costs each command its deadline, and nothing else", async () => {
  const { sandbox, lead, expectUnharmed } = await restingTeam();
  const answerAgain = sandbox.faults.stopAnswering();
  const ends = await Promise.all([...COMMANDS, ["status"], ["doctor"]].map((args) => lead.cli(...args)));
  for (const end of ends) expect(end).toMatchObject({ code: 3, error: { code: "core_timeout", changed: "nothing" } });
  answerAgain();
  await expectUnharmed();
});

test("a core that falls silent after a write leaves a fence, and holds up no other command afterwards", async () => {
  const { sandbox, lead } = await restingTeam();
  sandbox.faults.next("doc.set", { reply: "silent" });
  const { code, error } = await lead.cli(...COMMANDS[0]);
  expect([code, error.changed]).toEqual([6, "unknown"]);
  await lead.library.renameTab({ target: "api", title: "still here" });
  expect(await lead.library.recover({ id: error.details.fence })).toMatchObject({ outcome: "opened" });
  expect(sandbox.clientCalls("terminal.run")).toHaveLength(2);
});
