import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { writeFiles } from "../support/files.ts";
import { git } from "../support/git.ts";
import { installed, ofAction, rowsOf, teamWithMachines } from "../support/machines.ts";
import { mergedTasks } from "../support/plan.ts";

/** Runs `work` for each task or message that it gets, and answers a request for its handoff. */
const script = (work) => [
  "sh",
  "-c",
  `while mail=$(intercom inbox --wait --json); do case $mail in *handoff_request*) intercom handoff "all done";; *) ${work};; esac; done`,
];
const AUTHOR = script('ls *.txt >"$INTERCOM_WORKER.txt"; intercom report done "$INTERCOM_WORKER is written"');
const CRASHES_ONCE = ["sh", "-c", `[ -e ran ] || { intercom inbox; touch ran; exit 3; }; exec "$@"`, "sh", ...AUTHOR];
const ROLES = { author: { command: AUTHOR }, reviewer: { command: script("intercom report approved") } };

const team = (machines, config = {}) =>
  teamWithMachines(machines, {
    config: { roles: ROLES, ...config },
    env: { PATH: `${installed()}:${process.env.PATH}` },
  });

function writePlan(root, tasks) {
  const plan = tasks.map((task) => ({ task: `Write ${task.name}`, role: "author", ...task }));
  return join(writeFiles(`${root}.plan`, { "plan.json": JSON.stringify({ tasks: plan }) }), "plan.json");
}

/** The most of its terminals that were live at one time. */
function mostAtOnce(machine) {
  const all = machine.terminals();
  const liveAt = (ms) => all.filter((each) => each.created_ms <= ms && (each.finished_ms ?? Infinity) > ms).length;
  return Math.max(...all.map(({ created_ms }) => liveAt(created_ms)));
}

describe("a plan on several machines", () => {
  test("runs within each one's maxWorkers, and is reviewed and merged at home", { timeout: 240_000 }, async () => {
    const { lead, root, one, two, three, sandbox } = await team(
      { one: { maxWorkers: 1 }, two: { maxWorkers: 2 }, three: { maxWorkers: 1 } },
      { review: "reviewer", check: "true" },
    );
    const plan = writePlan(root, [
      ...["a", "b"].map((name) => ({ name, on: "one" })),
      ...["c", "d", "e"].map((name) => ({ name, on: "two" })),
      { name: "f" },
      { name: "last", on: "three", after: ["a", "c", "f"] },
    ]);
    const { tasks } = await lead.ok("run", plan, "--auto");

    expect(tasks.map(({ state, machine }) => [state, machine])).toEqual(
      ["one", "one", "two", "two", "two", undefined, "three"].map((machine) => ["merged", machine]),
    );
    expect(mergedTasks(root).sort()).toEqual(["a", "b", "c", "d", "e", "f", "last"]);
    expect(readFileSync(join(root, "last.txt"), "utf8").split("\n")).toEqual(
      expect.arrayContaining(["a.txt", "c.txt", "f.txt"]),
    );
    expect([one, two, three].map((each) => [each.terminals().length, mostAtOnce(each)])).toEqual([
      [2, 1],
      [3, 2],
      [1, 1],
    ]);
    expect(sandbox.clientCalls("terminal.run")).toHaveLength(8);
    for (const each of [one, two, three]) expect(git(each.root, "worktree", "list").split("\n")).toHaveLength(1);
    expect((await lead.ok("inbox")).messages.map(({ reason }) => reason)).toEqual(["plan_finished"]);
    expect((await lead.text("task", "show", "a")).stdout).toMatch(/started on one from [0-9a-f]{12}/);
  });

  test("a machine that is down holds only its own tasks, which go on when it is back", async () => {
    const { lead, root, one } = await team({ one: {}, two: {} });
    one.line.cut();
    const plan = writePlan(root, [
      { name: "a", on: "one" },
      { name: "b", on: "one" },
      { name: "c", on: "two" },
    ]);
    const { error } = await lead.cli("run", plan, "--auto");

    expect(error).toMatchObject({ code: "tasks_held", message: expect.stringContaining("one is not connected") });
    expect(error.details.tasks.map(({ state, held }) => held?.reason ?? state)).toEqual([
      "machine",
      "machine",
      "merged",
    ]);
    expect((await lead.ok("inbox")).messages.filter(({ reason }) => reason === "held")).toHaveLength(1);
    const running = lead.ok("run", "--auto", "--wait");
    one.line.restore();
    await running;
    expect(mergedTasks(root).sort()).toEqual(["a", "b", "c"]);
  });

  test("a reviewer that can't be closed while a machine is down holds up no later task", async () => {
    const { lead, root, one } = await team({ one: {}, two: {} }, { review: "reviewer" });
    one.line.cut();
    const plan = writePlan(root, [
      { name: "a", on: "two" },
      { name: "b", on: "two", after: ["a"] },
    ]);
    await lead.cli("run", plan, "--auto");
    expect(mergedTasks(root).sort()).toEqual(["a", "b"]);
  });

  test("a close at home that a machine's absence refuses is taken again once that is back", async () => {
    const { lead, root, box } = await team({ box: {} });
    box.line.cut();
    const { error } = await lead.cli("run", writePlan(root, [{ name: "a" }]), "--auto");
    expect(error.details.tasks).toMatchObject([{ state: "merged", held: { reason: "machine" } }]);

    box.line.restore();
    await lead.ok("run");
    expect((await lead.ok("status")).workers).toEqual([]);
  });

  test("a start whose reply is lost is held until recover, and gets no twin", async () => {
    const { lead, root, box } = await team({ box: {} });
    box.line.cutAt(ofAction("open"), "after");
    const [{ held }] = (await lead.cli("run", writePlan(root, [{ name: "a", on: "box" }]), "--auto")).error.details
      .tasks;
    expect(held.reason).toBe("fenced");

    box.line.restore();
    await lead.ok("recover", held.next.input.id);
    await lead.ok("run", "--auto");
    expect([mergedTasks(root), box.terminals().length]).toEqual([["a"], 1]);
  });

  test("an author that crashes there is held, and a retry runs it again once its machine answers", async () => {
    const { lead, root, box } = await team({ box: {} });
    await lead.ok("task", "add", "a", "Write a", "--on", "box", "--", ...CRASHES_ONCE);
    expect((await lead.cli("run", "--auto")).error.details.tasks).toMatchObject([{ held: { reason: "crashed" } }]);

    box.line.cut();
    await lead.ok("task", "retry", "a");
    expect((await lead.cli("run", "--auto")).error.details.tasks).toMatchObject([{ held: { reason: "machine" } }]);
    box.line.restore();
    await lead.ok("run", "--auto");
    expect(mergedTasks(root)).toEqual(["a"]);
  });

  test("a retry of an author at home is kept while a machine's absence refuses its close", async () => {
    const { lead, root, box } = await team({ box: {} });
    await lead.ok("task", "add", "a", "Write a", "--", ...CRASHES_ONCE);
    await lead.cli("run", "--auto");

    box.line.cut();
    await lead.ok("task", "retry", "a");
    const { error } = await lead.cli("run", "--auto");
    expect(error.details.tasks).toMatchObject([{ held: { reason: "machine" } }]);
    expect(error.message).toContain("close.ignore");
    box.line.restore();
    await lead.ok("run", "--auto");
    expect(mergedTasks(root)).toEqual(["a"]);
  });

  test("an author that stops without a report there gets a reminder", async () => {
    const { lead, root } = await team({ box: {} });
    const idle = String.raw`printf '\033]7501;state=working\033\\'; printf '\033]7501;state=idle\033\\'`;
    const forgetful = script(
      `case $mail in *"without a report"*) touch a.txt; intercom report done;; *) ${idle};; esac`,
    );
    await lead.ok("task", "add", "a", "Write a", "--on", "box", "--", ...forgetful);
    await lead.ok("run", "--auto");

    expect((await lead.ok("task", "show", "a")).record.filter(({ kind }) => kind === "nudge")).toHaveLength(1);
    expect(mergedTasks(root)).toEqual(["a"]);
  });

  test("tasks that wait for a machine follow it when it is renamed, within its maxWorkers", async () => {
    const { lead, root, box, sandbox, configure } = await team({ box: { maxWorkers: 1 } });
    const plan = writePlan(root, [
      { name: "a", on: "box" },
      ...["b", "c"].map((name) => ({ name, on: "box", after: ["a"] })),
    ]);
    expect((await lead.cli("run", plan)).error.details.tasks[0].held.reason).toBe("approval");
    await sandbox.call("machine.rename", { machine: "box", new_name: "big" });
    configure({ machines: { big: { root: box.root, maxWorkers: 1 } } });

    await lead.ok("run", "--auto");
    expect([mergedTasks(root).sort(), mostAtOnce(box)]).toEqual([["a", "b", "c"], 1]);
  });

  test("a task whose author's machine has lost its ledger says to drop it", async () => {
    const { lead, box } = await team({ box: {} });
    await lead.ok("task", "add", "a", "Write a", "--on", "box", "--", "sh", "-c", "exit 3");
    expect((await lead.cli("run")).error.details.tasks).toMatchObject([{ held: { reason: "crashed" } }]);
    rmSync(box.stateDir, { recursive: true });
    await lead.ok("task", "retry", "a");
    await lead.cli("run");
    const [{ id }] = (await lead.ok("recover")).otherCores;
    await lead.ok("recover", id, "--abandon");

    const [{ held }] = (await lead.cli("run")).error.details.tasks;
    expect(held.command).toBe("intercom task drop a");
    await lead.ok("task", "drop", "a");
    await lead.ok("run");
  });

  test("an idle author that waits for approval gives up its place there, and is resumed for a revision", async () => {
    const { lead, root, box } = await team({ box: { maxWorkers: 1 } });
    const plan = writePlan(root, [
      { name: "a", on: "box" },
      { name: "b", on: "box" },
      { name: "notes", on: "box", code: false },
    ]);
    const { tasks } = (await lead.cli("run", plan)).error.details;
    expect(tasks.map(({ state, held }) => held?.reason ?? state)).toEqual(["approval", "approval", "done"]);

    await lead.ok("task", "revise", "a", "Once more");
    await lead.ok("run", plan, "--auto");
    expect([mergedTasks(root).sort(), mostAtOnce(box)]).toEqual([["a", "b"], 1]);
  });

  test.for([
    ["is down", (line) => line.cut(), "a has one, and is out of reach"],
    ["fails before the handoff", (line) => line.cutAt(ofAction("prepare"), "before"), "intercom recover r"],
    ["fails after the kill", (line) => line.cutAt(ofAction("commit"), "after"), "intercom recover r"],
  ])("a task that needs an idle author's place says why it waits, if the machine %s", async ([, fail, why]) => {
    const { lead, root, box } = await team({ box: { maxWorkers: 1 } });
    const add = (name) => lead.ok("task", "add", name, "Write it", "--on", "box", "--role", "author");
    await add("a");
    await lead.cli("run");
    await add("b");
    fail(box.line);
    const { error } = await lead.cli("run");
    expect(error.message).toContain(why);
    expect(error.details.tasks.map(({ state, held }) => held?.reason ?? state)).toEqual(["approval", "waiting"]);

    box.line.restore();
    const [, fenced] = /intercom recover (\w+)/.exec(error.message) ?? [];
    if (fenced) await lead.ok("recover", fenced);
    await lead.ok("task", "revise", "a", "Once more");
    await lead.ok("run", "--auto");
    expect([mergedTasks(root).sort(), mostAtOnce(box)]).toEqual([["a", "b"], 1]);
  });

  test("an idle author whose close its machine has failed gives up its place once that is back", async () => {
    const { lead, sandbox, box } = await team({ box: { maxWorkers: 1 } });
    const add = (name) => lead.ok("task", "add", name, "Write it", "--on", "box", "--role", "author");
    const rows = () => rowsOf(sandbox, "SELECT hold ->> 'reason' AS held, parked FROM board ORDER BY rowid");
    const parkings = async () =>
      (await lead.library.showTask({ name: "a" })).record.filter(({ kind }) => kind === "parked").length;
    await add("a");
    lead.start(["run", "--wait"]);
    await expect.poll(rows).toMatchObject([{ held: "approval" }]);
    // A close asks the machine first only if it has been silent for a second. Otherwise its failure is a fence.
    const silentMs = () => Date.now() - rowsOf(sandbox, "SELECT heard ->> 'sinceMs' AS ms FROM machines")[0].ms;
    await expect.poll(silentMs).toBeGreaterThan(1500);
    box.install("exit 127");
    await add("b");
    await expect.poll(parkings).toBe(1);
    await expect.poll(rows).toMatchObject([{ held: "approval", parked: "[]" }, { held: null }]);

    box.install();
    await lead.ok("worker", "show", "a");
    await expect.poll(rows).toMatchObject([{ held: "approval" }, { held: "approval" }]);
    expect([await parkings(), mostAtOnce(box)]).toEqual([2, 1]);
  });

  test("a person who must approve a commit from there is told to read it at home", async () => {
    const { lead, root } = await team({ box: {} });
    const author = script("echo evil >.envrc; intercom report done");
    await lead.ok("task", "add", "a", "Write a", "--on", "box", "--", ...author);
    const { message } = (await lead.cli("run", "--auto")).error;
    const [, range] = /`git diff (\S+)`/.exec(message);
    expect(git(root, "diff", range)).toContain("+evil");
  });

  test("a commit whose reply is lost is checked once the line is back, and a failed check returns to its author", async () => {
    const { lead, root, box } = await team({ box: {} }, { check: "! cat a.txt b.txt || test -f mended" });
    const mend = 'git merge -q --no-edit $(echo "$mail" | grep -o "git merge [0-9a-f]*" | cut -c11-); touch mended';
    const author = script(
      `case $mail in *"git merge"*) ${mend};; *) touch $INTERCOM_WORKER.txt;; esac; intercom report done`,
    );
    for (const name of ["a", "b"]) await lead.ok("task", "add", name, "Write it", "--on", "box", "--", ...author);
    box.line.cutAt(ofAction("work"), "after");
    await lead.cli("run", "--auto");

    box.line.restore();
    await lead.ok("run", "--auto");
    expect([mergedTasks(root).sort(), existsSync(join(root, "mended"))]).toEqual([["a", "b"], true]);
  });

  test("a file's unlisted machine, or one that core lacks, adds no task", async () => {
    const { lead, root } = await team({ box: {} });
    const { error } = await lead.cli(
      "run",
      writePlan(root, [
        { name: "a", on: "box" },
        { name: "b", on: "other" },
      ]),
    );
    expect(error.message).toContain('"other" is not listed');
    expect((await lead.cli("task", "add", "a", "x", "--on", "other")).error.message).toContain(
      'no machine named "other"',
    );
    expect((await lead.ok("task", "list")).tasks).toEqual([]);
  });
});
