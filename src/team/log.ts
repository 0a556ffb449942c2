import { type IntercomError, toIntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { printableLine, shorten } from "../base/text.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Context } from "./context.ts";
import { nameOfParty } from "./names.ts";
import { announce } from "./scope.ts";

export interface AuditEntry {
  readonly action: string;
  readonly subject?: string | undefined;
  readonly workerId?: string | undefined;
  readonly overrides?: readonly string[] | undefined;
  readonly detail?: string | undefined;
}

/** Adds a line to the team's log: what the caller did, or why it failed. */
export function logEvent(context: Context, entry: AuditEntry, failure?: IntercomError): void {
  const write = (): void => {
    context.ledger.events.insert({
      teamId: context.team.id,
      atMs: context.runtime.now(),
      actor: nameOfParty(context.ledger, context.party),
      action: entry.action,
      subject: entry.subject === undefined ? null : printableLine(shorten(entry.subject, LIMITS.titleCharacters)),
      workerId: entry.workerId ?? context.caller.workerId,
      outcome: failure?.code ?? "ok",
      overrides: entry.overrides ?? [],
      detail: failure?.message.split("\n")[0] ?? entry.detail ?? null,
    });
    announce(context);
  };
  ifLedgerAllows(() => context.ledger.transaction(write));
}

/** Runs `work` and logs its outcome. */
export async function logged<T>(context: Context, entry: AuditEntry, work: () => Promise<T>): Promise<T> {
  let result: T;
  try {
    result = await work();
  } catch (error) {
    logEvent(context, entry, toIntercomError(error));
    throw error;
  }
  logEvent(context, entry);
  return result;
}
