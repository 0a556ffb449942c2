import { commandLine, step } from "../base/next-step.ts";
import type { Context } from "../team/context.ts";
import { nameKey, openRecordOf } from "../team/names.ts";
import { machineField } from "./remote-state.ts";
import { isUnfinishedStart } from "./worktree-step.ts";
import { viewWorktree, type WorktreeView } from "./worktree-view.ts";

/** An ended worker whose name a new one takes. Nothing of it is deleted, but from then on only its id reaches it. */
export interface Predecessor {
  readonly id: string;
  /** Set if it ran on another machine. Its worktree is there. */
  readonly machine?: string;
  /** False if it ended by itself, and nobody has closed it. */
  readonly closed: boolean;
  readonly hasHandoff: boolean;
  /** Messages that it never read. */
  readonly unread: number;
  readonly worktree: WorktreeView | null;
  /** Returns to it, once no other worker of its name is open. */
  readonly command: string;
}

/** Ask before the new worker is started, and only if none of that name is running. */
export async function predecessorOf(context: Context, name: string): Promise<Predecessor | undefined> {
  const { ledger, team } = context;
  const worker = ledger.workers.named(team.id, nameKey(name));
  if (worker === undefined || isUnfinishedStart(context, worker)) return undefined;
  const { id } = worker;
  return {
    id,
    ...machineField(worker),
    closed: openRecordOf(context, id) === undefined,
    hasHandoff: ledger.handoffs.latestWrittenBy(id) !== undefined,
    unread: ledger.messages.unreadByRecipient(team.id).get(id)?.count ?? 0,
    worktree: await viewWorktree(context, worker),
    command: commandLine(step("worker resume", { names: [id] })),
  };
}
