// Reads workers' work with git, without running anything that a worker can name and without writing to the repository.
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { IntercomError, messageOf } from "../base/errors.ts";
import type { Environment, Runtime } from "../base/runtime.ts";
import {
  entries,
  type GitOptions,
  type GitPlace,
  git,
  gitFailure,
  gitResult,
  type RegisteredTree,
  withoutHooks,
} from "./git.ts";
import { type Checkout, checkoutOf } from "./repository.ts";

const READ_ONLY: Environment = {
  // A replacement ref could show one commit in place of another.
  GIT_NO_REPLACE_OBJECTS: "1",
  // A partial clone would fetch a missing object, with whatever program its remote names.
  GIT_NO_LAZY_FETCH: "1",
  GIT_ALLOW_PROTOCOL: "none",
  GIT_LITERAL_PATHSPECS: "1",
};

/** A larger file counts as binary, so a diff names it and never reads it. */
export const LARGE_FILE_BYTES: number = 1024 * 1024;

const SETTINGS: readonly string[] = [
  `'core.bigFileThreshold'='${LARGE_FILE_BYTES}'`,
  "'core.quotePath'='false'",
  "'core.safecrlf'='false'",
  // The shared half of a scratch index would be written to the repository.
  "'core.splitIndex'='false'",
];

/** Git's own merge of text, in place of a configured driver. */
const TEXT_MERGE = "git merge-file --quiet %A %O %B";

/** Runs git in one place, with its hooks, filters and merge drivers off. */
export interface GitReader {
  /** Whether a filter is configured there. A file that passes through one differs from what git has stored. */
  readonly hasFilters: boolean;
  /** Throws unless git exits with 0. */
  git(args: string[], options?: GitOptions): Promise<string>;
  /** For a command that answers "no" by exiting with 1. Any other failure throws. */
  ask(args: string[], options?: GitOptions): Promise<{ readonly yes: boolean; readonly stdout: string }>;
}

/** One reading of a repository, for any number of its worktrees. */
export interface Inspection extends Checkout {
  /** For work on commits alone. It runs in the team's checkout, so no worker's attributes can hide or merge a file. */
  readonly commits: GitReader;
  readerOf(tree: RegisteredTree): Promise<GitReader>;
  /** The id of a commit's tree. */
  treeOf(commit: string): Promise<string>;
  /** A folder that is deleted afterwards. Git can keep new objects in its `objects`, and still see the repository's. */
  scratch(): string;
}

export async function inspecting<T>(
  { runtime: callers, signal }: { readonly runtime: Runtime; readonly signal?: AbortSignal | undefined },
  root: string,
  work: (inspection: Inspection) => Promise<T>,
): Promise<T> {
  const runtime = withoutHooks(callers);
  const checkout = await checkoutOf(runtime, root);
  let folder: string | undefined;
  const scratch = (): string => {
    folder ??= makeScratch(checkout.repository);
    return folder;
  };
  const keys = await configuredKeys(runtime, checkout.top, signal);
  const isConditional = keys.some((key) => key.startsWith("includeif."));
  const readerOf = async (tree: RegisteredTree): Promise<GitReader> => {
    const hasOwnSettings =
      isConditional || tree.repository !== checkout.repository || existsSync(join(tree.gitDir, "config.worktree"));
    return makeReader(runtime, tree, hasOwnSettings ? await configuredKeys(runtime, tree, signal) : keys, signal);
  };
  const commits = makeReader(runtime, checkout.top, keys, signal);
  const trees = new Map<string, Promise<string>>();
  const treeOf = (commit: string): Promise<string> => {
    const tree = trees.get(commit) ?? commits.git(["rev-parse", `${commit}^{tree}`]).then((id) => id.trim());
    trees.set(commit, tree);
    return tree;
  };
  try {
    return await work({ ...checkout, commits, readerOf, treeOf, scratch });
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function configuredKeys(runtime: Runtime, place: GitPlace, signal: AbortSignal | undefined): Promise<string[]> {
  const listing = ["config", "-z", "--name-only", "--list"];
  const keys = entries(await git(runtime, place, listing, { signal }));
  // Such a name can't be passed back to git, so its program could not be turned off.
  if (keys.some((key) => key.includes("\ufffd") && overrideOf(key).length > 0)) {
    throw gitFailure(listing, "a driver's name is not UTF-8");
  }
  return keys;
}

function makeReader(
  runtime: Runtime,
  place: GitPlace,
  keys: readonly string[],
  signal: AbortSignal | undefined,
): GitReader {
  const settings = [runtime.env.GIT_CONFIG_PARAMETERS, ...SETTINGS, ...keys.flatMap(overrideOf)].join(" ");
  const guarded = (options: GitOptions = {}): GitOptions => ({
    ...options,
    signal,
    env: { ...READ_ONLY, GIT_CONFIG_PARAMETERS: settings, ...options.env },
  });
  return {
    hasFilters: keys.some((key) => key.startsWith("filter.")),
    git: (args, options) => git(runtime, place, args, guarded(options)),
    ask: async (args, options) => {
      const { code, stdout, stderr } = await gitResult(runtime, place, args, guarded(options));
      if (code > 1) throw gitFailure(args, stderr.trim() || `it ended with ${code}`);
      return { yes: code === 0, stdout };
    },
  };
}

/** A worker's `.gitattributes` can name any configured driver, and a driver's command may be a script in its folder. */
function overrideOf(key: string): string[] {
  const set = (value: string): string[] => [`'${key.replaceAll("'", "'\\''")}'='${value}'`];
  if (/^filter\..*\.(clean|smudge|process)$/s.test(key)) return set("");
  if (/^filter\..*\.required$/s.test(key)) return set("false");
  return /^merge\..*\.driver$/s.test(key) ? set(TEXT_MERGE) : [];
}

function makeScratch(repository: string): string {
  try {
    const folder = mkdtempSync(join(tmpdir(), "intercom-git-"));
    mkdirSync(join(folder, "objects", "info"), { recursive: true });
    writeFileSync(join(folder, "objects", "info", "alternates"), `${join(repository, "objects")}\n`);
    return folder;
  } catch (cause) {
    throw new IntercomError(
      "wrong_state",
      `Git needs a temporary folder, and none could be made: ${messageOf(cause)}.`,
      {
        hint: "Set TMPDIR to a folder that you can write to.",
        cause,
      },
    );
  }
}
