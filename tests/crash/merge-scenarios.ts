// A merge into a checkout that holds a person's unfinished work, and that they go on editing after each crash.
import { appendFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { locksIn, read, sh, statusOf } from "../move/rig.ts";
import { writeFiles } from "../support/files.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { eventually } from "./invariants.ts";
import type { Scenario } from "./scenarios.ts";
import type { World } from "./world.ts";

const BASE = { "changed.txt": "old\n", "shared.txt": "old\n", "removed.txt": "old\n", "notes.txt": "old\n" };
const WORK = { "changed.txt": "new\n", "shared.txt": "new\n", "added/file.txt": "new\n" };
const PERSONS = {
  "notes.txt": "mine\n",
  "src/a.txt": "staged\nand more\n",
  "draft.txt": "draft\n",
  ".env": "secret\n",
};

/** What each file of the checkout must hold at the end. */
const expected = new WeakMap<World, Record<string, string>>();

async function prepare(world: World) {
  const root = makeRepository(world.sandbox.root);
  sh(root, "git config user.name Pat; git config user.email pat@example.invalid");
  commit(root, BASE);
  const { worktree } = await world.library.startWorker({ name: "api", worktree: true, argv: ["cat"] });
  rmSync(join(worktree.path, "removed.txt"));
  commit(worktree.path, WORK);
  git(writeFiles(root, { "src/a.txt": "staged\n" }), "add", "src/a.txt");
  writeFiles(root, PERSONS);
  expected.set(world, { ...WORK, ...PERSONS });
}

const hasMoved = ({ sandbox }: World) => git(sandbox.root, "show", "main:changed.txt") === "new";

async function afterCrash(world: World, count: number) {
  const { root } = world.sandbox;
  await eventually(() => expect(locksIn(root), "git's locks, once its caller has died").toEqual([]));
  if (world.query("SELECT 1 FROM merges WHERE state = 'merged'").length > 0) {
    expect(hasMoved(world), "the target of a recorded merge has moved").toBe(true);
  }
  // The second is a file of the merge's, once the person sees it there.
  for (const path of ["notes.txt", ...(read(root, "shared.txt").startsWith("new") ? ["shared.txt"] : [])]) {
    appendFileSync(join(root, path), `after crash ${count}\n`);
    expected.get(world)[path] += `after crash ${count}\n`;
  }
}

function verify(world: World, parents: number) {
  const { root } = world.sandbox;
  const files = expected.get(world);
  expect(Object.fromEntries(Object.keys(files).map((path) => [path, read(root, path)]))).toEqual(files);
  expect([git(root, "show", ":src/a.txt"), existsSync(join(root, "removed.txt"))]).toEqual(["staged", false]);
  const shared = files["shared.txt"] === WORK["shared.txt"] ? "" : " M shared.txt\n";
  expect(statusOf(root)).toBe(` M notes.txt\n${shared}MM src/a.txt\n?? draft.txt\n`);

  const history = git(root, "log", "--first-parent", "--min-parents=1", "--format=%p", "main").split("\n");
  expect(
    history.map((line) => line.split(" ").length),
    "parents of the target's commits",
  ).toEqual([parents, 1]);
  expect(git(root, "diff", "main", "intercom/api"), "what the target lacks or has besides").toBe("");
  expect(world.query(`SELECT "commit" FROM merges WHERE state <> 'dropped'`)).toEqual([
    { commit: git(root, "rev-parse", "main") },
  ]);
}

const MERGE = {
  prepare,
  afterCrash,
  isDone: async (world: World) => hasMoved(world),
  state: (world: World) => [
    world.query("SELECT state, checkout IS NULL FROM merges ORDER BY rowid"),
    git(world.sandbox.root, "worktree", "list").split("\n").length,
    statusOf(world.sandbox.root),
    hasMoved(world),
  ],
};

const SQUASH = ["merge", "api", "--squash"];

export const MERGE_SCENARIOS: readonly Scenario[] = [
  {
    ...MERGE,
    name: "merge",
    command: () => ["merge", "api", "--check", "test -e added/file.txt"],
    verify: (world) => verify(world, 2),
  },
  {
    ...MERGE,
    name: "merge --squash, given again",
    command: () => SQUASH,
    insteadOfRecover: (world) => (hasMoved(world) ? undefined : SQUASH),
    verify: (world) => verify(world, 1),
  },
];
