import { compactScreen } from "../base/text.ts";
import type { GitState } from "../git/types.ts";
import type { Handoff } from "../ledger/handoffs.ts";
import type { Worker } from "../ledger/workers.ts";
import type { TeamScope } from "../team/scope.ts";

export interface HandoffView {
  readonly id: string;
  readonly summary: string;
  /** It is the last screen, saved by Intercom, and not the worker's own words. */
  readonly mechanical: boolean;
  readonly savedAt: string;
  readonly ageMs: number;
  /** For a worker with a worktree. */
  readonly git?: GitState;
}

export function viewHandoff({ runtime }: TeamScope, { id, summary, mechanical, savedMs, git }: Handoff): HandoffView {
  const savedAt = new Date(savedMs).toISOString();
  // An older Intercom saved a screen with its padding.
  const text = mechanical ? compactScreen(summary) : summary;
  return { id, summary: text, mechanical, savedAt, ageMs: Math.max(0, runtime.now() - savedMs), ...(git && { git }) };
}

/** The whole first task, with its role's instructions. */
export function wholeTask({ ledger }: TeamScope, worker: Worker): string | null {
  return ledger.messages.taskOf(worker.id)?.text ?? worker.task;
}
