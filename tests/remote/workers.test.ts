import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { ofAction, requestsTo, rowsOf, teamWithMachines } from "../support/machines.ts";
import { startPuppet } from "../support/puppet.ts";
import { actor, DEAF, OBEDIENT } from "../support/team.ts";

const tabsOf = (machine) => machine.document()?.spaces.map(({ tabs }) => tabs.map(({ name }) => name));

describe("a start on another machine", () => {
  test("runs without a parent, in a space of that machine's own layout", async () => {
    const { lead, box, sandbox } = await teamWithMachines();
    const started = await lead.ok("worker", "start", "api", "--on", "box", "--task", "Add paging", "--", ...DEAF);
    await lead.library.startWorker({ name: "ui", on: "box", argv: DEAF });

    expect(started).toMatchObject({
      name: "api",
      machine: "box",
      terminal: "box/t1",
      stage: "submitted",
      cwd: box.root,
    });
    expect(box.terminal("t1")).toMatchObject({ state: "live", parent: null, keep: false });
    expect(tabsOf(box)).toEqual([["api", "ui"]]);
    expect(tabsOf(sandbox)).toEqual([["lead"]]);
    expect(await lead.ok("worker", "show", "api")).toMatchObject({
      machine: "box",
      tab: "api",
      task: "Add paging",
      pid: box.terminal("t1").pid,
      unread: { count: 1 },
    });
  });

  test("takes its folder and its program from that machine", async () => {
    const { lead, box, puppet } = await teamWithMachines();
    mkdirSync(join(box.root, "only there"));
    const worker = await puppet("api", { cwd: "only there" });
    expect((await worker.order("describe")).cwd).toBe(join(box.root, "only there"));

    const { error } = await lead.cli("worker", "start", "ui", "--on", "box", "--", "no-such-program");
    expect(error).toMatchObject({
      code: "program_not_found",
      changed: "nothing",
      message: expect.stringMatching(/^On box: /),
    });
    expect((await lead.library.status()).workers.map(({ name }) => name)).toEqual(["api"]);
  });

  test("sends nothing of the caller's environment", async () => {
    const { box, puppet, root } = await teamWithMachines(undefined, {
      env: { API_KEY: "home-secret-7781" },
      options: { env: { API_KEY: "the key of box" } },
    });
    writeFiles(root, { ".env": "TOKEN=home-secret-7781\n" });
    const worker = await puppet("api", { worktree: true });
    const { env } = await worker.order("describe");

    expect(env).toMatchObject({ API_KEY: "the key of box", HOME: box.environment().HOME });
    expect(JSON.stringify([box.calls, requestsTo(box)])).not.toContain("home-secret");
    const folder = join(box.root, "..");
    const files = readdirSync(folder, { recursive: true }).map((file) => join(folder, file));
    expect(files.filter((file) => statSync(file).isFile() && readFileSync(file).includes("home-secret"))).toEqual([]);
  });

  test("shares the team's names, and keeps within the machine's cap", async () => {
    const { lead } = await teamWithMachines({ box: { maxWorkers: 2 } });
    await lead.library.startWorker({ name: "here", argv: DEAF });
    const start = (name, on = "box") =>
      lead.library.startWorker({ name, on, argv: DEAF }).then(
        () => "ok",
        ({ code }) => code,
      );

    expect(await start("here")).toBe("name_taken");
    expect((await Promise.all(["a", "b", "c"].map((name) => start(name)))).sort()).toEqual(["not_allowed", "ok", "ok"]);
    const [{ name }] = (await lead.library.status()).workers.filter(({ machine }) => machine);
    await expect(lead.library.startWorker({ name, argv: DEAF })).rejects.toMatchObject({ code: "name_taken" });
  });

  test("takes the name of a worker that has ended there", async () => {
    const { lead, puppet, inState } = await teamWithMachines();
    const first = await puppet("api");
    await first.exit(3);
    expect(await inState("api", "exited")).toMatchObject({ exitCode: 3 });

    await lead.library.startWorker({ name: "api", argv: DEAF });
    expect(await lead.library.showWorker({ name: first.id })).toMatchObject({
      state: "closed",
      handoff: { mechanical: true },
    });
  });

  test("given again after a conflict in that layout, only adds the tab", async () => {
    const { lead, box } = await teamWithMachines();
    box.faults.next("doc.set", { before: () => box.setDocument({ spaces: [] }) });
    const start = () => lead.cli("worker", "start", "api", "--on", "box", "--", ...DEAF);
    expect((await start()).error).toMatchObject({ code: "conflict", changed: "partly" });

    expect((await start()).result).toMatchObject({ terminal: "box/t1", stage: "submitted" });
    expect([box.terminals().length, tabsOf(box)]).toEqual([1, [["api"]]]);
  });

  test("a team file and a tool may name only a listed machine", async () => {
    const { lead, root, configure, box } = await teamWithMachines();
    configure({ roles: { cat: { command: DEAF } } });
    writeFiles(root, { "team.yaml": "monitor: false\nworkers:\n  - { name: api, role: cat, on: box }\n" });
    expect((await lead.ok("up", "team.yaml")).workers).toMatchObject([
      { action: "start", started: { machine: "box" } },
    ]);
    expect((await lead.ok("up", "team.yaml")).workers).toMatchObject([{ action: "keep" }]);

    configure({ roles: { cat: { command: DEAF } }, machines: {} });
    expect((await lead.cli("up", "team.yaml")).error.message).toMatch(/team\.yaml.*"box" is not listed/s);
    expect(box.terminals()).toHaveLength(1);
  });
});

describe("a worker on another machine", () => {
  test("is renamed and read there", async () => {
    const { lead, box, puppet } = await teamWithMachines();
    const worker = await puppet("api");
    await worker.print("on its screen\n");

    expect(await lead.ok("tab", "rename", "api", "Paging")).toMatchObject({
      terminal: "box/t1",
      previous: "api",
      written: true,
    });
    expect(await lead.ok("tab", "rename", "box/t1", "Paging")).toMatchObject({ written: false });
    expect(tabsOf(box)).toEqual([["Paging"]]);
    expect((await lead.ok("worker", "read", "api")).text).toContain("on its screen");
  });

  test("is still shown after someone has given its tab an endless name", async () => {
    const { lead, box } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
    const document = box.document();
    document.spaces[0].tabs[0].name = "x".repeat(20_000);
    box.setDocument(document);
    expect((await lead.library.showWorker({ name: "api" })).tab).toBe(`${"x".repeat(4095)}…`);
  });

  test("shows its dialog and its end to a wait, with no help from any process there", async () => {
    const { lead, puppet, inState } = await teamWithMachines();
    const worker = await puppet("api");
    const blocked = lead.library.wait({});
    await worker.print("Allow this?\n");
    await worker.signal("blocked");
    expect((await blocked).messages).toMatchObject([{ reason: "blocked", about: "api" }]);
    expect((await inState("api", "blocked")).screen).toContain("Allow this?");

    const ended = lead.library.wait({});
    await worker.exit(9);
    expect((await ended).messages).toMatchObject([
      { reason: "exited", exitCode: 9, text: expect.stringContaining("api (box/t1)") },
    ]);
    expect((await lead.library.wait({})).reason).toBe("ended");
  });

  test("is killed by its own machine, and only once its handoff is saved at home", async () => {
    const { lead, box, sandbox } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: OBEDIENT });
    let atKill = false;
    box.faults.next("terminal.kill", {
      before: () => {
        atKill = readFileSync(join(sandbox.stateDir, "ledger.db-wal")).includes("all done");
      },
    });
    const [closed] = (await lead.ok("worker", "close", "api")).workers;

    expect(closed).toMatchObject({
      machine: "box",
      stopped: true,
      handoff: { summary: "all done", mechanical: false },
    });
    expect(closed.proofs).toEqual(expect.arrayContaining(["handoff_saved", "same_epoch_commit", "process_gone"]));
    expect(atKill).toBe(true);
    expect(sandbox.clientCalls("terminal.kill")).toEqual([]);
    expect(box.actions().slice(-2)).toEqual(["prepare", "commit"]);
    expect(tabsOf(box)).toEqual([]);
  });

  test("is asked again if it goes back to work between the two calls", async () => {
    const { lead, box, puppet, sandbox } = await teamWithMachines();
    const worker = await puppet("api");
    const closing = lead.library.closeWorkers({ names: ["api"] });
    await worker.awaitRequest();
    const stalled = Promise.withResolvers();
    sandbox.faults.next(ofAction("commit"), { before: () => stalled.resolve({ resume: box.line.stall() }) });
    await worker.ok("handoff", "first");
    const { resume } = await stalled.promise;
    await worker.ok("report", "working");
    resume();
    await worker.awaitRequest();
    await worker.cli("handoff", "second");

    expect((await closing).workers).toMatchObject([{ handoff: { summary: "second" } }]);
  });

  test("a refusal there is worded for this machine", async () => {
    const { lead, box } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
    await box.openTerminal({ parent: "t1", place: false });
    const { error } = await lead.cli("worker", "close", "api");

    expect(error).toMatchObject({ code: "live_descendant", changed: "nothing" });
    expect(error.message).toMatch(/^On box: Not closed: api has a live descendant, box\/t2 /);
    expect(error.hint).toContain("`hc kill box/t2`");
    expect(await lead.ok("recover")).toMatchObject({ fences: [], unfinished: [] });
  });

  test("keeps a name that looks like a terminal's address", async () => {
    const { lead, puppet } = await teamWithMachines();
    await (await puppet("t2")).exit(1);
    expect((await lead.library.wait({})).messages[0].text).toMatch(/^t2 \(box\/t1\) has exited/);
  });

  test("a close that is interrupted is called off there, and leaves no fence", async () => {
    const { lead, puppet } = await teamWithMachines();
    const worker = await puppet("api");
    const closing = lead.start(["worker", "close", "api"]);
    await worker.awaitRequest();
    closing.child.kill("SIGINT");

    expect((await closing.ended).error).toMatchObject({ code: "cancelled" });
    await lead.ok("worker", "show", "api");
    expect((await worker.ok("inbox")).messages).toMatchObject([{ reason: "called_off" }]);
    expect(await lead.ok("recover")).toMatchObject({ fences: [], unfinished: [] });
  });

  test.each([
    ["is refused", "live_descendant", ({ box }) => box.openTerminal({ parent: "t1", place: false })],
    ["is never sent", "machine_unavailable", ({ box }) => box.line.cut()],
  ])("is told to carry on if the commit of its close %s", async (_, code, harm) => {
    const team = await teamWithMachines();
    const { lead, puppet, box, sandbox } = team;
    const worker = await puppet("api");
    sandbox.faults.next(ofAction("prepare"), { after: () => harm(team) });
    const closing = lead.cli("worker", "close", "api");
    await worker.awaitRequest();
    await worker.ok("handoff", "all done");
    expect((await closing).error.code).toBe(code);

    if (code === "machine_unavailable") {
      box.line.restore();
      await lead.ok("worker", "show", "api");
    }
    // The lease of the prepare would hold the notice back for 15 s.
    rowsOf(box, "UPDATE workers SET leaseUntilMs = NULL");
    expect((await worker.ok("inbox")).messages).toMatchObject([{ reason: "called_off" }]);
  });

  test("is resumed with its handoff, after a close or an exit", async () => {
    const { lead, puppet, box, inState } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: OBEDIENT });
    await lead.ok("worker", "close", "api");
    expect((await lead.ok("worker", "resume", "api")).workers).toMatchObject([{ machine: "box", terminal: "box/t2" }]);
    expect((await lead.cli("worker", "resume", "api")).error).toMatchObject({
      code: "wrong_state",
      changed: "nothing",
    });

    await box.call("terminal.kill", { terminal: "t2" });
    await inState("api", "exited");
    expect((await lead.ok("worker", "resume", "api")).workers).toMatchObject([
      { terminal: "box/t3", stage: "submitted" },
    ]);
    const { messages } = await lead.ok("history", "api");
    expect(messages.filter(({ kind }) => kind === "handoff").at(-1).text).toContain("all done");
    expect(await puppet("other")).toMatchObject({ terminal: "box/t4" });
  });

  test("is lost in that machine's reboot, and `resume` at home brings it back", async () => {
    const { lead, box, inState } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: OBEDIENT });
    await box.faults.reboot();
    await inState("api", "lost");

    await expect
      .poll(async () => (await lead.ok("resume")).workers)
      .toMatchObject([{ machine: "box", toldToContinue: true }]);
    expect(box.terminals().filter(({ state }) => state === "live")).toHaveLength(1);
  });

  test("twenty are closed at once, although core runs only sixteen programs", async () => {
    const { lead, box } = await teamWithMachines();
    await Promise.all(
      Array.from({ length: 20 }, (_, index) => lead.library.startWorker({ name: `w${index}`, on: "box", argv: DEAF })),
    );
    expect((await lead.library.closeWorkers({ all: true, noHandoff: true })).workers).toHaveLength(20);
    expect(box.terminals().filter(({ state }) => state === "live")).toEqual([]);
  });

  test("is read while ten closes wait for their handoffs", async () => {
    const { lead, box } = await teamWithMachines();
    const names = Array.from({ length: 10 }, (_, index) => `w${index}`);
    await Promise.all(names.map((name) => lead.library.startWorker({ name, on: "box", argv: DEAF })));
    const closing = lead.start(["worker", "close", "--all"]);
    await expect.poll(() => box.calls.filter(ofAction("prepare"))).toHaveLength(10);

    expect(await lead.ok("worker", "read", "w0")).toHaveProperty("text");
    expect(closing.child.exitCode).toBe(null);
  });

  test("a purge deletes its text on both machines", async () => {
    const { lead, box, sandbox } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", task: "the plan of Ω-4417", argv: DEAF });
    await lead.ok("worker", "close", "api", "--no-handoff");
    await lead.ok("worker", "purge", "api", "--yes");

    for (const { stateDir } of [sandbox, box]) {
      const files = readdirSync(stateDir).filter((name) => name.startsWith("ledger.db"));
      expect(files.filter((name) => readFileSync(join(stateDir, name)).includes("Ω-4417"))).toEqual([]);
    }
  });
});

describe("a person on the other machine", () => {
  test("sees its workers and can close one, whose handoff then reaches home", async () => {
    const { lead, box, inState } = await teamWithMachines();
    await lead.library.startWorker({ name: "api", on: "box", argv: OBEDIENT });
    expect((await box.person.text("status")).stdout).toContain(`: led from ${hostname()}, `);
    await box.person.ok("worker", "close", "api");

    expect(await inState("api", "closed")).toMatchObject({ handoff: { summary: "all done" } });
    expect((await lead.ok("inbox")).messages).toMatchObject([{ reason: "closed", about: "api" }]);
  });

  test("is shown no folder of a worker elsewhere, and can't give it up", async () => {
    const { lead, box } = await teamWithMachines();
    await lead.library.startWorker({ name: "here", argv: DEAF });
    await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
    const { stdout } = await box.person.text("worker", "show", "here");
    expect([stdout.includes("another machine"), stdout.includes("Folder")]).toEqual([true, false]);

    const [{ id }] = rowsOf(box, "SELECT id FROM records WHERE title = 'here'");
    expect((await box.person.cli("recover", id, "--abandon")).error).toMatchObject({
      code: "not_allowed",
      changed: "nothing",
    });
  });

  test("can use the clone once home has closed its last worker, and doesn't get home's mail", async () => {
    const { lead, box, sandbox } = await teamWithMachines();
    const there = actor(box, (await box.openTerminal({ tab: "own" })).address);
    await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
    await actor(sandbox, undefined).ok("worker", "close", "api", "--no-handoff");

    await there.ok("worker", "start", "own", "--", ...DEAF);
    expect((await there.ok("inbox")).messages).toEqual([]);
    expect((await lead.ok("inbox")).messages).toMatchObject([{ reason: "closed" }]);
  });

  test("leads the clone only while home has no worker in it, and then home is refused", async () => {
    const { lead, box } = await teamWithMachines();
    const there = actor(box, (await box.openTerminal({ tab: "own" })).address);
    await lead.library.startWorker({ name: "api", on: "box", argv: DEAF });
    expect((await there.cli("worker", "start", "own", "--", ...DEAF)).error).toMatchObject({
      code: "not_allowed",
      message: expect.stringContaining("is led from"),
    });

    await lead.ok("worker", "close", "api", "--no-handoff");
    const own = await startPuppet(there, "own");
    await own.ok("report", "done", "for the person there");
    expect((await lead.cli("worker", "resume", "api")).error.message).toContain("belongs to another team");

    await there.ok("worker", "close", "own", "--no-handoff");
    await lead.ok("worker", "resume", "api");
    expect(JSON.stringify(await lead.ok("history"))).not.toContain("for the person there");

    await lead.ok("worker", "close", "api", "--no-handoff");
    await there.ok("takeover");
    expect((await there.ok("inbox")).messages).toMatchObject([{ text: "for the person there" }]);
  });
});
