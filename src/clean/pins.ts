// A merge pins each commit that it tries, as refs/intercom/<worker's id>/<commit>.
import { recordPresence } from "../base/journal.ts";
import { step } from "../base/next-step.ts";
import { shellWord } from "../base/shell-word.ts";
import { entries, git, gitRuntime } from "../git/git.ts";
import { refNames } from "../git/repository.ts";
import type { Worker } from "../ledger/workers.ts";
import type { Context } from "../team/context.ts";
import { isMerged } from "../worker/merged.ts";
import { failureAsObstacle } from "../worker/removal/obstacle.ts";
import { hold, type Kept, kept } from "./kept.ts";

interface Pin {
  readonly workerId: string;
  readonly ref: string;
  readonly commit: string;
}

/**
 * Drops each pin whose commit is merged or on a branch, or is followed by a pin of the same worker that is merged. It
 * takes the pins of these workers, and of any that the ledger no longer has, as after a purge.
 */
export async function dropPins(
  context: Context,
  workers: readonly Worker[],
  dryRun: boolean,
): Promise<{ dropped: Pin[]; kept: Kept[] }> {
  const all = await listPins(context);
  const owners = new Map<string, Worker | null>(workers.map((worker) => [worker.id, worker]));
  for (const { workerId } of all) if (!isKnown(context, workerId)) owners.set(workerId, null);
  const result: { dropped: Pin[]; kept: Kept[] } = { dropped: [], kept: [] };
  for (const [id, worker] of owners) {
    const pins = all.filter(({ workerId }) => workerId === id);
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

/** Lists the pins that no worker has, for a `clean` that drops no history. */
export async function strayPins(context: Context): Promise<Kept[]> {
  const because = hold("no_worker", "No worker has it.", step("clean", { olderThan: "30d" }));
  const pins = (await listPins(context)).filter(({ workerId }) => !isKnown(context, workerId));
  return pins.map(({ ref }) => kept(null, "pin", ref, because));
}

function isKnown({ ledger }: Context, workerId: string): boolean {
  return ledger.workers.nameOf(workerId) !== undefined;
}

/** A team need not be in a repository. */
async function listPins(context: Context): Promise<Pin[]> {
  const args = ["for-each-ref", "--format=%(refname) %(objectname)", "refs/intercom/"];
  const listing = await git(gitRuntime(context), context.team.root, args).catch(() => "");
  return entries(listing, "\n").flatMap((line) => {
    const [ref = "", commit = ""] = line.split(" ");
    const workerId = ref.split("/")[2] ?? "";
    // A ref of another form is not Intercom's.
    return ref === `refs/intercom/${workerId}/${commit}` ? { workerId, ref, commit } : [];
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

function keptPin(worker: Worker | null, { ref }: Pin): Kept {
  const reason = "Its commit is not merged, and no branch has it.";
  return kept(worker, "pin", ref, { why: "unmerged", reason, command: `git update-ref -d ${shellWord(ref)}` });
}
