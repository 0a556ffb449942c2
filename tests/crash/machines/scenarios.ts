import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { writeFiles } from "../../support/files.ts";
import { commit, git } from "../../support/git.ts";
import { eventually } from "../invariants.ts";
import { HANDOFF } from "../world.ts";
import type { World } from "./world.ts";

export interface Step {
  readonly before?: (world: World) => unknown;
  readonly command: (world: World) => string[];
  /** The code of the error that the command ends with when nothing goes wrong. */
  readonly refusal?: string;
  /** Whether a message is sent to `api` after the fault, before the line is back. */
  readonly withMail?: boolean;
  /** It waits for the machine, so the line must come back while it runs. */
  readonly outlastsCut?: boolean;
  /** `recover` does only a part of its job, so it is given again afterwards. */
  readonly goesOnAfterRecover?: boolean;
  readonly onResult?: (world: World, result) => unknown;
}

export interface Scenario {
  readonly name: string;
  /** CI runs only a sample of its faults. */
  readonly isSampled?: boolean;
  readonly prepare?: (world: World) => unknown;
  readonly steps: readonly Step[];
  /** Does what is left without faults, and checks that the job was done, and done once. */
  readonly finish?: (world: World) => unknown;
  /** The states of all the machine's terminals at the end. */
  readonly terminals: readonly string[];
}

const TASK = "Build the API";
const read = (folder: string, file: string) => readFileSync(join(folder, file), "utf8");
const untilAnswered = ({ received, accepted }: World) =>
  eventually(() => expect(received().map(({ text }) => text)).toContain(accepted.at(-1)));

async function startApi(world: World, request = {}) {
  await world.library.startWorker({ name: "api", on: "box", task: TASK, argv: world.worker, ...request });
  world.accepted.push(TASK);
  await untilAnswered(world);
}

/** Leaves mail at home, which the next command must push before anything else. */
async function sendWhileDown({ box, library, accepted }: World, ...texts: string[]) {
  box.line.cut();
  for (const text of texts) await library.send({ to: "api", text });
  accepted.push(...texts);
  box.line.restore();
}

const start = (...flags: string[]): Step => ({
  before: ({ accepted }) => accepted.push(TASK),
  command: ({ worker }) => ["worker", "start", "api", "--on", "box", "--task", TASK, ...flags, "--", ...worker],
  withMail: true,
});

const send = (text: string): Step => ({
  before: ({ accepted }) => accepted.push(text),
  command: () => ["send", "api", text, "--key", text],
});

const WAIT: Step = {
  command: () => ["wait", "--timeout", "25"],
  outlastsCut: true,
  onResult: (world, { messages }) => world.read.push(...messages),
};

/** A close skips its first call if the machine has answered within the last second, so the check takes that long. */
const MERGE = ["merge", "api", "--commit-all", "--close", "--check", "sleep 1"];

function assertHandoffAtHome({ atHome }: World) {
  expect(atHome("SELECT summary, mechanical FROM handoffs ORDER BY rowid").at(-1)).toEqual({
    summary: HANDOFF,
    mechanical: 0,
  });
}

async function assertMergedOnce(world: World, files: Record<string, string>) {
  const { root, box, library, worktree, atHome } = world;
  expect(Object.fromEntries(Object.keys(files).map((file) => [file, read(root, file)]))).toEqual(files);
  expect(git(root, "status", "--porcelain")).toBe("");
  const tip = git(root, "rev-parse", "main");
  expect(git(root, "rev-list", "--first-parent", "--merges", "main"), "the target's merges").toBe(tip);
  expect(atHome(`SELECT "commit" FROM merges WHERE state <> 'dropped'`)).toEqual([{ commit: tip }]);
  expect(git(root, "rev-list", "--count", "--no-merges", "main^..main"), "the worker's commits").toBe("2");
  assertHandoffAtHome(world);

  // If the machine's answer to the removal is lost, `status` lists the worktree as left, with its command.
  for (const { command } of (await library.status()).leftovers) await world.lead.ok(...command.split(" ").slice(1));
  const { workers, leftovers } = await library.status();
  expect({ workers, leftovers, isThere: existsSync(worktree) }).toEqual({ workers: [], leftovers: [], isThere: false });
  expect(git(box.root, "for-each-ref", "refs/intercom", "refs/heads/intercom"), "refs left there").toBe("");
}

export const SCENARIOS: readonly Scenario[] = [
  { name: "start", steps: [start()], terminals: ["live"] },
  {
    name: "start with a worktree from an unpushed base",
    prepare: ({ root }) => commit(root, { "local.txt": "only at home\n" }),
    steps: [start("--worktree")],
    finish({ root, box, worktree }) {
      expect(git(worktree, "rev-parse", "HEAD")).toBe(git(root, "rev-parse", "main"));
      expect([read(worktree, "local.txt"), git(worktree, "status", "--porcelain")]).toEqual(["only at home\n", ""]);
      expect(git(box.root, "worktree", "list").split("\n"), "checkouts there").toHaveLength(2);
    },
    terminals: ["live"],
  },
  {
    name: "resume",
    isSampled: true,
    async prepare(world) {
      await startApi(world);
      await world.library.closeWorkers({ names: ["api"] });
    },
    steps: [{ command: () => ["worker", "resume", "api"], withMail: true }],
    finish: ({ received }) =>
      eventually(() =>
        expect(
          received().filter(({ kind }) => kind === "handoff"),
          "its welcome",
        ).toMatchObject([{ text: expect.stringContaining(HANDOFF) }]),
      ),
    terminals: ["finished", "live"],
  },
  {
    name: "send",
    async prepare(world) {
      await startApi(world);
      // The start's own reply may have brought the report, and the wait must find nothing at home.
      world.read.push(...(await world.library.wait({})).messages);
      await world.library.send({ to: "api", text: "first" });
      world.accepted.push("first");
      await untilAnswered(world);
      await sendWhileDown(world, "held 1", "held 2");
    },
    steps: [WAIT, send("one"), send("two"), send("three")],
    terminals: ["live"],
  },
  {
    name: "close",
    async prepare(world) {
      await startApi(world);
      await sendWhileDown(world, "held");
    },
    steps: [{ command: () => ["worker", "close", "api", "--timeout", "60"], withMail: true }],
    finish: assertHandoffAtHome,
    terminals: ["finished"],
  },
  {
    name: "merge --commit-all --close",
    async prepare(world) {
      await startApi(world, { worktree: true });
      commit(world.worktree, { "api.txt": "committed\n" });
      writeFiles(world.worktree, { "draft.txt": "not committed\n" });
    },
    steps: [{ command: () => MERGE, goesOnAfterRecover: true }],
    finish: (world) => assertMergedOnce(world, { "api.txt": "committed\n", "draft.txt": "not committed\n" }),
    terminals: ["finished"],
  },
  {
    name: "merge with a conflict",
    isSampled: true,
    async prepare(world) {
      await startApi(world, { worktree: true });
      commit(world.worktree, { "api.txt": "committed\n" });
      writeFiles(world.worktree, { "src/a.txt": "theirs\n" });
      commit(world.root, { "src/a.txt": "ours\n" });
    },
    steps: [{ command: () => MERGE, refusal: "merge_conflict" }],
    async finish(world) {
      const { library, worktree, received } = world;
      expect(read(worktree, "src/a.txt").match(/^<{7}/gm), "conflicts in the worktree").toHaveLength(1);
      await eventually(async () => {
        world.read.push(...(await library.inbox({})).messages);
        expect(received().at(-1).text, "what the author was told").toContain("Your work was not merged");
      });
      writeFiles(worktree, { "src/a.txt": "both\n" });
      await library.merge({ names: ["api"], commitAll: true, close: true });
      await assertMergedOnce(world, { "api.txt": "committed\n", "src/a.txt": "both\n" });
    },
    terminals: ["finished"],
  },
];
