import { basename } from "node:path";
import { hasCode, IntercomError } from "../base/errors.ts";
import { newId, newToken } from "../base/ids.ts";
import { hint, step } from "../base/next-step.ts";
import { refusalKind } from "../core-client/connection.ts";
import type { LayoutDocument } from "../doc-adapter/document.ts";
import { appendTab, appendTabToSpace, openPanel } from "../doc-adapter/edits.ts";
import { locate, type Whereabouts } from "../doc-adapter/locate.ts";
import type { Space } from "../doc-adapter/shape.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import type { TerminalRun } from "../ledger/records.ts";
import { NO_TERMINAL } from "../ledger/records.ts";
import type { TerminalRef } from "../ledger/teams.ts";
import { sameTerminal } from "../ledger/teams.ts";
import type { Context } from "../team/context.ts";
import { findTerminal, isLive } from "../team/terminals.ts";
import { addressOf, currentCondition, describe } from "./condition.ts";
import { withInFlightMark } from "./fence.ts";
import { appReadsTab, detectApp } from "./grace.ts";
import { findOrRun, runOnce } from "./run.ts";
import { newTerminalName } from "./terminal-name.ts";
import { editLayout } from "./turns.ts";

export type Intent = Pick<TerminalRun, "slot" | "workerId" | "title" | "placement" | "cwd" | "env" | "argv"> &
  Partial<Pick<TerminalRun, "id" | "remote">>;
type Pane = Pick<TerminalRun, "title" | "placement">;

/** Stands in for the address of a terminal that doesn't exist yet. No real address is longer, or equal to it. */
const PLACEHOLDER = "t9zzzzzzzzz";

/** Refuses, before any effect, an open that couldn't be finished from this terminal. */
export async function preflight(context: Context, pane: Pane, anchor: TerminalRef): Promise<void> {
  await assertAnchorLive(context, anchor);
  place((await readLayout(await context.core())).document, pane, placeFor(context, anchor), PLACEHOLDER);
}

/** Throws what adding the pane would throw. */
export function tryPlacing(document: LayoutDocument, pane: Pane, anchor: string): void {
  place(document, pane, anchor, PLACEHOLDER);
}

/** Saves the record, already marked as in flight, because from here on a terminal may exist. */
export function saveIntent(context: Context, intent: Intent, caller: TerminalRef): TerminalRun {
  const { ledger, team, client, runtime } = context;
  const token = newToken();
  const record: TerminalRun = {
    ...intent,
    id: intent.id ?? newId("r"),
    teamId: team.id,
    stage: "run_pending",
    inFlight: "run",
    killSent: false,
    ending: null,
    token,
    terminalName: newTerminalName(intent.title, token),
    session: client.conversation,
    caller,
    terminal: null,
    pid: null,
    process: null,
    closeOptions: null,
    startedMs: runtime.now(),
    closedMs: null,
  };
  ledger.durably(() => {
    ledger.teams.ensure(team);
    ledger.records.insert(record);
  });
  return record;
}

/** Runs and places an intent that was just saved. */
export async function openOwned(context: Context, intent: TerminalRun, onPlaced?: () => void): Promise<TerminalRun> {
  const running = await runOnce(context, intent, intent.caller.address);
  return attach(context, running, intent.caller, onPlaced);
}

export interface Continued {
  readonly record: TerminalRun;
  /** Its program had ended, so it was given no pane. */
  readonly ended: boolean;
}

/** Continues an open from its saved stage. Only `recover` may call this with a marked record. */
export async function continueOpen(
  context: Context,
  record: TerminalRun,
  anchor: TerminalRef,
  onPlaced?: () => void,
): Promise<Continued> {
  await assertAnchorLive(context, anchor);
  const running =
    record.stage === "run_pending"
      ? await findOrRun(context, record, anchor.address, () => preflight(context, record, anchor))
      : record;
  // A program that has ended needs no pane, and an address that is no longer ours must not get one.
  const ended = (await currentCondition(context, running)).kind !== "running";
  return { record: ended ? submit(context, running) : await attach(context, running, anchor, onPlaced), ended };
}

/** `onPlaced` is called once the pane is in the layout, before the wait for the app to read it. */
async function attach(
  context: Context,
  record: TerminalRun,
  anchor: TerminalRef,
  onPlaced?: () => void,
): Promise<TerminalRun> {
  const core = await context.core();
  const address = addressOf(record);
  // Without an anchor there may be no terminal to show an app, and one that was missed would adopt the new terminal.
  const hasApp =
    sameTerminal(anchor, NO_TERMINAL) || (await detectApp(context, await findTerminal(core, anchor.address)));
  const { document } = await editLayout(
    context,
    withInFlightMark(context, core, record, "attach"),
    (current) => place(current, record, placeFor(context, anchor), address),
    { hasApp, witness: address },
  ).catch(async (error: unknown) => {
    throw hasCode(error, "conflict") ? await withoutPane(context, record, error) : error;
  });
  onPlaced?.();
  if (record.workerId !== null) {
    // Any earlier, the app would see a labelled terminal with no pane, and adopt it.
    if (hasApp) await appReadsTab(context, address, record.title);
    await label(context, record, locate(document, address));
  }
  return submit(context, record);
}

/** A conflict leaves a program running where nobody can see it, so the error says so first. */
async function withoutPane(context: Context, record: TerminalRun, conflict: IntercomError): Promise<IntercomError> {
  const condition = await currentCondition(context, record).catch(() => undefined);
  const state = condition?.kind === "running" ? "is running" : "was started";
  return conflict.with({ message: `No pane was added for ${describe(record)}, which ${state}: ${conflict.message}` });
}

async function label(context: Context, record: TerminalRun, { spaceId, tabId }: Whereabouts): Promise<void> {
  const core = withInFlightMark(context, await context.core(), record, "label");
  const labels = { "herdr.space": spaceId, "herdr.tab": tabId };
  await core.mutate("terminal.label", { terminal: addressOf(record), labels }).catch(unlessEnded("not_found"));
  await clearKeep(context, record);
}

/** The app turns `keep` on when it adopts a terminal, which would bring a dead worker back as a plain shell. */
async function clearKeep(context: Context, record: TerminalRun): Promise<void> {
  const condition = await currentCondition(context, record);
  if (condition.kind !== "running" || !condition.terminal.keep) return;
  const core = withInFlightMark(context, await context.core(), record, "label");
  await core
    .mutate("terminal.keep", { terminal: addressOf(record), keep: false })
    .catch(unlessEnded("not_found", "invalid_params"));
}

/** Ignores these refusals. Core gives them for a terminal that has just ended, which no longer needs the call. */
function unlessEnded(...kinds: string[]): (error: unknown) => void {
  return (error) => {
    if (!kinds.includes(refusalKind(error) ?? "")) throw error;
  };
}

function submit({ ledger }: Context, record: TerminalRun): TerminalRun {
  return ledger.records.update(record, { stage: "submitted", inFlight: null });
}

/** Without an anchor, a tab goes into a space of the team's own. That space's id is made from the team's. */
function placeFor({ ledger, team }: Context, anchor: TerminalRef): string | Space {
  if (!sameTerminal(anchor, NO_TERMINAL)) return anchor.address;
  const name = `${basename(team.root)} (${ledger.teams.find(team.id)?.home?.name})`;
  return { id: `sp${team.id.padStart(32, "0")}`, name, folder: team.root };
}

function place(
  document: LayoutDocument,
  { placement, title }: Pane,
  anchor: string | Space,
  terminal: string,
): LayoutDocument {
  if (typeof anchor !== "string") return appendTabToSpace(document, anchor, { terminal, name: title });
  return placement === "panel"
    ? openPanel(document, { above: anchor, terminal, title })
    : appendTab(document, { beside: anchor, terminal, name: title });
}

async function assertAnchorLive(context: Context, anchor: TerminalRef): Promise<void> {
  if (sameTerminal(anchor, NO_TERMINAL) || (await isLive(await context.core(), anchor))) return;
  throw new IntercomError("not_placed", `${anchor.address}, beside which the new pane belongs, has ended.`, {
    hint: hint`Give the command from a live herdr-app pane, after ${step("takeover")} if it is for the monitor.`,
  });
}
