import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { writeFiles } from "../support/files.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import type { Scenario } from "./scenarios.ts";
import type { World } from "./world.ts";

const TASK = "Build the API";
const SETTINGS = { layout: { appGraceMs: 0 }, worktree: { setup: "cp .env ready" } };

const pathOf = ({ sandbox }: World) => `${sandbox.root}.worktrees/api`;
const apis = async ({ library }: World) => (await library.status()).workers.filter(({ name }) => name === "api");
const isRunning = async (world: World) => (await apis(world)).some(({ stage }) => stage === "submitted");

function makeProject({ sandbox: { root }, folder }: World) {
  commit(makeRepository(root), { ".gitignore": ".env\nready\n" });
  writeFiles(root, { ".env": "KEY=1" });
  writeFiles(folder, { "herdr-intercom/config.json": JSON.stringify(SETTINGS) });
}

/** A closed worker with one commit, which is returned. */
async function leaveWork(world: World) {
  makeProject(world);
  await world.library.startWorker({ name: "api", worktree: true, argv: world.worker });
  const tip = commit(pathOf(world), { "b.txt": "b" });
  await world.library.closeWorkers({ names: ["api"] });
  return tip;
}

function state(world: World) {
  const registration = join(world.sandbox.root, ".git/worktrees/api");
  return [
    world.query("SELECT worktreeStep ->> 'kind', worktree IS NULL, forgotten FROM workers ORDER BY rowid"),
    [
      pathOf(world),
      `${pathOf(world)}.removing`,
      join(pathOf(world), "ready"),
      registration,
      join(registration, "index"),
    ].map(existsSync),
    git(world.sandbox.root, "branch", "--list", "--format=%(refname)"),
  ];
}

async function assertReady(world: World, branch: string) {
  const path = pathOf(world);
  expect(await apis(world)).toMatchObject([{ stage: "submitted", worktree: { path } }]);
  expect(git(path, "status", "--porcelain", "--branch")).toBe(`## ${branch}`);
  expect(readFileSync(join(path, "ready"), "utf8")).toBe("KEY=1");
  expect(readdirSync(join(path, ".."))).toEqual(["api"]);
  expect(git(path, "branch", "--format=%(refname:short)").split("\n").sort()).toEqual([branch, "main"].sort());
}

export const WORKTREE_SCENARIOS: readonly Scenario[] = [
  {
    name: "a start in a worktree",
    prepare: async (world) => makeProject(world),
    command: ({ worker }) => ["worker", "start", "api", "--worktree", "--task", TASK, "--", ...worker],
    state,
    isDone: isRunning,
    async verify(world) {
      await assertReady(world, "intercom/api");
      world.accepted.push(TASK);
    },
  },
  {
    name: "a resume that makes its worktree again",
    async prepare(world) {
      await leaveWork(world);
      git(pathOf(world), "switch", "-c", "fix");
      git(pathOf(world), "branch", "-D", "intercom/api");
      rmSync(pathOf(world), { recursive: true });
    },
    command: () => ["worker", "resume", "api"],
    state,
    isDone: isRunning,
    async verify(world) {
      await assertReady(world, "fix");
      expect(readFileSync(join(pathOf(world), "b.txt"), "utf8")).toBe("b");
    },
  },
  {
    name: "the removal of a worktree",
    prepare: async (world) => git(world.sandbox.root, "merge", await leaveWork(world)),
    command: () => ["worker", "forget", "api"],
    state,
    isDone: async (world) => (await apis(world)).length === 0,
    verify(world) {
      const { root } = world.sandbox;
      expect([`${root}.worktrees`, join(root, ".git/worktrees/api")].filter(existsSync)).toEqual([]);
      expect(git(root, "branch", "--format=%(refname:short)")).toBe("main");
      expect(world.query("SELECT name FROM workers WHERE worktree IS NOT NULL")).toEqual([]);
    },
  },
];
