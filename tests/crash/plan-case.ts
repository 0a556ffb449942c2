// `run --auto` of a plan: `api` is rejected once, approved and merged, and then `notes` may start.
// Nothing recovers it but `run` again, and each hold's own command.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { locksIn } from "../move/rig.ts";
import { writeFiles } from "../support/files.ts";
import { git, makeRepository } from "../support/git.ts";
import { CONFLICT, type Fault, faultsOf, isMutation, runCommand } from "./faults.ts";
import { assertOthersUntouched, assertSettled, eventually, watchKills } from "./invariants.ts";
import { letAppCatchUp, newWorld, tabsOf, type World } from "./world.ts";

const WORKER = fileURLToPath(new URL("task-worker.mjs", import.meta.url));
const PLAN = `tasks:
  - { name: api, role: scripted, task: Write it. }
  - { name: notes, role: scripted, task: Describe it., after: [api], code: false }
`;

/** Each of the three workers can be fenced, and a conflict's hold is met twice. */
const MOST_RUNS = 7;
const EVERY_NTH_READ = 25;
const EVERY_NTH_TWICE = 15;

/** A kill before one effect leaves what a kill after the last one does, so only the second is made. */
export function planFaults(clean): Fault[][] {
  const all = faultsOf(clean);
  const kills = all.filter(({ kind }) => kind === "SIGKILL after");
  const atEffects = kills.filter(({ isEffect }) => isEffect);
  const atReads = kills.filter(({ isEffect }) => !isEffect).filter((_, index) => index % EVERY_NTH_READ === 0);
  const lostReplies = all.filter(({ kind, isEffect }) => isEffect && kind === "reply lost after");
  const conflicts = lostReplies
    .filter(({ point }) => point.startsWith("doc.set"))
    .map((fault) => ({ ...fault, kind: CONFLICT }));
  const twice = atEffects
    .filter((_, index) => index % EVERY_NTH_TWICE === 0)
    .map((first, index) => [first, { ...first, point: `ledger write ${2 + (index % 4)}` }]);
  return [...[...lostReplies, ...conflicts, ...atEffects, ...atReads].map((fault) => [fault]), ...twice];
}

/** Gives each fault to one run, in order. Returns the runs. */
export async function runPlanCase(faults: readonly Fault[]) {
  const world = await newWorld({ withTeam: false });
  try {
    const command = ["run", prepare(world), "--auto", "--timeout", "120"];
    const assertHandedOff = watchKills(world);
    const runs = [];
    do {
      expect(runs.length, `runs needed, after "${runs.at(-1)?.error?.message}"`).toBeLessThan(MOST_RUNS);
      const fault = faults[runs.length];
      const run = await withoutReplay(world, fencedIn(world), () => runCommand(world, command, fault));
      runs.push(run);
      if (run.struck && fault.kind === CONFLICT) await assertConflictStays(world, run, command);
      else if (run.struckCall && isMutation(run.struckCall)) {
        expect(fencedIn(world), "the fences after an unknown outcome").not.toEqual([]);
      }
      assertOthersUntouched(world);
      if (run.code === null) await eventually(() => expect(locksIn(world.sandbox.root), "git's locks").toEqual([]));
      else if (run.code !== 0) await endHolds(world, run);
    } while (runs.at(-1).code !== 0);

    await assertSettled(world);
    await letAppCatchUp(world);
    await verify(world);
    assertHandedOff();
    assertOthersUntouched(world);
    return runs;
  } finally {
    await world.close();
  }
}

/** Returns the plan's file. */
function prepare({ sandbox, folder }: World) {
  makeRepository(sandbox.root);
  const roles = { scripted: { command: [process.execPath, WORKER, join(folder, "journal")] } };
  const config = { roles, review: "scripted", check: "test -s api.txt", layout: { appGraceMs: 0 } };
  return join(writeFiles(folder, { "herdr-intercom/config.json": config, "plan.yaml": PLAN }), "plan.yaml");
}

const idsOf = (world: World, clause: string) =>
  world.query(`SELECT id FROM records WHERE ${clause}`).map(({ id }) => id);
const fencedIn = (world: World) => idsOf(world, "inFlight IS NOT NULL");

/** Nothing of these records may change while `work` runs: in the ledger, in core or in the layout. */
async function withoutReplay(world: World, ids: readonly unknown[], work) {
  const observe = () =>
    ids.map((id) => {
      const [record] = world.query(`SELECT title, token, stage, inFlight FROM records WHERE id = '${id}'`);
      const terminals = world.own().filter(({ labels }) => labels["intercom.token"] === record.token);
      const tabs = tabsOf(world).filter(({ name }) => name === record.title);
      return { ...record, tabs, terminals: terminals.map(({ address, state, labels }) => [address, state, labels]) };
    });
  const before = observe();
  const result = await work();
  expect(observe(), "what only a command may continue").toEqual(before);
  return result;
}

const heldIn = ({ error }) => error?.details?.tasks?.flatMap(({ held }) => held ?? []) ?? [];

async function assertConflictStays(world: World, run, command: string[]) {
  const again = () => runCommand(world, command);
  const unfinished = idsOf(world, "stage IN ('attach_pending', 'close_pending')");
  for (const each of [run, await withoutReplay(world, unfinished, again)]) {
    expect(heldIn(each), "the holds after a conflict").toContainEqual(
      expect.objectContaining({ reason: "layout_conflict" }),
    );
  }
}

async function endHolds(world: World, run) {
  expect(run.error.code, run.error.message).toBe("tasks_held");
  for (const { reason, text, command } of heldIn(run)) {
    expect(["fenced", "layout_conflict"], text).toContain(reason);
    const { error } = await runCommand(world, command.split(" ").slice(1));
    expect(error, `the error of ${command}`).toBeUndefined();
  }
}

/** It goes by the workers' journal and by git, and then compares what Intercom says. */
async function verify(world: World) {
  const { root } = world.sandbox;
  const journalOf = (worker: string) =>
    world.received().flatMap(({ name, ...entry }) => (name === worker ? entry : []));
  const merges = git(root, "log", "--first-parent", "--min-parents=1", "--format=%H", "main").split("\n");
  expect(merges, "the target's new commits").toHaveLength(1);
  expect(journalOf("api"), "one author").toEqual([{ startedWith: null }, { read: "task" }, { read: "message" }]);
  expect(journalOf("api-review"), "one reviewer, who approved what is merged").toEqual([
    { startedWith: "draft" },
    { read: "task" },
    { read: "task" },
    { approved: git(root, "rev-parse", "main^2") },
  ]);
  expect(journalOf("notes"), "one start, after the merge").toEqual([{ startedWith: "final" }, { read: "task" }]);
  expect(world.own().map(({ state }) => state)).toEqual(["finished", "finished", "finished"]);
  expect([git(root, "status", "--porcelain"), git(root, "branch"), existsSync(`${root}.worktrees`)]).toEqual([
    "",
    "* main",
    false,
  ]);

  expect((await world.library.listTasks()).tasks).toMatchObject([
    { name: "api", state: "merged", commit: merges[0], held: null },
    { name: "notes", state: "done", held: null },
  ]);
  expect(world.query("SELECT 1 FROM messages WHERE reason = 'plan_finished'"), "notices of the end").toHaveLength(1);
  expect(world.query("SELECT name FROM workers WHERE NOT forgotten"), "workers that are left").toEqual([]);
}
