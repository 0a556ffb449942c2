// A worktree's whole change, committed or not. It is built in a scratch index, so the worker's own is only read.
import { accessSync, constants, createReadStream, lstatSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { type FileChange, PLAIN_DIFF, parseNumstat } from "./comparison.ts";
import type { RegisteredTree } from "./git.ts";
import { type Inspection, LARGE_FILE_BYTES } from "./inspection.ts";
import type { Uncommitted, WorkingState } from "./working-state.ts";

const PATCH_BYTES = 2 * 1024 * 1024;
/** A folder of dependencies that nothing ignores would otherwise be copied whole. */
const UNCOMMITTED_READ = 1000;

/** An uncommitted change that is named and not shown. */
export interface Omitted {
  readonly path: string;
  /** `repository`: a submodule with changes of its own, or another repository inside the worktree. */
  readonly reason: "large" | "repository" | "unreadable" | "too_many";
}

export interface Diff {
  readonly files: readonly FileChange[];
  readonly omitted: readonly Omitted[];
  /** In git's format. Null if only the counts were asked for. */
  readonly patch: string | null;
  /** The patch was cut at 2 MiB. `files` is still whole. */
  readonly truncated: boolean;
}

export async function diffOf(
  inspection: Inspection,
  { tree, state, from }: { readonly tree: RegisteredTree; readonly state: WorkingState; readonly from: string },
  withPatch: boolean,
): Promise<Diff> {
  const { commits, scratch } = inspection;
  const omitted: Omitted[] = [];
  const taken: Uncommitted[] = [];
  for (const file of state.uncommitted) {
    const reason = taken.length < UNCOMMITTED_READ ? reasonToOmit(tree, file) : "too_many";
    if (reason) omitted.push({ path: file.path, reason });
    else taken.push(file);
  }
  const to = taken.length > 0 ? await writeTree(inspection, state, taken) : state.head;
  // Without the scratch index, where git would find the worker's attributes, and could be told to hide a file.
  const env = { GIT_OBJECT_DIRECTORY: join(scratch(), "objects") };
  const diff = (...options: string[]): Promise<string> =>
    commits.git(["diff-tree", "-r", ...PLAIN_DIFF, ...options, from, to, "--"], { env });
  const files = parseNumstat(await diff("--numstat", "-z"));
  if (!withPatch) return { files, omitted, patch: null, truncated: false };

  const output = join(scratch(), "patch");
  await diff("--patch", `--output=${output}`);
  const start = await buffer(createReadStream(output, { end: PATCH_BYTES }));
  const truncated = start.length > PATCH_BYTES;
  const patch = start.toString("utf8", 0, truncated ? start.lastIndexOf("\n") + 1 : undefined);
  return { files, omitted, patch, truncated };
}

function reasonToOmit(tree: RegisteredTree, { path, kind }: Uncommitted): Omitted["reason"] | undefined {
  if (kind === "deleted") return undefined;
  if (kind === "inside" || path.endsWith("/")) return "repository";
  try {
    const stats = lstatSync(join(tree.path, path));
    if (stats.isSymbolicLink() || stats.isDirectory()) return undefined;
    accessSync(join(tree.path, path), constants.R_OK);
    if (!stats.isFile()) return "unreadable";
    return stats.size > LARGE_FILE_BYTES ? "large" : undefined;
  } catch {
    return "unreadable";
  }
}

/** The tree that a commit of these files would have. */
async function writeTree(
  { scratch }: Inspection,
  { reader, head }: WorkingState,
  files: readonly Uncommitted[],
): Promise<string> {
  const env = { GIT_OBJECT_DIRECTORY: join(scratch(), "objects"), GIT_INDEX_FILE: join(scratch(), "index") };
  const update = (kind: Uncommitted["kind"], ...options: string[]): Promise<string> => {
    const input = files.flatMap((file) => (file.kind === kind ? `${file.path}\0` : [])).join("");
    return reader.git(["update-index", ...options, "-z", "--stdin"], { env, input });
  };
  await reader.git(["read-tree", "--no-recurse-submodules", head], { env });
  await update("deleted", "--force-remove");
  await update("written", "--add", "--remove", "--replace");
  return (await reader.git(["write-tree", "--missing-ok"], { env })).trim();
}
