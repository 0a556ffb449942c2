// A merge pins each commit that it tries, as refs/intercom/<worker's id>/<commit>.
import { recordPresence } from "../base/journal.ts";
import { entries, git, gitRuntime } from "../git/git.ts";
import { refNames } from "../git/repository.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { isMerged } from "../worker/merged.ts";
import { failureAsObstacle } from "../worker/removal/obstacle.ts";
import { type Kept, kept } from "./kept.ts";

interface Pin {
  readonly workerId: string;
  readonly ref: string;
  readonly commit: string;
}

/** Drops each pin whose commit is merged or on a branch, or is followed by a pin of the same worker that is merged. */
export async function dropPins(
  context: Context,
  workers: readonly Worker[],
  dryRun: boolean,
): Promise<{ dropped: Pin[]; kept: Kept[] }> {
  const all = workers.length === 0 ? [] : await listPins(context);
  const result: { dropped: Pin[]; kept: Kept[] } = { dropped: [], kept: [] };
  for (const worker of workers) {
    const pins = all.filter(({ workerId }) => workerId === worker.id);
    try {
      const spare = await sparePins(context, pins);
      if (!dryRun) await deletePins(context, spare);
      result.dropped.push(...spare);
      result.kept.push(...pins.filter((pin) => !spare.includes(pin)).map((pin) => keptPin(worker, pin)));
    } catch (error) {
      result.kept.push(...pins.map((pin) => ({ ...keptPin(worker, pin), ...failureAsObstacle(error) })));
    }
  }
  return result;
}

/** A team need not be in a repository. */
async function listPins(context: Context): Promise<Pin[]> {
  const args = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/intercom/"];
  const listing = await git(gitRuntime(context), context.team.root, args).catch(() => "");
  return entries(listing, "\n").map((line) => {
    const [ref = "", commit = ""] = line.split(" ");
    return { workerId: ref.split("/")[2] ?? "", ref, commit };
  });
}

async function sparePins(context: Context, pins: readonly Pin[]): Promise<Pin[]> {
  const merged = new Set<string>();
  for (const { ref, commit } of pins) if (await isMerged(context, { worktree: null }, commit)) merged.add(ref);
  const spare: Pin[] = [];
  for (const pin of pins) {
    const selection = ["--contains", pin.commit, "refs/heads", "refs/remotes", ...merged];
    if (merged.has(pin.ref) || (await refNames(gitRuntime(context), context.team.root, selection)).length > 0) {
      spare.push(pin);
    }
  }
  return spare;
}

/** All or none, as one of them may be the proof for another. */
async function deletePins(context: Context, pins: readonly Pin[]): Promise<void> {
  if (pins.length === 0) return;
  const input = pins.map(({ ref, commit }) => `delete ${ref} ${commit}\n`).join("");
  await git(gitRuntime(context), context.team.root, ["update-ref", "--no-deref", "--stdin"], { input });
  for (const { ref } of pins) recordPresence("pin", ref, true, false);
}

function keptPin(worker: Worker, { ref }: Pin): Kept {
  const reason = "Its commit is not merged, and no branch has it.";
  return kept(worker, "pin", ref, { why: "unmerged", reason, command: `git update-ref -d ${ref}` });
}
