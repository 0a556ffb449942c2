// Runs the set-up and the check on a commit, in Intercom's own worktree. The caller holds the merge lock.
import { join, relative } from "node:path";
import { hasCode } from "../base/errors.ts";
import { digest } from "../base/ids.ts";
import { canonicalPath } from "../base/paths.ts";
import type { Tip } from "../git/build-merge.ts";
import { changedSince, deleteIgnored, fillCheckTree, makeCheckTree, reuseCheckTree } from "../git/check-tree.ts";
import { copyIgnored } from "../git/copy-ignored.ts";
import type { RegisteredTree } from "../git/git.ts";
import type { Check } from "../ledger/checks.ts";
import { portOf } from "../project/ports.ts";
import { runProjectCommand } from "../project/run.ts";
import type { Context } from "../team/context.ts";
import { withRepositoryLock } from "../worker/repository-lock.ts";
import { listPaths } from "./paths.ts";
import type { Site } from "./site.ts";

export interface Commands {
  readonly setup: string | null;
  readonly check: string;
  readonly wrapper: readonly string[];
}

/** What Intercom saw of the last command that it ran on a tree: the check, or a set-up that failed. */
export interface CheckRecord {
  readonly line: string;
  /** Null if a signal or a limit ended it. It is 0 for a command that failed by changing tracked files. */
  readonly exitCode: number | null;
  /** How it ended, to follow its name in a sentence: "exited with 1". */
  readonly ending: string;
  /** The path of its whole output. */
  readonly log: string;
  /** An equal tree had been checked before, so nothing ran. */
  readonly reused: boolean;
}

export interface Verdict extends Pick<Check, "ok" | "step" | "tail"> {
  readonly record: CheckRecord;
  readonly warnings: readonly string[];
}

interface CheckRequest {
  readonly workerId: string;
  /** What the commit is, such as `main without api`. */
  readonly subject: string;
  readonly commands: Commands;
  /** Runs it again if it has failed on an equal tree. */
  readonly rerun: boolean;
}

export async function checkCommit(context: Context, site: Site, tip: Tip, request: CheckRequest): Promise<Verdict> {
  const { ledger, runtime } = context;
  const { workerId, subject, commands, rerun } = request;
  const id = keyOf(context, site, tip.tree, commands);
  const kept = ledger.checks.find(id);
  if (kept && (kept.ok || !rerun)) return verdictOf(kept, true, []);

  // A check can take longer than core keeps an idle connection.
  context.disconnect();
  const tree = await readyTree(context, site, tip.commit);
  const warnings = await copyLocalFiles(context, site, tree);
  const run = async (step: Check["step"], line: string): Promise<Check> => {
    const port = portOf(context, tree.path);
    const ran = await runProjectCommand(context, { kind: step, line, folder: tree.path, port, workerId, subject });
    warnings.push(...ran.warnings);
    const fault = ran.ok ? await changeToTree(site, tree, tip.commit) : ran.ending;
    const [ok, ending, tail] = fault === undefined ? [true, ran.ending, ""] : [false, fault, ran.tail];
    return { id, workerId, ok, step, exitCode: ran.exitCode, atMs: runtime.now(), log: ran.log, line, ending, tail };
  };
  const setup = commands.setup === null ? undefined : await run("setup", commands.setup);
  const check = setup?.ok === false ? setup : await run("check", commands.check);
  ledger.checks.keep(check);
  return verdictOf(check, false, warnings);
}

/** The record of the check that this tree has passed under these commands, if there is one. */
export function passOf(context: Context, site: Site, tree: string, commands: Commands): CheckRecord | undefined {
  const kept = context.ledger.checks.find(keyOf(context, site, tree, commands));
  return kept?.ok ? verdictOf(kept, true, []).record : undefined;
}

/**
 * It lies outside the repository: in there, a tool that looks in parent folders would find the person's packages and
 * settings, and could pass a tree that lacks them.
 */
export function checkTreesFolder({ ledger }: Context): string {
  return canonicalPath(join(ledger.stateDir, "checks"));
}

function checkTreePath(context: Context, { repository }: Site): string {
  return join(checkTreesFolder(context), digest(repository));
}

function keyOf({ team }: Context, site: Site, tree: string, { setup, check, wrapper }: Commands): string {
  return digest(JSON.stringify([site.repository, relative(site.top, team.root), tree, setup, check, wrapper]));
}

function verdictOf(check: Check, reused: boolean, warnings: readonly string[]): Verdict {
  const { ok, step, tail, line, exitCode, ending, log } = check;
  return { ok, step, tail, warnings, record: { line, exitCode, ending, log, reused } };
}

async function readyTree(context: Context, site: Site, commit: string): Promise<RegisteredTree> {
  const { runtime, repository } = site;
  const path = checkTreePath(context, site);
  const reused = await reuseCheckTree(runtime, repository, path, commit, context.signal);
  if (reused) return reused;
  const tree = await withRepositoryLock(context, () => makeCheckTree(runtime, site, path, commit));
  await fillCheckTree(runtime, tree, commit, context.signal);
  return tree;
}

/** A set-up that works in a worker's worktree may need the files that `worktree.copy` puts there. */
async function copyLocalFiles({ config, team }: Context, site: Site, tree: RegisteredTree): Promise<string[]> {
  const { runtime, top } = site;
  const folder = relative(top, team.root);
  await deleteIgnored(runtime, tree, folder, config.worktree.copy);
  const places = { top, root: team.root, worktree: tree.path, cwd: join(tree.path, folder) };
  return copyIgnored(runtime, places, config.worktree.copy);
}

/** A command that has changed the tree has passed some other tree than the one to be merged. */
async function changeToTree({ runtime }: Site, tree: RegisteredTree, commit: string): Promise<string | undefined> {
  try {
    const files = await changedSince(runtime, tree, commit);
    return files.length > 0 ? `changed tracked files (${listPaths(files)})` : undefined;
  } catch (error) {
    if (hasCode(error, "wrong_state")) return "left its worktree unreadable to git";
    throw error;
  }
}
