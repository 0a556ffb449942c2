import { emitKeypressEvents, type Key } from "node:readline";
import { monotonicMs } from "../../base/clock.ts";
import { hasCode } from "../../base/errors.ts";
import { pause, Wakeup } from "../../base/wait.ts";
import type { Client } from "../../team/client.ts";
import { Context } from "../../team/context.ts";
import { Display } from "./display.ts";
import { Feed, REFRESH_MS } from "./feed.ts";
import { drawFrame } from "./frame.ts";
import { FIRST_VIEW, isQuit, navigate } from "./view.ts";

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
  try {
    await feed.start();
    const display = new Display(console.stdout, !client.runtime.env.NO_COLOR);
    const keys: Key[] = [];
    const release = listenToTerminal(console, display, wakeup, (key) =>
      key && !isQuit(key) ? keys.push(key) : quit.abort(),
    );
    await keepDrawing(feed, display, keys, wakeup, signal).finally(release);
  } catch (error) {
    if (!hasCode(error, "cancelled")) throw error;
  } finally {
    quit.abort();
    feed.close();
  }
}

async function keepDrawing(
  feed: Feed,
  display: Display,
  keys: Key[],
  wakeup: Wakeup,
  signal: AbortSignal,
): Promise<void> {
  let frame = { view: FIRST_VIEW, page: 1 };
  let fastRedrawUntil = monotonicMs() + FAST_REDRAW_PERIOD_MS;
  for (;;) {
    const scene = feed.scene();
    const { page } = frame;
    const view = keys.splice(0).reduce((from, key) => navigate(from, key, scene.status.workers, page), frame.view);
    const drawn = drawFrame(scene, view, display.size, (worker) => feed.details(worker));
    display.show(drawn.lines);
    frame = drawn;

    const drawnAt = monotonicMs();
    const tickMs = drawnAt < fastRedrawUntil ? 1000 : REFRESH_MS;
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
  onKey: (key: Key | undefined) => void,
): () => void {
  const redraw = (): void => {
    display.invalidate();
    wakeup.notify();
  };
  const hangUp = (): void => onKey(undefined);
  // The error listeners are never removed, because restoring a terminal that has hung up also raises an error.
  stdout.on("error", hangUp).on("resize", redraw);
  if (stdin.isTTY) {
    emitKeypressEvents(stdin);
    stdin.on("error", hangUp).on("end", hangUp).setRawMode(true);
    stdin.on("keypress", (_text: string, key: Key) => {
      if (key.ctrl && key.name === "l") display.invalidate();
      onKey(key);
      wakeup.notify();
    });
  }
  return () => {
    display.restore();
    if (stdin.isTTY) stdin.setRawMode(false).pause();
  };
}
