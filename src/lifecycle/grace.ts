// The app acts on the layout up to a tick after it changes. These waits give it `layout.appGraceMs`, and end early.
import { monotonicMs } from "../base/clock.ts";
import { Wakeup } from "../base/wait.ts";
import type { Terminal } from "../core-client/terminal.ts";
import { tabNames } from "../doc-adapter/locate.ts";
import { readLayout } from "../doc-adapter/swap.ts";
import type { Context } from "../team/context.ts";
import type { TerminalCondition } from "./condition.ts";
import { hasPane } from "./layout.ts";

/**
 * Waits for the app to remove a dead pane, because a write by Intercom could undo an edit that the user is making.
 * Returns whether the pane is gone. The grace counts from when the terminal finished.
 */
export async function appRemovesPane(
  context: Context,
  address: string,
  condition: TerminalCondition,
): Promise<boolean> {
  const { client } = context;
  const finishedMs = (condition.kind === "finished" && condition.terminal.finished_ms) || 0;
  const isGone = async (): Promise<boolean> => !(await hasPane(context, address));
  if (!hasSeenApp(context, condition.kind === "missing" ? undefined : condition.terminal)) return isGone();
  let seen: number | undefined;
  const goneSinceLastLook = (): boolean | Promise<boolean> => {
    if (seen === client.watch.layoutChanges) return false;
    seen = client.watch.layoutChanges;
    return isGone();
  };
  return (await withinGrace(context, finishedMs, goneSinceLastLook)) || isGone();
}

/** Whether an app has run on this core. It labels every terminal that has a pane with `where`, and the label stays. */
export function hasSeenApp({ ledger, team }: Context, terminal: Terminal | undefined): boolean {
  return terminal?.labels.where !== undefined || ledger.layoutWrites.lastOn(team.coreId) !== undefined;
}

/** Like `hasSeenApp`, but first gives the app time to label a terminal that it has only just started. */
export async function detectApp(context: Context, terminal: Terminal | undefined): Promise<boolean> {
  if (hasSeenApp(context, terminal)) return true;
  if (terminal?.labels["herdr.seen"] === undefined) return false;
  const { client, team } = context;
  const isLabelled = (): boolean => hasSeenApp(context, client.watch.terminalsOf(team.coreId)?.get(terminal.address));
  return withinGrace(context, terminal.created_ms, isLabelled);
}

/** Waits until the app has read a terminal's new tab, or the terminal has ended. */
export async function appReadsTab(context: Context, address: string, title: string): Promise<void> {
  const { runtime, client, team } = context;
  const hasEnded = (): boolean => client.watch.terminalsOf(team.coreId)?.get(address)?.state === "finished";
  await withinGrace(context, runtime.now(), () => appHasRead(context, address, title) || hasEnded());
}

/** Waits until the app has read Intercom's last write of the layout, whichever process made it. */
export async function appReadsLastWrite(context: Context): Promise<void> {
  const { ledger, runtime, config, team } = context;
  const write = ledger.layoutWrites.lastOn(team.coreId);
  if (write === undefined || Math.abs(runtime.now() - write.atMs) >= config.layout.appGraceMs) return;
  const { atMs, witness } = write;
  if (witness === null) return void (await withinGrace(context, atMs, () => false));
  const tabName = tabNames((await readLayout(await context.core())).document).get(witness);
  // If that pane has gone, the app has written since.
  if (tabName !== undefined) await withinGrace(context, atMs, () => appHasRead(context, witness, tabName));
}

/** Whether the terminal's label puts it in a tab of this name. Any name will do for a tab that the app names itself. */
export function isLabelledIn({ labels: { where } }: Terminal, tabName: string): boolean {
  return where !== undefined && (tabName === "" || where.endsWith(` / ${tabName}`));
}

/** Until the app has read a new terminal's pane, it labels that terminal with its parent's place. */
function appHasRead({ client, team }: Context, address: string, tabName: string): boolean {
  const terminals = client.watch.terminalsOf(team.coreId);
  const terminal = terminals?.get(address);
  const parentsPlace = terminals?.get(terminal?.parent ?? "")?.labels.where;
  return terminal !== undefined && isLabelledIn(terminal, tabName) && terminal.labels.where !== parentsPlace;
}

/** Calls `isDone` at each of core's events. Returns false if the grace that began at `sinceMs` ends first. */
async function withinGrace(
  context: Context,
  sinceMs: number,
  isDone: () => boolean | Promise<boolean>,
): Promise<boolean> {
  const { runtime, config, client, signal } = context;
  const deadline = monotonicMs() + config.layout.appGraceMs - Math.max(0, runtime.now() - sinceMs);
  const left = (): number => deadline - monotonicMs();
  if (left() <= 0) return false;
  const wakeup = new Wakeup();
  const listening = client.watch.listen(wakeup.notify);
  try {
    for (; left() > 0; await wakeup.wait(Math.max(0, left()), signal)) {
      if (await isDone()) return true;
    }
    return false;
  } finally {
    listening.close();
  }
}
