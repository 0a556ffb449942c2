import { existsSync } from "node:fs";
import { expect } from "vitest";
import { git } from "../../support/git.ts";
import { mutationsOf, tabsOf } from "../../support/layout.ts";
import { eventually } from "../invariants.ts";
import type { World } from "./world.ts";

/** Looks into both ledgers as each kill reaches the machine's core. Returns the check that home had the handoff. */
export function watchKills({ box, atHome, onBox }: World) {
  const unsaved = [];
  box.faults.next(({ method, params }) => {
    if (method !== "terminal.kill") return false;
    const current = onBox(`SELECT handoffs.id, summary FROM records JOIN workers ON workers.id = records.workerId
      JOIN handoffs ON recordId = records.id AND handoffs.epoch = workers.epoch AND NOT mechanical
      WHERE terminal ->> 'address' = '${params.terminal}' ORDER BY handoffs.rowid`).at(-1);
    const [saved] = atHome(`SELECT summary FROM handoffs WHERE id = '${current?.id}'`);
    if (!saved || saved.summary !== current.summary) unsaved.push(params.terminal);
    return false;
  }, {});
  return () => expect(unsaved, "workers stopped without their current handoff at home").toEqual([]);
}

const tabsThere = ({ box }: World) => (box.document() ? tabsOf(box) : []);

/** What a user can see of both machines, by the kinds of `done` that would tell of a difference in it. */
export function visibleState(world: World) {
  const { box, root, worktree, atHome } = world;
  const hasTree = existsSync(`${worktree}/.git`);
  return {
    terminal_: box.terminals().map(({ state }) => state),
    layout_edited: tabsThere(world),
    target_moved: git(root, "rev-parse", "main"),
    "work_committed|conflict_begun|worktree_": hasTree && git(worktree, "status", "--porcelain=v2", "--branch"),
    handoff_: world.onBox("SELECT id FROM handoffs"),
    worker_: atHome("SELECT name, forgotten FROM workers"),
    message_queued: atHome("SELECT text FROM messages WHERE sender = 'coordinator' AND origin IS NULL"),
  };
}

/** Unless an error says that its outcome is unknown, it tells of every difference that its command has made. */
export function assertHonest({ code, error }, before, after) {
  if (!error) return;
  expect(code, error.message).not.toBe(1);
  if (error.changed === "unknown") return expect(code, "the exit code of an unknown outcome").toBe(6);
  const done = error.done ?? [];
  expect(error.changed, error.message).toBe(done.length > 0 ? "partly" : "nothing");
  const untold = Object.keys(before).filter(
    (kinds) =>
      JSON.stringify(before[kinds]) !== JSON.stringify(after[kinds]) &&
      !done.some(({ kind }) => RegExp(`^(${kinds})`).test(kind)),
  );
  expect(untold, `changes that "${error.message}" leaves out of ${JSON.stringify(done)}`).toEqual([]);
}

export function assertNoTwin({ box }: World) {
  expect(box.terminals().filter(({ state }) => state === "live").length, "live terminals").toBeLessThan(2);
}

/**
 * A running worker gets each accepted message once and in order. For a closed one, what it didn't get is still queued.
 * The coordinator gets the answer to each in the same way.
 */
export async function assertMailArrivedOnce(world: World) {
  const { box, library, accepted, read, received, atHome } = world;
  const isRunning = box.terminals().some(({ state }) => state === "live");
  const taken = () => received().flatMap(({ text }) => (accepted.includes(text) ? text : []));
  const answers = () => read.flatMap(({ from, text }) => (from === "api" ? text : []));
  const readOn = async () => read.push(...(await library.inbox({})).messages);
  await readOn();
  await eventually(async () => {
    if (isRunning && answers().length < accepted.length) await readOn();
    const queued = isRunning ? [] : atHome("SELECT text FROM messages WHERE state = 'queued' ORDER BY id");
    const waiting = queued.flatMap(({ text }) => (accepted.includes(text) ? text : []));
    expect([...taken(), ...waiting], "mail out, once each and in order").toEqual(accepted);
    expect(answers(), "mail back, once each and in order").toEqual(taken().map((text) => `re: ${text}`));
  });

  // A double that nobody has read yet would lie in a ledger.
  for (const rows of [atHome, world.onBox]) {
    const doubles =
      "SELECT text FROM messages WHERE kind IN ('task', 'message', 'report') GROUP BY text HAVING count(*) > 1";
    expect(rows(doubles), "messages stored twice").toEqual([]);
  }
}

/** Nothing is pending on either machine, and they agree on what runs. Home's own core was never changed. */
export async function assertSettled(world: World, terminals: readonly string[]) {
  const { sandbox, box, library, atHome, onBox } = world;
  const nothing = { fences: [], unfinished: [], otherCores: [] };
  expect(await library.fences(), "what recover lists at home").toMatchObject(nothing);
  expect(await box.person.library.fences(), "what recover lists on the machine").toMatchObject(nothing);

  expect(
    box.terminals().map(({ state }) => state),
    "the machine's terminals",
  ).toEqual(terminals);
  const live = box.terminals().flatMap(({ state, address }) => (state === "live" ? address : []));
  const open = "SELECT terminal ->> 'address' AS address FROM records WHERE stage <> 'closed'";
  expect(
    { tabs: tabsThere(world), there: onBox(open), home: atHome(open), workers: onBox("SELECT id FROM workers") },
    "tabs, open runs and workers",
  ).toEqual({
    tabs: live.map((address) => ["api", address]),
    there: live.map((address) => ({ address })),
    home: live.map((address) => ({ address: `box/${address}` })),
    workers: atHome("SELECT id FROM workers"),
  });
  expect(atHome("SELECT name FROM workers"), "home's workers").toEqual([{ name: "api" }]);
  expect(mutationsOf(sandbox), "mutations of home's core, such as a kill").toEqual([]);
  for (const rows of [atHome, onBox]) expect(rows("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
}
