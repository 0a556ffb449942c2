import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listFiles, SAVED_FORMS, writeFiles } from "../support/files.ts";
import { homeWithIdleAgent } from "../support/idle-agent.ts";
import { testSandbox } from "../support/sandbox.ts";
import { actor, CLI, DEAF } from "../support/team.ts";

const FILE = ".pi-intercom/config.json";
const agent = (name, sessionId, more) => ({
  sessionId,
  name,
  coordinator: false,
  description: "",
  port: 1,
  projectDirectory: ".",
  ...more,
});
const roster = (...agents) => ({
  version: 1,
  multiplexer: "herdr",
  agents: [agent("Coordinator", "c", { coordinator: true }), ...agents],
});

async function project(content) {
  const sandbox = await testSandbox();
  const env = homeWithIdleAgent();
  const root = writeFiles(sandbox.root, content ? { [FILE]: content } : {});
  return { sandbox, root, env, lead: actor(sandbox, (await sandbox.openTerminal()).address, { env }) };
}

test("old workers come over closed, once, and resume in their sessions only after a confirmation", async () => {
  const handoff = { version: 1, jobId: "j", summary: "Half done.", updatedAt: "2026-01-02T03:04:05.000Z" };
  const old = {
    ...roster(agent("Prüfer", "s-1", { description: "Reviews.", handoff })),
    models: { worker: { provider: "p", model: "m" }, coordinator: { provider: "p", model: "big" } },
  };
  const bytes = SAVED_FORMS["UTF-16 LE"](JSON.stringify(old, null, 2));
  const { sandbox, root, env, lead } = await project(bytes);
  const transcript = join(env.HOME, ".pi/agent/sessions/--p--/t_s-1.jsonl");
  writeFiles("/", { [transcript]: '{"type":"session","id":"s-1"}\n' });

  expect(await lead.ok("import")).toMatchObject({
    workers: [{ name: "Prüfer", outcome: "imported", notes: [] }],
    settings: { monitor: { autoOpen: true }, agents: { pi: { model: "p/m" } } },
    notes: [expect.stringContaining("pi --model p/big")],
  });
  expect((await lead.text("import")).stdout).toContain("Prüfer: already in the team.");
  expect([listFiles(root), readFileSync(join(root, FILE))]).toEqual([[FILE], bytes]);
  expect((await lead.library.status()).workers).toMatchObject([
    {
      stage: "closed",
      terminal: null,
      task: "Reviews.",
      handoff: { summary: "Half done.", savedAt: handoff.updatedAt },
    },
  ]);

  expect(await lead.cli("worker", "resume", "prüfer")).toMatchObject({
    code: 4,
    error: { code: "confirmation_required" },
  });
  expect(sandbox.clientCalls("terminal.run", "terminal.label", "doc.set")).toEqual([]);
  expect((await lead.ok("worker", "resume", "prüfer", "--yes")).workers).toMatchObject([
    { conversationReopened: true },
  ]);
  expect(sandbox.clientCalls("terminal.run")[0].params.argv.join(" ")).toContain(`--session ${transcript}`);
  expect((await lead.library.showWorker({ name: "prüfer" })).mail.map(({ text }) => text).join()).toMatch(
    /Reviews\..*Half done\./s,
  );

  await lead.library.closeWorkers({ all: true, noHandoff: true });
  await lead.library.resumeWorkers({ names: ["prüfer"] });
});

test("an imported worker's introduction waits for it, through a refused resume and a run that reads nothing", async () => {
  const { sandbox, lead } = await project(roster(agent("api", "s-1", { description: "Reviews." })));
  const resume = () => lead.library.resumeWorkers({ names: ["api"], yes: true });
  const introductions = async () =>
    (await lead.library.history({ with: "api" })).messages.filter(
      ({ state, text }) => state === "queued" && /moved from pi-intercom.*Reviews\./s.test(text),
    );
  await lead.library.importWorkers();
  sandbox.faults.next("terminal.run", { refuse: "spawn_failed" });
  await expect(resume()).rejects.toMatchObject({ code: "core_refused" });
  await resume();
  expect(await introductions()).toHaveLength(1);
  await lead.library.closeWorkers({ all: true, noHandoff: true });
  await resume();
  expect(await introductions()).toHaveLength(1);
});

test("a resume without its transcript is refused, and names the command that shows the handoff", async () => {
  const { env, lead } = await project(roster(agent("api", "s-1")));
  const transcript = join(env.HOME, ".pi/agent/sessions/--p--/t_s-1.jsonl");
  writeFiles("/", { [transcript]: '{"type":"session","id":"s-1"}\n' });
  const [{ id }] = (await lead.library.importWorkers()).workers;
  rmSync(transcript);
  await expect(lead.library.resumeWorkers({ names: ["api"], yes: true })).rejects.toMatchObject({
    code: "identity_changed",
    hint: expect.stringContaining(`\`intercom worker show ${id}\``),
  });
});

test("at a terminal, a resume asks whether the old session has ended", async () => {
  const { sandbox, env, lead } = await project(roster(agent("api", "s-1")));
  await lead.library.importWorkers();
  const { address } = await sandbox.openTerminal({ argv: [process.execPath, CLI, "worker", "resume", "api"], env });
  await expect.poll(() => sandbox.screen(address)).toContain("Has it ended? [y/N]");
  sandbox.type(address, "yes\r");
  await expect.poll(async () => (await lead.library.status()).workers[0].stage).toBe("submitted");
});

test("an entry that can't come over as it is gets another name or is skipped, and the rest come", async () => {
  const { lead, root, env } = await project(
    roster(
      agent("API", "s-1", { closeJob: { state: "uncertain" } }),
      agent("User", "s-2"),
      agent("x".repeat(128), "s-3"),
      agent("a\u001b[2J", "s-4"),
      agent("escape", "../../x"),
      agent("away", "s-5", { projectDirectory: "../other" }),
      agent("linked", "s-6", { projectDirectory: "link" }),
    ),
  );
  symlinkSync(env.HOME, join(root, "link"));
  await lead.library.startWorker({ name: "api", argv: DEAF });
  const { workers } = await lead.library.importWorkers();
  expect(workers.map(({ name, outcome }) => [name, outcome])).toEqual([
    ["API 2", "imported"],
    ["User 2", "imported"],
    [`${"x".repeat(63)}…`, "imported"],
    ["a\\x1b[2J", "imported"],
    ["escape", "skipped"],
    ["away", "skipped"],
    ["linked", "skipped"],
  ]);
  expect(workers[0].notes.join(" ")).toMatch(/was named "API".*session was not found.*ended as uncertain/);
});

test.each([
  [undefined, "not_found", /There is no .*config\.json/],
  [{ ...roster(), version: 2 }, "invalid_config", /config\.json:1:12: version can't be 2/],
  [roster(agent("a", "s-1"), { name: "b" }), "invalid_config", /agents\[2\]\.sessionId is missing/],
])("a missing or faulty file imports nobody (%#)", async (content, code, message) => {
  const { lead } = await project(content);
  await expect(lead.library.importWorkers()).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect((await lead.library.status()).workers).toEqual([]);
});

test("a null in the old file is read as a key that is absent", async () => {
  const { lead } = await project({
    ...roster(agent("api", "s-1", { description: null, handoff: null })),
    models: null,
  });
  expect((await lead.ok("import")).workers).toMatchObject([{ name: "api", outcome: "imported" }]);
});
