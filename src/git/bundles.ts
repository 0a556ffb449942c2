// Commits on their way between two repositories, as git's own bundles.

import type { Runtime } from "../base/runtime.ts";
import { pinCommit, pinOf } from "./build-merge.ts";
import { entries, git, gitFailure, gitResult } from "./git.ts";
import { refNames } from "./repository.ts";

const TIMEOUT_MS = 10 * 60_000;
/** Two clones usually part within the last few commits. Beyond these, each one offered is twice as old as the last. */
const RECENT = 32;

/** Those of the commits that the repository has, with all of their history and files. */
export async function wholeCommits(runtime: Runtime, top: string, commits: readonly string[]): Promise<string[]> {
  if (commits.length === 0) return [];
  const input = `${commits.join("\n")}\n`;
  const listed = await git(runtime, top, ["cat-file", "--batch-check=%(objecttype) %(objectname)"], {
    input,
    env: { GIT_NO_LAZY_FETCH: "1" },
  });
  const found = entries(listed, "\n").flatMap((line) =>
    line.startsWith("commit ") ? line.slice("commit ".length) : [],
  );
  const areWhole = async (some: readonly string[]): Promise<boolean> => {
    const args = ["rev-list", "--objects", "--quiet", ...some, "--not", "--all", "--"];
    return (await gitResult(runtime, top, args, { timeoutMs: TIMEOUT_MS })).code === 0;
  };
  if (found.length === 0 || (await areWhole(found))) return found;
  const whole: string[] = [];
  for (const commit of found) if (await areWhole([commit])) whole.push(commit);
  return whole;
}

/** A few dozen of the commit's ancestors, from which another repository can say what it needs. */
export async function sampleOfHistory(runtime: Runtime, top: string, commit: string): Promise<string[]> {
  const all = entries(
    await git(runtime, top, ["rev-list", "--first-parent", commit, "--"], { timeoutMs: TIMEOUT_MS }),
    "\n",
  );
  return all.filter((_, age) => age < RECENT || Number.isInteger(Math.log2(age)) || age === all.length - 1);
}

export interface BundleRequest {
  /** A bundle is made of refs, so its commits are pinned under this id. The caller sees to their removal. */
  readonly id: string;
  readonly commits: readonly string[];
  /** Commits that both repositories have. None of `commits` may be among them or their ancestors. */
  readonly have: readonly string[];
  readonly signal?: AbortSignal | undefined;
}

export async function writeBundle(
  runtime: Runtime,
  top: string,
  file: string,
  { id, commits, have, signal }: BundleRequest,
): Promise<void> {
  for (const commit of commits) await pinCommit(runtime, top, id, commit);
  const revisions = [...commits.map((commit) => pinOf(id, commit)), ...have.map((commit) => `^${commit}`)];
  await git(runtime, top, ["bundle", "create", "--quiet", file, ...revisions], { timeoutMs: TIMEOUT_MS, signal });
}

/** Stores a bundle's objects. The refs that it names are ignored, so the caller pins what must last. */
export async function readBundle(
  runtime: Runtime,
  top: string,
  file: string,
  { commits, signal }: Pick<BundleRequest, "commits" | "signal">,
): Promise<void> {
  const args = ["bundle", "unbundle", file];
  await git(runtime, top, args, { timeoutMs: TIMEOUT_MS, signal });
  if ((await wholeCommits(runtime, top, commits)).length < commits.length) {
    throw gitFailure(args, "the bundle lacks a part of the commits that it was to bring");
  }
}

export async function isShallow(runtime: Runtime, top: string): Promise<boolean> {
  return (await git(runtime, top, ["rev-parse", "--is-shallow-repository"])).trim() === "true";
}

export async function deletePinsOf(runtime: Runtime, top: string, id: string): Promise<void> {
  const pins = await refNames(runtime, top, [pinOf(id, "")]);
  if (pins.length === 0) return;
  await git(runtime, top, ["update-ref", "--no-deref", "--stdin"], {
    input: pins.map((ref) => `delete ${ref}\n`).join(""),
  });
}
