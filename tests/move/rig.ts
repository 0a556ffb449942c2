// A repository that a person is using, and the means to move its branches without a worker or a check.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { newId } from "../../src/base/ids.ts";
import { findProgram } from "../../src/base/programs.ts";
import { currentRuntime } from "../../src/base/runtime.ts";
import { withMergeLock } from "../../src/merge/lock.ts";
import { moveTarget, settleMoves } from "../../src/merge/move.ts";
import { Client } from "../../src/team/client.ts";
import { Context } from "../../src/team/context.ts";
import { writeFiles } from "../support/files.ts";
import { tempFolder } from "../support/folders.ts";
import { commit, git, makeRepository } from "../support/git.ts";
import { testTeam } from "../support/team.ts";

const FILES = { "one.txt": "one\n", "two.txt": "two\n", "old.txt": "old\n", "docs/guide.md": "guide\n" };

/** The usual work: it changes two files, adds one in a new folder and removes one. */
export const WORK = "echo ONE > one.txt; echo TWO > two.txt; mkdir new; echo new > new/file.txt; rm old.txt";

export const sh = (folder: string, line: string) =>
  execFileSync("sh", ["-ec", line], { cwd: folder, encoding: "utf8", stdio: "pipe" });

export const read = (folder: string, path: string) => readFileSync(join(folder, path), "utf8");
export const statusOf = (folder: string) => sh(folder, "git --no-optional-locks status --porcelain -uall");

/** `prepare` is a shell line whose changes are committed first. */
export async function rig(prepare = "") {
  const { sandbox, lead } = await testTeam({ app: false });
  const root = makeRepository(sandbox.root);
  sh(writeFiles(root, FILES), `git config user.name Test; git config user.email test@example.invalid; ${prepare}`);
  const tip = commit(root);
  const repository = realpathSync(join(root, ".git"));
  const { path, before } = interceptGit();
  const progress: string[] = [];
  const cancel = new AbortController();
  const runtime = currentRuntime({ env: { ...lead.env, PATH: path }, cwd: root });
  const client = new Client(runtime, { onProgress: (text) => progress.push(text) });
  await lead.library.takeover();
  const context = await Context.open(client, { signal: cancel.signal });
  context.disconnect();
  onTestFinished(() => client.close());

  /** Builds the merge of what a shell line does to the target's files. */
  function build(work = WORK, target = "main") {
    const folder = join(tempFolder(), "work");
    const tip = git(root, "rev-parse", `refs/heads/${target}`);
    git(root, "worktree", "add", "--detach", "--no-checkout", folder, tip);
    sh(
      folder,
      `git read-tree --no-sparse-checkout -mu HEAD; ${work}; git add --all --force --sparse; git commit -m Work`,
    );
    const head = git(folder, "rev-parse", "HEAD");
    git(root, "worktree", "remove", "--force", folder);
    const commit = git(root, "commit-tree", `${head}^{tree}`, "-p", tip, "-p", head, "-m", "Merge");
    return { workerId: "api", repository, target, head, tip, commit, checked: true };
  }
  const move = (request) =>
    withMergeLock(context, repository, async () => {
      await settleMoves(context, repository);
      return moveTarget(context, request);
    });

  /** Leaves the record of a move whose command died once it had come to writing files. */
  function died(request, changes = {}) {
    const row = { id: newId("g"), teamId: context.team.id, state: "moving", checkout: root, spared: [], atMs: 1 };
    context.ledger.merges.insert({ ...request, ...row, ...changes });
    return row.id;
  }
  const states = () => context.ledger.merges.many("1 ORDER BY rowid").map(({ state }) => state);
  const tipOf = (branch = "main") => git(root, "rev-parse", `refs/heads/${branch}`);
  return { lead, root, tip, context, cancel, progress, before, build, move, died, states, tipOf };
}

/** A `git` for PATH. `before` gives it a shell line to run once, before the nth call that has some words. */
export function interceptGit() {
  const folder = tempFolder();
  const script = `#!/bin/sh
for rule in ${folder}/*/; do
  [ -d $rule ] || continue
  case " $* " in *" $(cat $rule/words) "*)
    echo >> $rule/calls
    if [ $(wc -l < $rule/calls) = $(cat $rule/nth) ]; then
      env -i HOME="$HOME" PATH="${process.env.PATH}" sh $rule/line < /dev/null > $rule/output 2>&1
    fi
  esac
done
exec ${findProgram(currentRuntime(), "git")} "$@"
`;
  writeFileSync(join(folder, "git"), script, { mode: 0o755 });
  return {
    path: `${folder}:${process.env.PATH}`,
    /** Returns a function that gives what the line printed. */
    before(words: string, cwd: string, line: string, nth = 1) {
      const rule = writeFiles(join(folder, newId("")), { line: `cd '${cwd}'; ${line}`, nth: String(nth), words });
      return () => read(rule, "output");
    },
  };
}

/** Each file's bytes and mode, each index entry with its marks, and HEAD. */
export function snapshot(folder: string) {
  const files = {};
  const walk = (inner: string) => {
    for (const name of readdirSync(Buffer.from(join(folder, inner), "latin1"), "latin1")) {
      if (inner === "" && name === ".git") continue;
      const path = Buffer.from(join(folder, inner, name), "latin1");
      const stats = lstatSync(path);
      const content = stats.isFile() ? readFileSync(path, "latin1") : stats.isSymbolicLink() ? readlinkSync(path) : "/";
      files[join(inner, name)] = `${stats.mode.toString(8)} ${content}`;
      if (stats.isDirectory()) walk(join(inner, name));
    }
  };
  walk("");
  return { files, index: git(folder, "ls-files", "--stage", "-v").split("\n"), head: git(folder, "rev-parse", "HEAD") };
}

export const locksIn = (root: string) =>
  ["HEAD.lock", "index.lock", "refs/heads/main.lock"].filter((lock) => existsSync(join(root, ".git", lock)));
