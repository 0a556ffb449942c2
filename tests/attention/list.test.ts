import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { AGENT_GRACE_MS } from "../../src/attention/attention.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { ledgerPath } from "../../src/ledger/place.ts";
import { openSqlite } from "../../src/ledger/sqlite.ts";
import { runOperation } from "../../src/operations/run.ts";
import { status } from "../../src/operations/status.ts";
import { identifySelf } from "../../src/process/identity.ts";
import { Client } from "../../src/team/client.ts";
import { teamWithStandIn } from "../hook/stand-in.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { watchTerminal } from "../support/monitor.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, DEAF, startCli, testTeam } from "../support/team.ts";
import { testBoard } from "../tasks/board.ts";

const listOf = async ({ library }) => (await library.status()).attention;
const shows = (lead) => expect.poll(() => listOf(lead));

/** The list as it will be after that time, for a caller that may be the coordinating agent. */
async function listLater(sandbox, lead, laterMs, { asAgent = false } = {}) {
  const runtime = currentRuntime({ env: lead.env, cwd: sandbox.root, now: () => Date.now() + laterMs });
  const client = new Client(
    runtime,
    asAgent ? { agent: { process: identifySelf(runtime), conversation: () => "c" } } : {},
  );
  onTestFinished(() => client.close());
  return (await runOperation(client, status, {})).attention;
}

describe("the attention list", () => {
  it("has a dialog, an error, a stuck report and a crash, each for as long as its cause lasts", async () => {
    const { lead } = await testTeam();
    const api = await startPuppet(lead, "api");
    expect(await listOf(lead)).toEqual([]);

    await api.signal(`blocked:kind=permission:msg=${btoa("rm -r build")}`);
    await shows(lead).toMatchObject([
      { reason: "dialog", subject: "api", worker: api.id, needsPerson: true, command: "intercom worker read api" },
    ]);
    expect((await lead.text("status")).stdout).toMatch(
      /^Needs attention:\n {2}api \(dialog, \d+s\): .*rm -r build.*\n {4}next: intercom worker read api\nTeam /,
    );
    await api.signal("error");
    await shows(lead).toMatchObject([{ reason: "error", command: "intercom send api <text>" }]);
    await api.signal("idle");
    await shows(lead).toEqual([]);

    await api.ok("report", "needs_decision", "Which table?");
    await shows(lead).toMatchObject([{ reason: "stuck", text: expect.stringContaining("Which table?") }]);
    await lead.ok("send", "api", "The new one.");
    expect(await listOf(lead)).toEqual([]);

    await api.exit(3);
    await shows(lead).toMatchObject([{ reason: "crash", command: "intercom worker resume api" }]);
    await lead.ok("worker", "close", "api");
    expect(await listOf(lead)).toEqual([]);
  });

  it("has nothing for a program that has ended well, or for a question between workers", async () => {
    const { lead } = await testTeam();
    const [api, web] = [await startPuppet(lead, "api"), await startPuppet(lead, "web")];
    const asked = api.cli("ask", "web", "Cents?");
    await expect.poll(async () => (await lead.library.status()).questions).toHaveLength(1);
    expect(await listOf(lead)).toEqual([]);
    await web.exit(0);
    await asked;
    expect(await listOf(lead)).toEqual([]);
  });

  it("keeps a question whose ask has given up, until it is answered or its worker goes on", async () => {
    const { lead } = await testTeam();
    const api = await startPuppet(lead, "api");
    await api.cli("ask", "coordinator", "Cents?", "--timeout", "0");
    const [{ command, message, text }] = await listOf(lead);
    expect({ command, text }).toEqual({ command: `intercom reply ${message} <text>`, text: "Cents?" });
    await lead.ok("reply", message, "Yes.");
    expect(await listOf(lead)).toEqual([]);

    await api.ok("inbox");
    await api.cli("ask", "coordinator", "Euros?", "--timeout", "0");
    expect(await listOf(lead)).toHaveLength(1);
    await api.ok("report", "done", "I chose euros.");
    expect(await listOf(lead)).toEqual([]);
  });

  it("leaves a question to a coordinating agent for two minutes, and a dialog not at all", async () => {
    const { sandbox, lead } = await testTeam();
    const [api, web] = [await startPuppet(lead, "api"), await startPuppet(lead, "web")];
    await api.cli("ask", "coordinator", "Cents?", "--timeout", "0");
    await web.signal("blocked");
    await shows(lead).toHaveLength(2);
    const persons = async (laterMs) =>
      (await listLater(sandbox, lead, laterMs, { asAgent: true })).map(({ reason, needsPerson }) => [
        reason,
        needsPerson,
      ]);
    expect(await persons(0)).toEqual([
      ["dialog", true],
      ["question", false],
    ]);
    expect(await persons(AGENT_GRACE_MS)).toEqual([
      ["question", true],
      ["dialog", true],
    ]);
  });

  it("has a fence, and a worker that has lost its tab until a resume gives it one", async () => {
    const { sandbox, lead } = await testTeam({ app: false });
    await lead.library.startWorker({ name: "web", argv: DEAF });
    const before = sandbox.documentText();
    const { terminal } = await lead.library.startWorker({ name: "api", argv: DEAF });
    sandbox.setDocument(before);
    expect(await listOf(lead)).toMatchObject([{ reason: "no_tab", command: "intercom worker resume api" }]);
    expect(await lead.ok("worker", "resume", "api")).toMatchObject({ workers: [{ terminal }] });
    expect(await listOf(lead)).toEqual([]);

    sandbox.faults.next("terminal.run", { reply: "hang_up" });
    await lead.cli("worker", "start", "docs", "--", "cat");
    const [{ reason, command, since }] = await listOf(lead);
    expect(reason).toBe("fence");
    expect(await listLater(sandbox, lead, 60_000)).toMatchObject([{ since }]);
    await lead.ok(...command.split(" ").slice(1));
    expect(await listOf(lead)).toEqual([]);
  });

  it("drops a question whose ask has given up, once a person has answered in the tab", async () => {
    const { lead, worker } = await teamWithStandIn("claude");
    await worker.order("cli", { args: ["ask", "coordinator", "Cents?", "--timeout", "0"] });
    await worker.hook("Stop");
    await shows(lead).toMatchObject([{ reason: "question" }]);
    await worker.hook("UserPromptSubmit", { prompt: "Yes, cents." });
    await worker.hook("Stop");
    expect(await listOf(lead)).toEqual([]);
  });

  it("dates a board without a driver from when that driver was killed", async () => {
    const board = await testBoard();
    const { sandbox, lead } = board;
    await board.add("api");
    const driver = startCli(["run"], { env: lead.env, cwd: sandbox.root });
    await board.worker("api");
    driver.child.kill("SIGKILL");
    await driver.ended;
    const ledger = openSqlite(ledgerPath(sandbox.stateDir));
    ledger.exec("UPDATE taskEntries SET atMs = atMs - 3600000");
    ledger.close();
    expect(await listOf(lead)).toMatchObject([{ reason: "no_driver", needsPerson: false }]);
  });

  it("has a board that nothing drives, and then a hold, but not a crash that the board has held", async () => {
    const board = await testBoard();
    const { sandbox, lead } = board;
    await board.add("api");
    expect(await listOf(lead)).toMatchObject([{ reason: "no_driver", needsPerson: false, command: "intercom run" }]);
    expect(await listLater(sandbox, lead, AGENT_GRACE_MS)).toMatchObject([{ needsPerson: true }]);
    const driver = board.drive();
    const api = await board.worker("api");
    expect(await listOf(lead)).toEqual([]);
    await api.order("exit", { code: 1 });
    await board.held("api", "crashed");
    await driver.stop();
    expect(await listOf(lead)).toMatchObject([{ reason: "hold", subject: "api", command: "intercom task retry api" }]);
  });
});

describe("calling a person", () => {
  /** `notify` appends its input to a file, with an argument that a shell would have split. */
  function notifier(script = 'cat >>"$0"') {
    const home = tempFolder();
    const file = join(home, "told; $HOME.jsonl");
    const config = { notify: ["sh", "-c", script, file] };
    writeFiles(home, { "herdr-intercom/config.json": config });
    const told = () => (existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean).map(JSON.parse) : []);
    return { config, env: { XDG_CONFIG_HOME: home }, told };
  }

  it("rings through the monitor for each new entry, and runs notify once, however many are looking", async () => {
    const { env, told } = notifier();
    const { sandbox, lead: plain } = await testTeam();
    const lead = actor(sandbox, plain.address, { env });
    const [api, web] = [await startPuppet(lead, "api"), await startPuppet(lead, "web")];
    await lead.library.startWorker({ name: "quiet", argv: DEAF });
    const monitor = watchTerminal(sandbox, (await lead.ok("monitor", "open")).terminal);
    lead.start(["wait", "quiet"]);
    await expect.poll(monitor.status).toEqual({ state: "idle", app: "intercom" });
    const rings = () => sandbox.app.toasts.length;

    await api.signal("working");
    await api.signal("blocked:kind=permission");
    await Promise.all([lead.ok("status"), lead.ok("status"), lead.ok("status")]);
    await expect.poll(monitor.status).toMatchObject({ state: "blocked", msg: expect.stringMatching(/^api: /) });
    await expect.poll(rings).toBe(1);
    const asked = web.cli("ask", "coordinator", "Cents?");
    await expect.poll(rings).toBe(2);
    await expect.poll(told).toMatchObject([
      { reason: "dialog", subject: "api", root: sandbox.root },
      { reason: "question", text: "Cents?", command: expect.stringContaining("intercom reply") },
    ]);

    await lead.ok("reply", told()[1].message, "Yes.");
    await Promise.all([asked, api.signal("working")]);
    await expect.poll(monitor.status).toMatchObject({ state: "idle" });
    await api.signal("blocked:kind=permission");
    await expect.poll(() => told().map(({ reason }) => reason)).toEqual(["dialog", "question", "dialog"]);
  });

  it("runs notify for the hold that ends a run", async () => {
    const { config, told } = notifier();
    const board = await testBoard(config);
    await board.add("api");
    const { ended } = board.drive({});
    await (await board.worker("api")).submit({ "api.txt": "api\n" });
    expect(await ended).toMatchObject({ code: "tasks_held" });
    await expect.poll(told).toMatchObject([{ reason: "hold", command: "intercom task approve api" }]);
  });

  it("logs a notify that the system refuses at once, and the monitor goes on", async () => {
    const { sandbox, lead: plain } = await testTeam();
    const home = tempFolder();
    writeFiles(home, { "herdr-intercom/config.json": { notify: [join(process.execPath, "below-a-file")] } });
    const lead = actor(sandbox, plain.address, { env: { XDG_CONFIG_HOME: home } });
    const api = await startPuppet(plain, "api");
    const monitor = watchTerminal(sandbox, (await lead.ok("monitor", "open", "--placement", "tab")).terminal);
    await monitor.shows("api");
    await api.signal("blocked");
    await expect
      .poll(async () => (await plain.library.log()).entries.filter(({ action }) => action === "notify"))
      .toMatchObject([{ detail: expect.stringContaining("could not be started") }]);
    await monitor.press("?", "Keys");
  });

  it("runs notify once for each reboot, even if nothing has looked in between", async () => {
    const { env, told } = notifier();
    const { sandbox, lead } = await testTeam({ app: false });
    for (const name of ["api", "web"]) await lead.library.startWorker({ name, argv: DEAF });
    const reboot = async () => {
      await sandbox.faults.reboot();
      return actor(sandbox, (await sandbox.openTerminal({ tab: "new" })).address, { env });
    };
    const next = await reboot();
    const [{ id, since }] = (await next.ok("status")).attention;
    await next.ok("worker", "resume", "api");
    expect((await next.ok("status")).attention).toMatchObject([{ id, since, subject: "web" }]);
    await next.ok("resume");

    const [again] = (await (await reboot()).ok("status")).attention;
    expect(Date.parse(again.since)).toBeGreaterThan(Date.parse(since));
    await expect.poll(told).toMatchObject([{ reason: "lost" }, { reason: "lost" }]);
  });

  it("logs a notify that fails, doesn't repeat it, and takes none from a project's file", async () => {
    const { env } = notifier("exit 9");
    const { sandbox, lead: plain } = await testTeam();
    const lead = actor(sandbox, plain.address, { env });
    await (await startPuppet(lead, "api")).ok("report", "blocked", "No access");
    await lead.ok("status");
    await lead.ok("status");
    const failures = (await lead.library.log()).entries.filter(({ action }) => action === "notify");
    expect(failures).toMatchObject([{ detail: expect.stringContaining("exit code 9") }]);

    writeFiles(sandbox.root, { ".intercom/config.json": { notify: ["touch", "x"] } });
    expect((await lead.cli("worker", "start", "web", "--", "cat")).error).toMatchObject({
      code: "invalid_config",
      hint: expect.stringContaining("Only your own configuration"),
    });
  });
});
