import { monotonicMs } from "../../base/clock.ts";
import { hasCode } from "../../base/errors.ts";
import { person } from "../../base/next-step.ts";
import { pause, Wakeup } from "../../base/wait.ts";
import { runOperation } from "../../operations/run.ts";
import { Client } from "../../team/client.ts";
import { Context } from "../../team/context.ts";
import type { Run } from "./actions.ts";
import { Bell } from "./bell.ts";
import { Controls } from "./controls.ts";
import { Display } from "./display.ts";
import { Feed, REFRESH_MS } from "./feed.ts";
import { drawFrame } from "./frame.ts";
import { type Key, listenForKeys } from "./keyboard.ts";

export interface Console {
  readonly stdin: NodeJS.ReadStream;
  readonly stdout: NodeJS.WriteStream;
}

/** A burst of events is drawn at most this often. */
const FRAME_MS = 16;
/**
 * Ages are shown in seconds for their first minute, so the screen redraws every second for this long after a change.
 */
const FAST_REDRAW_PERIOD_MS = 61_000;

/** Shows the team until the person quits or the signal aborts, then leaves the terminal as it was. */
export async function watchTeam(client: Client, console: Console, interrupted: AbortSignal): Promise<void> {
  const quit = new AbortController();
  const signal = AbortSignal.any([interrupted, quit.signal]);
  const context = await Context.open(client, { signal });
  context.disconnect();
  const wakeup = new Wakeup();
  const feed = new Feed(context, wakeup.notify);
  const user = asUser(context, (text) => controls.progress(text));
  const run: Run = async (operation, input) =>
    operation.render(await runOperation(user, operation, input, { signal }), person(client.options));
  const isWorker = context.caller.workerId !== null;
  const onQuit = (): void => quit.abort();
  const controls = new Controls({ scope: context, run: isWorker ? undefined : run, onChange: wakeup.notify, onQuit });
  try {
    await feed.start();
    const display = new Display(console.stdout, !client.runtime.env.NO_COLOR);
    // A worker's terminal has a status of its own.
    const bell = isWorker ? undefined : new Bell(console.stdout);
    const release = listenToTerminal(console, display, wakeup, (key) => controls.press(key), onQuit);
    await keepDrawing({ feed, controls, display, bell }, wakeup, signal).finally(() => {
      bell?.close();
      release();
    });
  } catch (error) {
    if (!hasCode(error, "cancelled")) throw error;
  } finally {
    quit.abort();
    await Promise.all([feed.close(), controls.settle()]);
    await user.close();
  }
}

/** A caller in no terminal is always `user`, also when the monitor runs in the coordinator's. */
function asUser({ client, runtime, team }: Context, onProgress: (text: string) => void): Client {
  const env = { ...runtime.env, HC_TERMINAL_ID: undefined };
  return new Client({ ...runtime, env }, { root: team.root, socket: client.options.socket, onProgress });
}

interface Parts {
  readonly feed: Feed;
  readonly controls: Controls;
  readonly display: Display;
  readonly bell: Bell | undefined;
}

async function keepDrawing(
  { feed, controls, display, bell }: Parts,
  wakeup: Wakeup,
  signal: AbortSignal,
): Promise<void> {
  const { view } = controls;
  let fastRedrawUntil = monotonicMs() + FAST_REDRAW_PERIOD_MS;
  for (;;) {
    const scene = feed.scene(controls.filter);
    const overlay = controls.overlay(scene.rows, display.size.columns);
    const lines = drawFrame(scene, view, display.size, (row) => feed.dossier(row, view.expanded), overlay);
    display.show(lines, controls.cursor);
    controls.rows = scene.rows;
    // Without core, a dialog only seems to have gone, and would ring again.
    if (scene.trouble === undefined) bell?.update(scene.status.attention);

    const drawnAt = monotonicMs();
    const tickMs = drawnAt < fastRedrawUntil || view.expanded ? 1000 : REFRESH_MS;
    await wakeup.wait(tickMs, signal);
    const waited = monotonicMs() - drawnAt;
    if (waited < tickMs - FRAME_MS) fastRedrawUntil = monotonicMs() + FAST_REDRAW_PERIOD_MS;
    if (waited < FRAME_MS) await pause(FRAME_MS - waited, signal);
  }
}

/** Listens for keys and resizes. The returned function restores the terminal. */
function listenToTerminal(
  { stdin, stdout }: Console,
  display: Display,
  wakeup: Wakeup,
  onKey: (key: Key) => void,
  onHangUp: () => void,
): () => void {
  const redraw = (): void => {
    display.invalidate();
    wakeup.notify();
  };
  // The error listener is never removed, because restoring a terminal that has hung up also raises an error.
  stdout.on("error", onHangUp).on("resize", redraw);
  const stopKeys = listenForKeys(stdin, (key) => (key.name === "ctrl+l" ? redraw() : onKey(key)), onHangUp);
  return () => {
    display.restore();
    stopKeys();
  };
}
