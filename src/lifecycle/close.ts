// The steps that every close shares, numbered as in docs/closing.md. Their caller holds the slot's lock and has
// dealt with any fence. A worker's close, in worker/close/steps.ts, puts its handoff between them.
import { hasCode, IntercomError } from "../base/errors.ts";
import { type CoreConnection, refusalKind } from "../core-client/connection.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { removePane } from "../doc-adapter/edits.ts";
import type { CloseOptions, TerminalRun } from "../ledger/records.ts";
import type { Context } from "../team/context.ts";
import { archive } from "./archive.ts";
import { type Checked, checkClosable } from "./check.ts";
import { addressOf, awaitEnd, conditionOf, describe, type EndedCondition } from "./condition.ts";
import { isDefinite, withInFlightMark } from "./fence.ts";
import { appRemovesPane, hasSeenApp } from "./grace.ts";
import { hasPane } from "./layout.ts";
import { reopen, reopeningOnRefusal } from "./reopen.ts";
import { editLayout, type KillTurn, turnToKill } from "./turns.ts";

/** A close that has been saved as `close_pending`, with the result of its last check. */
export interface PendingClose extends Checked {
  readonly run: TerminalRun;
  /** The run before that was saved. A refusal puts it back in this stage. */
  readonly before: TerminalRun;
  /** The connection of the last check. The kill uses it too, so that nothing is awaited just before the kill. */
  readonly core: CoreConnection;
}

/** A kill that the ledger shows as possibly sent. Only `markKill` makes one, so no kill goes out unrecorded. */
export interface MarkedKill {
  readonly marked: PendingClose;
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

/** The monitor's close. It has no handoff, so it needs no other steps than these. */
export function closeMonitorRun(context: Context, run: TerminalRun, options: CloseOptions): Promise<Closed> {
  return reopeningOnRefusal(context, run, async () => {
    const turn = await turnToKill(context);
    try {
      const pending = await saveAndRecheck(context, run, options);
      const { condition } = pending;
      const end = condition.kind === "running" ? await killOnce(context, markKill(context, pending)) : condition;
      const pane = await removeDeadPane(context, pending, end, turn);
      archive(context, pending.run, "closed");
      return viewClosed(pending, end, pane);
    } finally {
      turn.end();
    }
  });
}

/**
 * Step 4. Checks, saves `close_pending`, and checks again if the program still runs. A running program's record stays
 * marked from here until its end is seen, so a crash or a failed query leaves a fence.
 */
export function saveAndRecheck(context: Context, started: TerminalRun, options: CloseOptions): Promise<PendingClose> {
  const { records } = context.ledger;
  const before = records.reread(started);
  return reopeningOnRefusal(context, before, async () => {
    const first = await checkClosable(context, before, options);
    const wasRunning = first.condition.kind === "running";
    const inFlight = wasRunning ? (before.inFlight ?? "recheck") : null;
    const closeOptions = { noHandoff: options.noHandoff, ignore: options.ignore };
    const run = records.update(before, { stage: "close_pending", inFlight, closeOptions });
    const last = wasRunning ? await checkClosable(context, run, options) : first;
    if (wasRunning && last.condition.kind !== "running") records.update(run, { inFlight: null });
    return { ...last, run, before, core: await context.core() };
  });
}

/** Saves, on disk, that a kill may reach core. From then on a refusal no longer takes the close back. */
export function markKill({ ledger }: Context, pending: PendingClose): MarkedKill {
  ledger.records.update(pending.run, { inFlight: "kill", killSent: true });
  return { marked: pending };
}

/** Takes the close back after a kill that certainly had no effect, unless an earlier command may have sent one. */
export function unmarkKill(context: Context, { marked: { run } }: MarkedKill): void {
  if (!run.killSent) reopen(context, context.ledger.records.update(run, { killSent: false }));
}

/** Step 6. Sends one kill, and returns once core shows that the terminal has ended. */
export async function killOnce(context: Context, kill: MarkedKill): Promise<EndedCondition> {
  const { run } = kill.marked;
  const condition = conditionOf(run, await sendKill(context, kill));
  // Core answers after 3 s even if the program is still there.
  const end = condition.kind === "running" ? await awaitEnd(context, run) : condition;
  if (end === undefined) {
    throw new IntercomError("outcome_unknown", `Core took the kill of ${describe(run)}, but still lists it as live.`, {
      hint: "Look at it again in a moment.",
    });
  }
  context.ledger.records.update(run, { inFlight: null });
  return end;
}

/** Replaces step 6 for a program that was seen to have ended. Should core show it running after all, this refuses. */
export function requireEnded({ run, condition }: PendingClose): EndedCondition {
  if (condition.kind !== "running") return condition;
  throw new IntercomError("wrong_state", `Not closed: ${describe(run)} had ended, but is running again.`, {
    hint: "Give the command again.",
  });
}

/** Step 7. Lets the app remove the pane, and removes it if the app doesn't. A replaced terminal keeps its pane. */
export async function removeDeadPane(
  context: Context,
  { run }: PendingClose,
  end: EndedCondition,
  turn?: KillTurn,
): Promise<Closed["pane"]> {
  if (end.kind === "replaced") return "left";
  const address = addressOf(run);
  if (await appRemovesPane(context, address, end)) return "already_gone";
  turn?.end();

  // A running app would have removed the pane by now, unless something such as a reboot ended the terminal.
  const isLeftByApp = end.kind === "finished" && !["exited", "killed"].includes(end.terminal.reason ?? "");
  const hasApp = isLeftByApp && hasSeenApp(context, end.terminal);
  const core = withInFlightMark(context, await context.core(), run, "remove_pane");
  const { written } = await editLayout(context, core, (document) => removePane(document, address), { hasApp }).catch(
    (error: unknown) => {
      if (!hasCode(error, "conflict")) throw error;
      throw error.with({ message: `The pane of ${describe(run)}, which has ended, was not removed: ${error.message}` });
    },
  );
  if (written && (await hasPane(context, address))) {
    throw new IntercomError("conflict", `Another writer put the pane of ${describe(run)} back.`, {
      hint: "Give the same command again.",
    });
  }
  return written ? "removed" : "already_gone";
}

export function viewClosed(
  { run, condition, waived }: PendingClose,
  end: EndedCondition,
  pane: Closed["pane"],
): Closed {
  const note = end.kind === "replaced" ? `${end.why}, so that terminal and its pane were left as they are.` : null;
  return { terminal: addressOf(run), stopped: condition.kind === "running", pane, waived, note };
}

/** Returns the terminal as core then has it, or undefined if core no longer has it. */
async function sendKill(context: Context, kill: MarkedKill): Promise<Terminal | undefined> {
  const { core, run } = kill.marked;
  try {
    return await core.mutate("terminal.kill", { terminal: addressOf(run) });
  } catch (error) {
    if (refusalKind(error) === "not_found") return undefined;
    if (isDefinite(error)) unmarkKill(context, kill);
    throw error;
  }
}
