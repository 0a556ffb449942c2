import type { Core } from "./core.ts";
import { CoreError } from "./errors.ts";
import type { Params } from "./params.ts";
import { nameOf } from "./parent-notifier.ts";
import type { Terminal } from "./terminal.ts";
import { delay } from "./timing.ts";
import { keyBytes, pasteAndSubmit, queueInput } from "./typing.ts";
import { waitResult, waitWhileWorking } from "./waiting.ts";

const STARTUP_MS = 10_000;
const OUTPUT_QUIET_MS = 800;
const TIMEOUT_MS = 5000;
const KEY_GAP_MS = 30;

export async function send(core: Core, terminal: Terminal, params: Params<"send">): Promise<object> {
  assertHasProgram(terminal);
  await untilQuiet(terminal);
  const before = await queueInput(terminal, async () => {
    assertHasProgram(terminal);
    assertReady(terminal, params);
    const state = { status: terminal.statusWord, turn: terminal.record.turn };
    await pasteAndSubmit(terminal, withSender(core, terminal, params));
    return state;
  });
  const hasStarted = (): true | undefined =>
    terminal.statusWord === "working" || terminal.record.turn > before.turn || undefined;
  const started = terminal.record.reported ? ((await core.changes.until(hasStarted, TIMEOUT_MS)) ?? false) : null;
  if (!params.wait) return { ...before, started };
  const wait =
    started === false ? waitResult(terminal, "not_started") : await waitWhileWorking(core, terminal, params.timeout);
  return { ...before, started, wait };
}

export function pressKeys(terminal: Terminal, names: readonly string[]): Promise<object> {
  const keys = names.map(keyBytes);
  return queueInput(terminal, async () => {
    assertHasProgram(terminal);
    const before = { status: terminal.statusWord, turn: terminal.record.turn };
    for (const [index, key] of keys.entries()) {
      if (index > 0) await delay(KEY_GAP_MS);
      terminal.write(key);
    }
    return before;
  });
}

export async function interrupt(core: Core, params: Params<"interrupt">): Promise<object> {
  const terminal = core.find(params.terminal);
  assertHasProgram(terminal);
  const { reported } = terminal.record;
  const key = reported ? "esc" : "ctrl+c";
  terminal.write(keyBytes(key));
  const look = (): string | undefined => {
    if (!terminal.live) return "exited";
    return reported && terminal.statusWord !== "working" ? "stopped" : undefined;
  };
  const outcome = await core.changes.until(look, (params.timeout ?? 10) * 1000);
  return { key, outcome: outcome ?? (reported ? "still_working" : "unknown") };
}

function assertHasProgram({ live, lost, record }: Terminal): void {
  if (!live) throw new CoreError("finished", `${record.address} has finished`);
  if (lost) throw new CoreError("unavailable", `${record.address} has lost its program`);
}

function assertReady({ statusWord, record }: Terminal, params: Params<"send">): void {
  if (statusWord === "blocked" && !params.force) throw new CoreError("blocked", `${record.address} is blocked`);
  if (params.if && params.if !== statusWord) {
    throw new CoreError("status_mismatch", `${record.address} is not ${params.if}`);
  }
}

/** Waits for a new program's output to pause. While it draws its first screen, it would lose what is typed. */
async function untilQuiet(terminal: Terminal): Promise<void> {
  const start = Date.now();
  if (start - terminal.record.created_ms >= STARTUP_MS) return;
  while (Date.now() - terminal.lastOutputMs < OUTPUT_QUIET_MS) {
    if (Date.now() - start > TIMEOUT_MS) throw new CoreError("unavailable", "the program is still starting");
    await delay(50);
  }
}

/** Wraps text that one agent sends to another in a tag that names the sender. */
function withSender(core: Core, terminal: Terminal, { caller, text }: Params<"send">): string {
  const sender = core.terminals.get(caller ?? "");
  const local = sender?.record.reported && sender !== terminal ? nameOf(sender.record) : undefined;
  const from = caller?.includes("/") ? caller : local;
  return from && terminal.record.reported ? `<hc from="${from}">${text}</hc>` : text;
}
