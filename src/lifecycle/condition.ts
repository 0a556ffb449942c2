import { IntercomError } from "../base/errors.ts";
import { pollUntil } from "../base/wait.ts";
import type { Terminal } from "../core-client/terminal.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Context } from "../team/context.ts";
import { findTerminal } from "../team/terminals.ts";

/** What has become of an owned terminal. `replaced`: the address now stands for something that isn't ours. */
export type TerminalCondition =
  | { readonly kind: "running"; readonly terminal: Terminal }
  | { readonly kind: "finished"; readonly terminal: Terminal }
  | { readonly kind: "replaced"; readonly terminal: Terminal; readonly why: string }
  | { readonly kind: "missing" };

export type EndedCondition = Exclude<TerminalCondition, { readonly kind: "running" }>;

/** `terminal` is core's record at the recorded address. Names, labels and titles prove nothing, and play no part. */
export function conditionOf(record: TerminalRun, terminal: Terminal | undefined): TerminalCondition {
  if (terminal === undefined) return { kind: "missing" };
  if (terminal.created_ms !== record.terminal?.createdMs) {
    return { kind: "replaced", terminal, why: `${terminal.address} is now another terminal` };
  }
  if (terminal.state === "finished") return { kind: "finished", terminal };
  if (record.pid !== null && terminal.pid !== record.pid) return noLongerRunning(terminal);
  return { kind: "running", terminal };
}

export function noLongerRunning(terminal: Terminal): TerminalCondition {
  return { kind: "replaced", terminal, why: `${terminal.address} no longer runs the program that Intercom started` };
}

export async function currentCondition(context: Context, record: TerminalRun): Promise<TerminalCondition> {
  // Every step that acts on a terminal begins here, and only its own machine can prove anything of it.
  if (record.remote) throw runsElsewhere(record.title);
  return conditionOf(record, await findTerminal(await context.core(), addressOf(record)));
}

/** Waits briefly for a terminal that is about to end. Undefined means that core still shows it running. */
export function awaitEnd(context: Context, record: TerminalRun): Promise<EndedCondition | undefined> {
  const END_WAIT_MS = 3000;
  const ended = async (): Promise<EndedCondition | undefined> => {
    const condition = await currentCondition(context, record);
    return condition.kind === "running" ? undefined : condition;
  };
  return pollUntil(ended, END_WAIT_MS, context.signal);
}

/** Throws for a record that is still `run_pending`, which has no terminal yet. */
export function addressOf(record: TerminalRun): string {
  if (record.terminal === null) throw new Error(`Record ${record.id} has no terminal at stage ${record.stage}.`);
  return record.terminal.address;
}

export function subjectOf(record: TerminalRun): string {
  return record.workerId === null ? "the monitor" : record.title;
}

/** Such as `reviewer (t7)`. */
export function describe(record: TerminalRun): string {
  return record.terminal ? `${subjectOf(record)} (${record.terminal.address})` : subjectOf(record);
}

export function runsElsewhere(name: string): IntercomError {
  return new IntercomError("not_allowed", `${name} runs on another machine, and this can't be done to it from here.`, {
    hint: "Do it in its tab, or give the command on the machine that runs it.",
  });
}
