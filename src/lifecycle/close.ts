import { IntercomError } from "../base/errors.ts";
import { refusalKind } from "../core-client/connection.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { removePane } from "../doc-adapter/edits.ts";
import type { CloseOptions, TerminalRun } from "../ledger/records.ts";
import type { Context } from "../team/context.ts";
import { archive } from "./archive.ts";
import { addressOf, awaitEnd, conditionOf, describe, type TerminalCondition } from "./condition.ts";
import { isDefinite, withInFlightMark } from "./fence.ts";
import { appRemovesPane } from "./grace.ts";
import { editLayout, hasPane } from "./layout.ts";
import { observeClosable } from "./observe.ts";

/** What a worker's close adds around the stop. */
export interface StopGuard {
  /** The last word before the kill, given the terminal as just rechecked. It throws to refuse. */
  commit(terminal: Terminal): void;
  /** Called with nothing left to do but send the kill. It throws to refuse. */
  confirm(): void;
  /** Called once the terminal is known to have ended, whoever ended it. */
  ended(condition: TerminalCondition): Promise<void>;
  /** Called in the transaction that saves `closed`. */
  closed(): void;
}

export interface Closed {
  readonly terminal: string;
  /** False if the program had already ended. */
  readonly stopped: boolean;
  /** `left`: the address now belongs to something else, or was given up, so its terminal and pane were not touched. */
  readonly pane: "removed" | "already_gone" | "left";
  readonly waived: readonly string[];
  readonly note: string | null;
}

/** Stops an owned terminal and removes its pane. The caller holds the slot's lock and has passed any fence. */
export function closeOwned(
  context: Context,
  record: TerminalRun,
  options: CloseOptions,
  guard?: StopGuard,
): Promise<Closed> {
  const { records } = context.ledger;
  return reopeningOnRefusal(context, record, async () => {
    const first = await observeClosable(context, record, options);
    const running = first.condition.kind === "running";
    const inFlight = running ? (record.inFlight ?? "recheck") : null;
    const pending = records.update(record, { stage: "close_pending", inFlight, closeOptions: options });
    const { condition, waived } = running ? await observeClosable(context, pending, options) : first;
    const end = condition.kind === "running" ? await stopOnce(context, pending, condition.terminal, guard) : condition;
    if (running) records.update(pending, { inFlight: null });
    await guard?.ended(end);
    const pane = end.kind === "replaced" ? "left" : await clearPane(context, pending, end);
    context.ledger.durably(() => {
      archive(context, pending, "closed");
      guard?.closed();
    });
    context.noteChange();
    const note = end.kind === "replaced" ? `${end.why}, so that terminal and its pane were left as they are.` : null;
    return { terminal: addressOf(record), stopped: condition.kind === "running", pane, waived, note };
  });
}

/** A definite refusal takes a pending close back, unless a kill may have been sent. A failed query leaves the fence. */
export async function reopeningOnRefusal<T>(context: Context, record: TerminalRun, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const refused = error instanceof IntercomError && [4, 7].includes(error.exitCode) && error.code !== "core_refused";
    if (refused) reopen(context, record);
    throw error;
  }
}

function reopen({ ledger }: Context, before: TerminalRun): void {
  const record = ledger.records.reread(before);
  if (record.stage !== "close_pending" || record.killSent) return;
  const stage = before.stage === "close_pending" ? "submitted" : before.stage;
  ledger.records.update(record, { stage, inFlight: null, closeOptions: null });
}

async function stopOnce(
  context: Context,
  pending: TerminalRun,
  terminal: Terminal,
  guard: StopGuard | undefined,
): Promise<TerminalCondition> {
  const { records } = context.ledger;
  const core = await context.core();
  guard?.commit(terminal);
  records.update(pending, { inFlight: "kill", killSent: true });
  let answer: Terminal;
  try {
    guard?.confirm();
    answer = await core.mutate("terminal.kill", { terminal: terminal.address });
  } catch (error) {
    if (refusalKind(error) === "not_found") return { kind: "missing" };
    if (isDefinite(error) && !pending.killSent) reopen(context, records.update(pending, { killSent: false }));
    throw error;
  }
  // Core answers after 3 s even if the program is still there.
  const condition = conditionOf(pending, answer);
  const end = condition.kind === "running" ? await awaitEnd(context, pending) : condition;
  if (end) return end;
  throw new IntercomError(
    "outcome_unknown",
    `Core took the kill of ${describe(pending)}, but still lists it as live.`,
    {
      hint: "Look at it again in a moment.",
    },
  );
}

async function clearPane(context: Context, record: TerminalRun, condition: TerminalCondition): Promise<Closed["pane"]> {
  const address = addressOf(record);
  if (await appRemovesPane(context, address, condition)) return "already_gone";

  const core = withInFlightMark(context, await context.core(), record, "remove_pane");
  const { written } = await editLayout(context, core, (document) => removePane(document, address));
  if (written && (await hasPane(context, address))) {
    throw new IntercomError("conflict", `Another writer put the pane of ${describe(record)} back.`, {
      hint: "Give the same command again.",
    });
  }
  return written ? "removed" : "already_gone";
}
