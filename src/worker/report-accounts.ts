// Git's account of a report is read by whoever is about to take the report. The worker's own process has no part in
// it: its environment is the worker's to set, it may be sandboxed, and it may run an older Intercom.
import { announce, type TeamScope } from "../team/scope.ts";

/** Git holds mail up for no longer than this. An agent gives a hook 30 seconds. */
const READING_MS = 15_000;

/**
 * Saves git's account with each of the coordinator's queued messages that waits for one. Until then no reader is given
 * that message. Never call it from a worker's process.
 */
export async function addAccounts(scope: TeamScope & { readonly signal?: AbortSignal | undefined }): Promise<void> {
  const { ledger, team } = scope;
  const due = ledger.messages.awaitingAccount(team.id);
  if (due.length === 0) return;
  const workers = [...new Set(due.map(({ workerId }) => workerId))].flatMap((id) => ledger.workers.find(id) ?? []);
  const accounts = await (await import("./account.ts")).readAccounts(scope, workers, READING_MS);
  ledger.transaction(() => {
    for (const { id, workerId } of due) {
      const account = accounts.get(workerId);
      if (account) ledger.messages.setAccount(id, account);
    }
  });
  announce(scope);
}

export function awaitsAccounts({ ledger, team }: TeamScope): boolean {
  return ledger.messages.awaitingAccount(team.id).length > 0;
}
