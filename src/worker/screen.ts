import { IntercomError } from "../base/errors.ts";
import { hint, step } from "../base/next-step.ts";
import { compactScreen, shorten } from "../base/text.ts";
import { pause } from "../base/wait.ts";
import { refusalKind } from "../core-client/connection.ts";
import { statusOf, type Terminal } from "../core-client/terminal.ts";
import type { TerminalRun } from "../ledger/records.ts";
import type { Worker } from "../ledger/workers.ts";
import { addressOf, currentCondition, describe } from "../lifecycle/condition.ts";
import type { Context } from "../team/context.ts";
import { workerOf } from "../team/names.ts";

/** An agent reports a dialog or an error first, and draws it a moment later. */
const DRAW_MS = 300;
const TAIL_LINES = 12;
const TAIL_LINE_CHARACTERS = 200;

/** The terminal's screen, with `lines` of history. Undefined if core no longer has this very terminal. */
export async function readScreen(context: Context, record: TerminalRun, lines = 0): Promise<string | undefined> {
  const condition = record.terminal && (await currentCondition(context, record));
  if (condition?.kind !== "running" && condition?.kind !== "finished") return undefined;
  await untilDrawn(context, condition.terminal);
  try {
    const { text } = await (await context.core()).query("terminal.read", { terminal: addressOf(record), lines });
    return compactScreen(text);
  } catch (error) {
    if (refusalKind(error) === "not_found") return undefined;
    throw error;
  }
}

async function untilDrawn({ runtime, signal }: Context, terminal: Terminal): Promise<void> {
  const state = statusOf(terminal)?.state;
  const left = DRAW_MS - Math.max(0, runtime.now() - (terminal.status_ms ?? 0));
  if ((state === "blocked" || state === "error") && left > 0) await pause(left, signal);
}

/** The last lines that hold anything: enough to see a dialog or an error. */
export async function screenTail(context: Context, record: TerminalRun): Promise<string> {
  if (record.remote) return workerOf(context, record).remote?.seen?.screen ?? "";
  return tailOf((await readScreen(context, record)) ?? "");
}

export function tailOf(screen: string): string {
  const lines = screen.split("\n").filter((line) => line.trim() !== "");
  return lines
    .slice(-TAIL_LINES)
    .map((line) => shorten(line.trimEnd(), TAIL_LINE_CHARACTERS))
    .join("\n");
}

export async function readWorker(
  context: Context,
  worker: Worker,
  lines: number,
): Promise<{ terminal: string; text: string }> {
  const record = context.ledger.records.latestOf(worker.id);
  const text = record && (await readScreen(context, record, lines));
  if (record && text !== undefined) return { terminal: addressOf(record), text };
  throw new IntercomError("wrong_state", `Core no longer has the terminal of ${worker.name}.`, {
    hint: hint`${step("worker show", { name: worker.id })} has what was saved of it.`,
  });
}

/** The worker's record, once core has confirmed that its terminal still runs its program. */
export async function requireRunning(context: Context, worker: Worker): Promise<Terminal> {
  const record = context.ledger.records.latestOf(worker.id);
  const open = record?.terminal && record.stage !== "closed";
  const condition = open ? await currentCondition(context, record) : undefined;
  if (condition?.kind === "running") return condition.terminal;
  throw new IntercomError("wrong_state", `${open ? describe(record) : worker.name} is not running.`, {
    hint: hint`${step("status")} shows its state.`,
  });
}
