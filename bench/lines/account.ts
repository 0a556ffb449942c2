import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { shellWord } from "../../src/base/shell-word.ts";
import { atMostTimes, interleave, type Result, timed } from "../support/results.ts";
import { CLI, type Stage } from "../support/stage.ts";

const WORKTREES = 20;
const FILES = 10_000;
/** The variables that choose a call's checkout and settings. */
const VARIABLES = ["GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_CONFIG_PARAMETERS", "GIT_OPTIONAL_LOCKS"];

export async function account(stage: Stage): Promise<Result[]> {
  await addWork(stage);
  const actor = await stage.actor();
  const calls = await recordGitCalls(stage, (PATH) => actor("run", [CLI, "status"], "", { PATH }));
  const script = `${calls.map((call) => `${call} >/dev/null &`).join("\n")}\nwait`;
  const { bare, status } = await interleave(
    { rounds: 15, warmUp: 1 },
    {
      bare: () => timed(() => promisify(execFile)("sh", ["-c", script], { env: stage.env })),
      status: () => actor("run", [CLI, "status"]),
    },
  );
  return [
    {
      work: `\`intercom status\`, ${WORKTREES} worktrees of ${FILES.toLocaleString("en")} files`,
      unit: "ms",
      samples: status,
      baseline: { name: `its ${calls.length} git calls, in parallel from a shell`, samples: bare },
      target: atMostTimes(1.5),
    },
  ];
}

/** Each worker has a commit and an uncommitted file, and the target has moved on, so that every merge must be tried. */
async function addWork({ sandbox: { root }, intercom, env }: Stage): Promise<void> {
  const git = (folder: string, ...args: string[]): void =>
    void execFileSync("git", ["-C", folder, "-c", "user.name=B", "-c", "user.email=b@example.invalid", ...args], {
      env,
    });
  const write = (folder: string, index: number, text: string): void => {
    const file = join(folder, `part${index % 100}`, `file${index}.txt`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, `${index} ${text}\n`);
  };
  const commit = (folder: string): void => {
    git(folder, "add", "--all");
    git(folder, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Change");
  };
  git(root, "init", "--quiet", "--initial-branch=main");
  for (let index = 0; index < FILES; index++) write(root, index, "first");
  commit(root);
  git(root, "gc", "--quiet");
  for (let index = 1; index <= WORKTREES; index++) {
    const { cwd } = await intercom.startWorker({ name: `w${index}`, worktree: true, argv: ["cat"] });
    write(cwd, index, "committed");
    commit(cwd);
    write(cwd, WORKTREES + index, "uncommitted");
  }
  write(root, 0, "later");
  commit(root);
  const { workers } = await intercom.status();
  const isRead = workers.every(({ worktree }) => worktree?.git?.known && worktree.git.conflicts === false);
  if (!isRead) throw new Error("Git's account of a worktree is unknown.");
}

/** The git calls that `run` makes when it is given this `PATH`, as shell commands. */
async function recordGitCalls(stage: Stage, run: (path: string) => Promise<unknown>): Promise<string[]> {
  const [bin, calls] = [stage.path("bin"), stage.path("calls")];
  for (const folder of [bin, calls]) mkdirSync(folder);
  const git = shellWord(findProgram(currentRuntime(), "git") ?? "git");
  const record = `printf '%s\\0' ${VARIABLES.map((name) => `"$${name}"`).join(" ")} "$@" > ${shellWord(calls)}/$$`;
  writeFileSync(join(bin, "git"), `#!/bin/sh\n${record}\nexec ${git} "$@"\n`, { mode: 0o755 });
  await run(`${bin}:${stage.env.PATH}`);
  return readdirSync(calls).map((name) => {
    const words = readFileSync(join(calls, name), "utf8").split("\0").slice(0, -1);
    const settings = VARIABLES.flatMap((variable, index) =>
      words[index] ? `${variable}=${shellWord(words[index])}` : [],
    );
    return [...settings, git, ...words.slice(VARIABLES.length).map(shellWord)].join(" ");
  });
}
