import { statSync } from "node:fs";
import { join } from "node:path";
import { monotonicMs } from "../../base/clock.ts";
import { hasCode } from "../../base/errors.ts";
import type { GitAccount } from "../../git/account.ts";
import { type RegisteredTree, withoutHooks } from "../../git/git.ts";
import { registeredTrees } from "../../git/registered-tree.ts";
import { checkoutOf } from "../../git/repository.ts";
import { askMachines } from "../../remote/around.ts";
import type { WorkerStatus } from "../../status/snapshot.ts";
import type { Context } from "../../team/context.ts";
import { readAccounts } from "../../worker/account.ts";

/** After a reading, the next waits this many times as long as that one took, and at least `REST_MS`. */
const REST_FACTOR = 4;
const REST_MS = 1000;
const MACHINES_MS = 4000;
/** Nothing tells of a change in another machine's worktree, so one that may be changing is read this often. */
const REMOTE_REREAD_MS = 15_000;

/**
 * Keeps git's account of each worktree for the screen. Git runs in the background, and only for a worker of which there
 * is news: its state, report or activity has changed, or git has written its index, its HEAD or its target.
 */
export class Accounts {
  readonly #context: Context;
  readonly #onRead: () => void;
  readonly #read = new Map<string, GitAccount>();
  /** What was known of each worker when its last reading began. */
  readonly #marks = new Map<string, string>();
  #git: Repository | undefined;
  #busy = false;
  #rest: NodeJS.Timeout | undefined;

  constructor(context: Context, onRead: () => void) {
    this.#context = context;
    this.#onRead = onRead;
  }

  /** Undefined until the first reading has ended. */
  of(workerId: string): GitAccount | undefined {
    return this.#read.get(workerId);
  }

  /** Begins a reading of those with news. News that comes during a reading or a rest is found at the next call. */
  refresh(workers: readonly WorkerStatus[], activity: ReadonlyMap<string, string>): void {
    const owners = workers.filter(({ worktree }) => worktree !== null);
    if (this.#busy || owners.length === 0) return;
    const due = owners.filter((worker) => this.#marks.get(worker.id) !== this.#markOf(worker, activity));
    if (due.length === 0) return;
    this.#busy = true;
    void this.#readAndRest(due, activity);
  }

  close(): void {
    clearTimeout(this.#rest);
  }

  async #readAndRest(due: readonly WorkerStatus[], activity: ReadonlyMap<string, string>): Promise<void> {
    const { ledger, signal } = this.#context;
    const began = monotonicMs();
    try {
      this.#git = await repositoryOf(this.#context);
      for (const worker of due) this.#marks.set(worker.id, this.#markOf(worker, activity));
      if (due.some(({ machine }) => machine))
        await askMachines(this.#context, { limitMs: MACHINES_MS, accountsMs: MACHINES_MS / 2 });
      const workers = due.flatMap(({ id }) => ledger.workers.find(id) ?? []);
      for (const [id, git] of await readAccounts(this.#context, workers)) this.#read.set(id, git);
    } catch (error) {
      // The feed reports a ledger that can't be read.
      if (!hasCode(error, "cancelled", "busy", "ledger_unavailable")) throw error;
      this.#marks.clear();
    }
    if (signal?.aborted) return;
    const wake = (): void => {
      this.#busy = false;
      this.#onRead();
    };
    this.#rest = setTimeout(wake, Math.max(REST_MS, REST_FACTOR * (monotonicMs() - began)));
    this.#onRead();
  }

  #markOf(worker: WorkerStatus, activity: ReadonlyMap<string, string>): string {
    const { id, machine, state, stage, report, handoff, worktree } = worker;
    const git = this.#read.get(id);
    const tree = machine ? undefined : this.#git?.trees.get(worktree?.path.normalize() ?? "");
    const target = (git?.known && git.target) || worktree?.target;
    const files = [...(tree ? filesOfTree(tree) : []), ...(this.#git ? filesOfTarget(this.#git.path, target) : [])];
    const reportedMs = report && this.#context.ledger.workers.find(id)?.report?.atMs;
    const mayChange = state === "working" || state === "unknown" || worker.stateFromReport || git?.known === false;
    const period = machine && mayChange ? Math.floor(monotonicMs() / REMOTE_REREAD_MS) : null;
    return JSON.stringify([state, stage, reportedMs, handoff?.id, activity.get(id), files.map(writtenAt), period]);
  }
}

interface Repository {
  readonly path: string;
  readonly trees: ReadonlyMap<string, RegisteredTree>;
}

/** Undefined if git fails. The accounts then say why. */
function repositoryOf({ runtime, team }: Context): Promise<Repository | undefined> {
  return checkoutOf(withoutHooks(runtime), team.root)
    .then(({ repository }) => ({ path: repository, trees: registeredTrees(repository) }))
    .catch(() => undefined);
}

/** What git writes when the worker stages, commits or switches branch. */
function filesOfTree({ path, gitDir }: RegisteredTree): string[] {
  return [path, ...["index", "HEAD", "logs/HEAD"].map((name) => join(gitDir, name))];
}

/** What git writes when the target moves. That is a branch of this machine, wherever the worker runs. */
function filesOfTarget(repository: string, target: string | null | undefined): string[] {
  return ["packed-refs", "reftable", ...(target ? [`refs/heads/${target}`] : [])].map((name) => join(repository, name));
}

function writtenAt(file: string): number | undefined {
  try {
    return statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  } catch {
    return undefined;
  }
}
