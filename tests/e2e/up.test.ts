import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { makeRepository } from "../support/git.ts";
import { homeWithIdleAgent } from "../support/idle-agent.ts";
import { testSandbox } from "../support/sandbox.ts";
import { actor, DEAF } from "../support/team.ts";

const TWO = "monitor: false\nworkers: [{name: a}, {name: b}]";

async function teamWith(file, config) {
  const sandbox = await testSandbox();
  const env = homeWithIdleAgent(config);
  const from = async (tab) => actor(sandbox, (await sandbox.openTerminal({ tab })).address, { env });
  const lead = await from("lead");
  const root = writeFiles(sandbox.root, { "team.yaml": file });
  const up = (dryRun) => lead.library.up({ file: "team.yaml", dryRun });
  const actions = async (dryRun) => (await up(dryRun)).workers.map(({ action }) => action);
  return { sandbox, lead, from, root, up, actions, runs: () => sandbox.clientCalls("terminal.run").length };
}

test("a team comes up as its file says, in its order, and a second time nothing starts", async () => {
  const file = `workers:
  - { name: api, worktree: true, task: Build it. }
  - { name: QA, role: tester, cwd: src }
  - { name: docs, model: small }
`;
  const { sandbox, lead, root, runs } = await teamWith(file, {
    roles: { tester: { model: "big", instructions: "Test." } },
  });
  makeRepository(root);
  const plan = await lead.text("up", "team.yaml", "--dry-run");
  expect(plan.stdout).toBe("Would start api.\nWould start QA.\nWould start docs.\nWould open the monitor.\n");
  expect([runs(), existsSync(`${root}.worktrees`), (await lead.library.status()).coordinator]).toEqual([
    0,
    false,
    null,
  ]);

  await lead.ok("up", "team.yaml");
  const { monitor } = await lead.library.status();
  expect((await lead.library.layout()).spaces[0].tabs).toMatchObject([
    { name: "lead", terminals: [monitor.terminal, lead.address] },
    ...["api", "QA", "docs"].map((name) => ({ name })),
  ]);
  expect(await Promise.all(["api", "qa", "docs"].map((name) => lead.library.showWorker({ name })))).toMatchObject([
    { task: "Build it.", cwd: `${root}.worktrees/api` },
    { task: "Test.", role: "tester", model: "big", cwd: join(root, "src") },
    { model: "small", cwd: root },
  ]);

  const writes = sandbox.clientCalls("terminal.run", "doc.set").length;
  expect((await lead.text("up", "team.yaml")).stdout).toMatch(
    /^(\w+ is already running\.\n){3}The monitor is already open/,
  );
  expect(sandbox.clientCalls("terminal.run", "doc.set")).toHaveLength(writes);
});

test("two at once start each worker once", async () => {
  const { lead, runs } = await teamWith(TWO);
  await Promise.all([lead.ok("up", "team.yaml"), lead.ok("up", "team.yaml")]);
  expect(runs()).toBe(2);
});

test("after a reboot a lost worker is resumed, and a closed one is started anew", async () => {
  const { sandbox, lead, from, up } = await teamWith(TWO);
  const [a, b] = (await up()).workers.map(({ started }) => started.id);
  await lead.library.closeWorkers({ names: ["b"], noHandoff: true });
  await sandbox.faults.reboot();
  const { workers } = await (await from("again")).library.up({ file: "team.yaml" });
  expect(workers).toMatchObject([{ action: "resume", started: { id: a } }, { action: "start" }]);
  expect(workers[1].started.id).not.toBe(b);
});

test("one worker's failure doesn't hold the others back, and the same command continues", async () => {
  const { sandbox, up, actions, runs } = await teamWith(TWO);
  sandbox.faults.next("doc.set", { before: () => sandbox.setDocument(sandbox.documentText()) });
  await expect(up()).rejects.toMatchObject({ code: "conflict", changed: "partly" });
  expect(await actions()).toEqual(["finish_start", "keep"]);
  expect(runs()).toBe(2);
});

test("beside a failure, each other worker's result and the monitor's are told in full", async () => {
  const { sandbox, up } = await teamWith("monitor: tab\nworkers: [{name: a}, {name: b}]");
  sandbox.faults.next(({ method, params }) => method === "terminal.run" && params.env.INTERCOM_WORKER === "a", {
    refuse: "spawn_failed",
  });
  await expect(up()).rejects.toThrow(/\nStarted b .*It is waiting for a person.*\nOpened the monitor\.$/s);
});

test("a worker that another command is closing or starting is not called running", async () => {
  const { sandbox, lead, up } = await teamWith(TWO);
  await lead.library.startWorker({ name: "a", argv: DEAF });
  lead.start(["worker", "close", "a"]);
  await expect.poll(async () => (await lead.library.status()).workers[0].closing).toBe(true);
  const run = sandbox.faults.hold("terminal.run");
  const starting = lead.library.startWorker({ name: "b", argv: DEAF });
  await run.reached;
  const { workers } = await up(true);
  run.release();
  await starting;
  expect(workers).toMatchObject([
    { action: "refuse", reason: expect.stringContaining("is closing a (t2)") },
    { action: "refuse", reason: expect.stringContaining("is at work on b") },
  ]);
  await expect(up()).rejects.toMatchObject({ code: "busy", message: expect.stringContaining("b is already running") });
});

test("a fenced start is never repeated", async () => {
  const { sandbox, up, actions, runs } = await teamWith(TWO);
  sandbox.faults.next("terminal.run", { reply: "hang_up" });
  await expect(up()).rejects.toMatchObject({ code: "outcome_unknown" });
  expect(await actions(true)).toEqual(["refuse", "keep"]);
  await expect(up()).rejects.toMatchObject({ code: "fenced", changed: "nothing" });
  expect(runs()).toBe(2);
});

test("from a terminal that isn't the coordinator's, the workers start and the monitor stays closed", async () => {
  const { lead, from, runs } = await teamWith("workers: [{name: a}]");
  await lead.library.takeover();
  expect((await (await from("other")).library.up({ file: "team.yaml" })).monitor).toBe("not_coordinator");
  expect(runs()).toBe(1);
});

test.each([
  ["  - name: A", /team\.yaml:3:11: "A" is listed twice/],
  ['  - name: "a\\e[2J"', /team\.yaml:3:11: The name holds the control character \\x1b/],
  ["  - name: user", /team\.yaml:3:11: "user" is an address/],
  ["  - {name: b, role: testr}", /team\.yaml:3:21: There is no role "testr"/],
  ["  - {name: b, cwd: none}", /team\.yaml:3:20: The working folder .* is not a folder/],
  ["  - {name: b, worktree: true}", /team\.yaml:3:5: A worktree needs a git repository/],
  ["  - name: b\n  - name: c", /3 open workers, and the cap is 2/],
])("a file that ends in %j starts nobody", async (end, message) => {
  const { up, runs } = await teamWith(`workers:\n  - name: a\n${end}`, { roles: { tester: {} }, maxWorkers: 2 });
  await expect(up()).rejects.toMatchObject({ message: expect.stringMatching(message), changed: "nothing" });
  expect(runs()).toBe(0);
});

describe("monitor.autoOpen", () => {
  const AUTO = { monitor: { autoOpen: true, placement: "tab" } };

  test("opens the monitor with the first worker, and not again once it was closed", async () => {
    const { library } = (await teamWith("", AUTO)).lead;
    await library.startWorker({ name: "a", argv: DEAF });
    expect((await library.status()).monitor).toMatchObject({ stage: "submitted", placement: "tab" });
    await library.closeMonitor();
    await library.startWorker({ name: "b", argv: DEAF });
    expect((await library.status()).monitor).toBeNull();
  });

  test("only warns when the monitor can't open", async () => {
    const { sandbox, lead } = await teamWith("", AUTO);
    sandbox.faults.next("terminal.run", { nth: 2, refuse: "spawn_failed" });
    const { stage, warnings } = await lead.library.startWorker({ name: "a", argv: DEAF });
    expect([stage, warnings]).toEqual(["submitted", [expect.stringMatching(/^Opening the monitor failed/)]]);
  });
});
