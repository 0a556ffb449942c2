import type { IntercomError } from "../base/errors.ts";
import { LIMITS } from "../base/limits.ts";
import { printableLine, shorten } from "../base/text.ts";
import { ifLedgerAllows } from "../ledger/faults.ts";
import type { Context } from "./context.ts";
import { nameOfParty } from "./names.ts";
import { announce } from "./scope.ts";

export interface Deed {
  readonly action: string;
  readonly subject?: string | undefined;
  readonly workerId?: string | undefined;
  readonly overrides?: readonly string[] | undefined;
  readonly detail?: string | undefined;
}

/** Notes what the caller did, or was refused. */
export function logEvent(context: Context, deed: Deed, failure?: IntercomError): void {
  const write = (): void => {
    context.ledger.events.insert({
      teamId: context.team.id,
      atMs: context.runtime.now(),
      actor: nameOfParty(context.ledger, context.party),
      action: deed.action,
      subject: deed.subject === undefined ? null : printableLine(shorten(deed.subject, LIMITS.titleCharacters)),
      workerId: deed.workerId ?? context.caller.workerId,
      outcome: failure?.code ?? "ok",
      overrides: deed.overrides ?? [],
      detail: failure?.message.split("\n")[0] ?? deed.detail ?? null,
    });
    announce(context);
  };
  ifLedgerAllows(() => context.ledger.transaction(write));
}

/** Runs `work` and logs its outcome. */
export async function logged<T>(context: Context, deed: Deed, work: () => Promise<T>): Promise<T> {
  let result: T;
  try {
    result = await work();
  } catch (error) {
    logEvent(context, deed, context.failure(error));
    throw error;
  }
  logEvent(context, deed);
  return result;
}
