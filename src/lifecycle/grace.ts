// The app acts on the layout up to a tick after it changes. These waits give it `layout.appGraceMs`, and end early.
import { Wakeup } from "../base/wait.ts";
import type { Terminal } from "../core-client/terminal.ts";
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
  let seen: number | undefined;
  const goneSinceLastLook = (): boolean | Promise<boolean> => {
    if (seen === client.watch.layoutChanges) return false;
    seen = client.watch.layoutChanges;
    return isGone();
  };
  return (await withinGrace(context, finishedMs, goneSinceLastLook)) || isGone();
}

/** Whether an app has run on this core. The app gives every terminal a `where` label. */
export function showsApp(terminal: Terminal | undefined): boolean {
  return terminal?.labels.where !== undefined;
}

/** Waits until the app has read a new tab. Before that, it labels the terminal with its parent's place. */
export async function appReadsTab(context: Context, address: string, title: string): Promise<void> {
  const { runtime, client, team } = context;
  await withinGrace(context, runtime.now(), () => {
    const terminals = client.watch.terminalsOf(team.coreId);
    const terminal = terminals?.get(address);
    const place = terminal?.labels.where;
    const isOwnPlace =
      !!place?.endsWith(` / ${title}`) && place !== terminals?.get(terminal?.parent ?? "")?.labels.where;
    return isOwnPlace || terminal?.state === "finished";
  });
}

/** Calls `isDone` at each of core's events. Returns false if the grace that began at `sinceMs` ends first. */
async function withinGrace(
  context: Context,
  sinceMs: number,
  isDone: () => boolean | Promise<boolean>,
): Promise<boolean> {
  const { runtime, config, client, signal } = context;
  const deadline = performance.now() + config.layout.appGraceMs - Math.max(0, runtime.now() - sinceMs);
  const left = (): number => deadline - performance.now();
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
